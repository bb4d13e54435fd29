"""Tables that never stop: each step also deals anew where a match has ended, and observes the next mover."""

from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.core.tables import Tables
from callbreak_env.kernel.batch import all_legal
from callbreak_env.observations.batch import advance
from callbreak_env.observations.option_fields import OPTION_SIZE
from callbreak_env.observations.options import write_view


class StepArrays(NamedTuple):
    """What a step writes."""

    seats: Array
    rewards: Array
    done: Array
    legal: Array  # each table's legal actions as one number, with the ordinary observation
    obs: Observation
    actions: Array | None  # behind each option, with the options view


class RunningTables(Tables):
    def empty_step(self) -> StepArrays:
        n = len(self)
        obs, actions = self.empty_options() if self.by_option else (self.empty_observations(), None)
        outcome = np.empty(n, np.int64), np.empty((n, 4), np.float32), np.empty(n, np.bool_)
        return StepArrays(*outcome, np.empty(n, np.int64), obs, actions)

    def check_after(self, last: StepArrays | None, actions: object) -> tuple[Array, Array]:
        """`check`. For the usual array of legal actions, the `last` step tells that more quickly."""
        usual = (
            type(actions) is np.ndarray and actions.dtype == np.int64 and actions.shape == self.state.shape
        )
        if last and usual and not self.by_option and all_legal(last.legal, legal := np.array(actions)):
            return legal, np.zeros(len(legal), np.bool_)
        return self.check(actions, stacklevel=5)

    def advance(self, actions: Array, out: StepArrays, rows: slice | None = None) -> bool:
        """Play checked actions at all the tables, or at `rows`. True if any round ended."""
        arrays: Any = self.state, actions, self.deals, *out[:4], *out.obs.values()
        arrays = arrays if rows is None else [array[rows] for array in arrays]
        if out.actions is None:
            return advance(self.reward, self._blanks, *arrays)
        *playing, positions, options, masks = arrays
        unobserved: Any = *playing, positions[:0], masks[:0]
        ended, part = advance(self.reward, self._blanks, *unobserved), rows or slice(None)
        write_view(
            self.state[part],
            out.seats[part],
            positions,
            options.reshape(-1, OPTION_SIZE),
            masks,
            out.actions[part],
        )
        return ended
