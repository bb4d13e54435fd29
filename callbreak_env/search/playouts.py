"""Guessed deals, replayed up to now and played on to the end.

The other three seats have two models: a policy, and the rules of thumb of `normal`. A search that always
took them for the policy would gain nothing against players who are unlike it.
"""

import time

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, STEPS
from callbreak_env.core.rows import Rows, Views, option_of
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.kernel.batch import play_all
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import clear_round
from callbreak_env.policy.network import softmax
from callbreak_env.policy.policy import Policy

# These soften the models, so that a move unlike theirs rules no deal out.
TEMPERATURE = 1.5
ODD_MOVE = np.array([[0.05], [0.15]])  # the share of moves at random: in the network's, and in the rules'


class OutOfTime(Exception):
    pass


@jit
def _rewind(deals: Array) -> Array:
    """The same deals before the first call."""
    starts = deals.copy()
    for row in range(len(deals)):
        clear_round(starts[row])
        for seat in range(4):
            starts[row].hand[seat] = deals[row].hand[seat] | deals[row].played[seat]
    return starts


def _probabilities(policy: Policy, views: Views, seen: Array) -> Array:
    options, counts = views.options()
    rows, option, taken = np.flatnonzero(counts > 1), option_of(options, seen), np.ones((2, len(views)))
    probabilities = softmax(policy.judge(views.views(rows)).logits / TEMPERATURE)
    taken[0, rows] = probabilities[np.arange(len(rows)), option[rows]]
    taken[1] = option_of(options, rule_moves(views)) == option
    softened: Array = (1 - ODD_MOVE) * taken + ODD_MOVE / counts
    return softened


class GuessedDeals(Rows):
    """One position, with several guesses at what its mover cannot see: its determinizations.
    Past `deadline`, on the monotonic clock, the methods raise `OutOfTime`."""

    def likelihoods(self, policy: Policy, deadline: float) -> Array:
        """The probability, on each deal, that the other seats would have acted as they did: a row for the
        policy, and one for the rules."""
        now, replay, likelihoods = self.state[0], GuessedDeals(_rewind(self.state)), np.ones((2, len(self)))
        for step in range(now["step"]):
            if time.monotonic() > deadline:
                raise OutOfTime
            seat = replay.turn[0]
            if step < CALLS:
                seen = CALL_ZERO + self.state["calls"][:, seat]
            else:
                seen = np.full(len(self), now["cards"][step - CALLS], np.int64)
            if seat != now["turn"] and not (now["hidden_calls"] and now["step"] < CALLS):
                likelihoods *= _probabilities(policy, replay.views(), seen)
            play_all(replay.state, seen)
        return likelihoods

    def finish(self, policy: Policy, moves: Array, rule_players: bool, deadline: float) -> "GuessedDeals":
        """The round's end on every deal after the first move, then after the second, and so on. The policy
        plays on for the mover, and for the others too unless they are `rule_players`."""
        lines, mover = GuessedDeals(np.tile(self.state, len(moves))), self.turn[0]
        play_all(lines.state, np.repeat(moves, len(self)))
        for _ in range(self.state["step"][0] + 1, STEPS):
            if time.monotonic() > deadline:
                raise OutOfTime
            if rule_players:
                actions, own = rule_moves(lines.views()), np.flatnonzero(lines.turn == mover)
                actions[own] = policy.choose(lines.views(own))
            else:
                actions = policy.choose(lines.views())
            play_all(lines.state, actions)
        return lines
