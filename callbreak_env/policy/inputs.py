"""The network's inputs, version 1. Checkpoints depend on every number here: to change one, add a version.

They use the game's symmetry. Spades come first and the side suits are sorted, ranks are counted down
among the cards still live, and touching cards are one move. There is a vector for the position, and a
short one for each distinct card that may be played.
"""

import math
from typing import NamedTuple

import numpy as np

from callbreak_env.cards import CALL_ZERO
from callbreak_env.kernel.bits import SPADE, SPADES, above, below, highest, lowest, size, stronger, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import distinct_cards, may_hold, ruffers_behind, seats_behind
from callbreak_env.kernel.table import CALLS, Array, Table, legal_cards, seat_after, unseen, visible_call

VERSION = 1
OPTIONS = 13  # a decision is among at most 13 calls, or 13 cards
_SUIT, _SEAT, _GENERAL = 40, 15, 36
POSITION = 4 * _SUIT + 4 * _SEAT + _GENERAL
MOVE = 48


class Inputs(NamedTuple):
    """For the N tables whose mover has a choice, and the M cards among which they choose."""

    rows: Array  # (N,) which tables
    positions: Array  # (N, POSITION)
    actions: Array  # (N, OPTIONS) the action of each option, or -1
    moves: Array  # (M, MOVE)
    slots: Array  # (M,) where each card's logit goes in the flattened (N, OPTIONS)


@jit
def suit_order(hand: int) -> tuple[int, int, int, int]:
    """Spades, then the side suits from the longest and highest holding down."""
    a = size(hand & suit_cards(0)) << 15 | (hand & 0x1FFF) << 2
    b = size(hand & suit_cards(1)) << 15 | (hand >> 13 & 0x1FFF) << 2 | 1
    c = size(hand & suit_cards(2)) << 15 | (hand >> 26 & 0x1FFF) << 2 | 2
    first, last = max(a, b, c), min(a, b, c)
    return SPADE, first & 3, (a + b + c - first - last) & 3, last & 3


@jit
def _read_the_play(table: Table, doubts: Array, led: Array) -> None:
    """By seat: the cards that it probably lacks, as it would have played them, and the cards it led."""
    for seat in range(4):
        doubts[seat] = led[seat] = 0
    best = 0
    for n in range(max(table.step - CALLS, 0)):
        seat, card = table.players[n], table.cards[n] + 0  # widened from int8
        if n & 3 == 0:
            best = card
            led[seat] |= 1 << card
        elif stronger(best) >> card & 1:
            if n & 3 == 3 or card // 13 != table.cards[n & ~3] // 13:  # a cheaper winner would have done
                doubts[seat] |= stronger(best) & below(card)
            best = card
        else:  # it threw this card: so it had no lower one, and no winner that it wanted to play
            suit = table.cards[n & ~3] // 13
            doubts[seat] |= below(card) | stronger(best) & (
                suit_cards(suit) if card // 13 == suit else SPADES
            )


@jit
def _write_suits(table: Table, doubts: Array, led: Array, out: Array, row: int) -> None:
    hand, hidden = table.hand[table.turn], unseen(table, table.turn)
    for slot, suit in enumerate(suit_order(hand)):
        at, cards = slot * _SUIT, suit_cards(suit)
        mine, others = hand & cards, hidden & cards
        rest = mine
        while rest:
            out[row, at + size((mine | others) & above(lowest(rest)))] = 1
            rest &= rest - 1
        out[row, at + 13] = size(mine) / 4
        out[row, at + 14] = size(others) / 6
        if size(mine) < 4:
            out[row, at + 15 + size(mine)] = 1
        out[row, at + 19] = size(others) == 0
        out[row, at + 20] = size(others) < 3
        out[row, at + 21] = table.trick != 0 and table.led == suit
        for places in range(1, 4):
            seat, possible = seat_after(table, table.turn, places), may_hold(table, places) & cards
            likely, column = possible & ~doubts[seat], at + 16 + 6 * places
            out[row, column] = possible == 0
            out[row, column + 1] = size(likely) / max(size(others), 1)
            out[row, column + 2] = others != 0 and likely >> highest(others | 1) & 1
            out[row, column + 3] = size(table.played[seat] & cards) / 3
            out[row, column + 4] = size(led[seat] & cards) / 2
            out[row, column + 5] = size(possible) / max(size(others), 1)


