"""The training loop: send the weights out, add in each change that returns, evaluate and save."""

import contextlib
import dataclasses
import errno
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits
from torch.utils.tensorboard import SummaryWriter

from callbreak_env.arena import Evaluation, evaluate
from callbreak_env.bots import Bot
from callbreak_env.bots.base import BotError
from callbreak_env.files import as_path
from callbreak_env.policy.checkpoint import BEST, BEST_ONNX, NEWEST, Checkpoint, read_file, standing
from callbreak_training.config import MIXED, Config
from callbreak_training.constants import EVALUATION_SEED, record_constants
from callbreak_training.method import CALLS_WARM_UP
from callbreak_training.model import architecture_of, bot_of
from callbreak_training.opponents import SNAPSHOT_EVERY, SNAPSHOT_STAYS, SNAPSHOTS
from callbreak_training.own_network import Exporter, OwnNetwork, save_weights
from callbreak_training.ray import ray_workers
from callbreak_training.run import ERRORS, Run, State, Task, TrainingError, Weights, snapshot_of, upgraded
from callbreak_training.start import fresh_start, keeps_workers, resumed_start
from callbreak_training.workers import Stream, Update, WorkerPool, local_worker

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

    `settings` are fields of `Config`, and override those that `config` was given. `on_progress` gets each
    line of metrics. `model` may also be a torch module, or a class or function that makes one."""
    run, settings = Run(as_path(out)), (config.given() if config else {}) | settings
    if settings.get("model", "") is None:
        del settings["model"]
    run.require_writable()
    with contextlib.ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if resume:
            run.read_config()
            stack.enter_context(run.locked())
            config, state = resumed_start(run, settings)
        else:
            run.require_unused()
            config, state = fresh_start(settings)
        start_worker = local_worker
        if config.backend == "ray":
            cluster = ray_workers(config, keeps_workers(config, settings, resume))
            config, start_worker = stack.enter_context(cluster)
        trainer = Trainer(run, config, state, on_progress)
        if not resume:
            stack.enter_context(run.locked())
            if run.exists():
                raise ValueError(f"another run has just begun in {run.folder}: choose another --out")
        try:
            run.write_config(config)
            record_constants(run.folder, state.steps)
            trainer.save()
            with contextlib.closing(WorkerPool(start_worker, config)) as pool:
                trainer.loop(pool)
        except (OSError, FloatingPointError, BotError, TrainingError) as error:
            run.log_error(error)
            raise TrainingError(_explained(error, run.folder)) from error.__cause__ or error
    return run.folder


class Trainer:
    def __init__(self, run: Run, config: Config, state: State, on_progress: Listener | None) -> None:
        self.run, self.config, self.state, self.on_progress = run, config, state, on_progress
        state.learners = {place: saved for place, saved in state.learners.items() if place < config.workers}
        state.tasks = {place: task for place, task in state.tasks.items() if place < config.workers}
        self.exporter = Exporter(config.model) if isinstance(config.model, OwnNetwork) else None
        self.unlogged: list[dict[str, float]] = []
        self.logged_at = self.saved_at = state.seconds

    def loop(self, pool: WorkerPool) -> None:
        """`self.state` moves on only once an iteration and its evaluation are complete, so that Ctrl-C
        never saves half of one."""
        config, state = self.config, self.state
        clock = None  # it starts after the first iteration, which waits for the workers to start and compile
        board = SummaryWriter(self.run.folder, purge_step=state.rounds + 1)
        try:
            while state.progress(config) < 1:
                for place in sorted(range(config.workers) - state.tasks.keys()):
                    state.tasks[place] = next_task(config, state)
                place, update = pool.next_update(state)
                now = time.monotonic()
                state = advanced(config, state, place, update, now - (clock or now))
                first, clock = clock is None, now
                scores = self.evaluate(state) if evaluation_is_due(config, state, first) else {}
                self.state = state
                self.unlogged.append(update.metrics)
                if first or scores or state.seconds >= self.logged_at + LOG_SECONDS:
                    self.log(board, {"workers_replaced": pool.replaced, **scores})
                if scores or state.seconds >= self.saved_at + SAVE_SECONDS:
                    self.save()
        except (KeyboardInterrupt, SystemExit):
            self.save()
            raise
        finally:
            with contextlib.suppress(OSError):  # it was flushed at every line
                board.close()

    def evaluate(self, state: State) -> dict[str, float]:
        """Play `normal`, and make the weights the best unless they are shown to be weaker. That margin alone
        cannot show it: it is noisy, and flattens out long before self-play stops improving. So after a clear
        fall in it, the weights must also lose to the best. A best response is made for neither test."""
        config, best = self.config, self.run.folder / BEST
        result = play(config, state.weights, "normal")
        margin, error = result.margin.mean, result.margin.error
        scores = {"margin": margin, "margin_error": error, "wins": result.wins.mean, "call": result.call.mean}
        state.best_margin = margin if state.best_margin is None else max(state.best_margin, margin)
        state.evaluated_at, state.held_back = state.spent(config), False
        if margin < state.best_margin - 3 * error and not config.against and best.exists():
            duel = play(config, state.weights, bot_of(config, self.best_weights()))
            state.held_back = duel.margin.mean < -1.5 * duel.margin.half_width and duel.wins.mean < 0.25
        if not state.held_back:
            about = {"opponents": "normal", "rules": str(result.rules), "matches": config.eval_matches}
            self.write_checkpoint(BEST, state, about | scores)
        return scores

    def best_weights(self) -> Weights:
        return upgraded(read_file(self.run.folder / BEST)[1])

    def log(self, board: SummaryWriter, extra: dict[str, float]) -> None:
        state, lines = self.state, self.unlogged
        metrics = {"minutes": state.seconds / 60, "rounds": state.rounds, "steps": state.steps, **extra}
        if state.seconds > self.logged_at:
            metrics["rounds_a_second"] = len(lines) * self.config.tables / (state.seconds - self.logged_at)
        metrics |= {name: float(np.mean([line[name] for line in lines])) for name in lines[0]}
        metrics = {name: round(value, 5) for name, value in metrics.items()}
        self.run.log(state, metrics)
        for name, value in metrics.items():
            board.add_scalar(name, value, state.rounds)
        board.flush()  # which raises if the disk is full
        self.unlogged, self.logged_at = [], state.seconds
        if self.on_progress:
            unit = "steps" if self.config.steps else "minutes"
            self.on_progress({**metrics, f"total_{unit}": getattr(self.config, unit)})

    def save(self) -> None:
        if self.state.iteration:
            self.write_checkpoint(NEWEST, self.state, {})
        self.run.write_state(self.state)
        self.saved_at = self.state.seconds

    def write_checkpoint(self, name: str, state: State, results: dict[str, Any]) -> None:
        """That of a run in steps says nothing of the time taken, so that the whole file repeats. The ONNX
        file comes first, so that a kill never leaves it older than the checkpoint that it stands for."""
        config, folder = self.config, self.run.folder
        cost: dict[str, float] = {"rounds": state.rounds, "steps": state.steps}
        if not config.steps:
            cost["core_minutes"] = round(state.core_seconds / 60, 2)
        about = {"rules": config.rules, "config": config.in_use(), "seed": config.seed, "cost": cost}
        about |= {"results": results, "plays": not state.held_back}
        if not self.exporter:
            Checkpoint(architecture_of(config), state.weights, about).save(folder / name)
            return
        best = folder / BEST
        best_plays = name != BEST and best.exists() and (state.held_back or standing(best)[0] > state.steps)
        self.exporter.write(folder / BEST_ONNX, self.best_weights() if best_plays else state.weights)
        save_weights(folder / name, state.weights, about)


def play(config: Config, weights: Weights, opponent: str | Bot) -> Evaluation:
    rules = "standard" if config.rules == MIXED else config.rules
    return evaluate(
        bot_of(config, weights), opponent, matches=config.eval_matches, rules=rules, seed=EVALUATION_SEED
    )


def next_task(config: Config, state: State) -> Task:
    """The newest weights, and a snapshot from the opponent pool to play against."""
    number, snapshots = state.iteration + len(state.tasks), state.snapshots
    rng = np.random.default_rng([config.seed, number // (SNAPSHOT_STAYS * config.workers), Stream.SNAPSHOT])
    snapshot = snapshots[rng.integers(len(snapshots))] if snapshots else None
    return Task(state.weights, state.progress(config), number, state.warmed_up, snapshot, state.anchor)


def advanced(config: Config, before: State, place: int, update: Update, seconds: float) -> State:
    """Each worker has an equal share, so one update from each moves the weights by their mean change."""
    weights = update.added_to(before.weights, 1 / config.workers)
    if not all(np.abs(array).max() < np.finfo(np.float16).max for array in weights.values()):
        raise FloatingPointError("the weights are not finite")
    state = dataclasses.replace(
        before,
        weights=weights,
        iteration=before.iteration + 1,
        rounds=before.rounds + config.tables,
        seconds=before.seconds + seconds,
        core_seconds=before.core_seconds + seconds * config.workers,
        learners={**before.learners, place: update.learner},
        tasks=before.tasks.copy(),
    )
    del state.tasks[place]
    state.warmed_up |= state.progress(config) > CALLS_WARM_UP
    if not config.against and state.spent(config) >= state.snapshot_at + SNAPSHOT_EVERY * config.budget:
        state.snapshots = [*state.snapshots, snapshot_of(weights)][-SNAPSHOTS:]
        state.snapshot_at = state.spent(config)
    return state


def evaluation_is_due(config: Config, state: State, just_started: bool) -> bool:
    """A run in steps must evaluate at the same points whether or not it was resumed."""
    first = state.iteration == 1 if config.steps else just_started
    between = config.eval_steps or config.eval_seconds or 0
    return first or state.spent(config) >= min(state.evaluated_at + between, config.budget)


def _explained(error: Exception, folder: Path) -> str:
    intact = f"The last save in {folder} is intact"
    if isinstance(error, FloatingPointError | BotError):
        return (
            f"{error}, so training has stopped. {intact}: "
            f"start again with a lower learning rate, and --init {folder} if it holds a checkpoint"
        )
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return f"{error}. {intact}: {'make room' if full else 'mend that'}, then go on with --resume"
    return f"{error}. {folder / ERRORS} has the traceback. {intact}: --resume goes on from it"
