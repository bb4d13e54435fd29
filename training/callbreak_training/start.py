"""Decide what a run is, and refuse bad settings, before anything is written."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch

from callbreak_env import make_bot
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_training.budget import Budget
from callbreak_training.config import Config
from callbreak_training.fitting import fitted
from callbreak_training.learner import first_weights
from callbreak_training.ppo import CALLS_WARM_UP
from callbreak_training.run import Run
from callbreak_training.state import State


def fresh_start(settings: Mapping[str, Any]) -> tuple[Config, State]:
    """With `init`, the checkpoint gives the network's shape and its first weights."""
    config = Config(**settings)
    if not config.init:
        config = fitted(config, settings)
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
    config = fitted(Config(**{**settings, **shape}), settings)
    weights = first_weights(config)
    for name, array in weights.items():
        if (
            name in start.weights and start.weights[name].shape == array.shape
        ):  # another critic is left behind
            array[...] = start.weights[name]
    return config, State(weights)


def resumed_start(run: Run, settings: Mapping[str, Any]) -> tuple[Config, State]:
    config = fitted(run.adjusted_config(settings), run.fixed_settings(settings))
    state = run.read_state() or fresh_start(config.in_use())[1]
    state.warmed_up |= Budget(run.read_config()).progress(state) > CALLS_WARM_UP  # format 1 did not say
    return config, state


def check_machine(config: Config) -> None:
    if config.against:
        make_bot(config.against)
    if config.address:
        return
    if config.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("PyTorch finds no GPU here: use the device 'cpu', or install a CUDA build of torch")
