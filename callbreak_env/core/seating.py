"""Who has each seat at many tables. Like a match's deals, its seating follows from its table's key."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.core.tables import Tables
from callbreak_env.kernel.bits import branch, fraction
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import seat_after

LEARNER = -1  # in place of a bot's number
NOBODY = -2  # the match is over
_SEATING, _LUCK = -3, -4  # branches of a table's key that no deal uses


@jit
def _luck(tables: Array, rows: Array, draws: Array) -> None:
    for n, row in enumerate(rows):
        table = tables[row]
        draws[n] = fraction(branch(branch(table.key, _LUCK), STEPS * table.round + table.step))


def luck(tables: Tables, rows: Array) -> Array:
    """A number in [0, 1) for the next move at each of these tables, whatever else is in the batch."""
    draws = np.empty(len(rows))
    _luck(tables.state, rows, draws)
    return draws


@jit
def _seat(tables: Array, chosen: Array, seat: int, odds: Array, first: int, seats: Array, at: Array) -> None:
    for row in range(len(tables)):
        if chosen[row]:
            stream = branch(tables[row].key, _SEATING)
            seats[row] = seat if seat >= 0 else int(4 * fraction(branch(stream, 3)))
            at[row, seats[row]] = LEARNER
            for place in range(3):
                draw, number = fraction(branch(stream, place)), 0
                while odds[place, number] <= draw:
                    number += 1
                at[row, seat_after(tables[row], seats[row], place + 1)] = first + number


@jit
def _in_turn(tables: Array, at: Array, caller: int, card_player: int, numbers: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        numbers[row] = NOBODY if table.step == STEPS else at[row, table.turn]
        if numbers[row] == LEARNER:
            numbers[row] = caller if table.step < CALLS else card_player


class Seating:
    """The learner has `seat`, or for -1 a random one. `phases` is who makes its calls, and who its plays."""

    def __init__(self, count: int, seat: int, phases: tuple[int, int]) -> None:
        self._seat, self.phases = seat, phases
        self.seats: Array = np.zeros(count, np.int64)  # the learner's
        self.bots: Array = np.full((count, 4), LEARNER)  # the bot's number, by seat

    def draw(self, tables: Tables, chosen: Array, odds: Array, first: int) -> None:
        """Seat the chosen tables. `odds` are cumulative, for each place, over the bots from `first` on."""
        _seat(tables.state, chosen, self._seat, odds, first, self.seats, self.bots)

    def in_turn(self, tables: Tables) -> Array:
        """The number of the bot to move at each table, or LEARNER, or NOBODY."""
        numbers = np.empty(len(self.seats), np.int64)
        _in_turn(tables.state, self.bots, *self.phases, numbers)
        return numbers
