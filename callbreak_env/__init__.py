"""Call Break for reinforcement learning: environments, bots and evaluation."""

from callbreak_env.arena import compare, evaluate, exploit, league
from callbreak_env.arena.results import PACKAGE_VERSION as _VERSION
from callbreak_env.bots import Bot, OptionsBot, make_bot
from callbreak_env.coach.advice import Advice, advise
from callbreak_env.envs import register as _register
from callbreak_env.envs.aec import env, raw_env
from callbreak_env.envs.batch import BatchEnv
from callbreak_env.envs.returns import turn_based_gae
from callbreak_env.errors import IllegalActionError
from callbreak_env.game.game import Game
from callbreak_env.game.views import View, as_options, unpack
from callbreak_env.rules import Rules

__version__ = _VERSION
__all__ = [
    "Advice",
    "BatchEnv",
    "Bot",
    "Game",
    "IllegalActionError",
    "OptionsBot",
    "Rules",
    "View",
    "advise",
    "as_options",
    "compare",
    "env",
    "evaluate",
    "exploit",
    "league",
    "make_bot",
    "raw_env",
    "turn_based_gae",
    "unpack",
]

_register()
