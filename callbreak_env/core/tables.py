"""Many tables under one set of rules: the checked Python face of the kernel, under every game and env."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import psutil

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS
from callbreak_env.core.deals import fixed_deals, options_by_table
from callbreak_env.core.rows import Rows, blank_rows
from callbreak_env.errors import IllegalActionError, as_integer, choose, whole_number
from callbreak_env.kernel import batch
from callbreak_env.kernel.table import TABLE
from callbreak_env.observations.batch import advance
from callbreak_env.observations.vector import SIZE
from callbreak_env.rules import RulesLike, as_rules, most_rounds

REWARDS = batch.REWARDS
_BYTES_A_TABLE = TABLE.itemsize + 2 * (4 * SIZE + ACTIONS + 64)  # its state, and the results of two steps


def stream_of(seed: object) -> int:
    """The kernel's random stream for a seed; None takes one from the operating system."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64).view(np.int64)[0])


class Tables(Rows):
    """`count` tables; None means a lone one, whose options and messages have no batch axis."""

    def __init__(
        self, count: int | None, rules: RulesLike = None, reward: str = "score", on_illegal: str = "raise"
    ) -> None:
        self.rules = as_rules(rules)
        self.reward = REWARDS.index(choose("reward", reward, REWARDS))
        self.on_illegal = choose("on_illegal", on_illegal, ("raise", "replace"))
        self._leading = () if count is None else (whole_number("the number of tables", count, 1),)
        count = self._leading[0] if self._leading else 1
        if count > 4096 and count > (fit := psutil.virtual_memory().available // _BYTES_A_TABLE):
            raise ValueError(f"{count:,} tables do not fit in the free memory: use at most {fit:,}")
        super().__init__(blank_rows(self.rules, count))
        self.deals: Array = np.zeros((count, 0, 4), np.int64)
        self.started = self._warned = False

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Every copy gets arrays of its own: unpickled ones may be read-only, as in Ray."""
        vars(self).update(attributes)
        self.state = self.state.view(np.uint8).copy().view(TABLE)  # far quicker than field by field
        self.deals = self.deals.copy()

    def take(self, rows: Sequence[int] | Array) -> "Tables":
        """A copy of some of the tables."""
        part = object.__new__(Tables)
        vars(part).update(vars(self), state=self.state.take(rows), deals=self.deals[rows])
        return part

    def reset(
        self, seed: object = None, options: Mapping[str, Any] | None = None, streams: Array | None = None
    ) -> None:
        """Start a match everywhere. Table n plays the seed's nth stream of deals, or that in `streams`.
        Without a seed the deals go on from the last one's streams."""
        if not isinstance(options, Mapping | None):
            raise ValueError(f"options must be a dict with 'hands' or 'dealer', not {options!r:.100}")
        hands, dealer = (options or {}).get("hands"), (options or {}).get("dealer")
        most = most_rounds(self.rules)
        deals = self.deals[:, :0].copy() if hands is None else fixed_deals(hands, self._leading, most)
        dealers = np.full(len(self.state), -1)
        if self._leading and np.shape(dealer) == self._leading:  # type: ignore[arg-type]
            dealers[:] = [whole_number("dealer", seat, 0, 3) for seat in dealer]  # type: ignore[union-attr]
        elif dealer is not None:
            dealers[:] = whole_number("dealer", dealer, 0, 3)
        if seed is not None or not self.started:
            batch.set_keys(self.state, stream_of(seed), np.arange(len(self)) if streams is None else streams)
        else:
            batch.next_keys(self.state)
        self.state["match"] = 0
        self.deals, self.started = deals, True
        batch.start(self.state, dealers, deals)

    def reset_each(self, chosen: Array, seeds: Sequence[int | None], options: Mapping[str, Any]) -> None:
        """Reset each chosen table as a lone one. Nothing changes unless every table's options are good."""
        state, deals, lone = self.state.copy(), self.deals, Tables(None, self.rules)
        fixed, each = {}, options_by_table(options, len(self))
        for row in np.flatnonzero(chosen).tolist():
            lone.state[0], lone.started = state[row], self.started
            lone.reset(seeds[row], each[row])
            if lone.deals.size:
                fixed[row] = lone.deals[0]
            lone.state["match"] = not lone.deals.size  # the kernel gives fixed deals only to match 0
            state[row] = lone.state[0]
        if fixed and lone.deals.shape[1] != deals.shape[1]:
            if (~chosen & (state["match"] == 0) & ~self.over).any():
                raise ValueError(f"other tables are playing {deals.shape[1]} fixed deals: give as many hands")
            deals = np.zeros((len(self), *lone.deals.shape[1:]), np.int64)
        for row, boards in fixed.items():
            deals[row] = boards
        self.state, self.deals, self.started = state, deals, True

    def restart(self, chosen: Array) -> None:
        """Begin the next match at the chosen tables, as a reset without a seed would."""
        batch.restart(self.state, chosen)

    def check(self, actions: object, active: Array | None = None) -> tuple[Array, Array]:
        """Legal actions for `step`, and which were replaced. Tables that are not `active` get -1."""
        if not self.started:
            raise RuntimeError("call reset() before step()")
        mixed = isinstance(actions, list | tuple) and any(as_integer(action) is None for action in actions)
        given = np.empty(len(actions)) if mixed else np.asarray(actions)  # type: ignore[arg-type]
        if given.shape != self.state.shape or given.dtype.kind not in "iu" or mixed:
            raise IllegalActionError(
                f"expected {len(self.state)} whole numbers, one action a table, "
                f"not {'mixed values' if mixed else given.dtype} shaped {given.shape}"
            )
        legal, replaced = self.legalised(given)
        if active is not None:
            legal[~active], replaced[~active] = -1, False
        if np.count_nonzero(replaced):
            row = int(replaced.argmax())
            self.object_to(row, int(given[row]))
        return legal, replaced

    def object_to(self, row: int, action: object) -> None:
        """Raise for an illegal action, or warn the first time that one is replaced."""
        if self.on_illegal == "replace" and self._warned:
            return
        message = (f"table {row}: " if self._leading else "") + self.why_illegal(row, action)
        if self.on_illegal == "raise":
            raise IllegalActionError(message)
        self._warned = True
        warnings.warn(
            f"{message}. The lowest legal action is played in its place, now and from now on. "
            "Sample with the action mask, or pass on_illegal='raise'.",
            stacklevel=4,
        )

    def step(self, actions: Array) -> Array:
        """Play checked actions, and return the rewards by seat. A match that ends stays as it is."""
        rewards, done = np.zeros((len(actions), 4)), np.zeros(len(actions), np.bool_)
        batch.step(self.state, actions, self.deals, self.reward, self.rules.score_scale, rewards, done)
        return rewards

    def advance(self, actions: Array, results: Sequence[Array], rows: slice | None = None) -> None:
        """Step, restart and observe in one pass, into the arrays of a `BatchStep`."""
        arrays: Any = self.state, actions, self.deals, *results
        advance(self.reward, self.rules.score_scale, *(arrays if rows is None else (a[rows] for a in arrays)))
