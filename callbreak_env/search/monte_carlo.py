"""Flat Monte Carlo search: each move on many guessed deals, with the careful player finishing them."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO
from callbreak_env.game.views import Views
from callbreak_env.kernel.careful import careful_action, play_out
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import margin, play
from callbreak_env.search.deals import likely_deals, position_stream

MAX_DEALS = 100_000
LEAN = 0.25  # points that a bold player adds for each trick called, and a careful one takes off
MIN_GAIN = 0.02  # points by which a move must beat the careful player's own


@jit
def _search(tables: Array, options: Array, counts: Array, deals: int, lean: float, stream: int) -> Array:
    chosen, scratch = options[:, 0].copy(), tables[:1].copy()
    for row in np.flatnonzero(counts > 1):
        table, best = tables[row], -np.inf
        usual = careful_action(table)
        guesses = likely_deals(tables, int(row), deals, position_stream(stream, table))
        for action in options[row, : counts[row]]:
            if action > CALL_ZERO and abs(action - usual) > 2:
                continue
            worth = MIN_GAIN * (action == usual) + lean * max(action - CALL_ZERO, 0)
            for guess in guesses:
                scratch[0] = guess
                play(scratch[0], action)
                play_out(scratch[0])
                worth += margin(scratch[0], table.turn) / deals
            if worth > best:
                chosen[row], best = action, worth
    return chosen


def best_moves(views: Views, deals: int, boldness: float, stream: int) -> Array:
    return _search(views.state, *views.options(), deals, LEAN * boldness, stream)
