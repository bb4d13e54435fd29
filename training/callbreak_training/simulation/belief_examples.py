"""Examples for the belief network: what a seat saw, and where the unseen cards really were."""

from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.kernel.bits import above, lowest, size
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import legal_cards, unseen
from callbreak_env.policy.beliefs import CLUE, SO_FAR, STYLE, clues_of, hand_so_far, seen_in, unseen_cards
from callbreak_env.search.deals import deal_odds, other_seats
from callbreak_env.search.playouts import Playouts


class Examples(NamedTuple):
    """N positions at one step of the round, where each has C unseen cards."""

    positions: Array  # as `seen_in` gives them
    kinds: Array  # (N, 3)
    clues: Array  # (N, C, 3, CLUE.size)
    so_far: Array  # (N, C, 3, SO_FAR)
    odds: Array  # (N, C, 3)
    holders: Array  # (N, C)


@jit
def _write(tables: Array, rows: Array, count: int) -> tuple[Array, Array, Array, Array, Array]:
    styles = np.zeros((len(rows), 3, STYLE.size), np.float32)
    clues = np.zeros((len(rows), count, 3, CLUE.size), np.float32)
    so_far, odds = (
        np.empty((len(rows), count, 3, SO_FAR), np.float32),
        np.empty((len(rows), count, 3), np.float32),
    )
    holders = np.empty((len(rows), count), np.int64)
    for row in range(len(rows)):
        table = tables[rows[row]]
        cards, seats = unseen_cards(table), other_seats(table)
        all_odds, hands = deal_odds(table, seats, cards), table.played[seats]
        clues[row], styles[row] = clues_of(tables, rows[row])
        for n, card in enumerate(cards):
            for place, seat in enumerate(seats):
                odds[row, n, place] = chance = all_odds[n, 13 - size(hands[0]), 13 - size(hands[1]), place]
                for fact, value in enumerate(hand_so_far(card, hands[place], table.played[seat], chance)):
                    so_far[row, n, place, fact] = value
            holder = (table.hand[seats[1]] >> card & 1) + 2 * (table.hand[seats[2]] >> card & 1)
            holders[row, n] = holder
            hands[holder] |= 1 << card
    return styles, clues, so_far, odds, holders


def examples_at(tables: Playouts, rows: Array, kinds: Array) -> Examples:
    """`kinds` gives the kind of each of the tables' players."""
    styles, *by_card = _write(tables.state, rows, len(unseen_cards(tables.state[0])))
    in_order = tables.turn[rows, None] + tables.state["direction"][rows, None] * np.arange(1, 4)
    others = tables.players[rows[:, None], in_order % 4]
    return Examples(seen_in(tables.views(rows), styles), kinds[others], *by_card)


def higher_equals(tables: Playouts, cards: Array, raised: Array) -> Array:
    """`cards`, each that is `raised` replaced by the highest legal card that touches it."""
    return _raise(tables.state, cards.copy(), raised)


@jit
def _raise(tables: Array, cards: Array, raised: Array) -> Array:
    for row in np.flatnonzero(raised):
        table = tables[row]
        live = unseen(table, table.turn) | table.hand[table.turn] | table.trick
        higher = live & above(cards[row])
        while higher & -higher & legal_cards(table):
            cards[row], higher = lowest(higher), higher & higher - 1
    return cards
