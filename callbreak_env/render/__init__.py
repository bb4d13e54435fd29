"""Pictures of a game, as text."""

from callbreak_env.render.text import as_text

__all__ = ["as_text"]
