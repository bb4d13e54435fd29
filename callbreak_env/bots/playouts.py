"""Sampled deals, replayed up to now and played on to the end, for `expert`.

The other three seats have two models: the network, and the rules of thumb of `normal`. A search that
always took them for the network would gain nothing against players who are unlike it.
"""

import time

import numpy as np

from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.rule_based import RuleBot
from callbreak_env.cards import CALL_ZERO
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import CALLS, STEPS, Array, clear_round, play
from callbreak_env.policy.inputs import options_of
from callbreak_env.policy.network import Network, softmax

# These soften the models, so that a move unlike theirs rules no deal out.
TEMPERATURE = 1.5
ODD_MOVE = np.array([[0.05], [0.15]])  # the share of moves at random: in the network's, and in the rules'


class OutOfTime(Exception):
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


def _option(options: Array, actions: Array) -> Array:
    """Which option each action is. Of touching cards only the lowest is an option, and options rise."""
    places: Array = ((options >= 0) & (options <= actions[:, None])).sum(axis=1) - 1
    return places


class Playouts:
    """`worlds` are tables at one position, which differ in what its mover cannot see. Past `deadline`, on
    the monotonic clock, the methods raise `OutOfTime`."""

    def __init__(self, network: Network) -> None:
        self._policy, self._rules = NeuralBot(network), RuleBot(careful=True)

    def likelihoods(self, worlds: Array, deadline: float) -> Array:
        """The chance in each world that the other seats would have acted as they did: a row for the network,
        and one for the rules."""
        now, replay, chances = worlds[0], _rewind(worlds), np.ones((2, len(worlds)))
        for step in range(now["step"]):
            if time.monotonic() > deadline:
                raise OutOfTime
            seat = replay["turn"][0]
            if step < CALLS:
                seen = CALL_ZERO + worlds["calls"][:, seat]
            else:
                seen = np.full(len(worlds), now["cards"][step - CALLS], np.int64)
            if seat != now["turn"] and not (now["hidden_calls"] and now["step"] < CALLS):
                chances *= self._chances(replay, seen)
            _play_all(replay, seen)
        return chances

    def _chances(self, tables: Array, seen: Array) -> Array:
        options, counts = options_of(tables)
        rows, option, taken = np.flatnonzero(counts > 1), _option(options, seen), np.ones((2, len(tables)))
        chances = softmax(self._policy.judge(tables, rows, options).logits / TEMPERATURE)
        taken[0, rows] = chances[np.arange(len(rows)), option[rows]]
        taken[1] = _option(options, self._rules.decide(tables)) == option
        softened: Array = (1 - ODD_MOVE) * taken + ODD_MOVE / counts
        return softened

    def finish(self, worlds: Array, moves: Array, rule_players: bool, deadline: float) -> Array:
        """The round's end in every world after the first move, then after the second, and so on. The network
        plays on for the mover, and for the others too unless they are `rule_players`."""
        lines, mover = np.tile(worlds, len(moves)), worlds["turn"][0]
        _play_all(lines, np.repeat(moves, len(worlds)))
        for _ in range(worlds["step"][0] + 1, STEPS):
            if time.monotonic() > deadline:
                raise OutOfTime
            if rule_players:
                actions, own = self._rules.decide(lines), lines["turn"] == mover
                actions[own] = self._policy.decide(lines[own])
            else:
                actions = self._policy.decide(lines)
            _play_all(lines, actions)
        return lines
