"""What the belief network reads: plain facts about how each unseen card stands to each seat's play.

Nothing here says what a fact implies. The three other seats are in play order from the mover, and the unseen
cards run from the highest spade down.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS
from callbreak_env.kernel.bits import (
    ACES,
    DECK,
    SPADE,
    SPADES,
    above,
    below,
    highest,
    lowest,
    size,
    stronger,
    suit_cards,
    suit_of,
)
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.table import Table, seat_after, unseen
from callbreak_env.observations.fields import columns

# The ways to play a card: lead, follow and lose, take the lead, do so last, or be out of the suit.
LEADS, LOSES, TAKES, WINS, OFF_SUIT = range(5)
# A card and a seat. `plays` counts the seat's plays in the card's suit, by their way, and then by whether the
# card is the next one down, a lower winner, another lower one, the next one up, a higher winner, or higher.
CLUE = columns(
    plays=5 * 6,
    no_ruff=1,  # times that the seat discarded where this spade would have taken the lead
    not_led=2,  # times that it led another suit, and times that this card was then its suit's best
    not_thrown=1,  # times that it discarded another suit
    spade=1,
    rank=1,
    standing=4,
    unseen=1,
    unseen_below=1,
    played=1,
    held=1,
    lacked=2,  # whether each of the other two seats is known to lack it
)
# A seat's style of play: its cards by their way, by spade or not, and by the live cards above them. Then how
# often it has played a card and later the next one down, or the next one up.
STYLE = columns(plays=5 * 2 * 4, downwards=1, upwards=1)
SO_FAR = 6  # the facts about a hand that is being dealt
UNLIKELY = 1e-10  # not impossible, as a history from another table may break our forcing rules


@jit
def other_seats(table: Table) -> Array:
    seats: Array = table.turn + table.direction * np.arange(1, 4) & 3
    return seats


@jit
def unseen_cards(table: Table) -> Array:
    rest = unseen(table, table.turn)
    cards = np.empty(size(rest), np.int64)
    for n in range(len(cards)):
        cards[n] = highest(rest)
        rest ^= 1 << cards[n]
    return cards


@inlined
def _count(clues: Array, hidden: int, cards: int, place: int, column: int) -> None:
    cards &= hidden
    while cards:
        clues[size(hidden >> lowest(cards)) - 1, place, column] += 1
        cards &= cards - 1


@jit
def write_clues(table: Table, clues: Array, styles: Array) -> None:
    """Fill zeroed `clues`, (unseen cards, 3, CLUE.size), and `styles`, (3, STYLE.size)."""
    me, hidden, live, best = table.turn, unseen(table, table.turn), DECK, 0
    for n in range(max(table.step - CALLS, 0)):
        card, seat, led = table.cards[n] + 0, table.players[n] + 0, suit_of(table.cards[n & ~3] + 0)
        winners, place = stronger(best) if n & 3 else DECK, ((seat - me) * table.direction & 3) - 1
        takes, others = winners >> card & 1, DECK & ~suit_cards(suit_of(card))
        way = LEADS if not n & 3 else OFF_SUIT if suit_of(card) != led else LOSES + takes * (1 + (n & 3 == 3))
        lower, higher = (live | (n & 3 != 0) << best) & below(card), live & above(card)
        down, up = 1 << highest(lower) if lower else 0, higher & -higher
        best, live = card if takes else best, live ^ 1 << card
        if place < 0:
            continue
        lower, higher = lower ^ down, higher ^ up
        for kind, cards in enumerate(
            (down, lower & winners, lower & ~winners, up, higher & winners, higher & ~winners)
        ):
            _count(clues, hidden, cards, place, CLUE.plays + 6 * way + kind)
        if way == LEADS:
            _count(clues, hidden, others, place, CLUE.not_led)
            for suit in range(4):
                top = 1 << highest(live & suit_cards(suit) | 1)
                _count(clues, hidden, others & top & suit_cards(suit), place, CLUE.not_led + 1)
        elif way == OFF_SUIT and suit_of(card) != SPADE:
            _count(clues, hidden, SPADES & winners, place, CLUE.no_ruff)
            _count(clues, hidden, others, place, CLUE.not_thrown)
        over = size(higher | up)
        styles[place, STYLE.plays + 8 * way + 4 * (suit_of(card) == SPADE) + min((over + 2) // 3, 3)] += 1
        styles[place, STYLE.downwards] += table.played[seat] & live & down != 0
        styles[place, STYLE.upwards] += table.played[seat] & live & up != 0

    for row, card in enumerate(unseen_cards(table)):
        suit = suit_cards(suit_of(card))
        for place in range(3):
            clues[row, place, CLUE.spade] = suit_of(card) == SPADE
            clues[row, place, CLUE.rank] = (card % 13 - 6) / 4
            clues[row, place, CLUE.standing + min(size(live & above(card)), 3)] = 1
            clues[row, place, CLUE.unseen] = size(hidden & suit) / 5
            clues[row, place, CLUE.unseen_below] = size(hidden & below(card)) / 4
            clues[row, place, CLUE.played] = size(table.played[seat_after(table, me, place + 1)] & suit) / 2
            clues[row, place, CLUE.held] = size(table.hand[me] & suit) / 3
            for other in range(2):
                seat = seat_after(table, me, (place + other + 1) % 3 + 1)
                clues[row, place, CLUE.lacked + other] = table.lacks[seat] >> card & 1


@jit
def count_deals(table: Table, cards: Array) -> Array:
    """At [n, a + 1, b + 1], the ways to deal `cards[n:]` with a for the first seat and b for the second."""
    ways = np.zeros((len(cards) + 1, 15, 15))
    ways[-1, 1, 1] = 1
    for n in range(len(cards) - 1, -1, -1):
        first, second, third = (
            _may_hold(table, cards[n], 0),
            _may_hold(table, cards[n], 1),
            _may_hold(table, cards[n], 2),
        )
        for a in range(1, 15):
            for b in range(1, 15):
                ways[n, a, b] = (
                    first * ways[n + 1, a - 1, b] + second * ways[n + 1, a, b - 1] + third * ways[n + 1, a, b]
                )
    return ways


@jit
def _may_hold(table: Table, card: int, place: int) -> float:
    return UNLIKELY if table.lacks[seat_after(table, table.turn, place + 1)] >> card & 1 else 1.0


@inlined
def write_next(
    table: Table, ways: Array, n: int, card: int, hands: Array, odds: Array, so_far: Array
) -> None:
    """For the `n`th unseen card, once the three `hands` have the cards before it and those that they played:
    each seat's chance of it if all possible deals were equally likely, and the facts of its hand so far."""
    a, b, suit = 14 - size(hands[0]), 14 - size(hands[1]), suit_cards(suit_of(card))
    for place in range(3):
        hand, played = hands[place], table.played[seat_after(table, table.turn, place + 1)]
        rest = ways[n + 1, a - (place == 0), b - (place == 1)]
        odds[place] = _may_hold(table, card, place) * rest / ways[n, a, b]
        so_far[place, 0] = odds[place]
        so_far[place, 1] = hand & suit & ~played == 0
        so_far[place, 2] = size(hand & suit) / 2
        so_far[place, 3] = size(hand & ACES) + size(hand & ACES >> 1) / 2
        so_far[place, 4] = size(hand & SPADES) / 2
        so_far[place, 5] = hand >> card & 2 != 0
