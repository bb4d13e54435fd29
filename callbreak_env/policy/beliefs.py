"""The belief network: what kind of player each other seat is, and how likely it is to hold each unseen card.

It reads each seat's habits, and plain facts about how each card stands to each seat's play, and gives the
weights by which `search.deals` deals the cards. The three other seats are in play order from the mover, and
the unseen cards run from the highest spade down. `callbreak_training.beliefs` has its twin in PyTorch.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.game.views import Views, stream_of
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
from callbreak_env.kernel.compiler import inlined, jit, uncounted
from callbreak_env.kernel.table import Table, seat_after, unseen
from callbreak_env.observations.fields import columns
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.policy.network import softmax
from callbreak_env.policy.sums import layer

VERSION = 2
# The kinds of player. From `VARIED` on, each is a style of that bot, and a stranger is taken for the likest.
NETWORK, NORMAL, EASY, VARIED = range(4)
STYLES = np.array([stream_of(seed) for seed in range(29)])
KINDS = VARIED + len(STYLES)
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
WIDTH = 32  # of the layers that read each card


class Weights(NamedTuple):
    """What the network makes of one position. Its last layer is left to run as each card is dealt."""

    kinds: Array  # each seat's chance of each kind
    hidden: Array  # by card, seat and kind
    by_hand: Array  # the layer's weights for the facts of a hand so far
    out: Array
    room: Array  # for zeros, and that layer's inputs and outputs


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
def clues_of(tables: Array, row: int) -> tuple[Array, Array]:
    """The mover's clues, (unseen cards, 3, CLUE.size), and the others' styles of play, (3, STYLE.size)."""
    table = tables[row]
    me, hidden, live, best = table.turn, unseen(table, table.turn), DECK, 0
    clues, styles = np.zeros((size(hidden), 3, CLUE.size), np.float32), np.zeros((3, STYLE.size), np.float32)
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

    for n, card in enumerate(unseen_cards(table)):
        suit = suit_cards(suit_of(card))
        for place in range(3):
            clues[n, place, CLUE.spade] = suit_of(card) == SPADE
            clues[n, place, CLUE.rank] = (card % 13 - 6) / 4
            clues[n, place, CLUE.standing + min(size(live & above(card)), 3)] = 1
            clues[n, place, CLUE.unseen] = size(hidden & suit) / 5
            clues[n, place, CLUE.unseen_below] = size(hidden & below(card)) / 4
            clues[n, place, CLUE.played] = size(table.played[seat_after(table, me, place + 1)] & suit) / 2
            clues[n, place, CLUE.held] = size(table.hand[me] & suit) / 3
            for other in range(2):
                seat = seat_after(table, me, (place + other + 1) % 3 + 1)
                clues[n, place, CLUE.lacked + other] = table.lacks[seat] >> card & 1
    return clues, styles


@inlined
def hand_so_far(card: int, hand: int, played: int, odds: float) -> tuple[float, ...]:
    """The facts of a `hand` that has the cards it `played` and those dealt before `card`. `odds` is its
    chance of that card if all possible deals were equally likely."""
    suit = suit_cards(suit_of(card))
    return (
        odds,
        1.0 * (hand & suit & ~played == 0),
        size(hand & suit) / 2,
        size(hand & ACES) + size(hand & ACES >> 1) / 2,
        size(hand & SPADES) / 2,
        1.0 * (hand >> card & 2 != 0),
    )


_with_hand, _logit = layer(SO_FAR, WIDTH, rectified=True), layer(WIDTH, 1, rectified=False)


@uncounted
def weight_of(weights: Weights, n: int, place: int, kind: int, so_far: tuple[float, ...]) -> float:
    """The factor on a seat's odds of holding the `n`th unseen card."""
    zeros, facts, hidden, logit = weights.room[0], weights.room[1], weights.room[2], weights.room[3]
    for fact in range(SO_FAR):
        facts[fact] = so_far[fact]
    _with_hand(hidden, weights.hidden[n, place, kind], weights.by_hand, facts)
    _logit(logit, zeros, weights.out, hidden)
    return math.exp(min(max(float(logit[0]), -8.0), 8.0))


def seen_in(views: Views, styles: Array) -> Array:
    """The trunk's inputs: the options view's position, the three seats' styles of play, and their habits."""
    positions, room = views.observe_options()[0]["position"], np.empty((len(views), TABLE_HABITS), np.float32)
    views.write_habits(np.arange(len(views)), room)
    return np.hstack([positions, styles.reshape(len(views), 3 * STYLE.size), room])


class Beliefs:
    def __init__(self, weights: dict[str, Array]) -> None:
        self._weights = {name: np.ascontiguousarray(array.T, np.float32) for name, array in weights.items()}

    def _layer(self, name: str, values: Array) -> Array:
        out: Array = values @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
        return out

    def weigh(self, view: Views) -> Weights:
        """For a lone view."""
        clues, styles = clues_of(view.state, 0)
        (seen,) = seen_in(view, styles)
        stem = self._layer("stem", seen).clip(0)
        seats = self._layer("seats", self._layer("trunk", stem).clip(0)).reshape(3, -1)
        seats += self._layer("habits", seen[-TABLE_HABITS:].reshape(3, -1))
        kinds, context = np.split(seats, [self._weights["kind.weight"].shape[1]], axis=1)
        mixed = self._layer("mix", (self._layer("clue", clues) + context).clip(0))
        hidden = np.ascontiguousarray(mixed[:, :, None] + self._weights["kind.weight"].T)
        by_hand, out = self._weights["so_far.weight"], self._weights["logit.weight"][:, 0]
        return Weights(softmax(kinds), hidden, by_hand, out, np.zeros((4, WIDTH), np.float32))


@functools.cache
def shipped_beliefs() -> Beliefs:
    return Beliefs(safetensors.numpy.load_file(shipped("beliefs")))
