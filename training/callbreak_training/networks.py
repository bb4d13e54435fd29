"""From a config to its networks: as a model to train, as weights, as a bot and as a file."""

from pathlib import Path
from typing import Any

import torch

from callbreak_env.bots import Bot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.integrations.torch import TorchBot
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.network import Architecture
from callbreak_env.policy.policy import Policy
from callbreak_training.config import Config
from callbreak_training.model import AnyModel, Model, OwnModel
from callbreak_training.own_network import OwnNetwork, save_weights
from callbreak_training.workers import Weights


def architecture_of(config: Config) -> Architecture:
    return Architecture(config.width, config.depth, config.scorer)


def model_of(config: Config) -> AnyModel:
    if isinstance(config.model, OwnNetwork):
        return OwnModel(config.model.build(), config.critic)
    return Model(architecture_of(config), config.critic)


def weights_of(model: AnyModel) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in model.named_parameters()}


def first_weights(config: Config) -> Weights:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        return weights_of(model_of(config))


def bot_of(config: Config, weights: Weights) -> Bot:
    if isinstance(config.model, OwnNetwork):
        return TorchBot(config.model.build(weights), observation="options")
    return NeuralBot(Policy(architecture_of(config), weights))


def save_checkpoint(path: Path, config: Config, weights: Weights, about: dict[str, Any]) -> None:
    if config.model:
        save_weights(path, weights, about)
    else:
        Checkpoint(architecture_of(config), weights, about).save(path)
