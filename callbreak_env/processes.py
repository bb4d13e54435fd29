"""Worker processes, for the arena and the trainer.

The pools of multiprocessing and loky wait for ever on a result whose worker was killed while sending it,
outlive a parent that is killed, or restart a worker and lose its state. So each worker here is a fresh
interpreter with its own pipes. It needs no `__main__` guard, leaves Ctrl-C to its parent, and dies with it.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from itertools import chain, cycle, islice
from typing import IO, Any

import cloudpickle

from callbreak_env.machine import BINDING_VARIABLES, unbound

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# A line that comes before the messages in a pipe. Python, or a wrapper of it, may print as it starts.
_OPENING = b"callbreak_env: messages follow\n"


class WorkerDied(ChildProcessError):
    """It crashed or was killed."""


class Worker:
    """A process that keeps a copy of `function`, with any state of its own, and calls it on each job."""

    def __init__(self, function: Callable[[Any], Any], environment: Mapping[str, str] = {}) -> None:
        self._unsent = [cloudpickle.dumps(function)]  # sending would wait here for the process to start
        # OpenMP would bind every worker to the same first core.
        inherited = {name: value for name, value in os.environ.items() if name not in BINDING_VARIABLES}
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        with unbound():
            process: Any = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**inherited, **ONE_THREAD, **environment, "PYTHONPATH": path},
                start_new_session=True,  # out of Ctrl-C's reach. Windows has process groups instead
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        process.stdin.write(_OPENING)
        self._answers = queue.SimpleQueue[bytes | None]()
        _listen(process.stdout, self._answers.put, lambda: self._answers.put(None))
        self._process, self.pid = process, int(process.pid)

    def send(self, job: object) -> None:
        messages, self._unsent = [*self._unsent, cloudpickle.dumps(job)], []
        with contextlib.suppress(OSError, ValueError):  # the missing answer reports the death
            for message in messages:
                _write(self._process.stdin, message)

    def receive(self) -> Any:
        """The result of the oldest job, or its exception, raised with the worker's traceback as a note."""
        while True:
            with contextlib.suppress(queue.Empty):
                answer = self._answers.get(timeout=0.2)  # on Windows, Ctrl-C does not end a wait
                break
        if answer is None:
            self._answers.put(None)
            raise WorkerDied(f"a worker died: its exit status was {self._process.wait()}")
        result, trace = pickle.loads(answer)
        if trace:
            result.add_note(f"In the worker:\n{trace}")
            raise result
        return result

    def __call__(self, job: object) -> Any:
        self.send(job)
        return self.receive()

    def stop(self) -> None:
        """End it at once. Any thread may, and one that waits for it gets `WorkerDied`."""
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()


def map_in_workers(function: Callable[[Any], Any], jobs: Iterable[Any], count: int) -> Generator[Any]:
    """The function's result for each job, in order. No worker outlives the iterator."""
    jobs, workers, pending = iter(jobs), list[Worker](), deque[Worker]()
    first = list(islice(jobs, count))
    try:
        workers.extend(Worker(function) for _ in first)
        for job, worker in zip(chain(first, jobs), cycle(workers)):
            worker.send(job)
            pending.append(worker)
            if len(pending) >= 2 * count:
                yield pending.popleft().receive()
        while pending:
            yield pending.popleft().receive()
    finally:
        for worker in workers:
            worker.stop()


def serve() -> None:
    """Be a worker: answer the jobs on standard input, and end the moment that it closes."""
    incoming, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a user's bot must not read the jobs,
    os.dup2(2, 1)  # nor print into the answers
    sys.stdout = sys.stderr
    answers.write(_OPENING)
    jobs = queue.SimpleQueue[bytes]()
    _listen(incoming, jobs.put, lambda: os._exit(0))
    pickled, function = jobs.get(), None
    try:
        while job := jobs.get():
            try:
                function = function or pickle.loads(pickled)
                answer = cloudpickle.dumps((function(pickle.loads(job)), ""))
            except Exception as error:
                answer = cloudpickle.dumps((_sendable(error), traceback.format_exc()))
            _write(answers, answer)
    except BaseException as error:  # such as a bot's `sys.exit`: the listener would keep Python from ending
        traceback.print_exception(error)
        os._exit(1)


def _sendable(error: Exception) -> Exception:
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def _write(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(pipe: IO[bytes], take: Callable[[bytes], object], at_the_end: Callable[[], object]) -> None:
    """Read messages in a thread, so that neither end ever waits for the other to read."""

    def read() -> None:
        with pipe, contextlib.suppress(Exception):  # it has ended, perhaps in half a message or stray text
            while (line := pipe.readline()) and not line.endswith(_OPENING):
                print(line.decode(errors="replace"), end="", file=sys.stderr)
            while True:
                take(pickle.load(pipe))
        at_the_end()

    threading.Thread(target=read, daemon=True).start()
