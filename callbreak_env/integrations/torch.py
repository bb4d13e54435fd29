"""What every PyTorch trainer needs: a network, masked logits, and the network as a bot."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from callbreak_env.observations.vector import SIZE

_RULED_OUT = -1e8  # finite, so that entropy and gradients are too, even with one legal action or none


def mlp(outputs: int, width: int = 64) -> torch.nn.Sequential:
    """Two hidden layers on the observation vector: 65 outputs make an actor, and 1 a critic."""
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    return torch.nn.Sequential(
        linear(SIZE, width), relu(), linear(width, width), relu(), linear(width, outputs)
    )


def mask_logits(logits: torch.Tensor, mask: Any) -> torch.Tensor:
    """`logits` with no chance left on the actions where `mask` is 0."""
    legal = torch.as_tensor(mask, device=logits.device).bool()
    return logits.masked_fill(~legal, max(_RULED_OUT, torch.finfo(logits.dtype).min))


class TorchBot:
    """Plays the legal action that `network` rates highest. `network` maps observation vectors, (N, size), to
    logits or action values, (N, 65). A module is copied to the CPU as it is now, so the bot can be the
    opponent while the module goes on learning. A function is called as it is, with CPU tensors."""

    def __init__(self, network: Callable[[torch.Tensor], torch.Tensor]) -> None:
        is_module = isinstance(network, torch.nn.Module)
        self.network = copy.deepcopy(network).cpu().eval() if is_module else network  # type: ignore[attr-defined]

    def act(self, obs: Mapping[str, Any]) -> Any:
        vectors = torch.tensor(np.atleast_2d(obs["observation"]))
        with torch.no_grad():
            ratings = self.network(vectors).float().cpu().numpy()
        actions = np.where(obs["action_mask"], np.nan_to_num(ratings), -np.inf).argmax(axis=-1)
        return int(actions[0]) if np.ndim(obs["observation"]) == 1 else actions
