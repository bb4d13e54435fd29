"""The training loop: send the weights out, add in each change that returns, evaluate and save."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from callbreak_env.arena import evaluate
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.policy.checkpoint import BEST, Checkpoint
from callbreak_training.config import MIXED, Config, renamed
from callbreak_training.learner import architecture_of
from callbreak_training.ray_workers import ray_workers
from callbreak_training.run import LATEST, Run, State
from callbreak_training.start import check_machine, fresh_start, resumed_start
from callbreak_training.workers import LocalWorker, Task, TrainingError, Update, WorkerPool

Listener: TypeAlias = Callable[[dict[str, float]], None]
LOG_SECONDS, SAVE_SECONDS = 5, 20
EVALUATION_SEED = 2**31 + 7  # checkpoints are chosen on these deals, so report strength on others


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
    line of metrics."""
    defaults = vars(Config())
    settings = {
        name: value for name, value in vars(config or Config()).items() if value != defaults[name]
    } | renamed(settings)
    run = Run(Path(out).expanduser())
    with contextlib.ExitStack() as stack:
        if resume:
            run.read_config()
            stack.enter_context(run.locked())
        else:
            run.require_unused()
        config, state = resumed_start(run, settings) if resume else fresh_start(settings)
        check_machine(config)
        start_worker = stack.enter_context(ray_workers(config)) if config.backend == "ray" else LocalWorker
        if not resume:
            stack.enter_context(run.locked())
            if run.exists():
                raise ValueError(f"another run has just begun in {run.folder}: choose another --out")
        stack.enter_context(threadpool_limits(1))
        try:
            run.write_config(config)
            run.write_state(state)
            pool = stack.enter_context(contextlib.closing(WorkerPool(start_worker, config, state.iteration)))
            Trainer(run, config, state, on_progress).loop(pool)
        except OSError as error:
            raise TrainingError(
                f"cannot write in {run.folder}: {error.strerror or error}. The last save is intact: "
                "make room, then go on with --resume"
            ) from error
        except FloatingPointError as error:
            raise TrainingError(
                f"{error}, so training has stopped. The last save in {run.folder} is intact: "
                f"start again with a lower learning rate, and --init {run.folder} if it holds a checkpoint"
            ) from None
    return run.folder


class Trainer:
    def __init__(self, run: Run, config: Config, state: State, on_progress: Listener | None) -> None:
        self.run, self.config, self.state, self.on_progress = run, config, state, on_progress
        self.unlogged: list[dict[str, float]] = []
        self.logged_at = self.saved_at = self.evaluated_at = state.seconds

    def loop(self, pool: WorkerPool) -> None:
        state, total = self.state, 60 * self.config.minutes
        clock = None  # it starts after the first iteration, which waits for the workers to start and compile
        try:
            while state.seconds < total:
                update = pool.work(Task(state.weights, state.seconds / total), state.iteration)
                if update is None:
                    continue
                now = time.monotonic()
                self.absorb(update, now - (clock or now))
                first, clock = clock is None, now
                due = state.seconds >= min(self.evaluated_at + self.config.eval_seconds, total)
                if first or due or state.seconds >= self.logged_at + LOG_SECONDS:
                    self.log({"workers_replaced": pool.replaced, **(self.evaluate() if first or due else {})})
                if state.seconds >= min(self.saved_at + SAVE_SECONDS, total):
                    self.save()
        except KeyboardInterrupt:
            self.save()
            raise

    def absorb(self, update: Update, seconds: float) -> None:
        """Each worker has an equal share, so one update from each moves the weights by their mean change."""
        state = self.state
        weights = update.added_to(state.weights, 1 / self.config.workers)
        if not all(np.abs(array).max() < np.finfo(np.float16).max for array in weights.values()):
            raise FloatingPointError("the weights are not finite")
        state.weights = weights
        state.iteration += 1
        state.rounds += self.config.tables
        state.seconds += seconds
        state.core_seconds += seconds * self.config.workers
        self.unlogged.append(update.metrics)

    def checkpoint(self, results: dict[str, Any]) -> Checkpoint:
        config, state = self.config, self.state
        cost = {"rounds": state.rounds, "core_minutes": round(state.core_seconds / 60, 2)}
        about = {
            "rules": config.rules,
            "config": dataclasses.asdict(config),
            "seed": config.seed,
            "cost": cost,
        }
        return Checkpoint(architecture_of(config), state.weights, {**about, "results": results})

    def evaluate(self) -> dict[str, float]:
        """Play `normal`. A later policy is the new best unless it is clearly worse: this margin flattens
        out long before self-play stops improving, and its noise would pick an early, lucky one."""
        config, state = self.config, self.state
        opponents, rules = "normal", "standard" if config.rules == MIXED else config.rules
        bot = NeuralBot(self.checkpoint({}).policy())
        result = evaluate(bot, opponents, matches=config.eval_matches, rules=rules, seed=EVALUATION_SEED)
        margin, error = result.margin.mean, result.margin.error
        scores = {"margin": margin, "margin_error": error, "wins": result.wins.mean, "call": result.call.mean}
        best = margin if state.best_margin is None else max(state.best_margin, margin)
        if margin >= best - 3 * error or config.against:  # a best response is not made to beat `normal`
            about = {"opponents": opponents, "rules": rules, "matches": config.eval_matches, **scores}
            self.checkpoint(about).save(self.run.folder / BEST)
        state.best_margin, self.evaluated_at = best, state.seconds
        return scores

    def log(self, extra: dict[str, float]) -> None:
        state, lines = self.state, self.unlogged
        metrics = {"minutes": state.seconds / 60, "rounds": state.rounds, **extra}
        if state.seconds > self.logged_at:
            metrics["rounds_a_second"] = len(lines) * self.config.tables / (state.seconds - self.logged_at)
        metrics |= {name: float(np.mean([line[name] for line in lines])) for name in lines[0]}
        metrics = {name: round(value, 5) for name, value in metrics.items()}
        self.run.log(state, metrics)
        self.unlogged, self.logged_at = [], state.seconds
        if self.on_progress:
            self.on_progress({**metrics, "total_minutes": self.config.minutes})

    def save(self) -> None:
        self.checkpoint({}).save(self.run.folder / LATEST)
        self.run.write_state(self.state)
        self.saved_at = self.state.seconds
