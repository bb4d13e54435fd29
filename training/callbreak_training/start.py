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
from callbreak_training.networks import first_weights
from callbreak_training.own_network import OwnNetwork, name_of, read_weights
from callbreak_training.ppo import CALLS_WARM_UP
from callbreak_training.run import Run
from callbreak_training.state import State, widened
from callbreak_training.workers import Weights


def fresh_start(settings: Mapping[str, Any]) -> tuple[Config, State]:
    """With `init`, the checkpoint gives the network's shape and its first weights."""
    if name_of(settings.get("model")):
        return _own_start(settings["model"], settings)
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
        if name in start.weights and (old := widened(name, start.weights[name])).shape == array.shape:
            array[...] = old  # a critic of another kind is left behind
    return config, State(weights)


def _own_start(model: Any, settings: Mapping[str, Any]) -> tuple[Config, State]:
    config = fitted(Config(**{**settings, "model": name_of(model)}), settings)
    for name in ("width", "depth", "scorer"):
        if getattr(config, name) != getattr(Config(), name):
            raise ValueError(f"{name} shapes our own network, which model replaces: leave {name} out")
    own = model if isinstance(model, OwnNetwork) else OwnNetwork.of(model, config.seed)
    config = dataclasses.replace(config, model=own)
    weights = (
        _fitting(config, read_weights(config.init), config.init) if config.init else first_weights(config)
    )
    own.check_export()
    return config, State(weights)


def _fitting(config: Config, weights: Weights, source: object) -> Weights:
    wanted = first_weights(config)
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise ValueError(
                f"the weights in {source} do not fit the model {config.model}, as {name} differs: "
                "give the model and the critic as they were trained, or start from scratch"
            )
    return weights


def resumed_start(run: Run, settings: Mapping[str, Any]) -> tuple[Config, State]:
    model = settings.get("model")
    settings = {**settings, "model": name_of(model)}
    config = fitted(run.adjusted_config(settings), run.fixed_settings(settings))
    if config.model:
        config = dataclasses.replace(config, model=OwnNetwork.of(model, config.seed))
    state = run.read_state() or fresh_start(config.in_use())[1]
    if config.model:
        _fitting(config, state.weights, run.folder)
    state.warmed_up |= Budget(run.read_config()).progress(state) > CALLS_WARM_UP  # format 1 did not say
    return config, state


def check_machine(config: Config) -> None:
    if config.against:
        make_bot(config.against)
    if config.address:
        return
    if config.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("PyTorch finds no GPU here: use the device 'cpu', or install a CUDA build of torch")
