"""`expert`: a policy with one step of look-ahead."""

import math
import time

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.built_in import RuleBot, VariedBot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.errors import whole_number
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views, stream_of
from callbreak_env.policy.beliefs import EASY, NETWORK, NORMAL, VARIED
from callbreak_env.policy.policy import Policy
from callbreak_env.search.deals import MAX_DEALS
from callbreak_env.search.lookahead import look_ahead

MOST_IN_TIME = 2000  # deals: with time to spare, it still stops here


class ExpertBot(NeuralBot):
    """`deals` is its budget for a decision, unless the caller gives a time. With no time, its moves are the
    policy's own."""

    pure, searches = False, True

    def __init__(
        self, network: Policy, seed: int | None = None, boldness: float = 0.0, deals: int = 320
    ) -> None:
        super().__init__(network, boldness)
        self.deals, self._stream = whole_number("deals", deals, 1, MAX_DEALS), stream_of(seed or 0)
        self._kinds: dict[int, Player] = {  # who may sit in the playouts
            NETWORK: NeuralBot(network),
            NORMAL: RuleBot(careful=True),
            EASY: RuleBot(careful=False),
            VARIED: VariedBot(0, drawn=True),
        }

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        start, moves = time.monotonic(), np.empty(len(views), np.int64)
        deals = self.deals if turn.deadline == math.inf else MOST_IN_TIME
        for row in range(len(views)):
            view, deadline = (
                views.views(np.array([row])),
                start + (turn.deadline - start) * (row + 1) / len(views),
            )
            moves[row] = look_ahead(
                self.network, self._kinds, view, self.boldness, self._stream, deals, deadline
            )
        return moves
