"""The policy as it is trained, over only the cards on offer, and the critic."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.integrations.layers import PolicyLayers
from callbreak_env.policy.network import NO_OPTION, OUTCOMES, Architecture
from callbreak_training.compute import log_softmax
from callbreak_training.simulation.all_hands import ALL_HANDS


class Judgement(NamedTuple):
    logits: Tensor  # (N, OPTIONS)
    forecast: Tensor  # (N, OUTCOMES), as log-probabilities
    corrections: Tensor  # (N, OPTIONS), by call, the learned part of its logit


class Model(PolicyLayers):
    def __init__(self, architecture: Architecture, critic: int) -> None:
        super().__init__(architecture)
        self.critic = nn.Sequential(
            nn.Linear(ALL_HANDS, critic),
            nn.ReLU(True),
            nn.Linear(critic, critic),
            nn.ReLU(True),
            nn.Linear(critic, 4),
        )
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
        forecast, corrections, context = self.read(positions)
        owners = nn.functional.pad(slots // OPTIONS, (0, len(moves) - len(slots)))
        cards = self.card_logits(moves, context.index_select(0, owners))[: len(slots)].float()
        with torch.autocast(positions.device.type, enabled=False):
            forecast, corrections = log_softmax(forecast.float()), corrections.float()
            rows = (actions[:, 0] > CALL_ZERO).nonzero()[:, 0]
            by_call = self.call_logits(forecast[rows].detach().exp(), corrections[rows], scoring[rows])
        calls = actions[rows] - CALL_ZERO
        offered = torch.where(calls > 0, by_call.gather(1, calls.clamp(1) - 1), NO_OPTION)
        logits = (
            torch.full_like(corrections, NO_OPTION)
            .index_copy(0, rows, offered)
            .flatten()
            .scatter(0, slots, cards)
        )
        return Judgement(logits.view(-1, OPTIONS), forecast, corrections)
