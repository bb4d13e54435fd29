"""Advantages and returns for self-play, where four seats take turns and are paid out of turn."""

from typing import Any

import numpy as np

from callbreak_env.arrays import Array


def turn_based_gae(
    seats: Any, rewards: Any, values: Any, dones: Any, gamma: float = 1.0, gae_lambda: float = 0.95
) -> tuple[Array, Array]:
    """Generalised advantage estimates and returns, (T, N), for T steps of N tables.

    `seats` is who moved at each step, and `values` what the critic then expected for that seat. `rewards`,
    (T, N, 4), and `dones` are what the step returned. A seat's transition runs from one of its decisions to
    its next, with all that it is paid in between, and `gamma` discounts once a transition. Where the rollout
    ends before a transition does, the value stands in for the return, and the advantage is 0.
    """
    seats, dones = np.asarray(seats, np.int64), np.asarray(dones, np.bool_)
    rewards, values = np.asarray(rewards, np.float32), np.asarray(values, np.float32)
    if (
        seats.ndim != 2
        or not seats.shape == values.shape == dones.shape
        or rewards.shape != (*seats.shape, 4)
    ):
        raise ValueError(
            "seats, values and dones must be shaped (steps, tables), and rewards (steps, tables, 4), "
            f"not {seats.shape}, {values.shape}, {dones.shape} and {rewards.shape}"
        )
    tables, returns = np.arange(seats.shape[1]), np.empty_like(values)
    ahead = np.zeros((len(tables), 4), np.float32)  # by seat, the return from here on
    known = np.zeros((len(tables), 4), np.bool_)
    for step in reversed(range(len(seats))):
        ahead[dones[step]], known[dones[step]] = 0, True
        ahead += rewards[step]
        mover = tables, seats[step]
        returns[step] = np.where(known[mover], ahead[mover], values[step])
        ahead[mover], known[mover] = (
            gamma * (gae_lambda * returns[step] + (1 - gae_lambda) * values[step]),
            True,
        )
    return returns - values, returns
