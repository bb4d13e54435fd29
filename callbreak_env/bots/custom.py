"""The user's own bots: an object with `act`, a class of them, or a function of one observation."""

import importlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from callbreak_env.arrays import is_lone
from callbreak_env.bots.base import Bot


class FunctionBot:
    """Calls a function on one observation at a time, so that it need not know about batches."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def act(self, obs: Mapping[str, Any]) -> Any:
        if is_lone(obs):
            return self.function(obs)
        rows = range(len(obs["observation"]))
        return np.array([self.function({key: value[row] for key, value in obs.items()}) for row in rows])

    def __repr__(self) -> str:
        return f"FunctionBot({getattr(self.function, '__name__', type(self.function).__name__)})"


def as_bot(thing: Any) -> Bot:
    bot: Bot = thing() if isinstance(thing, type) else thing
    if callable(getattr(bot, "act", None)):
        return bot
    if callable(bot):
        return FunctionBot(bot)
    raise ValueError(
        f"{thing!r:.100} is not a bot: give a bot's name, an object with act(obs), or a function"
    )


def import_bot(spec: str) -> Bot:
    """The bot at `package.module:name`. The working folder is searched after the installed packages."""
    module_name, _, name = spec.partition(":")
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        thing = getattr(importlib.import_module(module_name), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"cannot load the bot {spec!r}: {error}. Give package.module:name") from error
    return as_bot(thing)
