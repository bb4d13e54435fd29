"""Who has each seat at many tables. Like a match's deals, its seating follows from its table's key."""

from typing import TypeAlias

import numpy as np

from callbreak_env.arrays import Array, OwnsArrays
from callbreak_env.cards import CALL_ZERO, CALLS, STEPS
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Rows
from callbreak_env.kernel.batch import LUCK_STREAM, SEATING_STREAM
from callbreak_env.kernel.bits import branch, fraction, lowest, size
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import options_at
from callbreak_env.kernel.table import Table, seat_after

Odds: TypeAlias = tuple[Array, Array]  # cumulative: of each kind of table, and by kind and place, of each bot
LEARNER = -1  # in place of a bot's number
NOBODY = -2  # the episode is over
FORCED = -3  # the learner has one option, which is played for it
# Which forced moves are played for the learner. An episode needs a step, so a reset leaves it a last turn.
NEVER, ALL_BUT_LAST, ALWAYS = range(3)
_SEAT, _KIND, _STYLES = 3, 4, 5  # branches of the seating's stream, after one for each of the three places


@jit
def _luck(tables: Array, rows: Array, draws: Array) -> None:
    for n, row in enumerate(rows):
        table = tables[row]
        draws[n] = fraction(branch(branch(table.key, LUCK_STREAM), STEPS * table.round + table.step))


def luck(tables: Rows, rows: Array) -> Array:
    """A number in [0, 1) for the next move at each of these tables, whatever else is in the batch."""
    draws = np.empty(len(rows))
    _luck(tables.state, rows, draws)
    return draws


@jit
def _styles(tables: Array, rows: Array, seats: Array, streams: Array) -> None:
    for n, row in enumerate(rows):
        streams[n] = branch(branch(tables[row].key, SEATING_STREAM), _STYLES + seats[n])


def styles(tables: Rows, rows: Array, seats: Array | None = None) -> Array:
    """A random stream for one seat at each of these tables, which holds for its whole match: by default, for
    the seat in turn."""
    streams = np.empty(len(rows), np.int64)
    _styles(tables.state, rows, tables.turn[rows].astype(np.int64) if seats is None else seats, streams)
    return streams


@jit
def _opponent(table: Table, odds: Odds, place: int) -> int:
    stream = branch(table.key, SEATING_STREAM)
    kind = number = 0
    while odds[0][kind] <= fraction(branch(stream, _KIND)):
        kind += 1
    while odds[1][kind, place, number] <= fraction(branch(stream, place)):
        number += 1
    return number


@jit
def _draw_opponents(tables: Array, odds: Odds, drawn: Array) -> None:
    for row in range(len(tables)):
        for place in range(3):
            drawn[row, place] = _opponent(tables[row], odds, place)


def draw_opponents(tables: Rows, odds: Odds) -> Array:
    drawn = np.empty((len(tables), 3), np.int64)
    _draw_opponents(tables.state, odds, drawn)
    return drawn


@jit
def _seat(
    tables: Array, chosen: Array, wanted: Array, odds: Odds, first: int, seats: Array, at: Array
) -> None:
    for row in range(len(tables)):
        if chosen[row]:
            table = tables[row]
            at_random = int(4 * fraction(branch(branch(table.key, SEATING_STREAM), _SEAT)))
            seats[row] = wanted[row] if wanted[row] >= 0 else at_random
            at[row, seats[row]] = LEARNER
            for place in range(3):
                at[row, seat_after(table, seats[row], place + 1)] = first + _opponent(table, odds, place)


@jit
def _is_last_turn(table: Table, card_player: int) -> bool:
    """Whether the learner, who is in turn, moves no more in this round after this."""
    return card_player != LEARNER or size(table.hand[table.turn]) == 1


@jit
def _in_turn(
    tables: Array,
    at: Array,
    phases: tuple[int, int],
    last_rounds: Array,
    skip: Array,
    numbers: Array,
    actions: Array,
) -> bool:
    waiting = True
    for row in range(len(tables)):
        table, number = tables[row], at[row, tables[row].turn]
        if table.step == STEPS or table.round > last_rounds[row]:
            number = NOBODY
        elif number == LEARNER:
            number = phases[0] if table.step < CALLS else phases[1]
        actions[row] = -1
        if number == LEARNER and skip[row]:
            options = options_at(table)
            if size(options) == 1 and (skip[row] == ALWAYS or not _is_last_turn(table, phases[1])):
                number, actions[row] = FORCED, CALL_ZERO * (table.step < CALLS) + lowest(options)
        numbers[row] = number
        waiting &= number < 0 and number != FORCED
    return waiting


class Seating(OwnsArrays):
    """The learner has `seat`, or for -1 a random one. `phases` is who makes its calls, and who its plays."""

    def __init__(self, count: int, seat: int, phases: tuple[int, int]) -> None:
        self._seat, self.phases = seat, phases
        self.seats: Array = np.zeros(count, np.int64)  # the learner's
        self.bots: Array = np.full((count, 4), LEARNER)  # the bot's number, by seat

    def wanted(self, tables: Tables, asked: Array | int = -1) -> Array:
        """The learner's seat at each table: the one `asked` for, or else its usual one. At a position, a
        learner with neither is the one in turn. -1 leaves it to chance."""
        seats = np.where(np.less(asked, 0), self._seat, asked)
        return np.where(tables.placed & (seats < 0), tables.turn, seats)

    def check(self, tables: Tables, chosen: Array, asked: Array | int = -1) -> None:
        """Refuse positions in whose round the learner would never move."""
        placed = chosen & tables.placed
        state, seats = tables.state[placed], self.wanted(tables, asked)[placed]
        rows = np.arange(len(state))
        moves = (
            state["hand"][rows, seats] != 0 if self.phases[1] == LEARNER else state["calls"][rows, seats] == 0
        )
        if not moves.all():
            raise ValueError(
                f"the learner, in seat {seats[moves.argmin()]}, has no move left in the position's round: "
                "give an earlier position, or another seat"
            )

    def draw(self, tables: Tables, chosen: Array, odds: Odds, first: int, asked: Array | int) -> None:
        """Seat the chosen tables, with the bots from number `first` on."""
        _seat(tables.state, chosen, self.wanted(tables, asked), odds, first, self.seats, self.bots)

    def opponents(self, tables: Tables, rows: Array) -> Array:
        """The seats of the bots at these tables, (N, 3), in play order from the learner."""
        seats: Array = self.seats[rows, None] + tables.state["direction"][rows, None] * np.arange(1, 4)
        return seats % 4

    def in_turn(
        self, tables: Tables, last_rounds: Array, skip: Array, at: slice = slice(None)
    ) -> tuple[Array, Array] | None:
        """For each table, the number of the bot to move, or LEARNER, FORCED or NOBODY; and a FORCED action,
        or -1. None if only the learner has a move. Play stops after `last_rounds`, and `skip` says which
        forced moves are played. `tables` may be just the part `at` of those seated."""
        numbers, actions = np.empty(len(skip), np.int64), np.empty(len(skip), np.int64)
        waiting = _in_turn(tables.state, self.bots[at], self.phases, last_rounds, skip, numbers, actions)
        return None if waiting else (numbers, actions)
