"""A worker takes the shared weights, plays, learns from its own rounds, and hands back the change.

The pool of them outlives any one.
"""

import functools
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from callbreak_env.envs.threads import ThreadPool
from callbreak_env.processes import Worker, WorkerDied
from callbreak_training.config import Config
from callbreak_training.decisions import minibatches
from callbreak_training.method import Schedule, Stopwatch
from callbreak_training.model import require_gpus, weights_of
from callbreak_training.optimiser import Optimiser
from callbreak_training.playouts import PlayingOut
from callbreak_training.ppo import PPO
from callbreak_training.run import Arrays, State, Task, TrainingError, Weights

# glibc would hand each update's buffers back to the system, and then fault them in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 29)}
METHODS = {"ppo": PPO, "playouts": PlayingOut}
MAX_DEATHS = 3  # in a row, in one place of the pool


class Stream(IntEnum):
    """A task's random streams. Each is seeded by the run's seed, the task's number and one of these."""

    TABLES = 0  # only in a worker's first task: from then on the tables hold their own streams of deals
    PLAY = 1
    SNAPSHOT = 2


class Update(NamedTuple):
    change: Weights  # from the task's weights
    metrics: dict[str, float]
    learner: Arrays  # the worker's optimiser and tables, from which another worker could go on

    def added_to(self, weights: Weights, share: float = 1.0) -> Weights:
        return {name: array + share * self.change[name] for name, array in weights.items()}


class Learner:
    """`stream` tells its deals from every other worker's.

    From one task to the next it keeps only its optimiser and its tables. Every update has a copy of them,
    and a learner that is given that copy as `saved` goes on exactly as this one would."""

    def __init__(self, config: Config, stream: tuple[int, ...], saved: Arrays | None = None) -> None:
        rng = np.random.default_rng([config.seed, *stream, Stream.TABLES])
        torch.manual_seed(int(rng.integers(2**63)))
        self.config, self.method = config, METHODS[config.method](config, rng)
        self.optimiser = Optimiser(self.method.model, self.method.device.dtype)
        if saved:
            self.method.tables.restore(saved)
            self.optimiser.restore(saved)

    def iterate(self, task: Task) -> Update:
        """One round at each table, then one pass over its decisions."""
        config, method, weights, watch = self.config, self.method, task.weights, Stopwatch()
        schedule = Schedule.at(config, task.progress, task.warmed_up)
        rng = np.random.default_rng([config.seed, task.number, Stream.PLAY])
        torch.manual_seed(int(rng.integers(2**63)))
        method.begin(task, rng)
        with method.device.keeping_casts():
            data, logs = method.collect(watch), []
        with watch("update"):
            for part, batch in minibatches(data, config.minibatch):
                with method.device.autocast():
                    loss, log = method.loss(part, batch, schedule)
                self.optimiser.descend(loss, schedule.learning_rate)
                logs.append(log)
        metrics = {name: float(sum(log[name] for log in logs)) / len(logs) for name in logs[0]}
        metrics |= {f"{kind}_seconds": seconds for kind, seconds in watch.seconds.items()}
        change = {name: array - weights[name] for name, array in weights_of(method.model).items()}
        return Update(change, metrics, self.optimiser.saved() | method.tables.saved())


def take_over_process() -> None:
    """Settings for a process that does nothing but learn."""
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.mha.set_fastpath_enabled(False)  # it fails under autocast on a CPU


@dataclass
class RemoteLearner:
    """What is sent to a worker, which builds the learner when the first task comes."""

    config: Config
    stream: tuple[int, ...]
    saved: Arrays | None
    place: int

    @functools.cached_property
    def _learner(self) -> Learner:
        take_over_process()
        if self.config.device == "cuda":  # local workers take turns at the GPUs, and Ray shows each one
            require_gpus()
            torch.cuda.set_device(self.place % torch.cuda.device_count())
        return Learner(self.config, self.stream, self.saved)

    def __call__(self, task: Task) -> Update:
        return self._learner.iterate(task)


class AnyWorker(Protocol):
    def __call__(self, task: Task, /) -> Update:
        """Raises `WorkerDied`, or what the learner raised."""

    def stop(self) -> None: ...


StartWorker: TypeAlias = Callable[[RemoteLearner], AnyWorker]
local_worker: StartWorker = functools.partial(Worker, environment=KEEP_MEMORY)


class WorkerPool:
    """In a run of minutes, updates are taken as they arrive, so no worker waits for another. In a run of
    steps, they are taken in the order of their tasks, so a worker waits if it overtakes another."""

    def __init__(self, start_worker: StartWorker, config: Config) -> None:
        self._start_worker, self._config = start_worker, config
        self._workers: dict[int, AnyWorker] = {}
        self._answers: dict[int, Future[Update]] = {}  # by place, the oldest first
        self._deaths = [0] * config.workers
        self._waiters = ThreadPool(config.workers)
        self.replaced = 0

    def next_update(self, state: State) -> tuple[int, Update]:
        """Give the idle workers their tasks from `state`, and wait for an update and its worker's place."""
        while True:
            for place in sorted(range(self._config.workers) - self._answers.keys()):
                self._assign(place, state)
            pending = {answer for answer in self._answers.values() if not answer.done()}
            for place in [place for place, answer in self._answers.items() if answer not in pending]:
                if error := self._answers[place].exception():
                    self._recover(place, error)
                elif not self._config.steps or place == next(iter(state.tasks)):
                    self._deaths[place] = 0
                    return place, self._answers.pop(place).result()
            wait(pending, 0.2, FIRST_COMPLETED)  # on Windows, Ctrl-C does not end a wait

    def _assign(self, place: int, state: State) -> None:
        task = state.tasks[place]
        if place not in self._workers:
            learner = RemoteLearner(self._config, (task.number,), state.learners.get(place), place)
            self._workers[place] = self._start_worker(learner)
        self._answers[place] = self._waiters.submit(self._workers[place], task)

    def _recover(self, place: int, error: BaseException) -> None:
        """If the worker has died, clear its place: a new one takes over its optimiser, tables and task."""
        if isinstance(error, FloatingPointError | TrainingError):
            raise error
        if not isinstance(error, WorkerDied):
            raise TrainingError(f"a worker raised {type(error).__name__}: {error}") from error
        self._deaths[place] += 1
        if self._deaths[place] == MAX_DEATHS:
            raise TrainingError(
                f"a worker died {MAX_DEATHS} times in a row. If memory is short, use fewer workers"
            ) from error
        del self._answers[place]
        self._workers.pop(place).stop()
        self.replaced += 1

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        self._waiters.close()
