"""The environments: one observation and one action space, in several shapes."""
