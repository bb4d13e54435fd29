"""The twin of `callbreak_env.policy.proofs` in PyTorch, which reads its facts from the options view."""

import torch
from torch import Tensor

from callbreak_env.observations.option_fields import (
    CALL,
    CALL_START,
    CARD,
    HOLDER,
    SEAT,
    SEATS_START,
    SUIT,
    TABLE,
    TABLE_START,
)


def sound_options(position: Tensor, options: Tensor) -> Tensor:
    """From (..., P) and (..., 13, F) to whether each option is on offer and no proof rules it out.
    The multiplications undo the scales of the view's columns."""
    offered, position = options.amax(-1) > 0, position.unsqueeze(-2)
    ranks, held = torch.arange(13, device=options.device), position[..., SUIT.held : SUIT.held + 13]
    balance = (2 * held - 1).cumsum(-1)  # down the live spades, those held less those unseen
    sure = balance.amax(-1).clamp(min=0)

    calls = (2 * options[..., CALL_START + CALL.tricks] + 3).round() * offered
    top, length = (balance == ranks + 1).sum(-1), held.sum(-1)
    by_drawing = (length - (14 - length - top).clamp(min=0)) * (top > 0)
    sound_calls = calls >= torch.minimum(torch.maximum(sure, by_drawing), calls.amax(-1, keepdim=True))

    is_spade, higher = options[..., CARD.suit] > 0, 5 * options[..., CARD.unseen_above]
    rank = torch.where(is_spade, (higher + 2 * options[..., CARD.held_above]).round(), 13)
    later = (balance - (ranks >= rank.unsqueeze(-1)).float()).amax(-1).clamp(min=0)
    wins = takes = options[..., CARD.leads] + options[..., CARD.beats] > 0
    for places in range(1, 4):
        behind = position[..., TABLE_START + TABLE.place : TABLE_START + TABLE.place + 4 - places].sum(-1) > 0
        no_higher = (higher == 0) | (options[..., CARD.threats + 2 * (places - 1)] > 0)
        no_ruff = is_spade | (position[..., SUIT.holders + HOLDER.size * (places - 1) + HOLDER.void] > 0)
        wins = wins & (~behind | no_higher & no_ruff)
    tricks = torch.where(wins, later + 1, torch.where(takes & is_spade, sure, later))
    safe = offered & (tricks >= (3 * position[..., SEATS_START + SEAT.needed]).round())
    sound_cards = safe | (safe.sum(-1, keepdim=True) == 0)

    calling = options[..., CALL_START + CALL.is_call] > 0
    return offered & (calling & sound_calls | ~calling & sound_cards)
