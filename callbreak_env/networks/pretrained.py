"""Our network in PyTorch, which the trainer trains and `load_network` returns.

`callbreak_env.policy.network` is its twin in NumPy, and describes it.
"""

import contextlib
import os
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.networks.modules import mask_logits
from callbreak_env.networks.proofs import sound_options
from callbreak_env.observations import OPTION_FIELDS, OPTION_SIZE, POSITION_FIELDS, POSITION_SIZE
from callbreak_env.observations.habits import HABIT_SIZE
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.encoders import LATEST, Encoder
from callbreak_env.policy.last_call import GAPS, HIDDEN_CALLS, LATE, LONG_SHOT
from callbreak_env.policy.network import NO_OPTION, OUTCOMES, Architecture, call_prices
from callbreak_env.policy.policy import HOPELESS

_IS_CALL, _TRICKS = OPTION_FIELDS["is_call"].start, OPTION_FIELDS["tricks"].start
_BIG_CALL_SCORE, _NO_OVERTRICKS = (
    POSITION_FIELDS["big_call_score"].start,
    POSITION_FIELDS["switches"].start + 2,
)


class Batch(NamedTuple):
    """An encoder's `Inputs` as tensors. `positions` and `moves` may end in rows of padding."""

    positions: Tensor
    actions: Tensor
    moves: Tensor
    slots: Tensor
    scoring: Tensor
    callers: Tensor  # the rows where a call may be among the options
    history: Mapping[str, Tensor] = {}  # `moves` and `habits`, for a network that reads them


class Judgement(NamedTuple):
    logits: Tensor  # (N, OPTIONS)
    forecast: Tensor | None = None  # (N, OUTCOMES), as logits
    corrections: Tensor | None = None  # (N, OPTIONS), by call, the learned part of its logit
    traits: Tensor | None = None  # (N, 3, TRAITS), before their tanh


