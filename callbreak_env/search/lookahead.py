"""One step of look-ahead: a policy's move, left only for one that clearly does better on guessed deals.

The deals are drawn to fit the calls and the tells, and weighted by how likely they make what was seen.
The policy's best few moves are then played out on the same deals, each seat from its own view.
"""

import contextlib
import time

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS
from callbreak_env.core.rows import Views
from callbreak_env.kernel.bits import branch
from callbreak_env.kernel.compiler import jit
from callbreak_env.policy.policy import Policy
from callbreak_env.policy.reward import reward
from callbreak_env.search.beliefs import POOL, fitting_the_calls, position_stream
from callbreak_env.search.monte_carlo import LEAN
from callbreak_env.search.playouts import GuessedDeals, OutOfTime
from callbreak_env.search.tells import sample_by_tells, waste_odds

CANDIDATES = 4
OPENING = 4  # tricks that the policy plays alone
BATCH = 64  # deals played out at a time
TEMPERING = 0.4  # the power that importance weights are raised to: at 1, a few deals would take them all
BAYES_FACTOR = 2.5  # by which rules of thumb must fit the play better, to be taken as the others' model
UPPER_BOUND, MIN_GAIN = 1.5, 0.03  # a move is dropped unless so many standard errors more would gain this
LOWER_BOUND = 0.4  # standard errors taken off a move's gain, to choose among them
PRIOR_WEIGHT = 0.005  # and points, for each unit by which its logit trails the best
MATCH_WEIGHT = 0.3  # as in the training of `hard`


@jit
def _rewards(tables: Array, seat: int) -> Array:
    return np.array([reward(table, seat, MATCH_WEIGHT) for table in tables])


@jit
def _propose(view: Array, count: int, stream: int, number: int) -> tuple[Array, Array]:
    """Deals, and the rough likelihood that they were drawn by. It leaves out the tell of touching cards,
    which the policy cannot replace."""
    own, hands = branch(position_stream(stream, view[0]), number), np.empty((POOL * count, 4), np.int64)
    sample_by_tells(view[0], own, hands)
    deals, fits = fitting_the_calls(view, 0, hands, own)
    return deals, fits * waste_odds(view[0], deals["hand"])


def _logit_window(step: int) -> float:
    """How far a move's logit may trail the best, and still be tried. Late in the round a playout is short
    and sure, and catches the policy's rare blunders. In the opening tricks it is long, and its noise
    loses as much as it finds."""
    if step < CALLS:
        return 2
    return 0 if step < CALLS + 4 * OPENING else 3 + (step / 10) ** 2


def look_ahead(policy: Policy, view: Views, boldness: float, stream: int, deals: int, deadline: float) -> int:
    """The move in a lone view, from at most `deals` deals and by `deadline` on the monotonic clock."""
    options, counts = view.options()
    if counts[0] == 1:
        return int(options[0, 0])
    logits = policy.judge(view, boldness).logits[0]
    ranked = np.argsort(-logits, kind="stable")[:CANDIDATES]
    ranked = ranked[logits[ranked] >= logits.max() - _logit_window(view.state["step"][0])]
    moves = options[0, ranked]
    lean = LEAN * boldness * np.maximum(moves - CALL_ZERO, 0) + PRIOR_WEIGHT * logits[ranked]
    best, weights, gains = moves[0], np.empty(0), np.empty((len(moves), 0))
    with contextlib.suppress(OutOfTime):
        for done in range(0, deals, BATCH):
            if len(moves) == 1 or time.monotonic() >= deadline:
                break
            proposal = _propose(view.state, min(BATCH, deals - done), stream, done)
            more, rewards = _try_moves(policy, *proposal, moves, deadline)
            weights, gains = np.append(weights, more), np.hstack([gains, rewards - rewards[0]])
            shares = weights / weights.sum()
            means = gains @ shares
            errors = np.sqrt((gains - means[:, None]) ** 2 @ shares**2)
            means += lean - lean[0]
            best = moves[np.argmax(means - LOWER_BOUND * errors)]
            kept = (means + UPPER_BOUND * errors > MIN_GAIN) | (moves == moves[0])
            moves, gains, lean = moves[kept], gains[kept], lean[kept]
    return int(best)


def _try_moves(
    policy: Policy, drawn: Array, odds: Array, moves: Array, deadline: float
) -> tuple[Array, Array]:
    """The importance weights of the deals drawn, and each move's reward on each."""
    _, first, copy_of = np.unique(drawn["hand"], axis=0, return_index=True, return_inverse=True)
    deals, copy_of = GuessedDeals(drawn[first]), copy_of.ravel()
    weights, by_rules = (deals.likelihoods(policy, deadline)[:, copy_of] / odds) ** TEMPERING
    rule_players = not deals.calling[0] and by_rules.sum() > BAYES_FACTOR * weights.sum()
    ends = deals.finish(policy, moves, rule_players, deadline)
    rewards = _rewards(ends.state, deals.turn[0]).reshape(len(moves), -1)[:, copy_of]
    return by_rules if rule_players else weights, rewards
