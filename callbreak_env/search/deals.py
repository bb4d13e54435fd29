"""Guesses at the cards that the mover has not seen.

The dealer gives out the cards one at a time: each goes to a seat by its odds among all the possible deals,
times any weights that the belief network gives. Where no card has a weight, `kernel.sampler` draws whole
deals more quickly. Either's deals may then be chosen among by how well they fit the calls.
"""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.kernel.bits import branch, fraction, size
from callbreak_env.kernel.careful import careful_call
from callbreak_env.kernel.compiler import jit, uncounted
from callbreak_env.kernel.sampler import sample_hands
from callbreak_env.kernel.table import Table, is_thrown_in, stands, visible_call
from callbreak_env.kernel.worth import expected_tricks
from callbreak_env.policy.beliefs import Weights, hand_so_far, unseen_cards, weight_of

MAX_DEALS = 100_000  # for one decision
RULED_OUT = 1e-10  # not 0, as a history from another table may break our forcing rules
REDRAWS = 100  # for one deal that `redeal` would keep: past this, the history is taken to allow none
POOL = 6  # deals drawn for each likely one that is kept
CALL_NOISE = 0.65  # tricks between a hand's worth and its call
ODD_CALL = 0.02  # the least weight of a call, so that a wild one rules nothing out


@jit
def other_seats(view: Table) -> Array:
    seats: Array = view.turn + view.direction * np.arange(1, 4) & 3
    return seats


@jit
def deal_odds(view: Table, seats: Array, cards: Array) -> Array:
    """At [n, a, b], where the first two `seats` have room for a and b of `cards[n:]`: each seat's chance of
    the nth card, if all the deals that the play allows are equally likely."""
    odds, may = np.empty((len(cards), 14, 14, 3)), np.empty(3)
    ways = np.zeros((len(cards) + 1, 15, 15))  # at [n, a + 1, b + 1], to deal the rest
    ways[-1, 1, 1] = 1
    for n in range(len(cards) - 1, -1, -1):
        for place, seat in enumerate(seats):
            may[place] = RULED_OUT if view.lacks[seat] >> cards[n] & 1 else 1.0
        for a in range(14 - size(view.played[seats[0]])):
            for b in range(min(14 - size(view.played[seats[1]]), len(cards) - n - a + 1)):
                first, second = may[0] * ways[n + 1, a, b + 1], may[1] * ways[n + 1, a + 1, b]
                third = may[2] * ways[n + 1, a + 1, b + 1]
                ways[n, a + 1, b + 1] = total = first + second + third
                odds[n, a, b] = first / total, second / total, third / total
    return odds


@jit
def _draw(first: float, second: float, third: float, luck: float) -> int:
    mark = luck * (first + second + third)
    return (mark >= first) + (mark >= first + second)


@uncounted
def deal(
    view: Table,
    seats: Array,
    cards: Array,
    odds: Array,
    luck: Array,
    weights: Weights | None,
    kinds: Array | None,
) -> None:
    """Deal `cards` to `seats`, each by its number in `luck`. With `weights`, seats play as their `kinds`."""
    a, b = 13 - size(view.played[seats[0]]), 13 - size(view.played[seats[1]])
    for seat in seats:
        view.hand[seat] = 0
    for n, card in enumerate(cards):
        first, second, third = odds[n, a, b, 0], odds[n, a, b, 1], odds[n, a, b, 2]
        if weights is not None and kinds is not None:
            first = _weighted(view, seats, n, card, 0, first, weights, kinds)
            second = _weighted(view, seats, n, card, 1, second, weights, kinds)
            third = _weighted(view, seats, n, card, 2, third, weights, kinds)
        place = _draw(first, second, third, luck[n])
        view.hand[seats[place]] |= 1 << card
        a, b = a - (place == 0), b - (place == 1)


@uncounted
def _weighted(
    view: Table, seats: Array, n: int, card: int, place: int, odds: float, weights: Weights, kinds: Array
) -> float:
    if not 0 < odds < 1:
        return odds
    seat = seats[place]
    so_far = hand_so_far(card, view.hand[seat] | view.played[seat], view.played[seat], odds)
    return odds * weight_of(weights, n, place, kinds[seat], so_far)


@jit
def believed_deals(views: Array, weights: Weights, count: int, stream: int) -> tuple[Array, Array]:
    """Copies of a lone view, dealt by the belief network's `weights`, and the kind of player in each seat."""
    deals, kinds = np.empty(count, views.dtype), np.zeros((count, 4), np.int64)
    seats, cards = other_seats(views[0]), unseen_cards(views[0])
    odds, luck = deal_odds(views[0], seats, cards), np.empty(len(cards))
    for row in range(count):
        deals[row] = views[0]
        deals[row].key = branch(stream, row)
        for attempt in range(REDRAWS):
            own = branch(deals[row].key, attempt)
            for place, seat in enumerate(seats):
                passed = weights.kinds[place, :-1].cumsum() <= fraction(branch(own, -2 - place))
                kinds[row, seat] = passed.sum()
            for n in range(len(cards)):
                luck[n] = fraction(branch(own, n))
            deal(deals[row], seats, cards, odds, luck, weights, kinds[row])
            if stands(deals[row], deals[row].hand):
                break
    return deals, kinds


@jit
def call_fit(view: Table, seat: int, hand: int) -> float:
    """In proportion to the chance that `seat`, now holding `hand`, would have kept its deal and so called."""
    dealt, call = hand | view.played[seat], visible_call(view, view.turn, seat)
    if is_thrown_in(view, dealt):
        return RULED_OUT
    if not call:
        return 1.0
    worth = min(max(expected_tricks(dealt) - 0.5, view.min_call), view.max_call)
    miss = (worth - call) / CALL_NOISE
    return ODD_CALL + math.exp(-0.5 * miss * miss)


@jit
def likely_deals(tables: Array, row: int, count: int, stream: int) -> Array:
    """Copies of `tables[row]` with all that its mover cannot see replaced. Of the deals that the play allows,
    they are drawn in proportion to how well each hand fits its owner's call."""
    table, me, hands = tables[row], tables[row].turn, np.empty((POOL * count, 4), np.int64)
    sample_hands(table, me, stream, hands)
    fits = np.ones(len(hands))
    for n in range(len(hands)):
        for seat in range(4):
            if seat != me:
                fits[n] *= call_fit(table, seat, hands[n, seat])

    deals = np.empty(count, tables.dtype)
    gap = fits.sum() / count  # evenly spaced draws repeat the fewest deals
    n, passed, offset = 0, fits[0], fraction(branch(stream, -1))
    for k in range(count):
        while passed < (k + offset) * gap and n < len(hands) - 1:
            n += 1
            passed += fits[n]
        deals[k] = table
        guess = deals[k]
        for seat in range(4):
            guess.hand[seat] = hands[n, seat]
            if (seat - table.opener) * table.direction & 3 < table.step and not visible_call(table, me, seat):
                guess.calls[seat] = careful_call(table, hands[n, seat], 0.0)
    return deals
