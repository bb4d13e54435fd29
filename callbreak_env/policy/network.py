"""The policy network's forward pass in NumPy. `networks.pretrained` is its twin in PyTorch.

A small reader turns each seat's habits into a few traits. A residual trunk reads those and the position.
One small scorer, shared by all cards, reads the trunk's context beside each card's own inputs. A forecast of
the tricks still to be won and a learned correction rate the calls, as `calls` describes.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.kernel.compiler import jit
from callbreak_env.observations.habits import HABIT_SIZE
from callbreak_env.observations.option_fields import CARD, POSITION_SIZE
from callbreak_env.policy.calls import OUTCOMES, call_prices, match_share
from callbreak_env.policy.encoders import LATEST, Encoder, Inputs

# Of a seat, from -1 to 1: the chances that it goes by rules, wins no more than it calls, and beats the mean.
TRAITS = 3
READER = {"habits": (32, HABIT_SIZE), "traits": (TRAITS, 32)}  # its layers, the same for each seat
NO_OPTION = -(2.0**100)  # below any real logit, and finite, so that softmax never meets inf - inf


@dataclass(frozen=True)
class Architecture:
    width: int
    depth: int  # residual layers
    scorer: int  # width of the card scorer

    def layers(self, encoder: Encoder = LATEST) -> dict[str, tuple[int, int]]:
        """Each layer's outputs and inputs. It is stored as `<name>.weight` and `<name>.bias`."""
        return (READER if encoder.reads_habits else {}) | {
            "stem": (self.width, encoder.position_size + 3 * TRAITS * encoder.reads_habits),
            **{f"trunk.{n}": (self.width, self.width) for n in range(self.depth)},
            "heads": (OUTCOMES + OPTIONS + self.scorer, self.width),  # forecast, call corrections, context
            "move": (self.scorer, CARD.size),
            "mix": (self.scorer, self.scorer),
            "logit": (1, self.scorer),
        }


class Outputs(NamedTuple):
    actions: Array  # (N, OPTIONS) the action of each option, or -1
    logits: Array  # (N, OPTIONS)
    forecast: Array  # (N, OUTCOMES) the chances of winning that many more tricks


def softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


@jit
def _add_rectified(total: Array, values: Array, bias: Array) -> None:
    """total += relu(values + bias), in one pass where NumPy would take three."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            total[row, column] += max(values[row, column] + bias[column], np.float32(0))


@jit
def _rectify(values: Array, biases: Array, choice: Array) -> None:
    """values = relu(values + biases[choice]), in place."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            values[row, column] = max(values[row, column] + biases[choice[row], column], np.float32(0))


@functools.cache
def _warm_up_blas() -> None:
    """Until it has made one larger product, OpenBLAS's AVX2 kernel takes four times as long over ours.
    The likely cause is that it prefetches from pages of its scratch memory that are not yet mapped.
    A product shared among many threads only half warms a lone one, so it is made both ways."""
    square = np.ones((512, 512), np.float32)
    np.matmul(square, square)
    with threadpool_limits(1, "blas"):
        np.matmul(square, square)


class Network:
    def __init__(
        self,
        architecture: Architecture,
        weights: dict[str, Array],
        encoder: Encoder,
        last_call_weight: float = 0.0,
    ) -> None:
        _warm_up_blas()
        self.architecture, self.last_call_weight = architecture, last_call_weight
        names = architecture.layers(encoder)
        self.weights = {name: np.ascontiguousarray(weights[f"{name}.weight"].T, np.float32) for name in names}
        self.biases = {name: weights[f"{name}.bias"].astype(np.float32) for name in names}

    def _layer(self, name: str, values: Array) -> Array:
        out: Array = values @ self.weights[name]
        _rectify(out, self.biases[name][None], np.zeros(len(out), np.int64))
        return out

    def _traits(self, positions: Array) -> Array:
        habits = self._layer("habits", positions[:, POSITION_SIZE:].reshape(-1, HABIT_SIZE))
        traits: Array = np.tanh(habits @ self.weights["traits"] + self.biases["traits"])
        return traits.reshape(-1, 3 * TRAITS)

    def _heads(self, seen: Array) -> Array:
        if "traits" in self.weights:
            seen = np.hstack([seen[:, :POSITION_SIZE], self._traits(seen)])
        hidden = self._layer("stem", seen[:, : len(self.weights["stem"])])
        for n in range(self.architecture.depth):
            _add_rectified(hidden, hidden @ self.weights[f"trunk.{n}"], self.biases[f"trunk.{n}"])
        heads: Array = hidden @ self.weights["heads"] + self.biases["heads"]
        return heads

    def _card_logits(self, moves: Array, contexts: Array, owners: Array) -> Array:
        moves = moves @ self.weights["move"]
        _rectify(moves, contexts + self.biases["move"], owners)
        logits: Array = self._layer("mix", moves) @ self.weights["logit"][:, 0] + self.biases["logit"]
        return logits

    def __call__(self, inputs: Inputs) -> Outputs:
        heads = self._heads(inputs.positions)
        forecast = softmax(heads[:, :OUTCOMES])
        logits = np.full(inputs.actions.shape, NO_OPTION, np.float32)
        if len(rows := (inputs.actions[:, 0] > CALL_ZERO).nonzero()[0]):
            position, calls = inputs.positions[rows], inputs.actions[rows] - CALL_ZERO
            prices = call_prices(np, position, self.last_call_weight)
            corrections = heads[rows, OUTCOMES : OUTCOMES + OPTIONS]
            corrections *= 1 - match_share(position, self.last_call_weight)
            by_call = (forecast[rows, None] @ prices)[:, 0] + corrections
            logits[rows] = np.where(calls > 0, np.take_along_axis(by_call, calls.clip(1) - 1, 1), NO_OPTION)
        contexts = heads[:, OUTCOMES + OPTIONS :]
        logits.ravel()[inputs.slots] = self._card_logits(inputs.moves, contexts, inputs.slots // OPTIONS)
        return Outputs(inputs.actions, logits, forecast)
