"""Sharing the tables of a batch among threads. The kernels release the GIL, so each can have a core."""

import contextlib
import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from callbreak_env.errors import whole_number
from callbreak_env.machine import allowed_cores

T = TypeVar("T")
_Job: TypeAlias = tuple[Future[Any], Callable[[Any], Any], Any]


class ThreadPool:
    """Its threads end when it is closed or dropped, and never keep Python from ending. Any thread may use it:
    the pool of `concurrent.futures` refuses all work once the main one has ended."""

    def __init__(self, count: int) -> None:
        self.process, self._avoided = os.getpid(), -1
        self._current_core: Any = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._stop = weakref.finalize(self, self._jobs.put, None)
        self.threads = [threading.Thread(target=_work, args=[self._jobs], daemon=True) for _ in range(count)]
        for thread in self.threads:
            thread.start()

    def submit(self, function: Callable[[Any], T], argument: object) -> Future[T]:
        future = Future[T]()
        self._jobs.put((future, function, argument))
        return future

    def avoid_caller(self) -> None:
        """Linux often wakes a thread on the core of the one that woke it, above all in a virtual machine, and
        the two then take turns. So there, allow the threads every core but the caller's."""
        if sys.platform == "linux" and (core := self._current_core()) != self._avoided:
            self._avoided, allowed = core, allowed_cores()
            for thread in self.threads:
                with contextlib.suppress(OSError):  # a sandbox may forbid it, which costs only time
                    os.sched_setaffinity(thread.native_id or 0, allowed - {core} or allowed)

    def close(self) -> None:
        """All the jobs that were given are done first."""
        self._stop()
        for thread in self.threads:
            thread.join()


def _work(jobs: SimpleQueue[_Job | None]) -> None:
    while job := jobs.get():
        future, function, argument = job
        try:
            future.set_result(function(argument))
        except BaseException as error:
            future.set_exception(error)
        del job, future, function, argument  # or they would keep the pool's owner alive
    jobs.put(None)  # for the next thread


class Threads:
    def __init__(self, threads: int, tables: int) -> None:
        self.count = min(whole_number("threads", threads, 1, 1024), tables)
        self._parts = [
            slice(*ends) for ends in pairwise(tables * n // self.count for n in range(self.count + 1))
        ]
        self._pool: ThreadPool | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def share(self, work: Callable[[slice], T]) -> list[T]:
        """Do `work` on each thread's rows. The caller's thread takes the first of them."""
        if self._pool is None or self._pool.process != os.getpid():  # threads do not survive a fork
            self._pool = ThreadPool(self.count - 1)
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
            self._pool.close()
        self._pool = None
