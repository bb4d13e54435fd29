"""Determinization: whole tables that one seat cannot tell from the real ones."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.tables import Tables
from callbreak_env.kernel.bits import branch, under
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.sampler import sample_hands
from callbreak_env.kernel.table import visible_call


@jit
def _redeal(tables: Array, viewers: Array, streams: Array) -> None:
    hands = np.empty((1, 4), np.int64)
    for row in range(len(tables)):
        table, viewer, stream = tables[row], viewers[row] & 3, streams[row]
        sample_hands(table, viewer, stream, hands)
        table.key = ~stream
        for seat in range(4):
            table.hand[seat] = hands[0, seat]
            if table.calls[seat] != visible_call(table, viewer, seat):
                usual = 2 + under(branch(stream, -1 - seat), 3)
                table.calls[seat] = min(max(usual, table.min_call), table.max_call)


def redeal(tables: Tables, viewers: Array, streams: Array) -> None:
    """From a random stream for each table, draw anew all that its viewer has not seen: the other hands, any
    calls still hidden, and the key, from which the later deals and the opponents' draws follow."""
    _redeal(tables.state, viewers, streams)
    tables.deals[:], tables.rounds["key"] = 0, 0
