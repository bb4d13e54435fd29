"""Learned beliefs: what kind of player each other seat is, and who holds each unseen card.

The cards are dealt one at a time. Each goes to a seat by its odds among all the possible deals, times a
factor that the network gives from the play so far, the seat's kind and the cards that it has been dealt.
`callbreak_training.beliefs` has the network's twin in PyTorch, and trains it.
"""

import functools
import math

import numpy as np
import safetensors.numpy

from callbreak_env.arrays import Array
from callbreak_env.game.views import Views
from callbreak_env.kernel.bits import branch, fraction
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import stands
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.policy.network import softmax
from callbreak_env.search.clues import (
    CLUE,
    SO_FAR,
    STYLE,
    count_deals,
    other_seats,
    unseen_cards,
    write_clues,
    write_next,
)

KINDS = NETWORK, NORMAL, EASY = range(3)  # of player
REDRAWS = 100  # for one deal that `redeal` would keep: past this, the history is taken to allow none


@jit
def clues_of(view: Array) -> tuple[Array, Array]:
    clues = np.zeros((len(unseen_cards(view[0])), 3, CLUE.size), np.float32)
    styles = np.zeros((3, STYLE.size), np.float32)
    write_clues(view[0], clues, styles)
    return clues, styles


@jit
def _draw(chances: Array, stream: int) -> int:
    mark = fraction(stream) * (chances[0] + chances[1] + chances[2])
    return 0 if mark < chances[0] else 1 if mark < chances[0] + chances[1] else 2


@jit
def _deal(
    view: Array, kinds: Array, hidden: Array, by_hand: Array, out: Array, count: int, stream: int
) -> tuple[Array, Array]:
    """`kinds` is each seat's chance of each kind. `hidden` is by card, seat and kind."""
    table, deals, players = view[0], np.empty(count, view.dtype), np.zeros((count, 4), np.int64)
    cards, seats = unseen_cards(table), other_seats(table)
    ways, odds, so_far = count_deals(table, cards), np.empty(3), np.empty((3, SO_FAR), np.float32)
    for row in range(count):
        deals[row] = table
        deal = deals[row]
        for attempt in range(REDRAWS):
            own, hands = branch(branch(stream, row), attempt), table.played[seats]
            for place in range(3):
                players[row, seats[place]] = _draw(kinds[place], branch(own, -2 - place))
            for n, card in enumerate(cards):
                write_next(table, ways, n, card, hands, odds, so_far)
                for place in range(3):
                    units, logit = hidden[n, place, players[row, seats[place]]], np.float32(0)
                    for unit in range(len(out) if 0 < odds[place] < 1 else 0):
                        value = units[unit]
                        for fact in range(SO_FAR):
                            value += by_hand[fact, unit] * so_far[place, fact]
                        logit += out[unit] * max(value, np.float32(0))
                    odds[place] *= math.exp(min(max(float(logit), -8.0), 8.0))
                hands[_draw(odds, branch(own, n))] |= 1 << card
            for place in range(3):
                deal.hand[seats[place]] = hands[place] ^ table.played[seats[place]]
            if stands(table, deal.hand):
                break
    return deals, players


class Beliefs:
    def __init__(self, weights: dict[str, Array]) -> None:
        self._weights = {name: np.ascontiguousarray(array.T, np.float32) for name, array in weights.items()}

    def _layer(self, name: str, values: Array) -> Array:
        out: Array = values @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
        return out

    def deal(self, view: Views, count: int, stream: int) -> tuple[Array, Array]:
        """`count` copies of a lone view with the unseen cards dealt, and the kind of player in each seat."""
        clues, styles = clues_of(view.state)
        position = np.append(view.observe_options()[0]["position"], styles)
        trunk = self._layer("trunk", self._layer("stem", position).clip(0)).clip(0)
        kinds, context = np.split(self._layer("seats", trunk).reshape(3, -1), [len(KINDS)], axis=1)
        mixed = self._layer("mix", (self._layer("clue", clues) + context).clip(0))
        hidden = mixed[:, :, None] + self._weights["kind.weight"].T
        by_hand, out = self._weights["so_far.weight"], self._weights["logit.weight"][:, 0]
        return _deal(view.state, softmax(kinds), np.ascontiguousarray(hidden), by_hand, out, count, stream)


@functools.cache
def shipped_beliefs() -> Beliefs:
    return Beliefs(safetensors.numpy.load_file(shipped("beliefs")))
