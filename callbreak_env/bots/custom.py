"""The user's own bots: an object with `act`, a class of them, or a function of one observation."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from callbreak_env.arrays import is_lone
from callbreak_env.bots.base import Bot
from callbreak_env.bots.foreign import way_for_model

_WHAT_IT_IS = (
    "A bot is a name such as 'hard', an object with act(obs), a function from one observation to an action, "
    "or a network in a TorchBot"
)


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


def takes(function: Any, arguments: int) -> bool:
    """Whether it can be called with so many. A compiled function that shows no signature is trusted."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:
        pass
    return True


def as_bot(thing: Any) -> Bot:
    def refusal(cause: str) -> ValueError:
        name = getattr(thing, "__name__", type(thing).__name__) if callable(thing) else f"{thing!r:.100}"
        return ValueError(f"{name} is not a bot: {cause}. {_WHAT_IT_IS}")

    if isinstance(thing, type) and not takes(thing, 0):
        raise refusal("its class needs arguments, so give an instance")
    bot: Bot = thing() if isinstance(thing, type) else thing
    if callable(getattr(bot, "act", None)):
        if not takes(bot.act, 1):
            raise refusal("its act must take one argument, the observation")
        return bot
    if way := way_for_model(bot):
        raise refusal(way)
    if not callable(bot):
        raise refusal("it has no act, and cannot be called")
    if not takes(bot, 1):
        raise refusal("it must take one argument, the observation")
    return FunctionBot(bot)


def import_named(spec: str, kind: str) -> Any:
    """The thing at `package.module:name`. The working folder is searched after the installed packages."""
    module_name, _, name = spec.strip().partition(":")
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        return getattr(importlib.import_module(module_name), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"cannot load the {kind} {spec!r}: {error}. Give package.module:name") from error
