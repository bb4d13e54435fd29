"""Fit a run to the machine: lower a default that is too large, and refuse a chosen value that is."""

import dataclasses
import logging
import os
from collections.abc import Collection

from callbreak_env import machine
from callbreak_env.cards import STEPS
from callbreak_env.policy.critic import ALL_HANDS
from callbreak_training.config import Config
from callbreak_training.networks import architecture_of

WORKER_BYTES, TABLE_BYTES = 400e6, 250e3  # roughly what a worker takes, and what each of its tables adds
# Copies of the weights, as gradients, moments, snapshots, messages and saves: the trainer's, and a worker's.
TRAINER_COPIES, WORKER_COPIES = 24, 16
OUTPUT_BYTES = 8  # for each output of each layer, for each decision in a gradient step
FEWEST_TABLES = 16
_log = logging.getLogger(__name__)


def memory_needed(config: Config) -> float:
    """In bytes, roughly, and without building the networks."""
    critic = [(config.critic, ALL_HANDS), (config.critic, config.critic)]
    layers = [*architecture_of(config).layers().values(), *critic]
    weights = 4 * sum(outputs * inputs for outputs, inputs in layers)
    decisions = min(config.minibatch, config.tables * STEPS)
    step = OUTPUT_BYTES * decisions * sum(outputs for outputs, _ in layers)
    worker = WORKER_BYTES + config.tables * TABLE_BYTES + WORKER_COPIES * weights + step
    return TRAINER_COPIES * weights + config.workers * worker


def fitted(config: Config, chosen: Collection[str]) -> Config:
    """`config`, within this machine's free memory. The settings that are `chosen` stay as they are."""
    if config.address:
        return config
    free, fit = machine.free_memory(), config
    if "workers" not in chosen:
        while memory_needed(fit) > free and fit.workers > 1:
            fit = dataclasses.replace(fit, workers=fit.workers - 1)
        while memory_needed(fit) > free and "tables" not in chosen and fit.tables // 2 >= FEWEST_TABLES:
            fit = dataclasses.replace(fit, tables=fit.tables // 2)
    if memory_needed(fit) > free:
        raise ValueError(
            f"with workers = {fit.workers}, tables = {fit.tables}, width = {fit.width} and depth = "
            f"{fit.depth}, training needs about {memory_needed(fit) / 1e9:.1f} GB, and {free / 1e9:.1f} GB "
            "is free: use fewer workers or tables, or a smaller network or minibatch"
        )
    if fit != config:
        _say_lowered(config, fit, f"only {free / 1e9:.1f} GB of memory is free")
    elif "workers" not in chosen and fit.workers == machine.cores() < (every := os.cpu_count() or 1):
        _log.warning(f"Using workers = {fit.workers}: this process may not use all {every} cores.")
    return fit


def fitted_to_cluster(config: Config, chosen: Collection[str], cores: int) -> Config:
    if config.workers <= cores:
        return config
    reason = f"the cluster has {cores} cores" + " on nodes with a GPU" * (config.device == "cuda")
    if "workers" in chosen or not cores:
        raise ValueError(f"{reason} for {config.workers} workers: use fewer workers")
    fit = dataclasses.replace(config, workers=cores)
    _say_lowered(config, fit, reason)
    return fit


def _say_lowered(config: Config, fit: Config, reason: str) -> None:
    before = config.in_use()
    changes = [
        f"{name} = {now}, not {before[name]}" for name, now in fit.in_use().items() if now != before[name]
    ]
    _log.warning(f"Using {', and '.join(changes)}: {reason}.")
