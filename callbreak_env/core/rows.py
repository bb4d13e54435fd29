"""The kernel's rows, under a type that says what they hold.

| Type | Each row is |
|---|---|
| `Tables` | A whole match, with every hand in sight |
| `Views` | What the seat in turn knows, and nothing else. Bots and policies take only these |
| `search.GuessedDeals` | A view with the unseen cards filled in by a guess |
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import ACTIONS, CALLS, OPTIONS, STEPS
from callbreak_env.kernel import batch, reasons
from callbreak_env.kernel.moves import list_options
from callbreak_env.kernel.table import TABLE
from callbreak_env.observations.batch import observe_all
from callbreak_env.observations.vector import SIZE, decode
from callbreak_env.rules import SWITCHES, Rules


@functools.lru_cache(256)
def _blank_row(rules: Rules) -> bytes:
    state = np.zeros(1, TABLE)
    for name in ("rounds", "max_call", *SWITCHES):
        state[name] = getattr(rules, name)
    state["must_beat"] |= rules.must_win
    state["extra_rounds"] = rules.tiebreak == "extra_round"
    state["direction"] = 1 if rules.direction == "clockwise" else 3
    state["dealer_to_opener"] = 1 if rules.opener == "after_dealer" else 3
    return state.tobytes()


def blank_rows(rules: Rules, count: int = 1) -> Array:
    """Rows under `rules`, not yet dealt."""
    return np.frombuffer(bytearray(_blank_row(rules)) * count, TABLE)


def _new_rows(count: int, allocate: Callable[..., Any]) -> Array:
    """NumPy takes several times as long to allocate a few records as to allocate their bytes."""
    return np.frombuffer(allocate(count * TABLE.itemsize, np.uint8), TABLE)


def decoded_rows(obs: Mapping[str, Any] | Array) -> Array:
    """The rows that an observation, or a batch of them, shows: the observer in seat 0, no other hand."""
    try:
        vectors = np.ascontiguousarray(obs["observation"] if isinstance(obs, Mapping) else obs, np.float32)
    except (KeyError, TypeError, ValueError):
        raise ValueError("expected an observation as the envs return it: a dict with 'observation'") from None
    if vectors.ndim not in (1, 2) or vectors.shape[-1] != SIZE:
        raise ValueError(
            f"an observation has shape ({SIZE},), or (N, {SIZE}) in a batch, not {vectors.shape}"
        )
    state = _new_rows(vectors.size // SIZE, np.zeros)
    wrong = decode(vectors.reshape(-1, SIZE), state)
    if wrong >= 0:
        raise ValueError(f"observation {wrong} shows no position of the game: pass it as the env returned it")
    return state


class Rows:
    """What all three types can tell. `state` is for the packages that may import the kernel."""

    def __init__(self, state: Array) -> None:
        self.state = state

    def __len__(self) -> int:
        return len(self.state)

    @property
    def turn(self) -> Array:
        return self.state["turn"]

    @property
    def calling(self) -> Array:
        return self.state["step"] < CALLS

    @property
    def over(self) -> Array:
        return self.state["step"] >= STEPS

    def views(self, rows: Array | None = None, out: "Views | None" = None) -> "Views":
        """What the seat in turn knows, at every table or at those numbered in `rows`. `out` is reused."""
        rows = np.arange(len(self.state)) if rows is None else rows
        views = Views(_new_rows(len(rows), np.empty)) if out is None else out
        batch.copy_views(self.state, rows, views.state)
        return views

    def observe(self, seats: Array | None = None) -> Observation:
        """What one seat sees at each table, in fresh arrays: by default, the seat in turn."""
        obs, masks = np.empty((len(self), SIZE), np.float32), np.empty((len(self), ACTIONS), np.int8)
        observe_all(self.state, self.turn.copy() if seats is None else seats, obs, masks)
        return {"observation": obs, "action_mask": masks}

    def options(self) -> tuple[Array, Array]:
        """The distinct actions at each table, (N, OPTIONS) and filled out with -1, and how many there are."""
        actions, counts = np.empty((len(self), OPTIONS), np.int64), np.empty(len(self), np.int64)
        list_options(self.state, actions, counts)
        return actions, counts

    def legalised(self, actions: Array) -> tuple[Array, Array]:
        """`actions` with the lowest legal one in place of each that is not, and which those are."""
        legal, replaced = actions.astype(np.int64), np.empty(len(self), np.bool_)
        batch.replace_illegal(self.state, legal, replaced)
        return legal, replaced

    def why_illegal(self, row: int, action: object) -> str:
        return reasons.why_illegal(self.state[row], action)


class Views(Rows):
    @classmethod
    def from_observation(cls, obs: Mapping[str, Any] | Array) -> Self:
        """Decode an observation, or a batch of them, of the seat in turn."""
        views = cls(decoded_rows(obs))
        if np.count_nonzero(views.turn) or np.count_nonzero(views.over):
            raise ValueError(
                "this seat is not in turn, so it has no move: pass the observation of the seat that is"
            )
        return views
