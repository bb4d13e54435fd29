"""For bots that remember: which table and seat each row of a batch belongs to, and when a match begins."""

import itertools
from typing import Any, NamedTuple, Self

import numpy as np

from callbreak_env.arrays import Array, OwnsArrays
from callbreak_env.game.views import Views

ARENA = 0  # in place of an env's number
_ENV_NUMBERS = itertools.count(ARENA + 1)


class EnvNumber(int):
    """It knows the memories that keep something under it, so that this goes when its env does."""

    memories: set["Memory"]

    @classmethod
    def new(cls) -> Self:
        number = cls(next(_ENV_NUMBERS))
        number.memories = set()
        return number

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

    def part(self, rows: Array) -> "Seats":
        return Seats(self.env, self.table[rows], self.seat[rows], self.first[rows])


class Memory(OwnsArrays):
    """An array of `shape` for each seat of each table, which is zeros when a match begins. An env's arrays
    are freed when it is closed or collected."""

    def __init__(self, *shape: int, dtype: Any = np.float32) -> None:
        self._blank = np.zeros((0, 4, *shape), dtype)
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
            kept = np.concatenate([kept, np.zeros((more, *kept.shape[1:]), kept.dtype)])
            self._by_env[int(seats.env)] = kept
            if isinstance(seats.env, EnvNumber):
                seats.env.memories.add(self)
        return kept


class Follower:
    """Works out the `Seats` for a loop that gives a bot nothing but observations, a table to a row."""

    def __init__(self) -> None:
        self._env, self._latest = EnvNumber.new(), Memory(3, dtype=np.int64)

    def seats(self, views: Views) -> Seats:
        state = views.state
        hand, rounds_left = state["hand"][:, 0], state["rounds"] - state["round"]
        dealt, held = hand | state["played"][:, 0], np.bitwise_count(hand)
        # The opener moves on as the rounds run down, so their sum tells the seats apart all through a match.
        seat = (state["opener"] + rounds_left) % 4
        seats = Seats(self._env, np.arange(len(views)), seat, np.zeros(len(views), np.bool_))
        dealt_before, rounds_left_before, held_before = self._latest.read(seats).T
        goes_on = np.where(views.calling, rounds_left_before == rounds_left + 1, dealt_before == dealt)
        if (~goes_on & ~views.calling & (held_before > 1)).any():
            raise ValueError(
                "this bot remembers, and act follows a match at each row of the batch, from turn to turn: "
                "for other positions, or a batch whose rows change tables, call act_at(obs, seats)"
            )
        self._latest.write(seats, np.stack([dealt, rounds_left, held], axis=1))
        return seats._replace(first=~goes_on)
