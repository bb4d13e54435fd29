"""Packed observations, expanded by tensor operations on the tensor's own device."""

import torch
from torch import Tensor

from callbreak_env.cards import CALLS, CARDS
from callbreak_env.observations import PACKED_FIELDS
from callbreak_env.observations.packed import (
    NONE,
    PACKED_SIZE,
    PACKED_VERSION,
    why_misshapen,
    why_refused,
)
from callbreak_env.observations.vector import LAYOUTS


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


def unpack(packed: Tensor) -> Tensor:
    """From packed observations, (..., 144), to the ordinary vectors, exactly. If some are of version 1, all
    are given its 16 further columns."""
    rows, version = _checked(torch.as_tensor(packed))
    count, numbers = len(rows), torch.arange(14, dtype=torch.uint8, device=rows.device)
    field = {name: rows[:, columns] for name, columns in PACKED_FIELDS.items()}

    def cards_of(name: str, seats: int) -> Tensor:
        bits = field[name][..., None] >> numbers[:8] & 1
        return bits.view(count, seats, 64)[..., :CARDS]

    def one_hot(name: str) -> Tensor:
        return field[name] == numbers[:NONE]

    played, step, seats = cards_of("played", 4), field["step"], field["seats"].view(count, 4, 4)
    tricks = torch.cat([field["tricks"] & 15, field["tricks"] >> 4], 1)[:, None, :CARDS]
    on_table = (played[:, 1:] * (tricks == step[..., None] // 4)).view(count, 3, 4, 13)
    ranks = (on_table.amax(2) * numbers[1:]).amax(2, keepdim=True)
    calls, won, (lowest, highest) = seats[..., 0] / 4, seats[..., 1] / 4, field["call_range"].split(1, 1)
    values = {
        "hand": cards_of("hand", 1),
        "played": played * (19 + tricks) / 32,
        "trick": torch.cat([on_table.amax(3), ranks / 16], 2),
        "led": one_hot("led"),
        "winning": one_hot("winning"),
        "voids": cards_of("lacks", 3).view(count, 3, 4, 13).amin(3),
        "calls": calls,
        "won": won,
        "needed": (calls - won).clamp(min=0),
        "opener": one_hot("opener"),
        "turn": one_hot("turn"),
        "calling": step < CALLS,
        "step": step / 64,
        "totals": seats[..., 2:].view(torch.int16) / 128,
        "rounds_left": field["rounds_left"].view(torch.int8) / 8,
        "rules": torch.cat([field["switches"], field["extra_rounds"]], 1),
        "max_call": highest / 16,
        "min_call": (lowest - 1) / 16,
        "more_rules": torch.cat([field["more_rules"], 1 - field["overtricks"]], 1),
        "big_call_score": field["big_call_score"] / 32,
        "redeal": field["redeal"] >> numbers[:2] & 1,
        "spare": rows.new_zeros(count, LAYOUTS[1][-1].size),
    }
    vectors = torch.cat([values[name].reshape(count, size).float() for name, size, *_ in LAYOUTS[version]], 1)
    return vectors.view(*packed.shape[:-1], vectors.shape[1])
