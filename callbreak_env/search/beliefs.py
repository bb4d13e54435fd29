"""Deals that fit what one seat has seen, the calls included."""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.heuristics.careful import careful_call
from callbreak_env.kernel.bits import branch, fraction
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
def likely_deals(tables: Array, row: int, count: int, stream: int) -> tuple[Array, Array]:
    """`fitting_the_calls`, from all the deals that the play allows."""
    hands = np.empty((POOL * count, 4), np.int64)
    sample_hands(tables[row], tables[row].turn, stream, hands)
    return fitting_the_calls(tables, row, hands, stream)


@jit
def fitting_the_calls(tables: Array, row: int, hands: Array, stream: int) -> tuple[Array, Array]:
    """Copies of `tables[row]` with all that its mover cannot see replaced, by one in `POOL` of `hands`,
    drawn in proportion to how well each hand fits its owner's call. Also returns that fit."""
    table, me, count, fits = tables[row], tables[row].turn, len(hands) // POOL, np.ones(len(hands))
    for n in range(len(hands)):
        for seat in range(4):
            call = visible_call(table, me, seat)
            if call and seat != me:
                worth = min(
                    max(expected_tricks(hands[n, seat] | table.played[seat]) - 0.5, table.min_call),
                    table.max_call,
                )
                fits[n] *= ODD_CALL + math.exp(-0.5 * ((worth - call) / CALL_NOISE) ** 2)

    deals, kept = np.empty(count, tables.dtype), np.empty(count)
    gap = fits.sum() / count  # evenly spaced draws repeat the fewest deals
    n, passed, offset = 0, fits[0], fraction(branch(stream, -1))
    for k in range(count):
        while passed < (k + offset) * gap and n < len(hands) - 1:
            n += 1
            passed += fits[n]
        deals[k], kept[k] = table, fits[n]
        deal = deals[k]
        for seat in range(4):
            deal.hand[seat] = hands[n, seat]
            if (seat - table.opener) * table.direction & 3 < table.step and not visible_call(table, me, seat):
                deal.calls[seat] = careful_call(table, hands[n, seat], 0.0)
    return deals, kept
