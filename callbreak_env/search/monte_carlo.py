"""Flat Monte Carlo search: each move on many guessed deals, with the careful player finishing them."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO
from callbreak_env.game.views import Views
from callbreak_env.kernel.careful import careful_action
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.sampler import position_stream
from callbreak_env.search.deals import likely_deals
from callbreak_env.search.playouts import margins_of

LEAN = 0.25  # points that a bold player adds for each trick called, and a careful one takes off
MIN_GAIN = 0.02  # points by which a move must beat the careful player's own


@jit
def _search(tables: Array, options: Array, counts: Array, deals: int, lean: float, stream: int) -> Array:
    chosen = options[:, 0].copy()
    for row in np.flatnonzero(counts > 1):
        table, best = tables[row], -np.inf
        usual, moves = careful_action(table), options[row, : counts[row]]
        moves = moves[(moves <= CALL_ZERO) | (np.abs(moves - usual) <= 2)]
        margins = margins_of(likely_deals(tables, int(row), deals, position_stream(stream, table)), moves)
        for n, action in enumerate(moves):
            worth = MIN_GAIN * (action == usual) + lean * max(action - CALL_ZERO, 0)
            for margin in margins[:, n]:
                worth += margin / deals
            if worth > best:
                chosen[row], best = action, worth
    return chosen


def best_moves(views: Views, deals: int, boldness: float, stream: int) -> Array:
    return _search(views.state, *views.options(), deals, LEAN * boldness, stream)
