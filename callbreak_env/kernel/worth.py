"""A rule of thumb for the tricks that a hand will win: its worth."""

import math

import numpy as np

from callbreak_env.kernel.bits import SPADE, SPADES, size, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import score_by

# Tricks expected from each part of a hand. Rows are ace, king, queen and jack; columns the suit's length.
SPADE_HONOURS = np.array(
    [
        [0, 1.00, 1.00, 1.00, 1.00, 1.00, 1.00],
        [0, 0.35, 0.80, 0.85, 0.85, 0.80, 0.70],
        [0, 0.15, 0.25, 0.55, 0.60, 0.60, 0.55],
        [0, 0.10, 0.10, 0.20, 0.35, 0.40, 0.35],
    ]
)
SIDE_HONOURS = np.array(
    [
        [0, 0.95, 0.95, 0.90, 0.85, 0.80, 0.65],
        [0, 0.10, 0.65, 0.60, 0.50, 0.35, 0.20],
        [0, 0.00, 0.10, 0.25, 0.15, 0.10, 0.05],
        [0, 0.00, 0.05, 0.05, 0.05, 0.00, 0.00],
    ]
)
SPADE_LENGTH = np.array([0, 0, 0.1, 0.3, 0.8, 1.6, 2.7, 3.9, 5.2, 6.5, 7.7, 8.8, 9.8, 10.4])
SHORT_SUIT = np.array([1.2, 0.75, 0.3])  # ruffs from a void, a singleton or a doubleton, with spades to spare
# Tricks won are logistic about a line in the worth.
BASE_TRICKS, TRICKS_A_WORTH, TRICKS_SPREAD = 0.6, 0.93, 0.6


@jit
def expected_tricks(hand: int) -> float:
    spades = size(hand & SPADES)
    tricks: float = SPADE_LENGTH[spades]
    ruffs = 0.0
    for suit in range(4):
        length = size(hand & suit_cards(suit))
        for honour in range(4):
            if hand >> (13 * suit + 12 - honour) & 1:
                worth = SPADE_HONOURS if suit == SPADE else SIDE_HONOURS
                tricks += worth[honour, min(length, 6)]
        if suit != SPADE and length < 3:
            ruffs += SHORT_SUIT[length]
    return tricks + min(ruffs, 0.45 * spades)


@jit
def chance_of(worth: float, tricks: int) -> float:
    """The chance that a hand of this worth wins at least so many tricks: a fit to the careful player's."""
    return 1 / (1 + math.exp((tricks - BASE_TRICKS - TRICKS_A_WORTH * worth - 0.5) / TRICKS_SPREAD))


@jit
def expected_score(scoring: tuple[int, ...], worth: float, call: int) -> float:
    """In tenths, under that scoring."""
    tenths = float(score_by(scoring, call, 0))
    for won in range(1, 14):
        gain = score_by(scoring, call, won) - score_by(scoring, call, won - 1)
        if gain:
            tenths += gain * chance_of(worth, won)
    return tenths
