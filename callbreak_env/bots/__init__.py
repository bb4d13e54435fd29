"""Players that see only their own seat's observation."""

from callbreak_env.bots.base import Bot, BotError
from callbreak_env.bots.custom import OptionsBot
from callbreak_env.bots.lookup import BotSpec, make_bot, player_for
from callbreak_env.game.memory import Memory, Seats

__all__ = ["Bot", "BotError", "BotSpec", "Memory", "OptionsBot", "Seats", "make_bot", "player_for"]
