"""The user's own bots: an object with `act`, a class of them, or a function of an observation or options."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from callbreak_env.arrays import Array, Observation, first_of, is_lone
from callbreak_env.bots.base import Bot, WrongAnswer, require_history, wants_history
from callbreak_env.errors import IllegalActionError, as_integer
from callbreak_env.game.history import SHAPES
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views

WAYS_TO_A_BOT = (
    "A bot is a name such as 'hard', an object with act(obs), a function of one observation, module:name of "
    "either, or an ONNX file. callbreak_env.integrations makes one of a loaded model: TorchBot, export_onnx, "
    "JaxBot, MaskablePPOBot, ppo_bot for AgileRL, or as_bot() of an RLlib module"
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


def _has_own(bot: object, method: str) -> bool:
    """Whether it has this method, and not as every `Player` does."""
    found = getattr(bot, method, None)
    return callable(found) and getattr(found, "__func__", None) is not getattr(Player, method)


class OwnBot(Player):
    """A user's object as a player: it is given observations, and its answers are checked."""

    def __init__(self, bot: Any, name: str | None = None) -> None:
        self.bot, self.name = bot, name
        self.history, self.remembers = wants_history(bot), _has_own(bot, "act_at")
        self.one_table_at_a_time = bool(getattr(bot, "one_table_at_a_time", False))

    @property
    def faults(self) -> Mapping[str, int]:  # type: ignore[override]
        faults = getattr(self.bot, "faults", None)
        return faults if isinstance(faults, Mapping) else {}

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        obs = views.observe(history=self.history)
        if turn.seats is not None:
            return self._checked(self.bot.act_at(obs, turn.seats), views, lone=False)
        if self.one_table_at_a_time and len(views) > 1:
            raise ValueError(
                "this bot plays one table at a time, and is asked about several at once: use the single env "
                "or the arena, or give it act_at(obs, seats)"
            )
        lone = turn.lone or self.one_table_at_a_time
        return self._checked(self.bot.act(first_of(obs) if lone else obs), views, lone)

    def _checked(self, answer: Any, views: Views, lone: bool) -> Array:
        given = np.atleast_1d(answer)
        if given.shape != (len(views),):
            wanted = (
                f"{len(views)} whole numbers, an action for each observation. "
                "Pass a plain function to get one observation at a time"
            )
            deed = f"returned {answer!r:.60}: it must return {'a whole number' if lone else wanted}"
            raise WrongAnswer(deed, 0, self.name)
        if given.dtype == object and all(as_integer(action) is not None for action in given):
            given = np.array(given.tolist())
        if given.dtype.kind in "iu":
            actions, illegal = views.legalised(given)
            if not illegal.any():
                return actions
        else:
            illegal = np.array([as_integer(action) is None for action in given.tolist()])
        row = int(illegal.argmax())
        raise WrongAnswer(
            f"made an illegal move: {views.why_illegal(row, given.tolist()[row])}", row, self.name
        )


def as_player(bot: Bot, name: str | None = None) -> Player:
    """One of ours is a player already, unless a subclass has an `act` or an `act_at` of its own."""
    is_ours = isinstance(bot, Player) and not _has_own(bot, "act") and not _has_own(bot, "act_at")
    return cast(Player, bot) if is_ours else OwnBot(bot, name)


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
    if callable(getattr(bot, "act_at", None)):
        return OwnBot(bot)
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


class OptionsBot(Player):
    """An ordinary bot, from a function that takes a batch of the options view and gives an index a row.
    With `history`, or if the function has `history = True`, the view has `moves` and `habits`."""

    def __init__(
        self, choose: Callable[[Observation], Any], history: bool = False, *, name: str | None = None
    ) -> None:
        if _is_model(choose):
            raise ValueError(f"OptionsBot takes a function of NumPy arrays, not a model. {WAYS_TO_A_BOT}")
        if not takes(choose, 1):
            raise ValueError(f"OptionsBot takes a function of one argument, the view, not {choose!r:.100}")
        self.choose, self.history = choose, history or self.history or wants_history(choose)
        self.name = name or self.name

    def __repr__(self) -> str:
        return f"OptionsBot({getattr(self.choose, '__name__', type(self.choose).__name__)})"

    def views_of(self, obs: Mapping[str, Any]) -> Views:
        require_history(obs, SHAPES if self.history else (), repr(self))
        return super().views_of(obs)

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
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
        return taken
