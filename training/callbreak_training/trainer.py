"""The training loop: send the weights out, add in each change that returns, evaluate and save."""

import contextlib
import dataclasses
import errno
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from callbreak_env.files import as_path
from callbreak_training.budget import Budget
from callbreak_training.config import Config, renamed
from callbreak_training.evaluation import evaluate_and_keep_best, write_checkpoint
from callbreak_training.iteration import advanced, next_task
from callbreak_training.own_network import OwnNetwork
from callbreak_training.pool import WorkerPool
from callbreak_training.ray_workers import ray_workers
from callbreak_training.run import ERRORS, LATEST, Run
from callbreak_training.start import check_machine, fresh_start, resumed_start
from callbreak_training.state import State
from callbreak_training.workers import LocalWorker, TrainingError, WorkerFactory, WorkerFailed, spread_over

Listener: TypeAlias = Callable[[dict[str, float]], None]
LOG_SECONDS, SAVE_SECONDS = 5, 20


def train(
    out: str | os.PathLike[str],
    config: Config | None = None,
    *,
    resume: bool = False,
    on_progress: Listener | None = None,
    **settings: Any,
) -> Path:
    """Train into the folder `out`, and return it: `make_bot` takes it as it is.

    `settings` are fields of `Config`, and override `config`. Fields of `config` that are at their default
    give way to the run's when resuming, and to the checkpoint's shape with `init`. `on_progress` gets each
    line of metrics. `model` may also be a torch module, or a class or function that makes one."""
    defaults = {setting.name: setting.default for setting in dataclasses.fields(Config)}
    settings = {
        name: value for name, value in (config or Config()).in_use().items() if value != defaults[name]
    } | renamed(settings)
    run = Run(as_path(out))
    run.require_writable()
    with contextlib.ExitStack() as stack:
        if resume:
            run.read_config()
            stack.enter_context(run.locked())
        else:
            run.require_unused()
        config, state = resumed_start(run, settings) if resume else fresh_start(settings)
        check_machine(config)
        chosen = run.fixed_settings(settings) if resume else settings
        config, start_worker = stack.enter_context(_back_end(config, chosen))
        state.learners = {place: saved for place, saved in state.learners.items() if place < config.workers}
        state.tasks = {place: task for place, task in state.tasks.items() if place < config.workers}
        if not resume:
            stack.enter_context(run.locked())
            if run.exists():
                raise ValueError(f"another run has just begun in {run.folder}: choose another --out")
        stack.enter_context(threadpool_limits(1))
        try:
            run.write_config(config)
            run.write_state(state)
            pool = stack.enter_context(contextlib.closing(WorkerPool(start_worker, config)))
            Trainer(run, config, state, on_progress).loop(pool)
        except (OSError, FloatingPointError, WorkerFailed, TrainingError) as error:
            run.log_error(error)
            raise TrainingError(_explained(error, run.folder)) from error
    return run.folder


def _back_end(
    config: Config, chosen: Collection[str]
) -> contextlib.AbstractContextManager[tuple[Config, WorkerFactory]]:
    if config.backend == "ray":
        return ray_workers(config, chosen)
    on_gpus = config.device == "cuda"
    return contextlib.nullcontext(
        (config, spread_over(torch.cuda.device_count()) if on_gpus else LocalWorker)
    )


def _explained(error: Exception, folder: Path) -> str:
    intact = f"The last save in {folder} is intact"
    if isinstance(error, FloatingPointError):
        return (
            f"{error}, so training has stopped. {intact}: "
            f"start again with a lower learning rate, and --init {folder} if it holds a checkpoint"
        )
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return f"{error}. {intact}: {'make room' if full else 'mend that'}, then go on with --resume"
    cause = f"a worker raised {error}" if isinstance(error, WorkerFailed) else error
    return f"{cause}. {folder / ERRORS} has the traceback. {intact}: --resume goes on from it"


class Trainer:
    def __init__(self, run: Run, config: Config, state: State, on_progress: Listener | None) -> None:
        self.run, self.config, self.state, self.on_progress = run, config, state, on_progress
        self.budget = Budget(config)
        self.unlogged: list[dict[str, float]] = []
        self.logged_at = self.saved_at = state.seconds

    def loop(self, pool: WorkerPool) -> None:
        """`self.state` moves on only once an iteration and its evaluation are complete, so that Ctrl-C
        never saves half of one."""
        config, budget, state = self.config, self.budget, self.state
        clock = None  # it starts after the first iteration, which waits for the workers to start and compile
        try:
            while budget.progress(state) < 1:
                for place in sorted(range(config.workers) - state.tasks.keys()):
                    state.tasks[place] = next_task(config, state)
                place, update = pool.next_update(state)
                now = time.monotonic()
                state = advanced(config, state, place, update, now - (clock or now))
                first, clock, scores = clock is None, now, {}
                if budget.evaluation_is_due(state, first):
                    scores = evaluate_and_keep_best(config, state, self.run.folder)
                    state.evaluated_at = budget.spent(state)
                self.state = state
                self.unlogged.append(update.metrics)
                if first or scores or state.seconds >= self.logged_at + LOG_SECONDS:
                    self.log({"workers_replaced": pool.replaced, **scores})
                if state.seconds >= self.saved_at + SAVE_SECONDS or budget.progress(state) >= 1:
                    self.save()
        except (KeyboardInterrupt, SystemExit):
            self.save()
            self.export()
            raise
        self.export()

    def export(self) -> None:
        """It takes seconds, so it waits until the run stops."""
        if isinstance(self.config.model, OwnNetwork):
            self.config.model.export_best(self.run.folder)

    def log(self, extra: dict[str, float]) -> None:
        state, lines = self.state, self.unlogged
        metrics = {"minutes": state.seconds / 60, "rounds": state.rounds, "steps": state.steps, **extra}
        if state.seconds > self.logged_at:
            metrics["rounds_a_second"] = len(lines) * self.config.tables / (state.seconds - self.logged_at)
        metrics |= {name: float(np.mean([line[name] for line in lines])) for name in lines[0]}
        metrics = {name: round(value, 5) for name, value in metrics.items()}
        self.run.log(state, metrics)
        self.unlogged, self.logged_at = [], state.seconds
        if self.on_progress:
            unit = "steps" if self.budget.in_steps else "minutes"
            self.on_progress({**metrics, f"total_{unit}": getattr(self.config, unit)})

    def save(self) -> None:
        write_checkpoint(self.run.folder / LATEST, self.config, self.state, {})
        self.run.write_state(self.state)
        self.saved_at = self.state.seconds
