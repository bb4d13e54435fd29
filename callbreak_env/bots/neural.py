"""A checkpoint as a bot, and what all networks share: probabilities, and sampling at a temperature."""

import copy
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np

from callbreak_env.arrays import Array, is_lone
from callbreak_env.cards import ACTIONS
from callbreak_env.game.memory import Seats
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views
from callbreak_env.policy.network import softmax
from callbreak_env.policy.policy import CHUNK, Policy


class RatingBot(Player):
    """Plays the move that it rates highest. With a `temperature`, it samples one."""

    temperature: float | None = None
    _rng: np.random.Generator

    def rate(self, views: Views, seats: Seats | None = None) -> tuple[Array, Array]:
        """The moves on offer in each row, filled out with -1, and a logit for each."""
        raise NotImplementedError

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        logits = self.logits(views, turn.seats)
        if self.temperature is None or turn.steady:
            return np.asarray(logits.argmax(axis=1))
        luck = self._rng.random(len(views)) if turn.drawn is None else turn.drawn
        passed = self._chances(logits).cumsum(axis=1)
        moves: Array = (passed <= luck[:, None] * passed[:, -1:]).sum(axis=1)
        return moves

    def probabilities(self, obs: Mapping[str, Any]) -> Array:
        """The chance of each action, (65,) or (N, 65), at the bot's temperature or else at 1. Touching cards
        share their option's chance equally."""
        if self.remembers:
            raise ValueError(
                "a recurrent network's chances depend on its state: call the network with `hidden`"
            )
        views = self.views_of(obs)
        logits, legal = self.logits(views), views.observe()["action_mask"]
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
        bot.draws = "luck"
        bot.temperature, bot._rng = float(temperature), np.random.default_rng(seed)  # noqa: SLF001
        return bot

    def logits(self, views: Views, seats: Seats | None = None) -> Array:
        """By action, (N, 65), with -inf where no move is on offer."""
        logits = np.full((len(views), ACTIONS + 1), -np.inf)  # -1, no move, lands in the last column
        for start in range(0, len(views), CHUNK):
            rows = np.arange(start, min(start + CHUNK, len(views)))
            actions, rated = self.rate(views.views(rows), seats and seats.part(rows))
            logits[rows[:, None], actions] = np.maximum(rated, np.finfo(float).min)  # still on offer
        return logits[:, :ACTIONS]

    def _chances(self, logits: Array) -> Array:
        with np.errstate(over="ignore"):  # at a tiny temperature, the lesser moves rightly reach -inf
            return softmax((logits - logits.max(axis=1, keepdims=True)) / (self.temperature or 1))


class NeuralBot(RatingBot):
    """`boldness` is 0 for no lean, and below 0 for care."""

    pure = True

    def __init__(self, network: Policy, boldness: float = 0.0) -> None:
        self.network, self.boldness = network, boldness
        self.history = network.encoder.reads_habits  # it also plays with none, as among strangers

    def rate(self, views: Views, seats: Seats | None = None) -> tuple[Array, Array]:
        return self.network.judge(views, self.boldness)[:2]

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        if self.temperature is None:  # which is quicker, as it rates no forced move
            return self.network.choose(views, self.boldness)
        return super().decide(views, turn)
