"""Training signals that look at all four hands. The policy never sees them."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.kernel.compiler import jit
from callbreak_env.policy.reward import reward


@jit
def settle(tables: Array, match_weight: float, last_call_weight: float) -> tuple[Array, Array]:
    """Each seat's reward, (N, 4), and that of each call, (N, 4, 13), had the tricks fallen the same way."""
    rewards, hindsight = np.empty((len(tables), 4), np.float32), np.empty((len(tables), 4, 13), np.float32)
    for row in range(len(tables)):
        table = tables[row]
        weight = max(match_weight, last_call_weight * (table.round >= table.rounds - 1))
        for seat in range(4):
            rewards[row, seat], made = reward(table, seat, match_weight), table.calls[seat]
            for call in range(1, 14):
                table.calls[seat] = call
                hindsight[row, seat, call - 1] = reward(table, seat, weight)
            table.calls[seat] = made
    return rewards, hindsight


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
