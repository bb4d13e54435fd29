"""`expert`: a network's move, left only for one that clearly does better on deals of the unseen cards.

The deals are weighted by how likely the network makes the calls and plays that were seen. Its best few
moves are then played out on the same deals, each seat from its own view.
"""

import contextlib
import math
import time

import numpy as np

from callbreak_env.bots.beliefs import likely_worlds, position_stream
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.search import LEAN, MAX_DEALS
from callbreak_env.cards import CALL_ZERO
from callbreak_env.errors import whole_number
from callbreak_env.kernel.bits import branch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import CALLS, STEPS, Array, clear_round, play
from callbreak_env.policy.inputs import options_of
from callbreak_env.policy.network import Network, softmax
from callbreak_env.policy.reward import reward
from callbreak_env.tables import stream_of

CANDIDATES = 4
LONG_SHOT = 9.0  # a move whose logit is this far behind the best is not tried
BATCH = 96  # deals played out at a time
WEIGHED = 2  # deals weighed for each one played out
TEMPERATURE, ODD_MOVE = 1.5, 0.05  # soften the belief, so that a move unlike the network's does not break it
NEGLIGIBLE = 1e-3  # of the likeliest deal's weight: a lighter deal is weighed no further
HOPE, WORTH_TRYING = 1.5, 0.03  # a move is dropped unless so many standard errors more would gain this much
CAUTION = 0.5  # standard errors taken off a move's gain
MATCH_WEIGHT = 0.35  # as in the training of `hard`
MOST_IN_TIME = 1000  # deals: with time to spare, it still stops here


class _OutOfTime(Exception):
    pass


@jit
def _play_all(tables: Array, actions: Array) -> None:
    for row in range(len(tables)):
        play(tables[row], actions[row])


@jit
def _rewind(worlds: Array) -> Array:
    """The same deals before the first call."""
    starts = worlds.copy()
    for row in range(len(worlds)):
        clear_round(starts[row])
        for seat in range(4):
            starts[row].hand[seat] = worlds[row].hand[seat] | worlds[row].played[seat]
    return starts


@jit
def _rewards(tables: Array, seat: int) -> Array:
    return np.array([reward(table, seat, MATCH_WEIGHT) for table in tables])


@jit
def _worlds(tables: Array, count: int, stream: int, number: int) -> tuple[Array, Array]:
    return likely_worlds(tables, 0, count, branch(position_stream(stream, tables[0]), number))


class ExpertBot(NeuralBot):
    """`deals` is its budget for a decision, unless the caller gives a time."""

    def __init__(
        self, network: Network, seed: int | None = None, boldness: float = 0.0, deals: int = 192
    ) -> None:
        super().__init__(network, boldness)
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        self._stream, self._policy = stream_of(seed), NeuralBot(network)

    def decide(self, tables: Array) -> Array:
        return np.array([self._search(table, self.deals, math.inf) for table in tables[:, None]], np.int64)

    def decide_within(self, tables: Array, seconds: float) -> Array:
        """Search for at most about `seconds` in all. With no time, these are the network's own moves."""
        start, share = time.monotonic(), seconds / max(len(tables), 1)
        moves = [
            self._search(table, MOST_IN_TIME, start + n * share) for n, table in enumerate(tables[:, None], 1)
        ]
        return np.array(moves, np.int64)

    def _search(self, table: Array, deals: int, deadline: float) -> int:
        options, counts = options_of(table)
        if counts[0] == 1:
            return int(options[0, 0])
        logits = self.judge(table, np.zeros(1, np.int64), options).logits[0]
        ranked = np.argsort(-logits, kind="stable")[:CANDIDATES]
        moves = options[0, ranked[logits[ranked] > logits.max() - LONG_SHOT]]
        lean = LEAN * self.boldness * np.maximum(moves - CALL_ZERO, 0)
        best, weights, gains = moves[0], np.empty(0), np.empty((len(moves), 0))
        with contextlib.suppress(_OutOfTime):
            for done in range(0, deals, BATCH):
                if len(moves) == 1 or time.monotonic() >= deadline:
                    break
                more, rewards = self._try(table, moves, min(BATCH, deals - done), done, deadline)
                weights, gains = np.append(weights, more), np.hstack([gains, rewards - rewards[0]])
                shares = weights / weights.sum()
                means = gains @ shares
                errors = np.sqrt((gains - means[:, None]) ** 2 @ shares**2)
                means += lean - lean[0]
                best = moves[np.argmax(means - CAUTION * errors)]
                hopeful = (means + HOPE * errors > WORTH_TRYING) | (moves == moves[0])
                moves, gains, lean = moves[hopeful], gains[hopeful], lean[hopeful]
        return int(best)

    def _try(
        self, table: Array, moves: Array, deals: int, number: int, deadline: float
    ) -> tuple[Array, Array]:
        """The weights of `deals` deals, and each move's reward on each."""
        worlds, fits = _worlds(table, WEIGHED * deals, self._stream, number)
        weights = self._weigh(worlds, 1 / fits, deadline)
        marks = (np.arange(deals) + 0.5) / deals * weights.sum()
        kept, copies = np.unique(np.searchsorted(weights.cumsum(), marks), return_counts=True)
        lines = np.tile(worlds[kept], len(moves))
        _play_all(lines, np.repeat(moves, len(kept)))
        for _ in range(table["step"][0] + 1, STEPS):
            if time.monotonic() > deadline:
                raise _OutOfTime
            _play_all(lines, self._policy.decide(lines))
        return copies * weights.mean(), _rewards(lines, table["turn"][0]).reshape(len(moves), -1)

    def _weigh(self, worlds: Array, weights: Array, deadline: float) -> Array:
        """`weights`, times the chance in each world that the other seats would have acted as they did."""
        now, replay = worlds[0], _rewind(worlds)
        for step in range(now["step"]):
            if time.monotonic() > deadline:
                raise _OutOfTime
            seat = replay["turn"][0]
            if step < CALLS:
                seen = CALL_ZERO + worlds["calls"][:, seat]
            else:
                seen = np.full(len(worlds), now["cards"][step - CALLS], np.int64)
                weights[weights < NEGLIGIBLE * weights.max()] = 0
            if seat != now["turn"] and not (now["hidden_calls"] and now["step"] < CALLS):
                options, counts = options_of(replay)
                rows = np.flatnonzero((counts > 1) & (weights > 0))
                chances = softmax(self._policy.judge(replay, rows, options).logits / TEMPERATURE)
                # Of touching cards only the lowest is an option, and options rise.
                option = ((options[rows] >= 0) & (options[rows] <= seen[rows, None])).sum(axis=1) - 1
                taken = chances[np.arange(len(rows)), option]
                weights[rows] *= (1 - ODD_MOVE) * taken + ODD_MOVE / counts[rows]
            _play_all(replay, seen)
        return weights
