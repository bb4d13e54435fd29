"""All four seats of many tables, stepped together: the env for self-play."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import ACTIONS
from callbreak_env.core.tables import Tables
from callbreak_env.envs import spaces
from callbreak_env.errors import whole_number
from callbreak_env.observations.vector import SIZE
from callbreak_env.records import Recorder
from callbreak_env.records.storage import PathLike
from callbreak_env.rules import RulesLike


class BatchStep(NamedTuple):
    obs: Observation  # of the seat in turn at each table
    seat: Array  # (N,) that seat
    rewards: Array  # (N, 4) by seat
    done: Array  # (N,) the step ended a match; `obs` is then the next match's first
    illegal: Array  # (N,) the action was replaced, under on_illegal="replace"


class BatchEnv:
    """`num_tables` matches at once. `threads` shares each step among that many cores.

    `record` is a file to which every finished match is appended.
    """

    def __init__(
        self,
        num_tables: int,
        rules: RulesLike = None,
        reward: str = "score",
        on_illegal: str = "raise",
        threads: int = 1,
        record: PathLike | None = None,
    ) -> None:
        self.num_tables = whole_number("num_tables", num_tables, 1)
        self.threads = min(whole_number("threads", threads, 1, 1024), self.num_tables)
        self._tables = Tables(self.num_tables, rules, reward, on_illegal)
        self._recorder = None if record is None else Recorder(record, self._tables)
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self.rules = self._tables.rules
        self.single_observation_space = spaces.observation_space()
        self.single_action_space = spaces.action_space()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> BatchStep:
        self._tables.reset(seed, options)
        return self._advance(np.full(self.num_tables, -1), np.zeros(self.num_tables, np.bool_))

    def step(self, actions: Any) -> BatchStep:
        """Play one action at each table, for the seat in turn."""
        legal, replaced = self._tables.check(actions)
        if self._recorder is not None:
            self._recorder.note(legal)
        return self._advance(legal, replaced)

    def close(self) -> None:
        """Stop the threads, if any. A later step starts them again."""
        if self._pool is not None:
            self._pool[1].shutdown()
        self._pool = None

    def _advance(self, actions: Array, illegal: Array) -> BatchStep:
        n = self.num_tables
        obs, masks = np.empty((n, SIZE), np.float32), np.empty((n, ACTIONS), np.int8)
        seats, rewards, done = np.empty(n, np.int64), np.empty((n, 4), np.float32), np.empty(n, np.bool_)
        results = obs, masks, seats, rewards, done
        if self.threads == 1:
            self._tables.advance(actions, results)
        else:
            self._advance_in_threads(actions, results)
        return BatchStep({"observation": obs, "action_mask": masks}, seats, rewards, done, illegal)

    def _advance_in_threads(self, actions: Array, results: tuple[Array, ...]) -> None:
        def advance(part: int) -> None:
            rows = slice(*(self.num_tables * end // self.threads for end in (part, part + 1)))
            self._tables.advance(actions, results, rows)

        if self._pool is None or self._pool[0] != os.getpid():  # threads do not survive a fork
            self._pool = os.getpid(), ThreadPoolExecutor(self.threads - 1)
        jobs = [self._pool[1].submit(advance, part) for part in range(1, self.threads)]
        advance(0)
        for job in jobs:
            job.result()
