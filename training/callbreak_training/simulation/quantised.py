"""Our network with 8-bit products, for the players of a worker's tables and playouts.

Each row of inputs and each output's weights have a scale of their own. Between two products, one compiled
pass scales the sums back, adds the bias, rectifies and rounds again.
"""

from typing import NamedTuple

import numpy as np
import torch

from callbreak_env.arrays import Array
from callbreak_env.kernel.compiler import jit, uncounted
from callbreak_env.observations import POSITION_SIZE
from callbreak_env.policy.network import Network

_TOP = np.float32(127)


class _Rounded(NamedTuple):
    """Row n stands for `numbers[n] * scales[n]`."""

    numbers: Array
    scales: Array


class _Sums(NamedTuple):
    """A layer's outputs: `numbers[n, k] * row_scales[n] * column_scales[k] + bias[k]`."""

    numbers: Array
    row_scales: Array
    column_scales: Array
    bias: Array


@uncounted
def _round(values: Array, out: _Rounded, row: int) -> None:
    largest, numbers = np.int32(1 << 23), out.numbers[row]
    for column in range(len(values)):  # floats are in the order of their bits, and this vectorises
        largest = max(largest, np.int32(np.float32(values[column]).view(np.int32) & 0x7FFFFFFF))
    out.scales[row] = np.int32(largest).view(np.float32) / _TOP + np.float32(1e-20)
    factor = np.float32(1) / out.scales[row]
    for column in range(len(values)):
        numbers[column] = np.int32(np.rint(values[column] * factor))


@jit
def _room(rows: int, columns: int) -> _Rounded:
    """With rows to spare, since a product compiles a kernel for every new shape."""
    return _Rounded(np.empty((rows + 64 - rows % 64, columns), np.int8), np.empty(rows, np.float32))


@jit
def _rounded(values: Array) -> _Rounded:
    out = _room(*values.shape)
    for row in range(len(values)):
        _round(values[row], out, row)
    return out


@uncounted
def _output(sums: _Sums, row: int, column: int) -> np.float32:
    scaled = np.float32(sums.numbers[row, column]) * sums.row_scales[row]
    return np.float32(scaled * sums.column_scales[column] + sums.bias[column])


@jit
def _outputs(sums: _Sums, least: np.float32) -> Array:
    out = np.empty((len(sums.row_scales), len(sums.bias)), np.float32)
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] = max(_output(sums, row, column), least)
    return out


@jit
def _add_rectified(hidden: Array, sums: _Sums) -> _Rounded:
    out = _room(*hidden.shape)
    for row in range(len(hidden)):
        values = hidden[row]
        for column in range(len(values)):
            values[column] += max(_output(sums, row, column), np.float32(0))
        _round(values, out, row)
    return out


@jit
def _rectified(sums: _Sums, contexts: Array, owners: Array) -> _Rounded:
    out, values = _room(len(owners), len(sums.bias)), np.empty_like(sums.bias)
    for row in range(len(owners)):
        context = contexts[owners[row]]
        for column in range(len(values)):
            values[column] = max(_output(sums, row, column) + context[column], np.float32(0))
        _round(values, out, row)
    return out


class QuantisedNetwork(Network):
    """`network`, of the latest inputs. It differs only on near ties, about one choice in fifty."""

    def __init__(self, network: Network) -> None:
        vars(self).update(vars(network))
        self._matrices, self._scales = {}, {}
        for name, matrix in self.weights.items():
            numbers, self._scales[name] = _rounded(np.ascontiguousarray(matrix.T))
            self._matrices[name] = torch.from_numpy(numbers[: matrix.shape[1]].T.copy())

    def _product(self, name: str, inputs: _Rounded) -> _Sums:
        numbers = torch._int_mm(torch.from_numpy(inputs.numbers), self._matrices[name])  # noqa: SLF001
        return _Sums(numbers.numpy(), inputs.scales, self._scales[name], self.biases[name])

    def _heads(self, seen: Array) -> Array:
        inputs = _rounded(np.hstack([seen[:, :POSITION_SIZE], self._traits(seen)]))
        hidden = np.zeros((len(seen), self.architecture.width), np.float32)
        for name in ("stem", *(f"trunk.{n}" for n in range(self.architecture.depth))):
            inputs = _add_rectified(hidden, self._product(name, inputs))
        return _outputs(self._product("heads", inputs), least=np.float32(-np.inf))

    def _card_logits(self, moves: Array, contexts: Array, owners: Array) -> Array:
        inputs = _rectified(self._product("move", _rounded(moves)), np.ascontiguousarray(contexts), owners)
        mixed = _outputs(self._product("mix", inputs), least=np.float32(0))
        logits: Array = mixed @ self.weights["logit"][:, 0] + self.biases["logit"]
        return logits
