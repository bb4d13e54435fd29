"""Deals that fit what one seat has seen, the calls included."""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.kernel.bits import branch, fraction
from callbreak_env.kernel.careful import careful_call
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.sampler import sample_hands
from callbreak_env.kernel.table import Table, gone, visible_call
from callbreak_env.kernel.worth import expected_tricks

POOL = 6  # deals drawn for each one kept
CALL_NOISE = 0.65  # tricks between a hand's worth and its call
ODD_CALL = 0.02  # the least weight of a call, so that a wild one rules nothing out


@jit
def position_stream(stream: int, table: Table) -> int:
    """Randomness that depends only on the seed and what the mover knows, not on the batch or its order."""
    return branch(branch(branch(stream, table.hand[table.turn]), gone(table)), table.step)


@jit
def likely_deals(tables: Array, row: int, count: int, stream: int) -> Array:
    """Copies of `tables[row]` with all that its mover cannot see replaced. Of the deals that the play allows,
    they are drawn in proportion to how well each hand fits its owner's call."""
    table, me, hands = tables[row], tables[row].turn, np.empty((POOL * count, 4), np.int64)
    sample_hands(table, me, stream, hands)
    fits = np.ones(len(hands))
    for n in range(len(hands)):
        for seat in range(4):
            call = visible_call(table, me, seat)
            if call and seat != me:
                worth = min(
                    max(expected_tricks(hands[n, seat] | table.played[seat]) - 0.5, table.min_call),
                    table.max_call,
                )
                fits[n] *= ODD_CALL + math.exp(-0.5 * ((worth - call) / CALL_NOISE) ** 2)

    deals = np.empty(count, tables.dtype)
    gap = fits.sum() / count  # evenly spaced draws repeat the fewest deals
    n, passed, offset = 0, fits[0], fraction(branch(stream, -1))
    for k in range(count):
        while passed < (k + offset) * gap and n < len(hands) - 1:
            n += 1
            passed += fits[n]
        deals[k] = table
        deal = deals[k]
        for seat in range(4):
            deal.hand[seat] = hands[n, seat]
            if (seat - table.opener) * table.direction & 3 < table.step and not visible_call(table, me, seat):
                deal.calls[seat] = careful_call(table, hands[n, seat], 0.0)
    return deals
