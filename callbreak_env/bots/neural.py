"""A checkpoint as a bot, and what all networks share: checks on their inputs and outputs, probabilities, and
sampling at a temperature."""

import copy
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np

from callbreak_env.arrays import Array, is_lone
from callbreak_env.bots.base import BotError, BuiltInBot
from callbreak_env.cards import ACTIONS
from callbreak_env.game.views import Views, unpack
from callbreak_env.observations import PACKED_SIZE
from callbreak_env.observations.vector import SIZES
from callbreak_env.policy.network import softmax
from callbreak_env.policy.policy import CHUNK, Policy


def vectors_for(obs: Mapping[str, Any], size: int | None) -> Array:
    """A batch of observation vectors for a network with `size` inputs, if that is known. Version 1 only adds
    columns that are 0 at a table of version 0, so a network built for it plays at both."""
    if "observation" not in obs:
        raise ValueError("this network reads the ordinary observation: make the env with observation='dict'")
    rows = np.atleast_2d(obs["observation"])
    vectors: Array = unpack(rows) if rows.shape[1] == PACKED_SIZE else rows.astype(np.float32, copy=False)
    if size not in SIZES:
        return vectors
    if size < vectors.shape[1]:
        raise ValueError(
            f"the network was built for {size} inputs, and this observation has {vectors.shape[1]}: it is "
            "version 1, as the table has a rule that version 0 cannot show, or observation_version=1. "
            "Train on that version, or on the options view, which has one shape under all rules"
        )
    return np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))


def legal_ratings(ratings: Array, legal: Array, name: str) -> Array:
    """A network's output, with -inf where a move is not legal. The network may rule out some legal moves in
    the same way, but not all."""
    rated: Array = np.where(legal, ratings, -np.inf)
    if not np.isfinite(best := rated.max(axis=1)).all():
        raise BotError(
            f"{name} rates legal moves as {'NaN' if np.isnan(best).any() else 'infinite'}: its training "
            "diverged, or it divides by zero or overflows. Check its weights and its forward pass"
        )
    return rated


class RatingBot(BuiltInBot):
    """Plays the move that it rates highest. With a `temperature`, it samples one."""

    temperature: float | None = None
    _rng: np.random.Generator

    def rate(self, views: Views) -> tuple[Array, Array]:
        """The moves on offer in each row, filled out with -1, and a logit for each."""
        raise NotImplementedError

    def likeliest(self, views: Views) -> Array:
        moves: Array = self._logits(views).argmax(axis=1)
        return moves

    def sample(self, views: Views, luck: Array) -> Array:
        """The moves that these numbers in [0, 1) draw."""
        passed = self._chances(self._logits(views)).cumsum(axis=1)
        moves: Array = (passed <= luck[:, None] * passed[:, -1:]).sum(axis=1)
        return moves

    def decide(self, views: Views) -> Array:
        if self.temperature is None:
            return self.likeliest(views)
        return self.sample(views, self._rng.random(len(views)))

    def probabilities(self, obs: Mapping[str, Any]) -> Array:
        """The chance of each action, (65,) or (N, 65), at the bot's temperature or else at 1. Touching cards
        share their option's chance equally."""
        views = self.views_of(obs)
        logits, legal = self._logits(views), views.observe()["action_mask"]
        # Only the lowest of touching cards has a logit, so a card's option is the nearest at or below it.
        lowest = np.maximum.accumulate(np.isfinite(logits) * np.arange(ACTIONS), axis=1)
        option, sharers = (np.arange(len(views))[:, None], lowest), np.zeros(logits.shape)
        np.add.at(sharers, option, legal)
        shares: Array = (legal * self._chances(logits)[option] / sharers[option].clip(1)).astype(np.float32)
        return shares[0] if is_lone(obs) else shares

    def sampling(self, temperature: float, seed: int | None) -> Self:
        """A bot with the same network that samples its moves."""
        if isinstance(temperature, bool) or not (
            isinstance(temperature, Real) and 0 < temperature < math.inf
        ):
            raise ValueError(
                f"temperature must be a finite number above 0, not {temperature!r:.40}: give 1 for the "
                "network's own probabilities, or leave it out for its likeliest move"
            )
        bot = copy.copy(self)
        bot.temperature, bot._rng = float(temperature), np.random.default_rng(seed)  # noqa: SLF001
        return bot

    def _logits(self, views: Views) -> Array:
        """By action, (N, 65), with -inf where no move is on offer."""
        logits = np.full((len(views), ACTIONS + 1), -np.inf)  # -1, no move, lands in the last column
        for start in range(0, len(views), CHUNK):
            rows = np.arange(start, min(start + CHUNK, len(views)))
            actions, rated = self.rate(views.views(rows))
            logits[rows[:, None], actions] = np.maximum(rated, np.finfo(float).min)  # still on offer
        return logits[:, :ACTIONS]

    def _chances(self, logits: Array) -> Array:
        with np.errstate(over="ignore"):  # at a tiny temperature, the lesser moves rightly reach -inf
            return softmax((logits - logits.max(axis=1, keepdims=True)) / (self.temperature or 1))


class NeuralBot(RatingBot):
    """`boldness` is 0 for no lean, and below 0 for care."""

    def __init__(self, network: Policy, boldness: float = 0.0) -> None:
        self.network, self.boldness = network, boldness

    @property
    def history(self) -> bool:
        """It also plays with none, as at a table that it has only just met."""
        return self.network.encoder.reads_habits

    def rate(self, views: Views) -> tuple[Array, Array]:
        return self.network.judge(views, self.boldness)[:2]

    def likeliest(self, views: Views) -> Array:
        return self.network.choose(views, self.boldness)
