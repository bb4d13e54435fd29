"""`search`: try each move on many deals of the unseen cards, with the careful player finishing them."""

import numpy as np

from callbreak_env.bots.base import TableBot
from callbreak_env.bots.beliefs import likely_worlds, position_stream
from callbreak_env.bots.careful import careful_action, play_out
from callbreak_env.cards import CALL_ZERO
from callbreak_env.errors import whole_number
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Array, margin, play
from callbreak_env.policy.inputs import options_of
from callbreak_env.tables import stream_of

MAX_DEALS = 100_000
LEAN = 0.25  # points that a bold player adds for each trick called, and a careful one takes off
HABIT = 0.02  # points by which a move must beat the careful player's own


@jit
def _search(tables: Array, options: Array, counts: Array, deals: int, lean: float, stream: int) -> Array:
    chosen, scratch = options[:, 0].copy(), tables[:1].copy()
    for row in np.flatnonzero(counts > 1):
        table, best = tables[row], -np.inf
        usual = careful_action(table)
        worlds, _ = likely_worlds(tables, int(row), deals, position_stream(stream, table))
        for action in options[row, : counts[row]]:
            if action > CALL_ZERO and abs(action - usual) > 2:
                continue
            worth = HABIT * (action == usual) + lean * max(action - CALL_ZERO, 0)
            for world in worlds:
                scratch[0] = world
                play(scratch[0], action)
                play_out(scratch[0])
                worth += margin(scratch[0], table.turn) / deals
            if worth > best:
                chosen[row], best = action, worth
    return chosen


class SearchBot(TableBot):
    """`deals` is its budget for a decision. `boldness` leans its calls."""

    def __init__(self, seed: int | None = None, boldness: float = 0.0, deals: int = 400) -> None:
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        self._stream, self._lean = stream_of(seed), LEAN * boldness

    def decide(self, tables: Array) -> Array:
        return _search(tables, *options_of(tables), self.deals, self._lean, self._stream)
