"""Sharing the tables of a batch among threads. The kernels release the GIL, so each can have a core."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import wait
from itertools import pairwise
from typing import Any, TypeVar

from callbreak_env.errors import whole_number
from callbreak_env.machine import allowed_cores
from callbreak_env.threads import ThreadPool

T = TypeVar("T")


class _Pool(ThreadPool):
    """Linux often wakes a thread on the core of the one that woke it, above all in a virtual machine, and the
    two then take turns. So there, the pool's threads are allowed every core but the caller's."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.process, self._avoided = os.getpid(), -1
        self._current_core: Any = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None

    def avoid_caller(self) -> None:
        if sys.platform == "linux" and (core := self._current_core()) != self._avoided:
            self._avoided, allowed = core, allowed_cores()
            for thread in self.threads:
                with contextlib.suppress(OSError):  # a sandbox may forbid it, which costs only time
                    os.sched_setaffinity(thread.native_id or 0, allowed - {core} or allowed)


class Threads:
    def __init__(self, threads: int, tables: int) -> None:
        self.count = min(whole_number("threads", threads, 1, 1024), tables)
        self._parts = [
            slice(*ends) for ends in pairwise(tables * n // self.count for n in range(self.count + 1))
        ]
        self._pool: _Pool | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def share(self, work: Callable[[slice], T]) -> list[T]:
        """Do `work` on each thread's rows. The caller's thread takes the first of them."""
        if self._pool is None or self._pool.process != os.getpid():  # threads do not survive a fork
            self._pool = _Pool(self.count - 1)
        self._pool.avoid_caller()
        jobs = [self._pool.submit(work, rows) for rows in self._parts[1:]]
        try:
            return [work(self._parts[0]), *(job.result() for job in jobs)]
        except BaseException:
            wait(jobs)  # so that none is still writing when the caller hears of it
            raise

    def close(self) -> None:
        """Stop the threads. More work starts them again."""
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = None
