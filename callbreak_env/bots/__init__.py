"""Players that see only their own seat's observation."""

from callbreak_env.bots.base import Bot, BotError, ask
from callbreak_env.bots.custom import OptionsBot
from callbreak_env.bots.lookup import BotSpec, make_bot
from callbreak_env.bots.memory import Memory, Seats

__all__ = ["Bot", "BotError", "BotSpec", "Memory", "OptionsBot", "Seats", "ask", "make_bot"]
