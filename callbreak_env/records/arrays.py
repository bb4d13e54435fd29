"""Records as arrays, for imitation and offline RL."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from callbreak_env.cards import ACTIONS
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.kernel import batch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.observation import SIZE, observe
from callbreak_env.kernel.table import Array
from callbreak_env.records.record import Record, fresh_table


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
    mode, matches = (
        batch.REWARDS.index(choose("reward", reward, batch.REWARDS)),
        whole_number("matches", matches, 1),
    )
    names: dict[str, None] = {}  # those seen, until `player` is

    def parts() -> Iterator[Transitions]:
        for number, record in enumerate(records):
            if player not in names and len(names) < 20:
                names.update(dict.fromkeys(record.players))
            seats = [seat for seat, name in enumerate(record.players) if player in (None, name)]
            if seats:
                yield _transitions(record, number, mode, seats)

    def chunks() -> Iterator[Transitions]:
        rest, found = parts(), False
        while chunk := list(islice(rest, matches)):
            found = True
            yield Transitions(*map(np.concatenate, zip(*chunk, strict=True)))
        if names and not found:
            raise unknown("player", player, names)

    return chunks()


def _transitions(record: Record, number: int, mode: int, wanted: list[int]) -> Transitions:
    record.check()
    actions, state = np.array(record.moves, np.int64), fresh_table(record.rules).copy()
    n = len(actions)
    deals = np.bitwise_or.reduce(1 << np.array([record.deals], np.int64), axis=-1)
    obs, masks = np.empty((n, SIZE), np.float32), np.empty((n, ACTIONS), np.int8)
    seats, rewards = np.empty(n, np.int64), np.zeros(n, np.float32)
    batch.start(state, np.array([record.dealer]), deals)
    over = _unroll(state, deals, actions, mode, record.rules.score_scale, obs, masks, seats, rewards)
    rows = np.concatenate([np.flatnonzero(seats == seat) for seat in wanted])
    last = np.diff(seats[rows], append=-1) != 0
    ends = last & over, last & (not over)
    return Transitions(
        obs[rows], masks[rows], actions[rows], rewards[rows], *ends, seats[rows], np.full(len(rows), number)
    )


@jit
def _unroll(
    tables: Array,
    deals: Array,
    actions: Array,
    mode: int,
    scale: int,
    obs: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
) -> bool:
    """Play checked actions at a lone table, and fill a row for each. True if they end the match."""
    paid, done, latest = np.zeros((1, 4)), np.zeros(1, np.bool_), np.zeros(4, np.int64)
    for move in range(len(actions)):
        seats[move] = tables[0].turn
        latest[seats[move]] = move
        observe(tables[0], seats[move], obs, masks, move)
        batch.step(tables, actions[move : move + 1], deals, mode, scale, paid, done)
        for seat in range(4):
            rewards[latest[seat]] += paid[0, seat]
            paid[0, seat] = 0
    return bool(done[0])
