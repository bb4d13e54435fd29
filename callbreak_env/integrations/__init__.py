"""Glue for other frameworks. Each module imports its framework, so none is imported until you ask for it."""
