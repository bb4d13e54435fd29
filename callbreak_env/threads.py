"""A pool of threads that any thread may use.

The pool of `concurrent.futures` refuses all work once the main thread has ended, though others may run on.
"""

import functools
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
_Job: TypeAlias = tuple[Future[Any], Callable[[], Any]]


class ThreadPool(Executor):
    """Its threads end when it is shut down or dropped, and never keep Python from ending."""

    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._stop = weakref.finalize(self, self._jobs.put, None)
        self.threads = [threading.Thread(target=_work, args=[self._jobs], daemon=True) for _ in range(count)]
        for thread in self.threads:
            thread.start()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future = Future[T]()
        future.set_running_or_notify_cancel()
        self._jobs.put((future, functools.partial(function, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """No job can be cancelled: all that were given are done first."""
        self._stop()
        for thread in self.threads if wait else ():
            thread.join()


def _work(jobs: SimpleQueue[_Job | None]) -> None:
    while job := jobs.get():
        future, call = job
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        del job, future, call  # or they would keep the pool's owner alive
    jobs.put(None)  # for the next thread
