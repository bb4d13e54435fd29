"""`expert`: a policy with one step of look-ahead."""

import math
import time

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.errors import whole_number
from callbreak_env.game.views import Views, stream_of
from callbreak_env.policy.policy import Policy
from callbreak_env.search.deals import MAX_DEALS
from callbreak_env.search.lookahead import look_ahead

MOST_IN_TIME = 2000  # deals: with time to spare, it still stops here


class ExpertBot(NeuralBot):
    """`deals` is its budget for a decision, unless the caller gives a time."""

    def __init__(
        self, network: Policy, seed: int | None = None, boldness: float = 0.0, deals: int = 320
    ) -> None:
        super().__init__(network, boldness)
        self.deals, self._stream = whole_number("deals", deals, 1, MAX_DEALS), stream_of(seed or 0)

    def decide(self, views: Views) -> Array:
        return self._search(views, self.deals, math.inf)

    def decide_within(self, views: Views, seconds: float) -> Array:
        """With no time, these are the policy's own moves."""
        return self._search(views, MOST_IN_TIME, seconds)

    def _search(self, views: Views, deals: int, seconds: float) -> Array:
        start, moves = time.monotonic(), np.empty(len(views), np.int64)
        for row in range(len(views)):
            view, deadline = views.views(np.array([row])), start + seconds * (row + 1) / len(views)
            moves[row] = look_ahead(self.network, view, self.boldness, self._stream, deals, deadline)
        return moves
