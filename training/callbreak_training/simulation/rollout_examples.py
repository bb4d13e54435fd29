"""The rollout network's inputs for a batch."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.views import Views
from callbreak_env.kernel.compiler import jit
from callbreak_env.policy.rollout import CARD_FEATURES, POSITION_FEATURES, card_features, position_features


@jit
def _write(views: Array, rows: Array, cards: Array) -> tuple[Array, Array]:
    positions = np.empty((len(views), POSITION_FEATURES), np.uint16)
    by_card = np.empty((len(cards), CARD_FEATURES), np.uint16)
    for row in range(len(views)):
        position_features(views[row], positions[row])
    for n in range(len(cards)):
        card_features(views[rows[n]], cards[n], by_card[n])
    return positions, by_card


def features_of(views: Views, options: Array) -> tuple[Array, Array]:
    """Each view's features, and those of each card among the `options`, row after row."""
    return _write(views.state, (options >= 0).nonzero()[0], options[options >= 0])
