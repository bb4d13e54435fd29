"""A gradient step: Muon for the hidden layers' matrices, and Adam for the output layers and the biases."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from callbreak_training.model import AnyModel
from callbreak_training.workers import Arrays

WARM_UP = 40  # steps over which the step size rises, while a new optimiser learns the gradients' scale
ADAM_SHARE = 0.4  # of Muon's step size
MOMENTUM, DECAY = 0.9, 0.01  # Muon's
OUTPUT_LAYERS = ("heads.weight", "critic.4.weight")


class Muon(torch.optim.Optimizer):
    """Momentum, made nearly orthogonal and scaled to the size of Adam's steps. `torch.optim.Muon` always
    works in bfloat16, which more than doubles the whole trainer's time on a processor without it."""

    def __init__(self, matrices: list[torch.nn.Parameter], dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self.state.update({matrix: {"momentum": torch.zeros_like(matrix)} for matrix in matrices})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        size = self.param_groups[0]["lr"]
        for matrix, state in self.state.items():
            if matrix.grad is None:
                continue
            ahead = matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
            matrix.mul_(1 - size * DECAY)
            matrix.sub_(_orthogonal(ahead.to(self._dtype)), alpha=size * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which take every singular value towards 1."""
    if len(matrix) > len(matrix.T):
        return _orthogonal(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimiser:
    def __init__(self, model: AnyModel, dtype: torch.dtype) -> None:
        named = dict(model.named_parameters())
        matrices = [name for name in named if name.endswith("weight") and named[name].ndim == 2]
        hidden = [name for name in matrices if min(named[name].shape) > 1 and name not in OUTPUT_LAYERS]
        self._muon = Muon([named[name] for name in hidden], dtype)
        self._adam = torch.optim.Adam(
            [named[name] for name in named if name not in hidden], betas=(0.9, 0.99), fused=True
        )
        self._networks = [
            [named[name] for name in named if name.startswith("critic") == side] for side in (False, True)
        ]
        self._moments = {
            name: (self._muon if name in hidden else self._adam).state[named[name]] for name in named
        }
        self._device, self._steps = next(model.parameters()).device, 0

    def saved(self) -> Arrays:
        """The count of steps, and each parameter's moments, under names like `stem.weight:momentum`."""
        return {"gradient_steps": np.array([self._steps])} | {
            f"{name}:{kind}": tensor.cpu().numpy().copy()
            for name, moments in self._moments.items()
            for kind, tensor in moments.items()
        }

    def restore(self, saved: Arrays) -> None:
        self._steps = int(saved["gradient_steps"][0])
        for key, array in saved.items():
            name, _, kind = key.partition(":")
            if name in self._moments:
                self._moments[name][kind] = torch.tensor(array, device=self._device)

    def descend(self, loss: Tensor, step_size: float) -> None:
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite")
        loss.backward()  # type: ignore[no-untyped-call]
        for parameters in self._networks:
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        self._steps += 1
        for optimiser, share in ((self._muon, 1.0), (self._adam, ADAM_SHARE)):
            optimiser.param_groups[0]["lr"] = step_size * share * min(self._steps / WARM_UP, 1)
            optimiser.step()
            optimiser.zero_grad()
