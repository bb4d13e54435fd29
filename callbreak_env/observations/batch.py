"""Entry points that write observations into arrays that they are given.

`obs` holds float32 vectors, whose length tells their version, or else the bytes of packed rows.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.kernel.batch import next_match, pay
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import options_at
from callbreak_env.kernel.table import Table, play
from callbreak_env.observations.packed import pack
from callbreak_env.observations.vector import observe, write_mask


def _observe(table: Table, viewer: int, version: int, obs: Array, masks: Array, row: int) -> int:
    """Returns the viewer's `legal_actions`. The compiler picks one body by the type of `obs`."""
    raise NotImplementedError("for compiled code only")


@overload(_observe, jit_options={"forceinline": True, "error_model": "numpy"})  # type: ignore[untyped-decorator]
def _choose_form(table: Any, viewer: Any, version: Any, obs: Any, masks: Any, row: Any) -> Any:
    def vector(table: Any, viewer: Any, version: Any, obs: Any, masks: Any, row: Any) -> Any:
        return observe(table, viewer, obs, masks, row)

    def packed(table: Any, viewer: Any, version: Any, obs: Any, masks: Any, row: Any) -> Any:
        legal = write_mask(table, viewer, masks, row)
        pack(table, viewer, version, obs, row)
        return legal

    return vector if obs.dtype == types.float32 else packed


@jit
def observe_all(tables: Array, seats: Array, version: int, obs: Array, masks: Array) -> None:
    for row in range(len(tables)):
        _observe(tables[row], seats[row], version, obs, masks, row)


@jit
def observe_one(tables: Array, seat: int, version: int, obs: Array, mask: Array) -> None:
    # Before numba 0.68, `obs[None]` is not known to be contiguous, which `spread` needs.
    _observe(tables[0], seat, version, np.expand_dims(obs, 0), np.expand_dims(mask, 0), 0)


@jit
def advance(
    reward: int,
    rule_sets: Array,
    version: int,
    tables: Array,
    actions: Array,
    deals: Array,
    seats: Array,
    rewards: Array,
    done: Array,
    legal: Array,
    obs: Array | None,
    masks: Any,
) -> bool:
    """`step`, `restart` and `observe_all` for the seat in turn, in one pass over memory. `legal` is filled
    for `all_legal`, or with no `obs` for `all_options`. True if any round ended."""
    ended = False
    # The play runs one table ahead, as bytes that have only just been stored are slow to load as a vector.
    for ahead in range(len(tables) + 1):
        if ahead < len(tables):
            table = tables[ahead]
            done[ahead] = False
            for seat in range(4):
                rewards[ahead, seat] = 0
            if actions[ahead] >= 0:
                play(table, actions[ahead])
            if table.step == STEPS:
                ended, done[ahead] = True, pay(table, deals, reward, rewards, ahead)
                if done[ahead]:
                    next_match(table, rule_sets)
        if ahead:
            row = ahead - 1
            table = tables[row]
            seats[row] = turn = table.turn
            if obs is None:
                legal[row] = -options_at(table) if table.step < CALLS else options_at(table)
            else:
                legal[row] = _observe(table, turn, version, obs, masks, row)
    return ended
