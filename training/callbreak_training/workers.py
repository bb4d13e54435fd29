"""What a worker is asked and what it answers, and the local back end: a process for each worker."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Protocol, TypeAlias

from callbreak_env.arrays import Array
from callbreak_training.config import Config

Arrays: TypeAlias = dict[str, Array]
Weights: TypeAlias = Arrays
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# glibc would hand each update's buffers back to the system, and then fault them in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 29)}


class TrainingError(RuntimeError):
    """The run had to stop. Its last save is intact."""


class WorkerDied(Exception):
    """Its argument says how."""


class WorkerFailed(Exception):
    """A learner raised an exception. This one sums it up, and has the worker's traceback as a note."""


class Stream(IntEnum):
    """A task's random streams. Each is seeded by the run's seed, the task's number and one of these."""

    TABLES = 0  # only in a worker's first task: from then on the tables hold their own streams of deals
    PLAY = 1
    SNAPSHOT = 2


class Task(NamedTuple):
    weights: Weights
    progress: float  # from 0 to 1
    number: int = 0  # counts the run's tasks
    warmed_up: bool = False  # see `Schedule.at`
    snapshot: Weights | None = None  # an earlier policy, to play against


class Update(NamedTuple):
    change: Weights  # from the task's weights
    metrics: dict[str, float]
    learner: Arrays  # the worker's optimiser and tables, from which another worker could go on

    def added_to(self, weights: Weights, share: float = 1.0) -> Weights:
        return {name: array + share * self.change[name] for name, array in weights.items()}


class Failure(NamedTuple):
    summary: str
    traceback: str
    diverged: bool


def update_in(answer: Update | Failure) -> Update:
    if isinstance(answer, Update):
        return answer
    error = (FloatingPointError if answer.diverged else WorkerFailed)(answer.summary)
    error.add_note(f"In the worker:\n{answer.traceback}")
    raise error


class Worker(Protocol):
    def work(self, task: Task) -> Update:
        """Raises `WorkerDied`, `WorkerFailed`, or FloatingPointError if the learner diverged."""

    def stop(self) -> None: ...


WorkerFactory: TypeAlias = Callable[[Config, tuple[int, ...], Arrays | None], Worker]


class LocalWorker:
    """A fresh interpreter, not a fork, so the caller needs no `__main__` guard. It talks over its standard
    streams and ends when they close, so it cannot outlive a trainer that is killed."""

    def __init__(self, config: Config, stream: tuple[int, ...], saved: Arrays | None, gpu: int = 0) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "callbreak_training.learner_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **ONE_THREAD,
                **KEEP_MEMORY,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
            # Ctrl-C is for the trainer, which saves first. Windows has process groups in place of sessions.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._unsent = [(config, stream, saved, gpu)]  # sending would wait here for the process to start
        self.gpu, self.stopped = gpu, False

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # the missing answer reports the death
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def work(self, task: Task) -> Update:
        assert self._process.stdout
        if self._unsent:
            self._send(self._unsent.pop())
        self._send(task)
        try:
            answer = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError, OSError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            raise WorkerDied(f"its exit status was {self._process.returncode}") from None
        return update_in(answer)

    def stop(self) -> None:
        self.stopped = True
        with contextlib.suppress(OSError), self._process:
            self._process.kill()


def spread_over(gpus: int) -> WorkerFactory:
    """Local workers, each on the GPU that has the fewest."""
    started: list[LocalWorker] = []

    def start(config: Config, stream: tuple[int, ...], saved: Arrays | None) -> Worker:
        taken = [worker.gpu for worker in started if not worker.stopped]
        started.append(LocalWorker(config, stream, saved, min(range(gpus), key=taken.count)))
        return started[-1]

    return start
