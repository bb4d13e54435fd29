"""A checkpoint as a PyTorch module over the options view."""

import os

import torch
from torch import Tensor

from callbreak_env.networks.layers import PolicyLayers
from callbreak_env.networks.modules import mask_logits
from callbreak_env.networks.proofs import sound_options
from callbreak_env.observations import OPTION_FIELDS, OPTION_SIZE, POSITION_FIELDS, POSITION_SIZE
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.policy import HOPELESS

_IS_CALL, _TRICKS = OPTION_FIELDS["is_call"].start, OPTION_FIELDS["tricks"].start
_BIG_CALL_SCORE, _NO_OVERTRICKS = (
    POSITION_FIELDS["big_call_score"].start,
    POSITION_FIELDS["switches"].start + 2,
)


class CheckpointScorer(PolicyLayers):
    """Its logits are those of the checkpoint's bot, so a hopeless call or a foolish move is ruled out like
    a missing option."""

    def forward(self, position: Tensor, options: Tensor) -> Tensor:
        """From (..., P) and (..., 13, F) to logits, (..., 13)."""
        if (position.shape[-1], options.shape[-1]) != (POSITION_SIZE, OPTION_SIZE):
            raise ValueError(
                f"this network reads the options view, with {POSITION_SIZE} and {OPTION_SIZE} columns, not "
                f"{position.shape[-1]} and {options.shape[-1]}: make the env with observation='options'"
            )
        forecast, corrections, context = self.read(position[..., : self.stem.in_features])
        cards = self.card_logits(options[..., : self.move.in_features], context.unsqueeze(-2))

        # These undo the scales of the view's columns.
        is_call, call = options[..., _IS_CALL] > 0, (2 * options[..., _TRICKS] + 3).round().long()
        scoring = (2 * 16 * position[..., _BIG_CALL_SCORE] + 1 - position[..., _NO_OVERTRICKS]).round()
        forecast = forecast.softmax(-1)
        calls = self.call_logits(forecast, corrections, scoring).gather(-1, call - 1)
        chances = forecast.flip(-1).cumsum(-1).flip(-1).gather(-1, call)
        sound = sound_options(position, options) if self.guarded else options.amax(-1) > 0
        hopeless = (
            is_call & (chances < HOPELESS) & (sound.long().cumsum(-1) > 1)
        )  # the lowest sound call stays
        return mask_logits(torch.where(is_call, calls, cards), sound & ~hopeless)


def load_network(spec: str | os.PathLike[str]) -> CheckpointScorer:
    """The network of "hard", "hard-v1", a checkpoint or a run's folder, as a new module to fine-tune or
    distil. Like `OptionScorer`, it maps `(position, options)` to logits."""
    checkpoint = Checkpoint.named(spec)
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        network = CheckpointScorer(checkpoint.architecture, checkpoint.encoder)
    network.load_state_dict({name: torch.tensor(checkpoint.weights[name]) for name in network.state_dict()})
    return network
