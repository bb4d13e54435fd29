"""Records as arrays, for imitation and offline RL."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.game.moves import Moves, unroll
from callbreak_env.game.tables import REWARDS
from callbreak_env.game.views import as_options, option_of, version_for
from callbreak_env.records.record import Record

MATCHES = 256  # in a chunk
_ROWS_A_MATCH = 5 * STEPS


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


class OptionTransitions(NamedTuple):
    """The same rows in the options view."""

    position: Array
    options: Array
    action_mask: Array  # (N, 13) int8
    action: Array  # the index of the option taken; a card that touches a lower one counts as that
    reward: Array
    terminated: Array
    truncated: Array
    seat: Array
    match: Array
    actions: Array  # (N, 13) the action behind each option, or -1


def to_arrays(
    records: Iterable[Record],
    reward: str = "score",
    player: str | None = None,
    matches: int = MATCHES,
    *,
    observation: str = "dict",
    observation_version: int | None = None,
) -> Iterator[Any]:
    """Replay records into arrays, `matches` of them at a time, or fewer if they are long.
    `player` keeps one name's decisions.

    The chunks are `Transitions`, or for `observation="options"`, `OptionTransitions`."""
    reward, matches = choose("reward", reward, REWARDS), whole_number("matches", matches, 1)
    by_option = choose("observation", observation, ("dict", "options")) == "options"
    version_for([], observation_version)
    wanted = 1 if by_option else observation_version
    names: dict[str, None] = {}  # those seen, until `player` is

    def parts() -> Iterator[Transitions]:
        for number, record in enumerate(records):
            if player not in names and len(names) < 20:
                names.update(dict.fromkeys(record.players))
            seats = [seat for seat, name in enumerate(record.players) if player in (None, name)]
            if seats:
                yield _transitions(record, number, reward, seats, version_for([record.rules], wanted))

    def chunks() -> Iterator[Any]:
        sizes = set[int]()
        for chunk in _grouped(parts(), matches, max(matches, MATCHES) * _ROWS_A_MATCH):
            sizes.update(part.observation.shape[1] for part in chunk)
            if len(sizes) > 1:
                raise ValueError(
                    "these records' rules need both versions of the observation: give observation_version=1"
                )
            rows = Transitions(*map(np.concatenate, zip(*chunk, strict=True)))
            yield _as_options(rows) if by_option else rows
        if names and not sizes:
            raise unknown("player", player, names)

    return chunks()


def _grouped(parts: Iterable[Transitions], matches: int, most_rows: int) -> Iterator[list[Transitions]]:
    chunk, rows = list[Transitions](), 0
    for part in parts:
        if rows + len(part.action) > most_rows:
            yield chunk
            chunk, rows = [], 0
        chunk.append(part)
        rows += len(part.action)
        if len(chunk) == matches:
            yield chunk
            chunk, rows = [], 0
    if chunk:
        yield chunk


def _as_options(rows: Transitions) -> OptionTransitions:
    view, actions = as_options(rows.observation)
    return OptionTransitions._make([*view.values(), option_of(actions, rows.action), *rows[3:], actions])


def _transitions(record: Record, number: int, reward: str, wanted: list[int], version: int) -> Transitions:
    record.check()
    obs, seats, rewards, over = unroll(
        record.rules, Moves(record.dealer, record.deals, record.actions), reward, version
    )
    columns = *obs.values(), np.array(record.moves, np.int64), rewards
    rows = np.concatenate([np.flatnonzero(seats == seat) for seat in wanted])
    last = np.diff(seats[rows], append=-1) != 0
    ends = last & over, last & (not over)
    return Transitions._make(
        [*(column[rows] for column in columns), *ends, seats[rows], np.full(len(rows), number)]
    )
