"""The deals that the coach judges a choice on: they fit the play and the calls, as the mover has seen them.

The browser draws the very same deals, so unlike the searches' these need only 32-bit arithmetic, and no
seed. They are also independent of each other, so that their spread gives an honest standard error.
"""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CARDS
from callbreak_env.kernel.bits import size
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, is_thrown_in, unseen
from callbreak_env.kernel.worth import expected_tricks

POOL = 8  # deals drawn for each one kept
CALL_NOISE = 0.65  # tricks between a hand's worth and its call
ODD_CALL = 0.02  # the least weight of a call, so that a wild one rules nothing out
RULED_OUT = 1e-10  # not 0, as a history from another table may break our forcing rules


@jit
def _fraction(luck: Array) -> float:
    """The next number in [0, 1) of a linear congruential generator."""
    luck[0] = (luck[0] * 1664525 + 1013904223) & 0xFFFFFFFF
    return float(luck[0] / 2**32)


@jit
def _shares(view: Table, seats: Array, cards: Array) -> Array:
    """At [n, a, b], where the first two seats hold a and b of the cards up to the nth: the chance that
    the first seat holds the nth, and the chance that either does."""
    ways, shares = np.zeros((len(cards) + 1, 14, 14)), np.empty((len(cards), 14, 14, 2))
    ways[0, 0, 0], odds = 1, np.empty(3)
    for n, card in enumerate(cards):
        for place, seat in enumerate(seats):
            odds[place] = RULED_OUT if view.lacks[seat] >> card & 1 else 1.0
        for a in range(14):
            for b in range(14):
                first = ways[n, a - 1, b] * odds[0] if a else 0.0
                either = first + (ways[n, a, b - 1] * odds[1] if b else 0.0)
                ways[n + 1, a, b] = total = either + ways[n, a, b] * odds[2]
                shares[n, a, b, 0], shares[n, a, b, 1] = first / total, either / total
    return shares


@jit
def _fit(view: Table, seat: int, hand: int) -> float:
    """In proportion to the chance that `seat` would have kept the hand it was dealt, and made its call."""
    if is_thrown_in(view, hand):
        return RULED_OUT
    if not view.calls[seat]:
        return 1.0
    worth = min(max(expected_tricks(hand) - 0.5, view.min_call), view.max_call)
    miss = (worth - view.calls[seat]) / CALL_NOISE
    return ODD_CALL + math.exp(-0.5 * miss * miss)


@jit
def cost_deals(views: Array, count: int) -> Array:
    """Copies of a lone view with the other hands filled in. Each is one of `POOL` deals that the play
    allows, chosen in proportion to how well it fits the calls."""
    view, deals, luck = views[0], np.empty(count, views.dtype), np.zeros(1, np.int64)
    seats = (view.turn + np.arange(1, 4) * view.direction) & 3
    cards = np.flatnonzero(unseen(view, view.turn) >> np.arange(CARDS) & 1)
    shares, hands = _shares(view, seats, cards), np.empty(3, np.int64)
    for row in range(count):
        deals[row], total = view, 0.0
        for _ in range(POOL):
            a, b, hands[:] = 13 - size(view.played[seats[0]]), 13 - size(view.played[seats[1]]), 0
            for n in range(len(cards) - 1, -1, -1):
                mark = _fraction(luck)
                place = (mark >= shares[n, a, b, 0]) + (mark >= shares[n, a, b, 1])
                hands[place] |= 1 << cards[n]
                a, b = a - (place == 0), b - (place == 1)
            fit = 1.0
            for place, seat in enumerate(seats):
                fit *= _fit(view, seat, hands[place] | view.played[seat])
            total += fit
            if _fraction(luck) * total < fit:
                for place, seat in enumerate(seats):
                    deals[row].hand[seat] = hands[place]
    return deals
