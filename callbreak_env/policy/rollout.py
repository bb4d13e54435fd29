"""The rollout network: a small copy of `hard`'s card play, quick enough to finish a search's playouts.

Its inputs are features that each pick one row of a table of weights, so a first layer is a sum of a few rows.
One such sum reads the position. A scorer, shared by all cards, adds a second sum for each card. The three
side suits share their rows. It reads only what the mover knows, and no habits.

`callbreak_training.rollout_network` has its twin in PyTorch, and `engine/rollout.js` in the browser.
"""

import functools
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from callbreak_env.arrays import Array
from callbreak_env.game.views import aligned_floats
from callbreak_env.kernel.bits import (
    SPADE,
    SPADES,
    above,
    below,
    highest,
    lowest,
    pick,
    size,
    stronger,
    suit_cards,
    suit_of,
)
from callbreak_env.kernel.compiler import jit, uncounted
from callbreak_env.kernel.moves import distinct_cards, seats_behind
from callbreak_env.kernel.table import Table, seat_after, unseen
from callbreak_env.observations.fields import columns
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.policy.proofs import sure_spades
from callbreak_env.policy.sums import layer

VERSION = 1
TRUNK, SCORER, MIX = 96, 64, 32  # the layers' widths
# Each feature's rows, as the product of the sizes of the facts that it joins.
POSITION_ROWS = columns(
    stage=14 * 4,  # tricks left, and seats still to play
    rules=8 * 2,
    trick=4 * 6 * 3,  # who is winning it, that seat's need, and whether by a side card, a ruff or in spades
    sure=6 * 5 * 5,  # the mover's need, its sure spades, and its best cards of the side suits
    need=4 * 6 * 7,  # by seat, with the tricks left
    call=4 * 6 * 2,  # by seat, and whether it is at stake
    standing=3 * 5 * 3,  # by other seat: its total against the mover's, and the rounds left
    voids=3 * 2 * 4 * 2,  # by other seat: of spades, and of side suits; and whether its call is at stake
    tops=2 * 16 * 6,  # by suit: which of the four best cards the mover holds, and how many in all
    lengths=2 * 7 * 10,  # by suit: the mover's cards, and the unseen ones
)
# Each of a card's features also has its role: it leads, follows or is off suit, and it is a spade or not.
CARD_ROWS = columns(
    rank=6 * 13,
    tops=6 * 32 * 3,  # which of the suit's five best cards the mover holds, and how many are above this one
    lengths=6 * 7 * 10,
    trick=6 * 2 * 6 * 4,  # whether it takes the lead, the unseen cards above it, and seats still to play
    order=6 * 4 * 4 * 4,  # the mover's cards above and below it, and the unseen ones below
    gaps=6 * 4 * 4 * 4,  # the unseen cards above it, and those between it and the mover's next up and down
    aim=6 * 3 * 6,  # whether it loses, is the cheapest winner or a higher one; and the mover's need
    rival=6 * 3 * 5 * 4,  # by other seat: how it can answer this card, and its need
)
POSITION_FEATURES, CARD_FEATURES = 26, 10
OUT_OF_REACH = 5


class Rollout(NamedTuple):
    """The weights, each as (inputs, outputs)."""

    position: Array
    context: Array
    card: Array
    mix: Array
    mix_bias: Array
    logit: Array


@functools.cache
def shipped_rollout() -> Rollout:
    weights = safetensors.numpy.load_file(shipped("rollout"))
    return Rollout(**{name: _aligned(array) for name, array in weights.items()})


def _aligned(weights: Array) -> Array:
    """In float32, from the start of a cache line, which makes a playout a fifth quicker."""
    aligned = aligned_floats(*weights.shape)
    aligned[:] = weights
    return aligned


@jit
def _need(table: Table, seat: int) -> int:
    """The tricks that a seat's call still needs, up to 4."""
    need = table.calls[seat] - table.won[seat]
    return OUT_OF_REACH if need > size(table.hand[table.turn]) else min(max(need, 0), 4)


@jit
def _tops(held: int, live: int, count: int) -> int:
    """A bit for each of the `count` best `live` cards, which is set if it is `held`."""
    tops = 0
    for _ in range(count):
        top = 1 << highest(live | 1)
        tops, live = 2 * tops + (held & live & top != 0), live & ~top
    return tops


