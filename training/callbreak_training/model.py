"""The policy as it is trained, ours or the user's own, and the critic."""

from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.game.views import Views
from callbreak_env.networks.layers import PolicyLayers
from callbreak_env.observations import OPTION_SIZE
from callbreak_env.policy.critic import ALL_HANDS
from callbreak_env.policy.encoders import LATEST
from callbreak_env.policy.network import NO_OPTION, OUTCOMES, Architecture
from callbreak_training.compute import Device, padded


class Batch(NamedTuple):
    """The `Inputs` of an encoder, on the device. Rows of `moves` beyond `slots` are padding."""

    positions: Tensor
    actions: Tensor
    moves: Tensor
    slots: Tensor
    scoring: Tensor
    callers: Tensor  # the rows where a call is to be made


class Judgement(NamedTuple):
    logits: Tensor  # (N, OPTIONS)
    forecast: Tensor | None = None  # (N, OUTCOMES), as logits
    corrections: Tensor | None = None  # (N, OPTIONS), by call, the learned part of its logit


def new_critic(width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(ALL_HANDS, width),
        nn.ReLU(True),
        nn.Linear(width, width),
        nn.ReLU(True),
        nn.Linear(width, 4),
    )


class Model(PolicyLayers):
    """Our own network, which scores only the cards on offer."""

    def __init__(self, architecture: Architecture, critic: int) -> None:
        super().__init__(architecture)
        self.critic = new_critic(critic)
        with torch.no_grad():
            for layer in (self.stem, self.move, self.mix):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            self.heads.weight[: OUTCOMES + OPTIONS] = 0
            self.heads.bias[: OUTCOMES + OPTIONS] = 0
            self.logit.weight *= 0.1

    @staticmethod
    def encode(views: Views, device: Device) -> Batch:
        positions, actions, moves, slots, scoring = LATEST.encode(views)
        whole_numbers = map(device.tensor, (slots, scoring, np.flatnonzero(views.calling)))
        return Batch(device.inputs(positions), device.tensor(actions), device.inputs(moves), *whole_numbers)

    def forward(self, batch: Batch) -> Judgement:
        count, slots, callers = len(batch.actions), batch.slots, batch.callers
        forecast, corrections, context = self.read(padded(batch.positions, 32))
        forecast, corrections, moves = forecast[:count], corrections[:count], padded(batch.moves, 128)
        logits = torch.full(batch.actions.shape, NO_OPTION, device=slots.device)
        if len(slots):
            owners = nn.functional.pad(slots // OPTIONS, (0, len(moves) - len(slots)))
            cards = self.card_logits(moves, context.index_select(0, owners))[: len(slots)]
            logits = logits.flatten().scatter(0, slots, cards.float()).view(-1, OPTIONS)
        if len(callers):
            with torch.autocast(slots.device.type, enabled=False):
                chances = forecast[callers].detach().float().softmax(1)
                by_call = self.call_logits(chances, corrections[callers].float(), batch.scoring[callers])
            calls = batch.actions[callers] - CALL_ZERO
            offered = torch.where(calls > 0, by_call.gather(1, calls.clamp(1) - 1), NO_OPTION)
            logits = logits.index_copy(0, callers, offered)
        return Judgement(logits, forecast, corrections)


class OwnModel(nn.Module):
    """The user's network in place of our policy. It stays in evaluation mode, even as it learns."""

    def __init__(self, network: nn.Module, critic: int) -> None:
        super().__init__()
        self.network, self.critic = network, new_critic(critic)

    @staticmethod
    def encode(views: Views, device: Device) -> Batch:
        view, actions = views.observe_options()
        slots, callers = np.flatnonzero(actions >= 0), np.flatnonzero(views.calling)
        moves = device.inputs(view["options"].reshape(-1, OPTION_SIZE)[slots])
        whole_numbers = map(device.tensor, (slots, np.zeros(len(views), np.int64), callers))
        return Batch(device.inputs(view["position"]), device.tensor(actions), moves, *whole_numbers)

    def forward(self, batch: Batch) -> Judgement:
        count, device = len(batch.actions), batch.slots.device
        options = torch.zeros(count * OPTIONS, OPTION_SIZE, device=device)
        options[batch.slots] = batch.moves[: len(batch.slots)].float()
        rows = torch.arange(count + -count % 32, device=device) % count  # filled out with real positions
        logits = self.network(batch.positions[rows].float(), options.view(count, OPTIONS, -1)[rows])
        return Judgement(torch.where(batch.actions >= 0, logits[:count].float(), NO_OPTION))


AnyModel: TypeAlias = Model | OwnModel
