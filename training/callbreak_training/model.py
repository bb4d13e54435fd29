"""The policy and the critic in PyTorch. `callbreak_env.policy.network` is the policy's twin in NumPy."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.policy.network import NO_OPTION, OUTCOMES, Architecture, call_prices
from callbreak_training.compute import log_softmax
from callbreak_training.simulation.all_hands import ALL_HANDS


class Judgement(NamedTuple):
    logits: Tensor  # (N, OPTIONS)
    forecast: Tensor  # (N, OUTCOMES), as log-probabilities
    corrections: Tensor  # (N, OPTIONS), by call, the learned part of its logit


class Model(nn.Module):
    """Its parameters have the names that they have in a checkpoint."""

    prices: Tensor

    def __init__(self, architecture: Architecture, critic: int) -> None:
        super().__init__()
        layers = {
            name: nn.Linear(inputs, outputs) for name, (outputs, inputs) in architecture.layers().items()
        }
        self.stem, self.heads = layers["stem"], layers["heads"]
        self.trunk = nn.ModuleList(layers[f"trunk.{n}"] for n in range(architecture.depth))
        self.move, self.mix, self.logit = layers["move"], layers["mix"], layers["logit"]
        self.critic = nn.Sequential(
            nn.Linear(ALL_HANDS, critic),
            nn.ReLU(True),
            nn.Linear(critic, critic),
            nn.ReLU(True),
            nn.Linear(critic, 4),
        )
        self.register_buffer("prices", torch.tensor(call_prices()), persistent=False)
        with torch.no_grad():
            for layer in (self.stem, self.move, self.mix):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            self.heads.weight[: OUTCOMES + OPTIONS] = 0
            self.heads.bias[: OUTCOMES + OPTIONS] = 0
            self.logit.weight *= 0.1

    def forward(
        self, positions: Tensor, actions: Tensor, moves: Tensor, slots: Tensor, scoring: Tensor
    ) -> Judgement:
        """Rows of `moves` beyond `slots` are padding."""
        hidden = self.stem(positions).relu_()
        for layer in self.trunk:
            hidden = hidden + layer(hidden).relu_()
        forecast, corrections, context = self.heads(hidden).split(
            [OUTCOMES, OPTIONS, self.move.out_features], 1
        )
        owners = nn.functional.pad(slots // OPTIONS, (0, len(moves) - len(slots)))
        scored = self.mix((self.move(moves) + context.index_select(0, owners)).relu_()).relu_()
        cards = self.logit(scored)[: len(slots), 0].float()
        with torch.autocast(positions.device.type, enabled=False):
            forecast, corrections = log_softmax(forecast.float()), corrections.float()
            rows = (actions[:, 0] > CALL_ZERO).nonzero()[:, 0]
            prices = (forecast[rows, None].detach().exp() @ self.prices[scoring[rows].long()])[:, 0]
        calls = actions[rows] - CALL_ZERO
        offered = torch.where(
            calls > 0, (prices + corrections[rows]).gather(1, calls.clamp(1) - 1), NO_OPTION
        )
        logits = (
            torch.full_like(corrections, NO_OPTION)
            .index_copy(0, rows, offered)
            .flatten()
            .scatter(0, slots, cards)
        )
        return Judgement(logits.view(-1, OPTIONS), forecast, corrections)
