"""What a bot is, and `ask`: the one way in which envs, the arena, advice and the trainer get its moves."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol, TypeGuard

import numpy as np

from callbreak_env.arrays import Array, first_of, is_lone
from callbreak_env.bots.memory import Seats
from callbreak_env.errors import IllegalActionError, as_integer
from callbreak_env.game.history import SHAPES
from callbreak_env.game.views import Views
from callbreak_env.policy.policy import Policy


class Bot(Protocol):
    """A bot with `history = True` is also shown `moves` and `habits`. One with a memory of its own has
    `act_at(obs, seats)`, for a batch and its `Seats`."""

    def act(self, obs: Mapping[str, Any]) -> Any:
        """An `int` for one observation, or an integer array for a batch of them."""


class BuiltInBot:
    """A bot that works on views, so that `ask` can spare it the writing and reading of observations."""

    name: str | None = None

    def decide(self, views: Views) -> Array:
        """A legal action for each view."""
        raise NotImplementedError

    def act(self, obs: Mapping[str, Any]) -> Any:
        actions = self.decide(self.views_of(obs))
        return int(actions[0]) if is_lone(obs) else actions

    def views_of(self, obs: Mapping[str, Any]) -> Views:
        return Views.from_observation(obs)

    def __repr__(self) -> str:
        """Its public attributes that are plain settings, and the size of any network."""
        settings: dict[str, object] = {}
        for name, value in vars(self).items():
            if isinstance(value, Policy):
                settings |= vars(value.layers.architecture)
            elif isinstance(value, int | float | str) and name != "name" and name[0] != "_":
                settings[name] = value
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in settings.items())})"


class TimedBot(Protocol):
    def decide_within(self, views: Views, seconds: float) -> Array: ...


class BotError(ValueError):
    """A bot failed: it raised, made an illegal move, or rated its moves with numbers that are not finite.

    From the arena, `bot` is its name, `record.game()` the position that it faced, and `partial` the result of
    any deals finished before."""

    def __init__(self, message: str, bot: str = "", record: Any = None) -> None:
        super().__init__(message)
        self.bot, self.record = bot, record
        self.partial: Any = None


class WrongAnswer(IllegalActionError):
    """A bot's answer is no legal action. `deed` completes "the bot ...", and `row` is the view at fault."""

    def __init__(self, deed: str, row: int = 0, name: str = "") -> None:
        super().__init__(deed, row, name)
        self.deed, self.row, self.name = deed, row, name

    def __str__(self) -> str:
        return " ".join(filter(None, ("the bot", self.name, self.deed)))


def wants_history(bot: object) -> bool:
    return getattr(bot, "history", False) is True


def is_history_optional(network: object) -> bool:
    """Whether it was trained to play with none, too."""
    return getattr(network, "history_optional", False) is True


def require_history(
    obs: Mapping[str, Any], reads: Collection[str], name: str, network: object = None
) -> tuple[str, ...]:
    """The keys that a bot `reads`, less any history that is missing. It is refused, unless its `network`
    can do without."""
    missing = [key for key in reads if key in SHAPES and key not in obs]
    if missing and not is_history_optional(network):
        raise ValueError(
            f"{name} reads {' and '.join(missing)}, and this observation has no history: make the env with "
            "history=True, or take game.observe(seat, history=True)"
        )
    return tuple(key for key in reads if key not in missing)


def is_built_in(bot: Bot) -> TypeGuard[BuiltInBot]:
    """Whether `bot` moves as a built-in one does: not if a subclass has an `act` of its own."""
    return isinstance(bot, BuiltInBot) and getattr(bot.act, "__func__", None) is BuiltInBot.act


def is_timed(bot: Bot) -> TypeGuard[TimedBot]:
    """Whether it can fit its search to a time."""
    return is_built_in(bot) and hasattr(bot, "decide_within")


def ask(
    bot: Bot,
    views: Views,
    batched: bool = True,
    seconds: float | None = None,
    name: str = "",
    seats: Seats | None = None,
) -> Array:
    """The bot's action for each view, checked. Unless `batched`, there is one view, and the bot gets a lone
    observation. A timed bot takes at most about `seconds`. With `seats`, the bot's `act_at` is asked."""
    if not isinstance(views, Views):
        raise ValueError("ask takes Views, such as game.mover_view(): for an observation, call bot.act(obs)")
    if seats is None and is_built_in(bot):
        return (
            bot.decide_within(views, seconds) if seconds is not None and is_timed(bot) else bot.decide(views)
        )
    obs = views.observe(history=wants_history(bot))
    answer = bot.act(obs if batched else first_of(obs)) if seats is None else bot.act_at(obs, seats)  # type: ignore[attr-defined]
    given = np.atleast_1d(answer)
    if given.shape != (len(views),):
        wanted = (
            f"{len(views)} whole numbers, an action for each observation" if batched else "a whole number"
        )
        hint = ". Pass a plain function to get one observation at a time" * batched
        raise WrongAnswer(f"returned {answer!r:.60}: it must return {wanted}{hint}", 0, name)
    if given.dtype == object and all(as_integer(action) is not None for action in given):
        given = np.array(given.tolist())
    if given.dtype.kind in "iu":
        actions, illegal = views.legalised(given)
        if not illegal.any():
            return actions
    else:
        illegal = np.array([as_integer(action) is None for action in given.tolist()])
    row = int(illegal.argmax())
    raise WrongAnswer(f"made an illegal move: {views.why_illegal(row, given.tolist()[row])}", row, name)
