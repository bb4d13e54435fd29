"""Our network in PyTorch, which the trainer trains and `load_network` returns.

`callbreak_env.policy.network` is its twin in NumPy, and describes it.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.networks.modules import mask_logits
from callbreak_env.observations import OPTION_FIELDS, OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.habits import HABIT_SIZE
from callbreak_env.policy.calls import OUTCOMES, call_prices, chances_to_make, is_hopeless, match_share
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.encoders import LATEST, Encoder
from callbreak_env.policy.network import Architecture

_IS_CALL, _TRICKS = OPTION_FIELDS["is_call"].start, OPTION_FIELDS["tricks"].start


class Batch(NamedTuple):
    """An encoder's `Inputs` as tensors. `positions` and `moves` may end in rows of padding."""

    positions: Tensor
    actions: Tensor
    moves: Tensor
    slots: Tensor
    sound: Tensor
    callers: Tensor  # the rows where a call may be among the options
    prices: Tensor  # their `call_prices`, from positions that have not been rounded to bfloat16
    history: Mapping[str, Tensor] = {}  # `moves` and `habits`, for a network that reads them


class Judgement(NamedTuple):
    logits: Tensor  # (N, OPTIONS)
    forecast: Tensor | None = None  # (N, OUTCOMES), as logits
    corrections: Tensor | None = None  # (callers, OPTIONS), by call, the learned part of its logit
    traits: Tensor | None = None  # (N, 3, TRAITS), before their tanh


class PolicyNetwork(nn.Module):
    """`judge` is the network, and `forward` plays it from the options view, as a checkpoint's bot does.
    Its parameters have the names that they have in a checkpoint."""

    history_optional = True

    def __init__(
        self, architecture: Architecture, encoder: Encoder = LATEST, last_call_weight: float = 0.0
    ) -> None:
        super().__init__()
        self.last_call_weight, self.guarded = last_call_weight, encoder.guarded
        self.history = encoder.reads_habits  # whether it wants the last input of `forward`
        sizes = architecture.layers(encoder)
        layers = {name: nn.Linear(inputs, outputs) for name, (outputs, inputs) in sizes.items()}
        self.habits, self.traits = layers.get("habits"), layers.get("traits")
        self.stem, self.heads = layers["stem"], layers["heads"]
        self.trunk = nn.ModuleList(layers[f"trunk.{n}"] for n in range(architecture.depth))
        self.move, self.mix, self.logit = layers["move"], layers["mix"], layers["logit"]

    def judge(self, batch: Batch, steady: bool = False) -> Judgement:
        """Only the moves in `slots` are scored. If `steady`, the forecast gets no gradient from the calls,
        and the traits none from the trunk."""
        count, slots, callers = batch.actions.shape[0], batch.slots, batch.callers
        seen, traits = batch.positions, None
        if self.habits is not None and self.traits is not None:
            traits = self.traits(self.habits(seen[:, POSITION_SIZE:].reshape(-1, 3, HABIT_SIZE)).relu())
            read = (traits.detach() if steady else traits).tanh().flatten(1)
            seen, traits = torch.cat([seen[:, :POSITION_SIZE], read], 1), traits[:count]
        hidden = self.stem(seen[:, : self.stem.in_features]).relu_()
        for layer in self.trunk:
            hidden = hidden + layer(hidden).relu_()
        forecast, corrections, context = self.heads(hidden).split(
            [OUTCOMES, OPTIONS, self.move.out_features], -1
        )
        forecast, exact = forecast[:count], self.stem.weight.dtype

        owners = nn.functional.pad(slots // OPTIONS, (0, batch.moves.shape[0] - slots.shape[0]))
        cards = self.logit(
            self.mix((self.move(batch.moves) + context.index_select(0, owners)).relu_()).relu_()
        )
        logits = torch.zeros(count * OPTIONS, dtype=exact, device=slots.device)
        logits = logits.scatter(0, slots, cards[: slots.shape[0], 0].to(exact)).view(-1, OPTIONS)

        chances = (forecast.detach() if steady else forecast)[callers].to(exact).softmax(1)
        share = match_share(batch.positions[callers].to(exact), self.last_call_weight)
        corrections = (1 - share) * corrections[callers].to(exact)
        by_call = (chances[..., None] * batch.prices).sum(1) + corrections  # autocast would round a matmul
        calls, sound = batch.actions[callers] - CALL_ZERO, batch.sound[callers]
        offered = torch.where(calls > 0, by_call.gather(1, calls.clamp(1) - 1), logits[callers])
        offered = _demoted(offered, chances_to_make(torch, chances, calls), sound)
        logits = mask_logits(logits.index_copy(0, callers, offered), batch.sound)
        return Judgement(logits, forecast, corrections, traits)

    def forward(self, position: Tensor, options: Tensor, habits: Tensor | None = None) -> Tensor:
        """From (..., P), (..., 13, F) and any (..., 3, H) to logits, (..., 13). The proofs need more than
        these, so a bot that plays a `guarded` module masks its logits, as the trainer does."""
        if (position.shape[-1], options.shape[-1]) != (POSITION_SIZE, OPTION_SIZE):
            raise ValueError(
                f"this network reads the options view, with {POSITION_SIZE} and {OPTION_SIZE} columns, not "
                f"{position.shape[-1]} and {options.shape[-1]}: make the env with observation='options'"
            )
        shape = options.shape[:-1]
        position, options = position.reshape(-1, POSITION_SIZE), options.reshape(-1, OPTIONS, OPTION_SIZE)
        call = (2 * options[..., _TRICKS] + 3).round().long()  # which undoes the column's scale
        if habits is None:
            habits = position.new_zeros(position.shape[0], TABLE_HABITS)
        every_option = Batch(
            positions=torch.cat([position, habits.reshape(-1, TABLE_HABITS)], 1),
            actions=(options[..., _IS_CALL] > 0) * (CALL_ZERO + call),
            moves=options[..., : self.move.in_features].flatten(0, 1),
            slots=torch.arange(position.shape[0] * OPTIONS, device=position.device),
            sound=options.amax(-1) > 0,
            callers=torch.arange(position.shape[0], device=position.device),
            prices=call_prices(torch, position.detach().float(), self.last_call_weight).to(position.dtype),
        )
        return self.judge(every_option).logits.view(shape)


def _demoted(logits: Tensor, chances: Tensor, sound: Tensor) -> Tensor:
    """A hopeless call gets the odds of the least likely other option, times the cube of its chance: under a
    millionth. Unlike a mask, that leaves a loss on it finite, with a gradient that raises its forecast."""
    hopeless = is_hopeless(chances, sound)
    lowest = logits.masked_fill(hopeless | ~sound, torch.inf).amin(1, keepdim=True)
    log_chances = chances.clamp(min=torch.finfo(chances.dtype).tiny).log()
    return torch.where(hopeless, lowest + 3 * log_chances, logits)


def load_network(spec: str | os.PathLike[str]) -> PolicyNetwork:
    """The network of "hard", "hard-v1", a checkpoint or a run's folder, as a new module to fine-tune or
    distil. Like `OptionScorer`, it maps `(position, options)` and any `habits` to logits."""
    checkpoint = Checkpoint.named(spec)
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        network = PolicyNetwork(
            checkpoint.architecture, checkpoint.encoder, checkpoint.setting("last_call_weight")
        )
    network.load_state_dict({name: torch.tensor(checkpoint.weights[name]) for name in network.state_dict()})
    return network
