"""Players that exist only to be trained against."""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch

from callbreak_env.arrays import Array
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.policy.policy import leaning
from callbreak_training.config import Config
from callbreak_training.model import Device, bot_of, load_weights, model_of
from callbreak_training.own_network import seeded
from callbreak_training.run import Weights

WILD_CALLS, WILD_CARDS = 0.5, 0.1
BOLDEST, HOTTEST = 1.2, 4.0  # of a snapshot's styles


class Wild(Player):
    """`normal`, but for some calls and cards made at random, as people's can be. Low ones are likelier."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        options, counts = views.options()
        mood, pick = self._rng.random((2, len(views)))
        wild = mood < np.where(views.calling, WILD_CALLS, WILD_CARDS)
        at_random = options[np.arange(len(views)), (counts * pick**2).astype(np.int64)]
        return np.where(wild, at_random, rule_moves(views))


class Reckless(Player):
    """`normal`, but it calls far more than it can win, and often the most that it may."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        options, counts = views.options()
        highest = (counts - self._rng.geometric(0.4, len(views))).clip(0)
        return np.where(views.calling, options[np.arange(len(views)), highest], rule_moves(views))


class Snapshot(Player):
    """An earlier policy. Its styles lean, and a third of them sample their cards."""

    draws, history = "style", True
    _rate: Callable[[Views], tuple[Array, Array]]  # the action of each option, and its logit

    def __init__(self, config: Config, device: Device, weights: Weights, rng: np.random.Generator) -> None:
        """Its batches are small, so on a CPU our own network is much quicker in NumPy."""
        self._device, self._rng = device, rng
        if config.device == "cpu" and not config.model:
            self._rate = cast(NeuralBot, bot_of(config, weights)).rate
            return
        with seeded(config.seed):
            self._model, self._rate = model_of(config).to(config.device), self._rate_on_device
        load_weights(self._model, weights)

    def _rate_on_device(self, views: Views) -> tuple[Array, Array]:
        with torch.no_grad(), self._device.autocast():
            batch = self._model.encode(views, self._device)
            return batch.actions.cpu().numpy(), self._model.judge(batch).logits.cpu().numpy()

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        assert turn.drawn is not None
        options, logits = self._rate(views)
        boldness, heat = (turn.drawn[:, None] >> bits & 255 for bits in (0, 8))  # two random bytes
        logits += BOLDEST * (boldness / 127.5 - 1) ** 3 * leaning(options, logits)
        temperature = HOTTEST * (heat / 85 - 2).clip(0) * ~views.calling[:, None]
        logits += temperature * self._rng.gumbel(size=logits.shape)
        return np.take_along_axis(options, logits.argmax(axis=1)[:, None], axis=1)[:, 0]
