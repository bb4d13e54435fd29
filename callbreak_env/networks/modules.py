"""Small PyTorch modules for a training loop of your own."""

from typing import Any

import torch
from torch import Tensor, nn

from callbreak_env.errors import whole_number
from callbreak_env.observations.option_fields import CALL, CALL_START, CARD, OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.vector import SIZE

_RULED_OUT = -1e8  # finite, so that entropy and gradients are too, even with one legal action or none


def mask_logits(logits: Tensor, mask: Any) -> Tensor:
    """`logits` with no chance left on the actions where `mask` is 0."""
    legal = torch.as_tensor(mask, device=logits.device).bool()
    return logits.masked_fill(~legal, max(_RULED_OUT, torch.finfo(logits.dtype).min))


def mlp(outputs: int, width: int = 64, inputs: int = SIZE) -> nn.Sequential:
    """Two hidden layers, by default on the observation vector: 65 outputs make an actor, and 1 a critic."""
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    )


def position_critic(width: int = 64) -> nn.Sequential:
    """The critic that goes with `OptionScorer`: from positions, (N, P), to values, (N, 1)."""
    return mlp(1, width, POSITION_SIZE)


class OptionScorer(nn.Module):
    """A policy over the options view. One small layer, shared by all options, reads each beside a summary of
    the position. Where there is no option, the logit leaves no chance, so it needs no mask."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        scorer = whole_number("width", width, 2) // 2
        self.context = nn.Sequential(nn.Linear(POSITION_SIZE, width), nn.ReLU(), nn.Linear(width, scorer))
        self.option = nn.Linear(OPTION_SIZE, scorer, bias=False)
        self.score = nn.Linear(scorer, 1, bias=False)
        nn.init.kaiming_normal_(self.option.weight, nonlinearity="relu")

    def forward(self, position: Tensor, options: Tensor) -> Tensor:
        """From (..., P) and (..., 13, F) to logits, (..., 13)."""
        if position.shape[-1] != POSITION_SIZE:
            raise ValueError(
                f"OptionScorer reads the options view, whose position has {POSITION_SIZE} numbers, not "
                f"{position.shape[-1]}: make the env with observation='options', or use as_options(obs)"
            )
        hidden = (self.option(options) + self.context(position).unsqueeze(-2)).relu()
        offered = options[..., CARD.length] + options[..., CALL_START + CALL.is_call] != 0
        return mask_logits(self.score(hidden).squeeze(-1), offered)


class Normalise(nn.Module):
    """A framework's running statistics, as they are now. They keep their precision in any module."""

    def __init__(self, mean: Any, variance: Any, limit: float = torch.inf) -> None:
        super().__init__()
        self.mean, self.deviation = (
            torch.as_tensor(mean).cpu().clone(),
            torch.as_tensor(variance).cpu().sqrt(),
        )
        self.limit = limit

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.deviation).clamp(-self.limit, self.limit).float()


def input_size(network: object) -> int | None:
    """The inputs of a module's first linear layer, if it has one."""
    layers = network.modules() if isinstance(network, nn.Module) else ()
    return next((layer.in_features for layer in layers if isinstance(layer, nn.Linear)), None)
