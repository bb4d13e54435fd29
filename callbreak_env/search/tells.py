"""What the other seats' cards suggest that they do not hold, and deals drawn with that in mind.

Players seldom spend a high card where a lower one would do, or pass up a trick. Mid-round, few uniform
deals agree with all that, so a search would waste its time on the rest.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS
from callbreak_env.kernel.bits import (
    DECK,
    SPADES,
    below,
    branch,
    fraction,
    highest,
    lowest,
    size,
    stronger,
    suit_cards,
)
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.sampler import sample_hands
from callbreak_env.kernel.table import Table, seat_after, stands, unseen

# What each kind of tell multiplies the odds by, that the seat holds a card that it points at.
TOUCHING = 0.1  # the next live card down, which is the same move
STRONG = 0.2  # a lower card, where the trick's fate is already known
WEAK = 0.55  # any other cheaper card, or a winner that was not played
ODDS = np.array([TOUCHING, STRONG, WEAK])
REDRAWS = 1000
RULED_OUT = 1e-10  # not 0, as a history from another table may break our forcing rules


@jit
def tells_of(table: Table) -> Array:
    """For each card played, the cards that each kind of tell points at: (plays, 3) bitboards."""
    tells = np.zeros((max(table.step - CALLS, 0), 3), np.int64)
    live, best, uses_any_equal = DECK, 0, 0
    for n in range(len(tells)):
        seat, card, led = table.players[n], table.cards[n] + 0, table.cards[n & ~3] // 13  # widened from int8
        following, winners = card // 13 == led, stronger(best) if n & 3 else DECK
        under = below(card) & (live | (n & 3 != 0) << best)
        if under:
            tells[n, 0] = 1 << highest(under)
            uses_any_equal |= (tells[n, 0] & table.played[seat] != 0) << seat
        if winners >> card & 1:
            tells[n, 1 if n & 3 == 3 else 2], best = winners & below(card), card
        else:
            tells[n, 2] = winners & (suit_cards(led) if following else SPADES)
            tells[n, 1 if following else 2] |= below(card)
        live ^= 1 << card
    for n in range(len(tells)):
        if uses_any_equal >> table.players[n] & 1:  # it has been seen to play the higher of two
            tells[n, 0] = 0
    return tells


@jit
def _odds_of(table: Table, seats: tuple[int, int, int], cards: Array) -> Array:
    tells, odds = tells_of(table), np.ones((len(cards), 3))
    for row, card in enumerate(cards):
        for place, seat in enumerate(seats):
            if table.lacks[seat] >> card & 1:
                odds[row, place] = RULED_OUT
            for n in range(len(tells)):
                for kind in range(3):
                    if table.players[n] == seat and tells[n, kind] >> card & 1:
                        odds[row, place] *= ODDS[kind]
        odds[row] /= odds[row].max()
    return odds


@jit
def sample_by_tells(table: Table, stream: int, hands: Array) -> None:
    """Fill each row of `hands` with four bitboards, reading no hand but the mover's. A deal's chance is in
    proportion to the product of its cards' odds."""
    me, rest = table.turn, unseen(table, table.turn)
    seats = seat_after(table, me, 1), seat_after(table, me, 2), seat_after(table, me, 3)
    cards = np.empty(size(rest), np.int64)
    for n in range(len(cards)):
        cards[n], rest = lowest(rest), rest & rest - 1
    odds = _odds_of(table, seats, cards)

    # ways[n, a, b] weighs all ways to give a of the first n cards to the first seat, and b to the second.
    ways = np.zeros((len(cards) + 1, 15, 15))
    ways[0, 0, 0] = 1
    for n in range(len(cards)):
        for a in range(14):
            for b in range(14):
                ways[n + 1, a + 1, b] += ways[n, a, b] * odds[n, 0]
                ways[n + 1, a, b + 1] += ways[n, a, b] * odds[n, 1]
                ways[n + 1, a, b] += ways[n, a, b] * odds[n, 2]

    row, tries = 0, 0
    while row < len(hands):
        own = branch(stream, row + (tries << 32))
        a, b = 13 - size(table.played[seats[0]]), 13 - size(table.played[seats[1]])
        hands[row], hands[row, me] = 0, table.hand[me]
        for n in range(len(cards) - 1, -1, -1):
            mark = fraction(branch(own, n)) * ways[n + 1, a, b]
            first = ways[n, a - 1, b] * odds[n, 0] if a else 0.0
            second = ways[n, a, b - 1] * odds[n, 1] if b else 0.0
            place = 0 if mark < first else 1 if mark < first + second else 2
            hands[row, seats[place]] |= 1 << cards[n]
            a, b = a - (place == 0), b - (place == 1)
        tries += 1
        if tries == REDRAWS:  # the tells point only to deals that `redeal` throws in
            sample_hands(table, me, own, hands[row:])
            return
        if stands(table, hands[row]):
            row, tries = row + 1, 0


@jit
def waste_odds(table: Table, hands: Array) -> Array:
    """The part of each deal's odds that comes of the strong and weak tells."""
    tells, odds = tells_of(table), np.ones(len(hands))
    for row in range(len(hands)):
        for n in range(len(tells)):
            hand = hands[row, table.players[n]]
            odds[row] *= STRONG ** size(hand & tells[n, 1]) * WEAK ** size(hand & tells[n, 2])
    return odds
