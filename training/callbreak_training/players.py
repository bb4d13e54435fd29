"""Players that exist only to be trained against."""

import numpy as np
import torch

from callbreak_env.arrays import Array
from callbreak_env.bots.neural import RatingBot
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.policy.policy import leaning
from callbreak_training.config import Config
from callbreak_training.model import Device, bot_of, model_of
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

    def __init__(self, config: Config, device: Device, weights: Weights, rng: np.random.Generator) -> None:
        """Its batches are small, so on a CPU our own network is much quicker in NumPy."""
        self._device, self._rng = device, rng
        in_numpy = config.device == "cpu" and not config.model
        self._policy = bot_of(config, weights) if in_numpy else model_of(config, weights).to(config.device)

    def _rate(self, views: Views) -> tuple[Array, Array]:
        """The action of each option, and its logit."""
        if isinstance(self._policy, RatingBot):
            return self._policy.rate(views)
        with torch.no_grad(), self._device.autocast():
            batch = self._policy.encode(views, self._device)
            return batch.actions.cpu().numpy(), self._policy.judge(batch).logits.cpu().numpy()

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        assert turn.drawn is not None
        options, logits = self._rate(views)
        boldness, heat = (turn.drawn[:, None] >> bits & 255 for bits in (0, 8))  # two random bytes
        logits += BOLDEST * (boldness / 127.5 - 1) ** 3 * leaning(options, logits)
        temperature = HOTTEST * (heat / 85 - 2).clip(0) * ~views.calling[:, None]
        logits += temperature * self._rng.gumbel(size=logits.shape)
        return np.take_along_axis(options, logits.argmax(axis=1)[:, None], axis=1)[:, 0]
