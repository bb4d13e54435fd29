"""A map over spawned processes that can be stopped at any moment.

Each has a pipe of its own. `ProcessPoolExecutor` shares one, and waits for ever on the rest of a result
whose worker was stopped while sending it."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from multiprocessing import resource_tracker
from typing import Any


def map_in_processes(pickled_function: bytes, jobs: Iterable[Any], workers: int) -> Iterator[Any]:
    """The function's result for each job, in order. No process outlives the iterator, or its caller."""
    jobs, pending = iter(jobs), deque[Any]()
    first = list(islice(jobs, workers))
    with contextlib.ExitStack() as running:
        pipes, processes = zip(*(running.enter_context(_worker()) for _ in first), strict=True)
        for pipe in pipes:
            _send(pipe, pickled_function)
        for job, pipe in zip(chain(first, jobs), cycle(pipes)):
            _send(pipe, job)
            pending.append(pipe)
            if len(pending) >= 2 * workers:
                yield _receive(pending.popleft())
        while pending:
            yield _receive(pending.popleft())
        for pipe in pipes:
            pipe.close()  # so that it ends by itself, with its output flushed
        for process in processes:
            process.join()


@contextlib.contextmanager
def _worker() -> Iterator[tuple[Any, Any]]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs,))
    with ours:
        try:
            with theirs, _ctrl_c_blocked():
                process.start()
            yield ours, process
        finally:
            if process.is_alive():
                process.kill()
                process.join()


@contextlib.contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A process that starts in the block inherits that, so Ctrl-C cannot break into its imports."""
    with contextlib.ExitStack() as after:
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # first, as starting it unblocks Ctrl-C
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGQUIT})
            after.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _send(pipe: Any, message: object) -> None:
    with contextlib.suppress(OSError):  # a death shows when its result is due
        pipe.send(message)


def _receive(pipe: Any) -> Any:
    try:
        while not pipe.poll(0.2):  # on Windows, Ctrl-C does not end a wait, so each is short
            pass
        result, trace = pipe.recv()
    except (EOFError, OSError):
        raise ChildProcessError(
            "a worker died. A script must call the arena under `if __name__ == '__main__':`; "
            "if it does, run with one worker to see the cause"
        ) from None
    if trace:
        raise result from ChildProcessError(f"in a worker:\n{trace}")
    return result


def _work(pipe: Any) -> None:
    """A worker leaves Ctrl-C to its parent, and ends as soon as that lets go of it or dies."""

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(multiprocessing.parent_process(),), daemon=True).start()
    with contextlib.suppress(EOFError, OSError):  # the pipe has closed
        pickled, function = pipe.recv(), None
        while True:
            job = pipe.recv()
            try:
                function = function or pickle.loads(pickled)
                answer = function(job), ""
            except Exception as error:
                answer = error, traceback.format_exc()
            pipe.send(answer)
