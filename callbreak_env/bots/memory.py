"""For bots that remember: which table and seat each row of a batch belongs to, and when a match begins."""

import itertools
from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array, OwnsArrays
from callbreak_env.game.views import Views

ARENA = 0  # in place of an env's number
_ENV_NUMBERS = itertools.count(1)


class Seats(NamedTuple):
    """Where each row of a batch comes from. A bot with `act_at(obs, seats)` is given this."""

    env: int  # tells apart the envs that share a bot in one process
    table: Array  # from 0, within that env
    seat: Array  # 0-3 clockwise
    first: Array  # True for the bot's first move in this seat of this match


class Memory(OwnsArrays):
    """An array of `shape` for each seat of each table, which is zeros when a match begins."""

    def __init__(self, *shape: int) -> None:
        self._blank = np.zeros((0, 4, *shape), np.float32)
        self._by_env: dict[int, Array] = {}

    def read(self, seats: Seats) -> Array:
        kept = self._room_for(seats)
        kept[seats.table[seats.first], seats.seat[seats.first]] = 0
        return kept[seats.table, seats.seat]

    def write(self, seats: Seats, values: Array) -> None:
        self._room_for(seats)[seats.table, seats.seat] = values

    def _room_for(self, seats: Seats) -> Array:
        kept = self._by_env.get(seats.env, self._blank)
        if (more := seats.table.max() + 1 - len(kept)) > 0:
            kept = self._by_env[seats.env] = np.concatenate(
                [kept, np.zeros((more, *kept.shape[1:]), np.float32)]
            )
        return kept


class SeatTracker(OwnsArrays):
    """Kept by whoever seats bots at `count` tables."""

    def __init__(self, count: int, env: int | None = None) -> None:
        self.env = next(_ENV_NUMBERS) if env is None else env
        self._asked = np.zeros((count, 4), np.bool_)

    def renumber(self) -> None:
        self.env = next(_ENV_NUMBERS)

    def new_match(self, chosen: Array | slice) -> None:
        self._asked[chosen] = False

    def seats_for(self, bot: object, rows: Array, views: Views) -> Seats | None:
        """For a bot about to move at the tables `rows`; None if it keeps no memory."""
        if not hasattr(bot, "act_at"):
            return None
        seats = Seats(self.env, rows.copy(), views.turn.copy(), ~self._asked[rows, views.turn])
        self._asked[rows, views.turn] = True
        return seats
