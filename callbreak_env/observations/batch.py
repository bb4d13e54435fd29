"""Entry points that write observations into arrays that they are given."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.kernel.batch import next_match, pay
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import legal_actions, play
from callbreak_env.observations.vector import observe


@jit
def advance(
    reward: int,
    rule_sets: Array,
    tables: Array,
    actions: Array,
    deals: Array,
    seats: Array,
    rewards: Array,
    done: Array,
    legal: Array,
    obs: Array,
    masks: Array,
) -> bool:
    """`step`, `restart` and, unless `obs` is empty, `observe_all` for the seat in turn, in one pass over
    memory. `legal` is then filled for `all_legal`. True if any round ended."""
    ended = False
    for row in range(len(tables)):
        table = tables[row]
        done[row] = False
        for seat in range(4):
            rewards[row, seat] = 0
        if actions[row] >= 0:
            play(table, actions[row])
        if table.step == STEPS:
            ended, done[row] = True, pay(table, deals, reward, rewards, row)
            if done[row]:
                next_match(table, rule_sets)
        seats[row] = table.turn
        if len(obs):
            legal[row] = legal_actions(table)
            observe(table, table.turn, obs, masks, row)
    return ended


@jit
def observe_all(tables: Array, seats: Array, obs: Array, masks: Array) -> None:
    for row in range(len(tables)):
        observe(tables[row], seats[row], obs, masks, row)


@jit
def observe_one(tables: Array, seat: int, obs: Array, mask: Array) -> None:
    # Before numba 0.68, `obs[None]` is not known to be contiguous, which `spread` needs.
    observe(tables[0], seat, np.expand_dims(obs, 0), np.expand_dims(mask, 0), 0)
