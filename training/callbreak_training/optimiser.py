"""The optimiser of either method, which a worker keeps from one iteration to the next."""

import numpy as np
import torch
from torch import Tensor

from callbreak_training.model import AnyModel
from callbreak_training.run import NEW_READER, Arrays

WARM_UP = 40  # steps over which the step size rises, while a new optimiser learns the gradients' scale
ADAM_SHARE, READER_SHARE = 0.4, 5.0  # of Muon's step size. The reader must learn early, as the trunk needs it
MOMENTUM, DECAY = 0.9, 0.01  # Muon's
OUTPUT_LAYERS = ("heads.weight", "critic.4.weight")


class Optimiser:
    """Muon for the hidden layers' matrices, and Adam for the output layers and the biases."""

    def __init__(self, model: AnyModel, dtype: torch.dtype) -> None:
        named = dict(model.named_parameters())
        reader = [name for name in named if name in NEW_READER]
        matrices = [name for name in named if name.endswith("weight") and named[name].ndim == 2]
        self._hidden = {
            name: named[name]
            for name in matrices
            if min(named[name].shape) > 1 and name not in (*OUTPUT_LAYERS, *reader)
        }
        others = [name for name in named if name not in (*self._hidden, *reader)]
        groups = [{"params": [named[name] for name in names]} for names in (others, reader)]
        self._adam = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
        self._networks = [
            [named[name] for name in named if name.startswith("critic") == side] for side in (False, True)
        ]
        self._moments = {name: self._adam.state[named[name]] for name in others + reader}
        self._moments |= {name: {"momentum": torch.zeros_like(named[name])} for name in self._hidden}
        self._device, self._dtype, self._steps = next(model.parameters()).device, dtype, 0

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
        warmed = min(self._steps / WARM_UP, 1)
        for name, matrix in self._hidden.items():
            muon_step(matrix, self._moments[name]["momentum"], step_size * warmed, self._dtype)
        for group, share in zip(self._adam.param_groups, (ADAM_SHARE, READER_SHARE), strict=True):
            group["lr"] = step_size * share * warmed
        self._adam.step()
        self._adam.zero_grad()


@torch.no_grad()
def muon_step(matrix: Tensor, momentum: Tensor, size: float, dtype: torch.dtype) -> None:
    """Momentum, made nearly orthogonal and scaled to the size of Adam's steps. `torch.optim.Muon` always
    works in bfloat16, which more than doubles the whole trainer's time on a processor without it."""
    if matrix.grad is not None:
        ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
        matrix.mul_(1 - size * DECAY)
        matrix.sub_(_orthogonal(ahead.to(dtype)), alpha=size * 0.2 * max(matrix.shape) ** 0.5)
        matrix.grad = None


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which take every singular value towards 1."""
    if len(matrix) > len(matrix.T):
        return _orthogonal(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