@uncounted
def position_features(table: Table, rows: Array) -> None:
    at, me, hand, hidden = POSITION_ROWS, table.turn, table.hand[table.turn], unseen(table, table.turn)
    left, masters = size(hand), 0
    for suit in range(4):
        held, out, spade = hand & suit_cards(suit), hidden & suit_cards(suit), int(suit == SPADE)
        tops = _tops(held, held | out, 4)
        masters += (tops >> 3) * (1 - spade)
        rows[suit] = at.tops + (spade * 16 + tops) * 6 + min(size(held), 5)
        rows[4 + suit] = at.lengths + (spade * 7 + min(size(held), 6)) * 10 + min(size(out), 9)
    for place in range(4):
        seat = seat_after(table, me, place)
        need = _need(table, seat)
        at_stake = int(0 < need < OUT_OF_REACH)
        rows[8 + place] = at.need + (place * 6 + need) * 7 + left // 2
        rows[12 + place] = at.call + (place * 6 + min(table.calls[seat], 6) - 1) * 2 + at_stake
        if place:
            gap, may = table.totals[seat] - table.totals[me], hidden & ~table.lacks[seat]
            standing = (gap > -50) + (gap > -15) + (gap > 15) + (gap > 50)
            late = min(max(table.rounds - table.round - 1, 0), 2)
            rows[15 + place] = at.standing + ((place - 1) * 5 + standing) * 3 + late
            voids = 0
            for suit in range(SPADE):
                voids += may & suit_cards(suit) == 0
            rows[18 + place] = at.voids + (((place - 1) * 2 + (may & SPADES == 0)) * 4 + voids) * 2 + at_stake
    rows[22] = at.stage + left * 4 + seats_behind(table)
    forcing = table.must_beat * 4 + (table.must_win | table.trump_to_win) * 2 + table.must_trump
    rows[23] = at.rules + forcing * 2 + table.overtricks
    rows[24] = at.trick
    if table.trick:
        winner, best = (table.winner - me) * table.direction & 3, (table.best >= 39) + (table.led == SPADE)
        rows[24] += (winner * 6 + _need(table, table.winner)) * 3 + best
    rows[25] = at.sure + (_need(table, me) * 5 + min(sure_spades(hand, hidden), 4)) * 5 + masters


@uncounted
def card_features(table: Table, card: int, rows: Array) -> None:
    at, me, hidden, suit = CARD_ROWS, table.turn, unseen(table, table.turn), suit_of(card)
    held, out = table.hand[me] & suit_cards(suit), hidden & suit_cards(suit)
    led, winners = (table.led, stronger(table.best)) if table.trick else (suit, -1)
    role = 2 * ((table.trick != 0) + (suit != led)) + (suit == SPADE)
    takes, higher, lower = winners >> card & 1, held & above(card), held & below(card)
    over, under = out & above(card), out & below(card)
    gap_up = size(over & (higher & -higher) - 1) if higher else 0
    gap_down = size(under >> highest(lower)) if lower else 0

    rows[0] = at.rank + role * 13 + card - 13 * suit
    rows[1] = at.tops + (role * 32 + _tops(held, held | out, 5)) * 3 + min(size(higher), 2)
    rows[2] = at.lengths + (role * 7 + min(size(held), 6)) * 10 + min(size(out), 9)
    rows[3] = at.trick + ((role * 2 + takes) * 6 + min(size(over), 5)) * 4 + seats_behind(table)
    rows[4] = (
        at.order + ((role * 4 + min(size(higher), 3)) * 4 + min(size(lower), 3)) * 4 + min(size(under), 3)
    )
    rows[5] = at.gaps + ((role * 4 + min(size(over), 3)) * 4 + min(gap_up, 3)) * 4 + min(gap_down, 3)
    rows[6] = at.aim + (role * 3 + takes * (1 + (lower & winners != 0))) * 6 + _need(table, me)
    for place in range(1, 4):
        seat = seat_after(table, me, place)
        may, need = hidden & ~table.lacks[seat], _need(table, seat) % OUT_OF_REACH
        following = may & suit_cards(led)
        if place > seats_behind(table):  # it has played
            answer = 4 * (seat == table.winner)
        elif following:
            answer = 1 + (following & stronger(card if takes else table.best) != 0)
        else:
            answer = 3 if may & SPADES & stronger(card if takes else table.best) else 0
        rows[6 + place] = at.rival + ((role * 3 + place - 1) * 5 + answer) * 4 + min(need, 3)


_read_position = layer(POSITION_FEATURES, TRUNK, rectified=True)
_context = layer(TRUNK, SCORER, rectified=False)
_read_card = layer(CARD_FEATURES, SCORER, rectified=True)
_mix = layer(SCORER, MIX, rectified=True)
_logit = layer(MIX, 1, rectified=False)


@jit
def scratch() -> tuple[Array, Array]:
    """Room for the features, and for zeros and each layer's outputs."""
    return np.empty(POSITION_FEATURES, np.uint16), np.zeros((6, TRUNK), np.float32)


@uncounted
def rollout_card(table: Table, network: Rollout, room: tuple[Array, Array]) -> int:
    cards = distinct_cards(table)
    if cards & (cards - 1) == 0:
        return lowest(cards)
    rows, sums = room
    zeros, trunk, context, scorer, mix, logit = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    position_features(table, rows)
    _read_position(trunk, zeros, network.position, rows)
    _context(context, zeros, network.context, trunk)
    best, choice = np.float32(-np.inf), 0
    while cards:
        card, cards = lowest(cards), cards & cards - 1
        card_features(table, card, rows)
        _read_card(scorer, context, network.card, rows)
        _mix(mix, network.mix_bias, network.mix, scorer)
        _logit(logit, zeros, network.logit, mix)
        best, choice = max(best, logit[0]), pick(logit[0] > best, card, choice)
    return choice
