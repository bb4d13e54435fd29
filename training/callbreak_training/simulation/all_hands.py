"""Training signals that look at all four hands. The policy never sees them."""

from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table
from callbreak_env.policy.reward import reward


class Stakes(NamedTuple):
    """The settings `match_weight` and `last_call_weight`."""

    match: float = 0.0
    last_call: float = 0.0


@jit
def _pay(table: Table, seat: int, for_call: bool, stakes: Stakes) -> float:
    last_call = for_call and table.round >= table.rounds - 1
    return reward(table, seat, max(stakes.match, stakes.last_call * last_call))


@jit
def paid(tables: Array, rows: Array, seats: Array, for_calls: Array, stakes: Stakes) -> Array:
    """At each of `rows`, one seat's reward for a card, or else for its call."""
    out = np.empty(len(rows), np.float32)
    for n, row in enumerate(rows):
        out[n] = _pay(tables[row], seats[n], for_calls[n], stakes)
    return out


@jit
def rewards(tables: Array, stakes: Stakes) -> Array:
    """Each seat's reward for a card, (N, 4)."""
    out = np.empty((len(tables), 4), np.float32)
    for row in range(len(tables)):
        for seat in range(4):
            out[row, seat] = _pay(tables[row], seat, False, stakes)
    return out


@jit
def hindsight(tables: Array, stakes: Stakes) -> Array:
    """Each seat's reward for each call, (N, 4, 13), had the tricks fallen the same way."""
    out = np.empty((len(tables), 4, 13), np.float32)
    for row in range(len(tables)):
        table = tables[row]
        for seat in range(4):
            made = table.calls[seat]
            for call in range(1, 14):
                table.calls[seat] = call
                out[row, seat, call - 1] = _pay(table, seat, True, stakes)
            table.calls[seat] = made
    return out


@jit
def lambda_returns(rows: Array, seats: Array, values: Array, rewards: Array, gae_lambda: float) -> Array:
    """Returns along each table's decisions, whoever made them. Decision n is at table `rows[n]`, and
    column k of `values` and of the result is about seat `seats[n, k]`."""
    ahead, returns = rewards.copy(), np.empty_like(values)
    for n in range(len(rows) - 1, -1, -1):
        for place in range(4):
            seat = seats[n, place]
            returns[n, place] = ahead[rows[n], seat]
            ahead[rows[n], seat] = gae_lambda * returns[n, place] + (1 - gae_lambda) * values[n, place]
    return returns
