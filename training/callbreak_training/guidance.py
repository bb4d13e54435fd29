"""Guidance: the values of several cards on the same real deal, and the weight that each has in the loss."""

import numpy as np
import torch
from torch import Tensor

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.search.playouts import Playouts
from callbreak_training.compute import Device, padded
from callbreak_training.config import Config
from callbreak_training.model import AnyModel
from callbreak_training.opponents import OpponentPool
from callbreak_training.simulation.tables import TrainingTables

WINDOW = 10.0  # a card whose logit trails the best by this much is never tried, and by half, half the time
TEMPERATURE = 3.0  # evens out the tried cards' weights, so that the policy learns about those it seldom plays
PLAYED_OUT = 9  # with this many tricks left, a playout to the end is cheap enough to check the critic


class Guide:
    def __init__(self, config: Config, model: AnyModel, device: Device, pool: OpponentPool) -> None:
        self._config, self._model, self._device, self._pool = config, model, device, pool

    def __call__(
        self, tables: TrainingTables, rows: Array, options: Array, log_probs: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        config, device = self._config, self._device
        if tables.step < CALLS or not (config.guidance or config.final_guidance):
            return torch.zeros_like(log_probs), torch.zeros_like(log_probs)
        if not config.lookahead:
            return device.tensor(tables.playout_rewards(rows, options)), log_probs.exp()
        logits, values = log_probs.cpu().numpy(), np.zeros(options.shape, np.float32)
        tried = logits >= logits.max(axis=1, keepdims=True) - WINDOW * rng.random((len(rows), 1))
        tried[tried.sum(axis=1) < 2] = False  # a lone card has nothing to be compared with
        if tried.any():
            values[tried] = self._values(tables.copies(rows[tried.nonzero()[0]]), options[tried])
        weights = np.exp(logits / TEMPERATURE) * tried
        return device.tensor(values), device.tensor(weights / weights.sum(axis=1, keepdims=True).clip(1e-9))

    def _values(self, lines: Playouts, cards: Array) -> Array:
        """The critic is biased, and the round's reward is noisy. Their mean teaches more than either."""
        seats, tricks_left = lines.turn.copy(), STEPS // 4 - lines.step // 4
        values = lines.look_ahead(cards, self._config.lookahead, self._likeliest, self._critic)
        if tricks_left > PLAYED_OUT:
            return values
        mean: Array = (values + lines.play_out(seats, self._likeliest)) / 2
        return mean

    def _likeliest(self, lines: Playouts) -> Array:
        options, counts = lines.options()
        actions: Array = options[:, 0].copy()
        self._pool.act(lines, actions)
        if len(rows := np.flatnonzero((lines.movers == 0) & (counts > 1))):
            logits = self._model(self._model.encode(lines.views(rows), self._device)).logits
            actions[rows] = options[rows, logits.cpu().numpy().argmax(axis=1)]
        return actions

    def _critic(self, inputs: Array) -> Array:
        values: Tensor = self._model.critic(padded(self._device.inputs(inputs), 32))
        return values[: len(inputs)].float().cpu().numpy()
