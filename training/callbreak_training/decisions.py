"""A round's training data, and its minibatches."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.networks.pretrained import Batch
from callbreak_training.model import padded

Columns: TypeAlias = dict[str, Tensor]


class Decisions(NamedTuple):
    """One row for each decision, in the order made. `prices` has rows only for the calls, which come first,
    and `moves` has `move_counts` rows for each decision."""

    positions: Tensor
    actions: Tensor
    sound: Tensor
    move_counts: Tensor
    choices: Tensor  # which option was taken
    more_tricks: Tensor  # that the mover went on to win
    hindsight: Tensor  # by call, its reward had the tricks fallen the same way
    traits: Tensor  # of the other three seats, (3, TRAITS): 1 or 0 as they turned out, or -1 if not known
    earlier_moves: Tensor  # the keys `moves` and `habits` of history, with no columns where they are not read
    habits: Tensor
    prices: Tensor
    moves: Tensor
    labels: Columns  # the method's own

    @property
    def calling(self) -> Tensor:
        return self.actions[:, 0] > CALL_ZERO


def inputs_of(batch: Batch) -> Columns:
    """The columns of `Decisions` from which `minibatches` makes the batch again."""
    return {
        "positions": batch.positions,
        "actions": batch.actions,
        "sound": batch.sound,
        "prices": batch.prices,
        "moves": batch.moves,
        "earlier_moves": batch.history.get("moves", batch.positions[:, :0]),
        "habits": batch.history.get("habits", batch.positions[:, :0]),
        "move_counts": (batch.actions >= 0).sum(1) * bool(len(batch.slots)),
    }


def minibatches(data: Decisions, size: int) -> Iterator[tuple[Decisions, Batch]]:
    """Shuffled parts of about `size` decisions, each with its inputs."""
    counts = data.move_counts
    starts, has_move = (
        counts.cumsum(0) - counts,
        torch.arange(OPTIONS, device=counts.device) < counts[:, None],
    )
    parts = max(round(len(counts) / size), 1)
    size = len(counts) // parts // 32 * 32 or len(counts)
    for rows in torch.randperm(len(counts), device=counts.device)[: parts * size].view(parts, size):
        slots = has_move.index_select(0, rows).flatten().nonzero()[:, 0]
        moves = data.moves.index_select(0, starts[rows][slots // OPTIONS] + slots % OPTIONS)
        labels = {name: column.index_select(0, rows) for name, column in data.labels.items()}
        columns = Decisions._make([*(each.index_select(0, rows) for each in data[:-3]), None, None, labels])
        callers = columns.calling.nonzero()[:, 0]
        part = columns._replace(prices=data.prices[rows[callers]], moves=padded(moves, 256))
        history = {"moves": part.earlier_moves, "habits": part.habits}
        yield (
            part,
            Batch(part.positions, part.actions, part.moves, slots, part.sound, callers, part.prices, history),
        )
