"""For bots that remember: which table and seat each row of a batch belongs to, and when a match begins."""

import itertools
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from callbreak_env.arrays import Array, OwnsArrays
from callbreak_env.game.views import Views

ARENA = 0  # in place of an env's number
_ENV_NUMBERS = itertools.count(1)


class _EnvNumber(int):
    """It knows the memories that keep something under it, so that this goes when its env does."""

    memories: "weakref.WeakSet[Memory]"

    def __new__(cls, number: int, memories: Iterable["Memory"] = ()) -> Self:
        self = super().__new__(cls, number)
        self.memories = weakref.WeakSet(memories)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (int(self), list(self.memories))

    def free(self) -> None:
        for memory in self.memories:
            memory.forget(self)

    __del__ = free


class Seats(NamedTuple):
    """Where each row of a batch comes from. A bot with `act_at(obs, seats)` is given this."""

    env: int  # tells apart the envs that share a bot in one process
    table: Array  # from 0, within that env
    seat: Array  # 0-3 clockwise
    first: Array  # True for the bot's first move in this seat of this match


class Memory(OwnsArrays):
    """An array of `shape` for each seat of each table, which is zeros when a match begins. An env's arrays
    are freed when it is closed or collected."""

    def __init__(self, *shape: int) -> None:
        self._blank = np.zeros((0, 4, *shape), np.float32)
        self._by_env: dict[int, Array] = {}

    def read(self, seats: Seats) -> Array:
        kept = self._room_for(seats)
        kept[seats.table[seats.first], seats.seat[seats.first]] = 0
        return kept[seats.table, seats.seat]

    def write(self, seats: Seats, values: Array) -> None:
        self._room_for(seats)[seats.table, seats.seat] = values

    def forget(self, env: int) -> None:
        self._by_env.pop(env, None)

    def _room_for(self, seats: Seats) -> Array:
        kept = self._by_env.get(seats.env, self._blank)
        if (more := seats.table.max() + 1 - len(kept)) > 0:
            kept = np.concatenate([kept, np.zeros((more, *kept.shape[1:]), np.float32)])
            self._by_env[int(seats.env)] = kept
            if isinstance(seats.env, _EnvNumber):
                seats.env.memories.add(self)
        return kept


class SeatTracker(OwnsArrays):
    """Kept by whoever seats bots at `count` tables."""

    def __init__(self, count: int, env: int | None = None) -> None:
        self._asked, self._numbers = np.zeros((count, 4), np.bool_), list[_EnvNumber]()
        self.env: int = self.renumber() if env is None else env

    def renumber(self) -> int:
        self._numbers.append(_EnvNumber(next(_ENV_NUMBERS)))
        self.env = self._numbers[-1]
        return self.env

    def close(self) -> None:
        """Free what each `Memory` keeps for these tables."""
        for number in self._numbers:
            number.free()

    def new_match(self, chosen: Array | slice) -> None:
        self._asked[chosen] = False

    def seats_for(self, bot: object, rows: Array, views: Views) -> Seats | None:
        """For a bot about to move at the tables `rows`; None if it keeps no memory."""
        if not hasattr(bot, "act_at"):
            return None
        seats = Seats(self.env, rows.copy(), views.turn.copy(), ~self._asked[rows, views.turn])
        self._asked[rows, views.turn] = True
        return seats
