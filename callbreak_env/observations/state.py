"""The state: all four hands and the public play, for a critic. It is never part of an observation."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS, CARDS
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import seat_after
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.spread import spread
from callbreak_env.observations.vector import LAYOUTS, bounds, observe

STATE_LAYOUT = (
    *LAYOUTS[1],
    Field("other_hands", 3 * CARDS, "For seats 1-3, 1 for each card held"),
    Field("seat", 4, "Which of the table's seats is seat 0 here, one-hot"),
)
STATE = columns_of(STATE_LAYOUT)


def state_bounds() -> tuple[Array, Array]:
    low, high = bounds(1)
    more = (0, STATE.size - len(low))
    return np.pad(low, more), np.pad(high, more, constant_values=1)


@jit
def write_states(tables: Array, seats: Array, out: Array) -> None:
    """Fill zeroed rows with the observation of each of `seats`, with no call hidden, and the other hands."""
    masks = np.empty((len(tables), ACTIONS), np.int8)
    for row in range(len(tables)):
        table = tables[row]
        observe(table, seats[row], out, masks, row)
        for place in range(4):
            seat = seat_after(table, seats[row], place)
            out[row, STATE.calls + place] = table.calls[seat] / 4
            out[row, STATE.needed + place] = max(table.calls[seat] - table.won[seat], 0) / 4
            if place:
                spread(out, row, STATE.other_hands + CARDS * (place - 1), table.hand[seat])
        out[row, STATE.seat + seats[row]] = 1
