"""What a user's bot is, how it can fail, and what it may ask to be shown."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from callbreak_env.errors import IllegalActionError
from callbreak_env.game.history import SHAPES


class Bot(Protocol):
    """A bot with `history = True` is also shown `moves` and `habits`. One with a memory of its own has
    `act_at(obs, seats)`, for a batch and its `Seats`."""

    def act(self, obs: Mapping[str, Any]) -> Any:
        """An `int` for one observation, or an integer array for a batch of them."""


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

    def __init__(self, deed: str, row: int = 0, name: str | None = None) -> None:
        super().__init__(deed, row, name)
        self.deed, self.row, self.name = deed, row, name

    def __str__(self) -> str:
        return " ".join(filter(None, ("the bot", self.name, self.deed)))


def is_set(thing: object, flag: str) -> bool:
    """Whether a user's bot or network has this flag, and not some other attribute of the same name."""
    return getattr(thing, flag, False) is True


def wants_history(bot: object) -> bool:
    return is_set(bot, "history")


def require_history(
    obs: Mapping[str, Any], reads: Collection[str], name: str, network: object = None
) -> tuple[str, ...]:
    """The keys that a bot `reads`, less any history that is missing. It is refused, unless its `network`
    can do without."""
    missing = [key for key in reads if key in SHAPES and key not in obs]
    if missing and not is_set(network, "history_optional"):
        raise ValueError(
            f"{name} reads {' and '.join(missing)}, and this observation has no history: make the env with "
            "history=True, or take game.observe(seat, history=True)"
        )
    return tuple(key for key in reads if key not in missing)
