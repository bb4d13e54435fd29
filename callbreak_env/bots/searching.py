"""A bot that rates its moves, with one step of look-ahead for its cards."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.neural import NeuralBot, RatingBot
from callbreak_env.errors import whole_number
from callbreak_env.game.memory import Seats
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views, stream_of
from callbreak_env.search.deals import MAX_DEALS
from callbreak_env.search.guesses import by_beliefs
from callbreak_env.search.lookahead import look_ahead

DEALS = 256
MOST_IN_TIME = 2048  # deals: with time to spare, it still stops here
AT_ONCE = 32  # positions: their playouts then stay in the processor's cache


class SearchingBot(RatingBot):
    """`deals` is its budget for a decision, unless the caller gives a time. With no time, its moves are the
    base's own. So are its calls, whose result is too far off, and too noisy, for a search to better them."""

    searches = slow = history = True  # it also plays with no history, if the base does
    known_tricks = 13  # the last so many, in which a search seats any `opponent` that is given

    def __init__(
        self, base: RatingBot, seed: int | None = None, opponent: Player | None = None, deals: int = DEALS
    ) -> None:
        self.base, self.opponent, self.remembers = base, opponent, base.remembers
        self.deals, self._stream = whole_number("deals", deals, 1, MAX_DEALS), stream_of(seed or 0)
        self._match_weight = base.network.match_weight if isinstance(base, NeuralBot) else 0.0

    def views_of(self, obs: Mapping[str, Any]) -> Views:
        return self.base.views_of(obs)

    def rate(self, views: Views, seats: Seats | None = None) -> tuple[Array, Array]:
        return self.base.rate(views, seats)

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        start, logits = time.monotonic(), self.logits(views, turn.seats)
        moves: Array = logits.argmax(axis=1)
        searched = np.flatnonzero(~views.calling & (views.options()[1] > 1) & (start < turn.deadline))
        deals = self.deals if turn.deadline == math.inf else MOST_IN_TIME
        for done in range(0, len(searched), AT_ONCE):
            rows = searched[done : done + AT_ONCE]
            some, deadline = (
                views.views(rows),
                start + (turn.deadline - start) * (done + len(rows)) / len(searched),
            )
            guess = by_beliefs(some, self._stream, self._match_weight, self.opponent, self.known_tricks)
            moves[rows] = look_ahead(some, logits[rows], guess, deals, deadline)
        return moves
