"""A pool of workers that outlives any one of them."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue

from callbreak_training.config import Config
from callbreak_training.state import State
from callbreak_training.workers import TrainingError, Update, Worker, WorkerDied, WorkerFactory

MAX_DEATHS = 3  # in a row, in one place of the pool


class WorkerPool:
    """In a run of minutes, updates are taken as they arrive, so no worker waits for another. In a run of
    steps, they are taken in the order of their tasks, so a worker waits if it overtakes another."""

    def __init__(self, start_worker: WorkerFactory, config: Config) -> None:
        self._start_worker, self._config = start_worker, config
        self._workers: dict[int, Worker] = {}
        self._idle, self._deaths = list(range(config.workers)), [0] * config.workers
        self._waiters = ThreadPoolExecutor(config.workers)
        self._answers: SimpleQueue[tuple[int, Future[Update]]] = SimpleQueue()
        self._arrived: dict[int, Update] = {}
        self.replaced = 0

    def next_update(self, state: State) -> tuple[int, Update]:
        """Give the idle workers their tasks from `state`, and wait for an update and its worker's place."""
        while self._idle:
            self._assign(self._idle.pop(), state)
        order = state.tasks if self._config.steps else self._arrived
        while (place := next(iter(order), -1)) not in self._arrived:
            self._receive(state)
        self._idle.append(place)
        return place, self._arrived.pop(place)

    def _assign(self, place: int, state: State) -> None:
        task = state.tasks[place]
        if place not in self._workers:
            saved = state.learners.get(place)
            self._workers[place] = self._start_worker(self._config, (task.number,), saved)
        answer = self._waiters.submit(self._workers[place].work, task)
        answer.add_done_callback(lambda _: self._answers.put((place, answer)))

    def _next_answer(self) -> tuple[int, Future[Update]]:
        while True:
            with contextlib.suppress(Empty):
                return self._answers.get(timeout=0.2)  # on Windows, Ctrl-C does not end a wait

    def _receive(self, state: State) -> None:
        """If the worker has died, a new one takes over its optimiser, its tables and its task."""
        place, answer = self._next_answer()
        if not isinstance(answer.exception(), WorkerDied):
            self._arrived[place], self._deaths[place] = answer.result(), 0
            return
        self._deaths[place] += 1
        if self._deaths[place] == MAX_DEATHS:
            raise TrainingError(
                f"a worker died {MAX_DEATHS} times in a row. If memory is short, use fewer workers"
            ) from answer.exception()
        self._workers.pop(place).stop()
        self.replaced += 1
        self._assign(place, state)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        self._waiters.shutdown()
