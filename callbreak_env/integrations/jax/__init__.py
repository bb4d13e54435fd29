"""The game as a pgx env, and a jitted function as a bot. docs/jax.md is the manual."""

from callbreak_env.integrations.jax.bot import JaxBot
from callbreak_env.integrations.jax.env import CallBreak
from callbreak_env.integrations.jax.state import State

__all__ = ["CallBreak", "JaxBot", "State"]
