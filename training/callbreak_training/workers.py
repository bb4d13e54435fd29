"""A pool of workers that outlives any one of them, and the local back end: a process for each."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import NamedTuple, Protocol, TypeAlias

from callbreak_env.arrays import Array
from callbreak_training.config import Config

Weights: TypeAlias = dict[str, Array]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# glibc would hand each update's buffers back to the system, and then fault them in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 29)}
MAX_DEATHS = 3  # in a row, in one place of the pool


class TrainingError(RuntimeError):
    """The run had to stop. Its last save is intact."""


class WorkerDied(Exception):
    pass


class Task(NamedTuple):
    weights: Weights
    progress: float  # from 0 to 1


class Update(NamedTuple):
    change: Weights  # from the task's weights
    metrics: dict[str, float]

    def added_to(self, weights: Weights, share: float = 1.0) -> Weights:
        return {name: array + share * self.change[name] for name, array in weights.items()}


class Worker(Protocol):
    def work(self, task: Task) -> Update:
        """Raises what the learner raised, or `WorkerDied`."""

    def stop(self) -> None: ...


WorkerFactory: TypeAlias = Callable[[Config, tuple[int, ...]], Worker]


class LocalWorker:
    """A fresh interpreter, not a fork, so the caller needs no `__main__` guard. It talks over its standard
    streams and ends when they close, so it cannot outlive a trainer that is killed."""

    def __init__(self, config: Config, stream: tuple[int, ...]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "callbreak_training.learner"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **ONE_THREAD,
                **KEEP_MEMORY,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
            start_new_session=True,  # Ctrl-C is for the trainer, which saves first
        )
        self._send((config, stream))

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # the missing answer reports the death
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def work(self, task: Task) -> Update:
        assert self._process.stdout
        self._send(task)
        try:
            answer: Update | Exception = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError, OSError):
            raise WorkerDied from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        with contextlib.suppress(OSError), self._process:
            self._process.kill()


class WorkerPool:
    """No worker waits for another. `iteration` keeps their deals apart from those that the run has played."""

    def __init__(self, start_worker: WorkerFactory, config: Config, iteration: int) -> None:
        self._start_worker, self._config = start_worker, config
        self._workers = [start_worker(config, (iteration, place)) for place in range(config.workers)]
        self._idle, self._deaths = list(range(config.workers)), [0] * config.workers
        self._waiters = ThreadPoolExecutor(config.workers)
        self._answers: SimpleQueue[tuple[int, Future[Update]]] = SimpleQueue()
        self.replaced = 0

    def _assign(self, place: int, task: Task) -> None:
        answer = self._waiters.submit(self._workers[place].work, task)
        answer.add_done_callback(lambda _: self._answers.put((place, answer)))

    def work(self, task: Task, iteration: int) -> Update | None:
        """Give `task` to the idle workers, and wait for the next update of any. None if a worker died
        first: it is replaced."""
        for place in self._idle:
            self._assign(place, task)
        place, answer = self._answers.get()
        self._idle = [place]
        if not isinstance(answer.exception(), WorkerDied):
            self._deaths[place] = 0
            return answer.result()
        self._deaths[place] += 1
        if self._deaths[place] == MAX_DEATHS:
            raise TrainingError(
                f"a worker died {MAX_DEATHS} times in a row. If memory is short, use fewer workers"
            )
        self._workers[place].stop()
        self.replaced += 1
        self._workers[place] = self._start_worker(self._config, (iteration, place, self.replaced))
        return None

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._waiters.shutdown()