@jit
def _write_standing(table: Table, out: Array, row: int) -> None:
    me, left = table.turn, size(table.hand[table.turn])
    rounds = max(table.rounds - table.round, 1)  # this one included
    spread, called, needed, rival = 40 * math.sqrt(rounds), 0, 0, -100_000
    for places in range(4):
        at, seat = 4 * _SUIT + places * _SEAT, seat_after(table, me, places)
        call = visible_call(table, me, seat)
        need = call - table.won[seat]
        if call:
            out[row, at] = (call - 3) / 2
            out[row, at + 1] = call == 1
            out[row, at + 2] = max(need, 0) / 3
            out[row, at + 3 + (5 if need > left else min(max(need, 0), 4))] = 1
            out[row, at + 9] = max(need, 0) / left if need <= left else 0
            called += call - 3
            needed += max(need, 0) if need <= left else 0
        out[row, at + 10] = call == 0
        out[row, at + 11] = table.won[seat] / 4
        out[row, at + 12] = table.trick != 0 and table.winner == seat
        if places:
            lead = table.totals[me] - table.totals[seat]
            if_made = lead + 10 * (visible_call(table, me, me) - call) * (table.step >= CALLS)
            out[row, at + 13] = math.tanh(lead / spread)
            out[row, at + 14] = math.tanh(if_made / 10) * (rounds == 1)
            rival = max(rival, table.totals[seat] + 10 * (call if call else 3))

    at = 4 * _SUIT + 4 * _SEAT
    out[row, at] = table.step < CALLS
    out[row, at + 1 + (table.step & 3)] = 1
    out[row, at + 5] = left / 8
    out[row, at + 6 + min((left - 1) // 2, 6)] = 1
    out[row, at + 13] = called / 3
    out[row, at + 14] = (left - needed) / 3 if table.step >= CALLS else 0
    out[row, at + 15] = table.must_beat
    out[row, at + 16] = table.must_win
    out[row, at + 17] = table.must_trump
    out[row, at + 18] = table.hidden_calls
    if table.trick:
        out[row, at + 19] = table.best // 13 != table.led
        out[row, at + 20] = min(size(above(table.best) & unseen(table, me)), 6) / 3
        out[row, at + 21] = table.hand[me] & stronger(table.best) & legal_cards(table) != 0
        out[row, at + 22] = table.hand[me] & suit_cards(table.led) == 0
    out[row, at + 23] = 1 / rounds
    out[row, at + 24] = rounds == 1
    gap = rival - table.totals[me]  # the score that would pass the best rival, if it makes its call
    out[row, at + 25] = math.tanh((gap - 30) / spread)
    if rounds == 1:
        for call in range(1, 11):
            out[row, at + 25 + call] = math.tanh(max(gap - 10 * call, 0) / 3)


@jit
def _chance_to_hold(table: Table, card: int, doubts: Array) -> float:
    """A rough chance that no seat still to play beats `card`, once it has taken the lead."""
    suit = table.led if table.trick else card // 13
    following, chance = unseen(table, table.turn) & suit_cards(suit), 1.0
    for places in range(1, seats_behind(table) + 1):
        possible = may_hold(table, places)
        likely = possible & ~doubts[seat_after(table, table.turn, places)]
        void = _NONE_OF[size(possible & following)]
        chance *= _NONE_OF[size(likely & following & stronger(card))] - (
            void * (1 - _NONE_OF[size(likely & SPADES & stronger(card))]) if suit != SPADE else 0
        )
    return chance


_NONE_OF = (2 / 3) ** np.arange(14.0)  # the chance that one of three hands has none of so many cards


@jit
def _write_move(table: Table, card: int, doubts: Array, out: Array, row: int) -> None:
    hand, hidden, suit = table.hand[table.turn], unseen(table, table.turn), card // 13
    mine, others = hand & suit_cards(suit), hidden & suit_cards(suit)
    higher, lower = others & above(card), others & below(card)
    takes = table.trick == 0 or stronger(table.best) >> card & 1 == 1
    for slot, sorted_suit in enumerate(suit_order(hand)):
        out[row, slot] = sorted_suit == suit
    out[row, 4 + min(size(higher), 4)] = 1
    out[row, 9] = size(higher) / 5
    out[row, 10] = size(lower) / 5
    out[row, 11] = size(mine & above(card)) / 2
    out[row, 12] = size(mine & below(card)) / 2
    out[row, 13] = mine & below(card) == 0
    run = mine & above(card) & (below(lowest(higher)) if higher else mine)
    out[row, 14] = run != 0
    out[row, 15] = mine & above(card) == run
    out[row, 16 + min(size(mine), 5) - 1] = 1
    out[row, 21] = size(mine) / 4
    out[row, 22] = size(others) / 6
    out[row, 23] = size(others) < 3
    out[row, 24] = table.trick == 0
    if takes:
        out[row, 25] = table.trick != 0
        out[row, 26] = table.trick != 0 and mine & below(card) & stronger(table.best) == 0
        out[row, 27] = _chance_to_hold(table, card, doubts)
    out[row, 28] = table.trick != 0 and suit != table.led and suit == SPADE
    out[row, 29] = table.trick != 0 and suit != table.led and suit != SPADE
    out[row, 30] = ruffers_behind(table, table.led if table.trick else suit)
    kept = mine ^ 1 << card
    for n in range(3):  # how the best cards that stay in the suit stand, and whether each has its guards
        if kept:
            over = size(others & above(highest(kept)))
            out[row, 31 + 3 * n] = 1 / (1 + over)
            out[row, 32 + 3 * n] = over == 0
            out[row, 33 + 3 * n] = 0 < over < size(kept)
            kept ^= 1 << highest(kept)
    for places in range(1, 4):
        possible = may_hold(table, places) & others
        likely = possible & ~doubts[seat_after(table, table.turn, places)]
        out[row, 38 + 2 * places] = possible == 0
        out[row, 39 + 2 * places] = min(size(likely & higher), 3) / 3
    out[row, 46] = size(hand & SPADES) / 4 * (size(mine) < 3 and suit != SPADE)
    out[row, 47] = (card % 13 - 6) / 6


@jit
def _list_options(tables: Array, actions: Array, counts: Array) -> None:
    for row in range(len(tables)):
        table, count = tables[row], 0
        if table.step < CALLS:
            for count in range(1, table.max_call + 1):
                actions[row, count - 1] = CALL_ZERO + count
        else:
            cards = distinct_cards(table)
            while cards:
                actions[row, count] = lowest(cards)
                count += 1
                cards &= cards - 1
        counts[row] = count


@jit
def _write(tables: Array, rows: Array, actions: Array, positions: Array, moves: Array, slots: Array) -> None:
    doubts, led, move = np.empty(4, np.int64), np.empty(4, np.int64), 0
    for n in range(len(rows)):
        table = tables[rows[n]]
        _read_the_play(table, doubts, led)
        _write_suits(table, doubts, led, positions, n)
        _write_standing(table, positions, n)
        for option in range(OPTIONS):
            if 0 <= actions[n, option] <= CALL_ZERO:
                _write_move(table, actions[n, option], doubts, moves, move)
                slots[move] = n * OPTIONS + option
                move += 1


def options_of(tables: Array) -> tuple[Array, Array]:
    """The distinct actions at each table, (N, OPTIONS) and filled out with -1, and how many there are."""
    actions, counts = np.full((len(tables), OPTIONS), -1), np.empty(len(tables), np.int64)
    _list_options(tables, actions, counts)
    return actions, counts


def inputs_of(tables: Array, rows: Array, actions: Array) -> Inputs:
    """The inputs at `tables[rows]`, where `actions` is what `options_of(tables)` gave."""
    actions = actions[rows]
    count = np.count_nonzero((actions >= 0) & (actions <= CALL_ZERO))
    positions, moves = np.zeros((len(rows), POSITION), np.float32), np.zeros((count, MOVE), np.float32)
    slots = np.empty(count, np.int64)
    _write(tables, rows, actions, positions, moves, slots)
    return Inputs(rows, positions, actions, moves, slots)
