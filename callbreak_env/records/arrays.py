"""Records as arrays, for imitation and offline RL."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.core.moves import Moves
from callbreak_env.core.replay import unroll
from callbreak_env.core.tables import REWARDS
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.records.record import Record


class Transitions(NamedTuple):
    """One row a decision. The rows of one seat in one match are together, in the order played."""

    observation: Array  # (N, SIZE) float32, as the envs give it
    action_mask: Array  # (N, 65) int8
    action: Array
    reward: Array  # what the seat is paid from this decision until its next
    terminated: Array  # the seat's last decision of a finished match
    truncated: Array  # or of an unfinished one
    seat: Array
    match: Array  # the record's place among those given, from 0


def to_arrays(
    records: Iterable[Record], reward: str = "score", player: str | None = None, matches: int = 256
) -> Iterator[Transitions]:
    """Replay records into arrays, `matches` of them at a time. `player` keeps one name's decisions."""
    reward, matches = choose("reward", reward, REWARDS), whole_number("matches", matches, 1)
    names: dict[str, None] = {}  # those seen, until `player` is

    def parts() -> Iterator[Transitions]:
        for number, record in enumerate(records):
            if player not in names and len(names) < 20:
                names.update(dict.fromkeys(record.players))
            seats = [seat for seat, name in enumerate(record.players) if player in (None, name)]
            if seats:
                yield _transitions(record, number, reward, seats)

    def chunks() -> Iterator[Transitions]:
        rest, found = parts(), False
        while chunk := list(islice(rest, matches)):
            found = True
            yield Transitions(*map(np.concatenate, zip(*chunk, strict=True)))
        if names and not found:
            raise unknown("player", player, names)

    return chunks()


def _transitions(record: Record, number: int, reward: str, wanted: list[int]) -> Transitions:
    record.check()
    obs, seats, rewards, over = unroll(
        record.rules, Moves(record.dealer, record.deals, record.actions), reward
    )
    columns = *obs.values(), np.array(record.moves, np.int64), rewards
    rows = np.concatenate([np.flatnonzero(seats == seat) for seat in wanted])
    last = np.diff(seats[rows], append=-1) != 0
    ends = last & over, last & (not over)
    return Transitions._make(
        [*(column[rows] for column in columns), *ends, seats[rows], np.full(len(rows), number)]
    )
