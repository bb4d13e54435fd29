"""The browser game: a static site with its own copy of the rules, the bots and the network."""

from callbreak_env.web.site import site_files

__all__ = ["site_files"]
