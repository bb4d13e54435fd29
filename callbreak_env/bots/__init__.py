"""Players that see only their own seat's observation."""

from callbreak_env.bots.asking import ask
from callbreak_env.bots.base import Bot
from callbreak_env.bots.lookup import BotSpec, make_bot
from callbreak_env.bots.memory import Memory, Seats
from callbreak_env.bots.options import OptionsBot

__all__ = ["Bot", "BotSpec", "Memory", "OptionsBot", "Seats", "ask", "make_bot"]