class PolicyNetwork(nn.Module):
    """`judge` is the network, and `forward` plays it from the options view, as a checkpoint's bot does.
    Its parameters have the names that they have in a checkpoint."""

    prices: Tensor
    history_optional = True

    def __init__(self, architecture: Architecture, encoder: Encoder = LATEST, chases: bool = False) -> None:
        super().__init__()
        self.chases = chases
        self.guarded, self.position_size, sizes = (
            encoder.guarded,
            encoder.position_size,
            architecture.layers(encoder),
        )
        self.history = encoder.reads_habits  # whether it wants the last input of `forward`
        layers = {name: nn.Linear(inputs, outputs) for name, (outputs, inputs) in sizes.items()}
        self.habits, self.traits = layers.get("habits"), layers.get("traits")
        self.stem, self.heads = layers["stem"], layers["heads"]
        self.trunk = nn.ModuleList(layers[f"trunk.{n}"] for n in range(architecture.depth))
        self.move, self.mix, self.logit = layers["move"], layers["mix"], layers["logit"]
        self.register_buffer("prices", torch.tensor(call_prices()), persistent=False)

    def judge(self, batch: Batch, steady: bool = False) -> Judgement:
        """Only the moves in `slots` are scored. If `steady`, the forecast gets no gradient from the calls,
        and the traits none from the trunk."""
        count, slots, callers = batch.actions.shape[0], batch.slots, batch.callers
        seen, traits = batch.positions, None
        if self.habits is not None and self.traits is not None:
            traits = self.traits(self.habits(seen[:, POSITION_SIZE:].reshape(-1, 3, HABIT_SIZE)).relu())
            read = (traits.detach() if steady else traits).tanh().flatten(1)
            seen, traits = torch.cat([seen[:, :POSITION_SIZE], read], 1), traits[:count]
        hidden = self.stem(seen).relu_()
        for layer in self.trunk:
            hidden = hidden + layer(hidden).relu_()
        forecast, corrections, context = self.heads(hidden).split(
            [OUTCOMES, OPTIONS, self.move.out_features], -1
        )
        forecast, corrections, exact = forecast[:count], corrections[:count], self.prices.dtype

        owners = nn.functional.pad(slots // OPTIONS, (0, batch.moves.shape[0] - slots.shape[0]))
        cards = self.logit(
            self.mix((self.move(batch.moves) + context.index_select(0, owners)).relu_()).relu_()
        )
        logits = self.prices.new_full((count * OPTIONS,), max(NO_OPTION, torch.finfo(exact).min))
        logits = logits.scatter(0, slots, cards[: slots.shape[0], 0].to(exact)).view(-1, OPTIONS)

        halved = forecast.dtype != exact  # by autocast, which is too coarse for a call's price
        with torch.autocast(slots.device.type, enabled=False) if halved else contextlib.nullcontext():
            chances = (forecast.detach() if steady else forecast)[callers].to(exact).softmax(1)
            prices = (chances.unsqueeze(1) @ self.prices[batch.scoring[callers].long()]).squeeze(1)
        by_call, calls = prices + corrections[callers].to(exact), batch.actions[callers] - CALL_ZERO
        offered = torch.where(calls > 0, by_call.gather(1, calls.clamp(1) - 1), logits[callers])
        return Judgement(logits.index_copy(0, callers, offered), forecast, corrections, traits)

    def forward(self, position: Tensor, options: Tensor, habits: Tensor | None = None) -> Tensor:
        """From (..., P), (..., 13, F) and any (..., 3, H) to logits, (..., 13). A hopeless call or a foolish
        move is ruled out like a missing option."""
        if (position.shape[-1], options.shape[-1]) != (POSITION_SIZE, OPTION_SIZE):
            raise ValueError(
                f"this network reads the options view, with {POSITION_SIZE} and {OPTION_SIZE} columns, not "
                f"{position.shape[-1]} and {options.shape[-1]}: make the env with observation='options'"
            )
        shape = options.shape[:-1]
        position, options = position.reshape(-1, POSITION_SIZE), options.reshape(-1, OPTIONS, OPTION_SIZE)
        # These undo the scales of the view's columns.
        is_call, call = options[..., _IS_CALL] > 0, (2 * options[..., _TRICKS] + 3).round().long()
        scoring = (2 * 16 * position[:, _BIG_CALL_SCORE] + 1 - position[:, _NO_OVERTRICKS]).round()
        if habits is None:
            habits = position.new_zeros(position.shape[0], TABLE_HABITS)
        every_option = Batch(
            positions=torch.cat([position, habits.reshape(-1, TABLE_HABITS)], 1)[:, : self.position_size],
            actions=is_call * (CALL_ZERO + call),
            moves=options[..., : self.move.in_features].flatten(0, 1),
            slots=torch.arange(position.shape[0] * OPTIONS, device=position.device),
            scoring=scoring,
            callers=torch.arange(position.shape[0], device=position.device),
        )
        logits, forecast, *_ = self.judge(every_option)
        assert forecast is not None
        at_least = forecast.softmax(-1).flip(-1).cumsum(-1).flip(-1)
        sound = sound_options(position, options) if self.guarded else options.amax(-1) > 0
        above_lowest = sound.long().cumsum(-1) > 1  # the lowest sound call stays
        sound = sound & ~(is_call & (at_least.gather(-1, call) < HOPELESS) & above_lowest)
        logits = mask_logits(logits, sound)
        if self.chases:
            logits = _chased(position, call * (is_call & sound), logits, at_least)
        return logits.view(shape)


def _chased(position: Tensor, calls: Tensor, logits: Tensor, at_least: Tensor) -> Tensor:
    """The twin of `policy.last_call.chase`. `calls` is 0 for an option that is no call, or is ruled out."""
    needed = 1 + (position[:, GAPS] > 0).long().sum(1, keepdim=True)
    usual = torch.arange(OPTIONS, device=logits.device) == logits.argmax(1, keepdim=True)
    short, enough = usual & (calls > 0) & (calls + 1 == needed), calls == needed
    heard = (position[:, LATE].sum(1, keepdim=True) > 0) & (position[:, HIDDEN_CALLS, None] == 0)
    chases = heard & (needed <= 10) & ((short | enough).long().sum(1, keepdim=True) == 2)
    chases = chases & (at_least.gather(1, needed) > LONG_SHOT * at_least.gather(1, needed - 1))
    high, low = ((logits * option).sum(1, keepdim=True) for option in (short, enough))
    return torch.where(chases & short, low, torch.where(chases & enough, high, logits))


def load_network(spec: str | os.PathLike[str]) -> PolicyNetwork:
    """The network of "hard", "hard-v1", a checkpoint or a run's folder, as a new module to fine-tune or
    distil. Like `OptionScorer`, it maps `(position, options)` and any `habits` to logits."""
    checkpoint = Checkpoint.named(spec)
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        network = PolicyNetwork(checkpoint.architecture, checkpoint.encoder, checkpoint.chases)
    network.load_state_dict({name: torch.tensor(checkpoint.weights[name]) for name in network.state_dict()})
    return network
