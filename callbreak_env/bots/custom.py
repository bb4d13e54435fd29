"""The user's own bots: an object with `act`, a class of them, or a function of an observation or options."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from callbreak_env.arrays import Observation, is_lone
from callbreak_env.bots.base import Bot, require_history, wants_history
from callbreak_env.errors import IllegalActionError
from callbreak_env.game.history import SHAPES
from callbreak_env.game.views import Views

WAYS_TO_A_BOT = (
    "A bot is a name such as 'hard', an object with act(obs), a function of one observation, module:name of "
    "either, or an ONNX file. callbreak_env.integrations makes one of a loaded model: TorchBot, export_onnx, "
    "MaskablePPOBot, ppo_bot for AgileRL, or as_bot() of an RLlib module"
)


class FunctionBot:
    """Calls a function on one observation at a time, so that it need not know about batches."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.history = function, wants_history(function)

    def act(self, obs: Mapping[str, Any]) -> Any:
        if is_lone(obs):
            return self.function(obs)
        rows = range(len(obs["observation"]))
        return np.array([self.function({key: value[row] for key, value in obs.items()}) for row in rows])

    def __repr__(self) -> str:
        return f"FunctionBot({getattr(self.function, '__name__', type(self.function).__name__)})"


def takes(function: Any, arguments: int, *keywords: str) -> bool:
    """Whether it can be called with these. A compiled function that shows no signature is trusted."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(arguments), **dict.fromkeys(keywords))
    except TypeError:
        return False
    except ValueError:
        pass
    return True


def _is_model(thing: object) -> bool:
    """A framework's model can be called, but not on our observations."""
    return hasattr(thing, "forward") or hasattr(thing, "predict")


def as_bot(thing: Any) -> Bot:
    def refusal(cause: str) -> ValueError:
        name = getattr(thing, "__name__", type(thing).__name__) if callable(thing) else f"{thing!r:.100}"
        return ValueError(f"{name} is not a bot: {cause}. {WAYS_TO_A_BOT}")

    if isinstance(thing, type) and not takes(thing, 0):
        raise refusal("its class needs arguments, so give an instance")
    bot: Bot = thing() if isinstance(thing, type) else thing
    if callable(getattr(bot, "act", None)):
        if not takes(bot.act, 1):
            raise refusal("its act must take one argument, the observation")
        return bot
    if _is_model(bot):
        raise refusal("it is a framework's model")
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


class OptionsBot:
    """An ordinary bot, from a function that takes a batch of the options view and gives an index a row.
    With `history`, or if the function has `history = True`, the view has `moves` and `habits`."""

    history = False  # which a subclass may set

    def __init__(
        self, choose: Callable[[Observation], Any], history: bool = False, *, name: str | None = None
    ) -> None:
        if _is_model(choose):
            raise ValueError(f"OptionsBot takes a function of NumPy arrays, not a model. {WAYS_TO_A_BOT}")
        if not takes(choose, 1):
            raise ValueError(f"OptionsBot takes a function of one argument, the view, not {choose!r:.100}")
        self.choose, self.history = choose, history or self.history or wants_history(choose)
        if name is not None:
            self.name = name

    def __repr__(self) -> str:
        return f"OptionsBot({getattr(self.choose, '__name__', type(self.choose).__name__)})"

    def act(self, obs: Mapping[str, Any]) -> Any:
        views = Views.from_observation(obs)
        if self.history:
            require_history(obs, SHAPES, repr(self))
        view, _ = views.observe_options(history=self.history)
        chosen = np.asarray(self.choose(view))
        if chosen.shape != (len(views),) or chosen.dtype.kind not in "iu":
            raise IllegalActionError(
                f"choose returned {chosen.dtype} shaped {chosen.shape}: it gets a batch, even of one, "
                f"and must return {len(views)} whole numbers, an option's index for each row"
            )
        taken, missing = views.actions_of_options(chosen)
        for row in np.flatnonzero(missing)[:1]:
            raise IllegalActionError(views.why_no_option(row, int(chosen[row])))
        return int(taken[0]) if is_lone(obs) else taken
