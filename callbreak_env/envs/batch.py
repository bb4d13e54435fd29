"""All four seats of many tables, stepped together: the env for self-play."""

import functools
from collections.abc import Mapping, Sequence
from copy import copy as shallow_copy
from typing import Any, NamedTuple, Self

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import STEPS
from callbreak_env.envs import reset_options, spaces
from callbreak_env.envs.threads import Threads
from callbreak_env.errors import choose, whole_number
from callbreak_env.files import PathLike
from callbreak_env.game.history import latest_moves
from callbreak_env.game.tables import StepArrays, Tables
from callbreak_env.records.storage import RecordFile
from callbreak_env.rules import MixedRules, Rules


class _Fields(NamedTuple):
    obs: Observation  # of the seat in turn at each table
    seat: Array  # (N,) that seat
    rewards: Array  # (N, 4) by seat
    done: Array  # (N,) the step ended a match; `obs` is then the next match's first
    illegal: Array  # (N,) the action was replaced, under on_illegal="replace"


class BatchStep(_Fields):
    """It unpacks as the five fields above, and has two more attributes."""

    actions: Array | None = None  # (N, OPTIONS) in the options view, the action behind each option, or -1
    # "ended", (N,); and where a round did, by seat, "call", "won", "score", "margin" and any "moves".
    round: Observation

    def _replace(self, /, **changes: Any) -> Self:
        twin = super()._replace(**changes)
        vars(twin).update(vars(self))
        return twin


@functools.lru_cache(16)
def _no_round(count: int, history: bool) -> Observation:
    """Read-only zeros, which cost a step nothing."""
    zeros = {"call": 0, "won": 0, "score": 0.0, "margin": 0.0}
    return {
        "ended": np.broadcast_to(False, count),
        **{key: np.broadcast_to(zero, (count, 4)) for key, zero in zeros.items()},
        **({"moves": np.broadcast_to(np.int8(0), (count, 4, STEPS, 2))} if history else {}),
    }


class BatchEnv:
    """`num_tables` matches at once. `threads` shares each step among that many cores.

    `record` is a file to which every finished match is appended. With `copy=False`, each step overwrites
    the arrays of the last. `history` adds `moves` and `habits` to the observations, and `starts` is a list
    of positions from which every match draws its start.
    """

    def __init__(
        self,
        num_tables: int,
        rules: MixedRules = None,
        reward: str = "score",
        on_illegal: str = "raise",
        threads: int = 1,
        record: PathLike | None = None,
        *,
        observation: str = "dict",
        observation_version: int | None = None,
        copy: bool = True,
        history: bool = False,
        starts: Sequence[Any] | None = None,
    ) -> None:
        self.num_tables = whole_number("num_tables", num_tables, 1)
        self._threads = Threads(threads, self.num_tables)
        self.threads = self._threads.count
        self._form = form = choose("observation", observation, ("dict", "options", "packed"))
        self._tables = Tables(
            self.num_tables,
            rules,
            reward,
            on_illegal,
            observation_version,
            form == "options",
            history,
            starts,
        )
        self._copy = copy
        self._legal: Array | None = None  # as the last step left it
        self._reused: StepArrays | None = None
        self._record = RecordFile(record, self._tables)
        if record is not None:
            self._tables.keep_rounds()
        self.rules = self._tables.rules
        self.single_observation_space = spaces.observation_space(form, self._tables.version, history)
        self.single_action_space = spaces.action_space(form)
        self.state_space = spaces.state_space()  # of one table

    def __repr__(self) -> str:
        return f"BatchEnv({self._tables.describe(observation=self._form)})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_legal": None, "_reused": None}

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> BatchStep:
        tables = shallow_copy(self._tables) if options else self._tables  # a refusal changes nothing
        tables.reset(seed, reset_options.checked(options))
        self._record.check(tables)
        self._tables = tables
        return self._advance(np.full(self.num_tables, -1), np.zeros(self.num_tables, np.bool_))

    def step(self, actions: Any) -> BatchStep:
        """Play one action at each table, for the seat in turn. A step that raises plays and saves nothing."""
        legal, replaced = self._tables.check_after(self._legal, actions)
        if self._record.path:
            self._record.add(self._tables.try_last_cards(legal))
        return self._advance(legal, replaced)

    def state(self) -> Array:
        """Every hand and the public play at each table, from the side of its seat in turn: for a critic."""
        return self._tables.all_hands()

    def rules_at(self, table: int) -> Rules:
        """The rules of the match at one table."""
        return self._tables.rules_at(whole_number("table", table, 0, self.num_tables - 1))

    def close(self) -> None:
        """Stop the threads, if any. A later step starts them again."""
        self._threads.close()

    def _advance(self, actions: Array, illegal: Array) -> BatchStep:
        tables, last = self._tables, self._reused
        legal = np.empty(self.num_tables, np.int64) if self._legal is None else self._legal
        out = last or tables.empty_step(self._form, legal)
        advance = tables.advance if self.threads == 1 else self._advance_in_threads
        if not advance(actions, out, last is not None):
            rounds = _no_round(self.num_tables, tables.history is not None).copy()
        else:
            rounds = self._finished_rounds()
            if out.done.any() and tables.begin_matches(out.done):
                unpaid = out._replace(rewards=np.empty_like(out.rewards), done=np.empty_like(out.done))
                advance(np.full(self.num_tables, -1), unpaid, True)
        self._legal, self._reused = legal, None if self._copy else out
        now = BatchStep(out.obs.copy(), out.seats, out.rewards, out.done, illegal)
        now.round, now.actions = rounds, out.actions
        return now

    def _finished_rounds(self) -> Observation:
        ended, history = self._tables.just_dealt, self._tables.history
        rounds = self._tables.last_round(ended)
        if history is not None:  # a match's last round is never the "round before" of an observation
            rounds["moves"] = latest_moves(history, ended)
        return {"ended": ended, **rounds}

    def _advance_in_threads(self, actions: Array, out: StepArrays, reused: bool) -> bool:
        part = self._tables.part
        return any(
            self._threads.share(lambda rows: part(rows).advance(actions[rows], out.part(rows), reused))
        )
