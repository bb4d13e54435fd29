"""`expert`: a network's move, left only for one that clearly does better on deals of the unseen cards.

The deals are drawn to fit the calls and the tells, and weighted by how likely they make what was seen.
Its best few moves are then played out on the same deals, each seat from its own view.
"""

import contextlib
import math
import time

import numpy as np

from callbreak_env.bots.beliefs import POOL, fitting_the_calls, position_stream
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.playouts import OutOfTime, Playouts
from callbreak_env.bots.search import LEAN, MAX_DEALS
from callbreak_env.bots.tells import sample_by_tells, waste_odds
from callbreak_env.cards import CALL_ZERO
from callbreak_env.errors import whole_number
from callbreak_env.kernel.bits import branch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import CALLS, Array
from callbreak_env.policy.inputs import options_of
from callbreak_env.policy.network import Network
from callbreak_env.policy.reward import reward
from callbreak_env.tables import stream_of

CANDIDATES = 4
OPENING = 4  # tricks that the network plays alone
BATCH = 64  # deals played out at a time
TRUST = 0.4  # the power that weights are raised to: at 1, a handful of deals would take them all
DOUBT = 2.5  # rules of thumb must earn so many times the network's weight, to be taken for the others' way
HOPE, WORTH_TRYING = 1.5, 0.03  # a move is dropped unless so many standard errors more would gain this much
CAUTION = 0.4  # standard errors taken off a move's gain
HABIT = 0.005  # and points, for each unit by which its logit trails the best
MATCH_WEIGHT = 0.3  # as in the training of `hard`
MOST_IN_TIME = 1000  # deals: with time to spare, it still stops here


@jit
def _rewards(tables: Array, seat: int) -> Array:
    return np.array([reward(table, seat, MATCH_WEIGHT) for table in tables])


@jit
def _worlds(tables: Array, count: int, stream: int, number: int) -> tuple[Array, Array]:
    """Worlds, and the rough guess at their likelihood that they were drawn by. It leaves out the tell of
    touching cards, which the network cannot replace."""
    own, hands = branch(position_stream(stream, tables[0]), number), np.empty((POOL * count, 4), np.int64)
    sample_by_tells(tables[0], own, hands)
    worlds, fits = fitting_the_calls(tables, 0, hands, own)
    return worlds, fits * waste_odds(tables[0], worlds["hand"])


def _reach(step: int) -> float:
    """How far a move's logit may trail the best, and still be tried. Late in the round a playout is short
    and sure, and catches the network's rare blunders. In the opening tricks it is long, and its noise
    loses as much as it finds."""
    if step < CALLS:
        return 2
    return 0 if step < CALLS + 4 * OPENING else 3 + (step / 10) ** 2


class ExpertBot(NeuralBot):
    """`deals` is its budget for a decision, unless the caller gives a time."""

    def __init__(
        self, network: Network, seed: int | None = None, boldness: float = 0.0, deals: int = 128
    ) -> None:
        super().__init__(network, boldness)
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        self._stream, self._playouts = stream_of(seed), Playouts(network)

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
        ranked = ranked[logits[ranked] >= logits.max() - _reach(table["step"][0])]
        moves = options[0, ranked]
        lean = LEAN * self.boldness * np.maximum(moves - CALL_ZERO, 0) + HABIT * logits[ranked]
        best, weights, gains = moves[0], np.empty(0), np.empty((len(moves), 0))
        with contextlib.suppress(OutOfTime):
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
        worlds, guesses = _worlds(table, deals, self._stream, number)
        _, first, copy_of = np.unique(worlds["hand"], axis=0, return_index=True, return_inverse=True)
        worlds, copy_of = worlds[first], copy_of.ravel()
        weights, by_rules = (self._playouts.likelihoods(worlds, deadline)[:, copy_of] / guesses) ** TRUST
        rule_players = table["step"][0] >= CALLS and by_rules.sum() > DOUBT * weights.sum()
        ends = self._playouts.finish(worlds, moves, rule_players, deadline)
        rewards = _rewards(ends, table["turn"][0]).reshape(len(moves), -1)[:, copy_of]
        return by_rules if rule_players else weights, rewards
