"""Packed observations, expanded by tensor operations on the tensor's own device."""

import functools

import torch
from torch import Tensor

from callbreak_env.cards import CALLS, CARDS
from callbreak_env.observations import OBSERVATION_FIELDS, PACKED_FIELDS
from callbreak_env.observations.packed import (
    BYTE,
    NONE,
    PACKED_RULES,
    PACKED_SIZE,
    PACKED_VERSION,
    why_misshapen,
    why_refused,
)
from callbreak_env.observations.vector import AT, LAYOUTS, SHOWN_RULES, SIZES

_WHOLE_SUIT = 2**13 - 1


def _checked(packed: Tensor) -> tuple[Tensor, int]:
    """Its rows as bytes, which a buffer may have kept as wider numbers, and the version of their vectors."""
    if packed.shape[-1:] != (PACKED_SIZE,):
        raise ValueError(why_misshapen(tuple(packed.shape)))
    numbers = packed.reshape(-1, PACKED_SIZE)
    rows = numbers.to(torch.uint8, memory_format=torch.contiguous_format, copy=True)
    layout, version = (rows[:, PACKED_FIELDS[name].start] for name in ("layout", "version"))
    changed = (rows != numbers).any(1)
    words = rows.view(torch.int64)
    words, checksum = torch.cat([words[:, :1], words[:, 2:]], 1), words[:, 1]
    sums = (words ^ words << torch.arange(1, PACKED_SIZE // 8, device=rows.device)).sum(1)
    wrong = changed | (sums != checksum) | (layout != PACKED_VERSION) | (version >= len(LAYOUTS))
    any_wrong, any_later = torch.stack([wrong.any(), version.bool().any()]).tolist()  # the one wait for a GPU
    if any_wrong:
        row = int(wrong.int().argmax())
        raise ValueError(why_refused(row, PACKED_VERSION if changed[row] else int(layout[row])))
    return rows, int(any_later)


@functools.cache
def _rule_columns(device: torch.device) -> tuple[Tensor, Tensor]:
    """For each of the vector's rule columns, the packed byte that holds its rule, and its number by that."""
    places = [BYTE.switches + PACKED_RULES.places.tolist().index(place) for place in SHOWN_RULES.places]
    return torch.tensor(places, device=device), torch.tensor(SHOWN_RULES.numbers.T, device=device)


def unpack(packed: Tensor) -> Tensor:
    """From packed observations, (..., 144), to the ordinary vectors, exactly. If some are of version 1, all
    are given its 16 further columns."""
    rows, version = _checked(torch.as_tensor(packed))
    count, numbers = len(rows), torch.arange(CARDS + 1, dtype=torch.uint8, device=rows.device)
    field = {name: rows[:, columns] for name, columns in PACKED_FIELDS.items()}

    def cards_of(name: str, seats: int) -> Tensor:
        """0 or 1 by seat and card. Each byte is copied eight times, and each copy keeps another bit."""
        copies = field[name].long() * 0x0101010101010101 & 0x8040201008040201 - 2**64
        return copies.view(torch.uint8).clamp(max=1).view(count, seats, 64)[..., :CARDS]

    def one_hot(values: Tensor) -> Tensor:
        return values == numbers[:NONE]

    played, step, seats = cards_of("played", 4), field["step"], field["seats"].view(count, 4, 4)
    tricks = torch.cat([field["tricks"] & 15, field["tricks"] >> 4], 1)[:, None, :CARDS]
    this_trick = (tricks == step[..., None] // 4) * numbers[1:]
    on_table = (played[:, 1:] * this_trick).amax(2, keepdim=True).long() - 1  # -1 where there is no card
    ranks = (on_table % 13 + 1) * (on_table >= 0)
    lacking = field["lacks"].view(torch.int64)[..., None] >> 13 * numbers[:4] & _WHOLE_SUIT
    calls, won = seats[..., 0], seats[..., 1]
    values = {  # each field's numbers, and what they are divided by
        "hand": (cards_of("hand", 1), 1),
        "played": (played * (19 + tricks), 32),
        "trick": (torch.cat([16 * one_hot(on_table // 13), ranks], 2), 16),
        "led": (one_hot(field["led"]), 1),
        "winning": (one_hot(field["winning"]), 1),
        "voids": (lacking == _WHOLE_SUIT, 1),
        "calls": (calls, 4),
        "won": (won, 4),
        "needed": (calls.maximum(won) - won, 4),
        "opener": (one_hot(field["opener"]), 1),
        "turn": (one_hot(field["turn"]), 1),
        "calling": (step < CALLS, 1),
        "step": (step, 64),
        "totals": (seats[..., 2:].view(torch.int16), 128),
        "rounds_left": (field["rounds_left"].view(torch.int8), 8),
    }
    vectors = rows.new_empty(count, SIZES[version], dtype=torch.float32)
    places, by_code = _rule_columns(rows.device)
    rules = by_code.gather(0, rows[:, places].long())
    vectors[:, AT.rules :] = torch.nn.functional.pad(rules, (0, SIZES[version] - AT.rules - len(places)))
    for name, (whole, divisor) in values.items():
        columns = vectors[:, OBSERVATION_FIELDS[name]]
        columns.copy_(whole.reshape(columns.shape))
        if divisor > 1:
            columns /= divisor
    return vectors.view(*packed.shape[:-1], SIZES[version])
