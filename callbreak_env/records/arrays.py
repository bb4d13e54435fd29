"""Records as arrays, for imitation and offline RL."""

import collections
import functools
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.game.moves import Replay
from callbreak_env.game.tables import REWARDS
from callbreak_env.game.views import option_of, version_for
from callbreak_env.heuristics.styles import drawn_from
from callbreak_env.records.record import Record

MATCHES = 256  # in a chunk
FORMS = ("dict", "packed", "options")
Columns: TypeAlias = dict[str, Array]
Names: TypeAlias = str | Collection[str] | None  # None is anyone
_ROWS_A_MATCH = 5 * STEPS


def to_arrays(
    records: Iterable[Record],
    reward: str = "score",
    player: Names = None,
    matches: int = MATCHES,
    *,
    observation: str = "dict",
    observation_version: int | None = None,
    history: bool = False,
) -> Iterator[Any]:
    """Replay records into arrays, `matches` of them at a time, or fewer if they are long.
    `player` keeps the decisions of one name, or of several.

    A chunk is a named tuple of arrays with a row for each decision, which docs/records.md lists. The rows of
    one seat in one match are together, in the order played."""
    reward, matches = choose("reward", reward, REWARDS), whole_number("matches", matches, 1)
    form = choose("observation", observation, FORMS)
    version_for([], observation_version)

    def parts() -> Iterator[Columns]:
        versions = set[int]()
        for number, record, seats in with_seats(records, player):
            versions.add(
                version := 1 if form == "options" else version_for([record.rules], observation_version)
            )
            if len(versions) > 1:
                raise ValueError(
                    "these records' rules need both versions of the observation: give observation_version=1"
                )
            yield _decisions(record.replay(reward), number, seats, form, version, history)

    return map(_joined, _grouped(parts(), matches, max(matches, MATCHES) * _ROWS_A_MATCH))


def with_seats(records: Iterable[Record], player: Names) -> Iterator[tuple[int, Record, list[int]]]:
    """Each record in which `player` has seats, with its place among all, and those seats. `varied` and its
    populations stand for all their styles."""
    names, found = dict[str, None](), False
    wanted = set(player) if isinstance(player, Collection) and not isinstance(player, str) else {player}
    for number, record in enumerate(records):
        if len(names) < 20:
            names.update(dict.fromkeys(record.players))
        if seats := [n for n, name in enumerate(record.players) if wanted & {None, name, *drawn_from(name)}]:
            found = True
            yield number, record, seats
    if names and not found:
        raise unknown("player", player, names)


def _decisions(
    match: Replay, number: int, seats: list[int], form: str, version: int, history: bool
) -> Columns:
    turns = [np.flatnonzero(match.turn[:-1] == seat) for seat in seats]
    steps, movers = np.concatenate(turns), np.repeat(seats, list(map(len, turns)))
    rows, last = match.at(steps, version, history), np.diff(movers, append=-1) != 0
    obs, options = rows.empty(form)
    rows.write(movers, obs, options)
    columns: Columns = obs | {
        "action": match.actions[steps],
        "reward": np.concatenate(list(map(match.rewards, seats, turns)), dtype=np.float32),
        "terminated": last & match.over[-1],
        "truncated": last & ~match.over[-1],
        "seat": movers,
        "match": np.full(len(steps), number),
    }
    if options is not None:  # a card that touches a lower one counts as that
        columns |= {"action": option_of(options, columns["action"]), "actions": options}
    return columns | rows.observe_history(movers) if history else columns


def _grouped(parts: Iterable[Columns], matches: int, most_rows: int) -> Iterator[list[Columns]]:
    chunk, rows = list[Columns](), 0
    for part in parts:
        if rows + len(part["action"]) > most_rows:
            yield chunk
            chunk, rows = [], 0
        chunk.append(part)
        rows += len(part["action"])
        if len(chunk) == matches:
            yield chunk
            chunk, rows = [], 0
    if chunk:
        yield chunk


def _joined(parts: list[Columns]) -> Any:
    return _chunk_type(*parts[0])(*(np.concatenate([part[name] for part in parts]) for name in parts[0]))


@functools.cache
def _chunk_type(*names: str) -> Any:
    """No module has it by name, so a chunk is pickled as its columns."""
    fields = collections.namedtuple("fields", names)  # type: ignore[misc]
    return type("Transitions", (fields,), {"__reduce__": lambda chunk: (_joined, ([chunk._asdict()],))})
