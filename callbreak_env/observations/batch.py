"""Entry points that write observations into arrays that they are given."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.kernel.batch import next_match, pay
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import play
from callbreak_env.observations.vector import observe


@jit
def advance(
    reward: int,
    scale: int,
    tables: Array,
    actions: Array,
    deals: Array,
    obs: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    done: Array,
) -> None:
    """`step`, `restart` and `observe_all` for the seat in turn, in one pass over memory."""
    for row in range(len(tables)):
        table = tables[row]
        for seat in range(4):
            rewards[row, seat] = 0
        if actions[row] >= 0:
            play(table, actions[row])
        done[row] = table.step == STEPS and pay(table, deals, reward, scale, rewards, row)
        if done[row]:
            next_match(table)
        seats[row] = table.turn
        observe(table, table.turn, obs, masks, row)


@jit
def observe_all(tables: Array, seats: Array, obs: Array, masks: Array) -> None:
    for row in range(len(tables)):
        observe(tables[row], seats[row], obs, masks, row)


@jit
def observe_one(tables: Array, seat: int, obs: Array, mask: Array) -> None:
    # Before numba 0.68, `obs[None]` is not known to be contiguous, which `spread` needs.
    observe(tables[0], seat, np.expand_dims(obs, 0), np.expand_dims(mask, 0), 0)
