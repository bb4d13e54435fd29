"""The trainer's side of an iteration: the task that a worker gets, and the state that its update leads to.

Both depend only on their arguments, so that a run in steps repeats.
"""

import dataclasses

import numpy as np

from callbreak_training.budget import Budget
from callbreak_training.config import Config
from callbreak_training.ppo import CALLS_WARM_UP
from callbreak_training.state import State
from callbreak_training.workers import Stream, Task, Update, Weights

SNAPSHOTS, SNAPSHOT_EVERY = 8, 0.05  # how many are kept, and the share of the budget between two


def next_task(config: Config, state: State) -> Task:
    """The newest weights, and a snapshot from the opponent pool to play against."""
    number, snapshots = state.iteration + len(state.tasks), state.snapshots
    rng = np.random.default_rng([config.seed, number, Stream.SNAPSHOT])
    snapshot = snapshots[rng.integers(len(snapshots))] if snapshots else None
    return Task(state.weights, Budget(config).progress(state), number, state.warmed_up, snapshot)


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
    budget = Budget(config)
    state.warmed_up |= budget.progress(state) > CALLS_WARM_UP
    if not config.against and budget.spent(state) >= state.snapshot_at + SNAPSHOT_EVERY * budget.total:
        state.snapshots = [*state.snapshots, _snapshot_of(weights)][-SNAPSHOTS:]
        state.snapshot_at = budget.spent(state)
    return state


def _snapshot_of(weights: Weights) -> Weights:
    """The policy alone, in float16 as in a checkpoint, since one travels with every task."""
    return {
        name: array.astype(np.float16) for name, array in weights.items() if not name.startswith("critic")
    }
