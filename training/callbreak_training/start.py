"""Decide what a run is, and refuse bad settings, before anything is written."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import psutil
import torch

from callbreak_env import make_bot
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_training.config import ADJUSTABLE, Config
from callbreak_training.learner import first_weights
from callbreak_training.run import Run, State

WORKER_BYTES, TABLE_BYTES = 400e6, 250e3  # roughly what a worker takes, and what each of its tables adds


def fresh_start(settings: Mapping[str, Any]) -> tuple[Config, State]:
    """With `init`, the checkpoint gives the network's shape and its first weights."""
    config = Config(**settings)
    if not config.init:
        return config, State(first_weights(config))
    start = Checkpoint.named(config.init)
    shape = dataclasses.asdict(start.architecture)
    if "critic.0.bias" in start.weights:
        shape["critic"] = len(start.weights["critic.0.bias"])
    for name, size in shape.items():
        if settings.get(name, size) != size:
            raise ValueError(
                f"{config.init} has {name} {size}, not {settings[name]}: leave {name} out, "
                "or start from a checkpoint of that shape"
            )
    config = Config(**{**settings, **shape})
    weights = first_weights(config)
    for name, array in weights.items():
        if (
            name in start.weights and start.weights[name].shape == array.shape
        ):  # another critic is left behind
            array[...] = start.weights[name]
    return config, State(weights)


def resumed_start(run: Run, settings: Mapping[str, Any]) -> tuple[Config, State]:
    stored = dataclasses.asdict(run.read_config())
    config = Config(**{**stored, **settings})
    for name in settings:
        if name not in ADJUSTABLE and getattr(config, name) != stored[name]:
            raise ValueError(
                f"the run has {name} = {stored[name]!r}, not {getattr(config, name)!r}: leave {name} out, "
                f"or start a new run with --init {run.folder}. Only {', '.join(ADJUSTABLE)} may change"
            )
    return config, run.read_state() or fresh_start(dataclasses.asdict(config))[1]


def check_machine(config: Config) -> None:
    if config.against:
        make_bot(config.against)
    if config.address:
        return
    if config.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("PyTorch finds no GPU here: use the device 'cpu', or install a CUDA build of torch")
    needed, free = (
        config.workers * (WORKER_BYTES + config.tables * TABLE_BYTES),
        psutil.virtual_memory().available,
    )
    if needed > free:
        raise ValueError(
            f"{config.workers} workers of {config.tables} tables need about {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB is free: use fewer workers or tables"
        )
