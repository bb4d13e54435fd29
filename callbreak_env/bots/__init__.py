"""Players that see only their own seat's observation."""

from callbreak_env.bots.asking import ask
from callbreak_env.bots.base import Bot
from callbreak_env.bots.lookup import BotSpec, make_bot

__all__ = ["Bot", "BotSpec", "ask", "make_bot"]
