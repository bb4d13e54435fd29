"""Small PyTorch modules for a training loop of your own."""

from typing import Any

import torch
from torch import Tensor, nn

from callbreak_env.errors import whole_number
from callbreak_env.observations.habits import HABIT_SIZE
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


def habits_in(view: Any) -> dict[str, Tensor]:
    """As a keyword argument, if the view has them."""
    return {"habits": view["habits"]} if "habits" in view else {}


def _required(habits: Tensor | None) -> Tensor:
    if habits is None:
        raise ValueError(
            "this network was built with habits=True, and was given none: make the env with history=True, "
            "and pass obs['habits']"
        )
    return habits


class _HabitsCritic(nn.Sequential):
    def forward(self, position: Tensor, habits: Tensor | None = None) -> Any:
        return super().forward(torch.cat([position, _required(habits).flatten(-2)], -1))  # type: ignore[no-untyped-call]


def position_critic(width: int = 64, habits: bool = False) -> nn.Sequential:
    """The critic that goes with `OptionScorer`: from positions, (N, P), and any habits, to values, (N, 1)."""
    layers = mlp(1, width, POSITION_SIZE + 3 * HABIT_SIZE * habits)
    return _HabitsCritic(*layers) if habits else layers


class _TableReader(nn.Module):
    """From the three seats' habits, taken together, to a boldness and a change to the position's summary.
    Both start at 0. These short paths learn what a table is worth sooner than more inputs to the summary."""

    def __init__(self, summary: int) -> None:
        super().__init__()
        self.boldness = nn.Parameter(torch.zeros(HABIT_SIZE))
        self.kind, self.effect = nn.Linear(HABIT_SIZE, 8, bias=False), nn.Linear(8, 1 + summary, bias=False)
        nn.init.zeros_(self.effect.weight)

    def forward(self, habits: Tensor) -> tuple[Tensor, Tensor]:
        table = habits.mean(-2)
        effect = self.effect(self.kind(table).tanh())
        return 3 * ((table * self.boldness).sum(-1, keepdim=True) + effect[..., :1]), effect[..., 1:]


class OptionScorer(nn.Module):
    """A policy over the options view. One small layer, shared by all options, reads each beside a summary of
    the position. Where there is no option, the logit leaves no chance, so it needs no mask.

    With `habits`, the kind of table changes that summary, and tilts the calls up or down."""

    history = False  # whether it wants its last input

    def __init__(self, width: int = 64, habits: bool = False) -> None:
        super().__init__()
        scorer = whole_number("width", width, 2) // 2
        self.context = nn.Sequential(nn.Linear(POSITION_SIZE, width), nn.ReLU(), nn.Linear(width, scorer))
        self.option = nn.Linear(OPTION_SIZE, scorer, bias=False)
        self.score = nn.Linear(scorer, 1, bias=False)
        nn.init.kaiming_normal_(self.option.weight, nonlinearity="relu")
        if habits:
            self.history, self.table = True, _TableReader(scorer)

    def forward(self, position: Tensor, options: Tensor, habits: Tensor | None = None) -> Tensor:
        """From (..., P), (..., 13, F) and (..., 3, H) to logits, (..., 13)."""
        if position.shape[-1] != POSITION_SIZE:
            raise ValueError(
                f"OptionScorer reads the options view, whose position has {POSITION_SIZE} numbers, not "
                f"{position.shape[-1]}: make the env with observation='options', or use as_options(obs)"
            )
        if habits is not None and not self.history:
            raise ValueError("this OptionScorer takes no habits: build it with habits=True")
        summary = self.context(position)
        if self.history:
            boldness, change = self.table(_required(habits))
            summary = summary + change
        logits = self.score((self.option(options) + summary.unsqueeze(-2)).relu()).squeeze(-1)
        if self.history:
            logits = logits + boldness * options[..., CALL_START + CALL.tricks]
        offered = options[..., CARD.length] + options[..., CALL_START + CALL.is_call] != 0
        return mask_logits(logits, offered)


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
