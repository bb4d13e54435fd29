"""Sharing the tables of a batch among threads. The kernels release the GIL, so each can have a core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any, TypeVar

from callbreak_env.errors import whole_number

T = TypeVar("T")


class Threads:
    def __init__(self, threads: int, tables: int) -> None:
        self.count = min(whole_number("threads", threads, 1, 1024), tables)
        self._parts = [
            slice(*ends) for ends in pairwise(tables * n // self.count for n in range(self.count + 1))
        ]
        self._pool: tuple[int, ThreadPoolExecutor] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def share(self, work: Callable[[slice], T]) -> list[T]:
        """Do `work` on each thread's rows. The caller's thread takes the first of them."""
        if self._pool is None or self._pool[0] != os.getpid():  # threads do not survive a fork
            self._pool = os.getpid(), ThreadPoolExecutor(self.count - 1)
        jobs = [self._pool[1].submit(work, rows) for rows in self._parts[1:]]
        try:
            return [work(self._parts[0]), *(job.result() for job in jobs)]
        except BaseException:
            wait(jobs)  # so that none is still writing when the caller hears of it
            raise

    def close(self) -> None:
        """Stop the threads. More work starts them again."""
        if self._pool is not None:
            self._pool[1].shutdown()
        self._pool = None
