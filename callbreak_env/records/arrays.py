"""Records as arrays, for imitation and offline RL."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.game.moves import Moves, unroll
from callbreak_env.game.tables import REWARDS
from callbreak_env.game.views import Rows, as_options, decoded_rows, option_of, version_for
from callbreak_env.records.record import Record

MATCHES = 256  # in a chunk
FORMS = ("dict", "packed", "options")
Columns: TypeAlias = dict[str, Array]
_ROWS_A_MATCH = 5 * STEPS


class Transitions(NamedTuple):
    """One row a decision. The rows of one seat in one match are together, in the order played."""

    observation: Array  # (N, SIZE) float32, or packed, as the envs give it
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


def _with_history(name: str, plain: Any) -> Any:
    return collections.namedtuple(name, [*plain._fields, "moves", "habits"], module=__name__)


HistoryTransitions = _with_history("HistoryTransitions", Transitions)
HistoryOptionTransitions = _with_history("HistoryOptionTransitions", OptionTransitions)


def to_arrays(
    records: Iterable[Record],
    reward: str = "score",
    player: str | None = None,
    matches: int = MATCHES,
    *,
    observation: str = "dict",
    observation_version: int | None = None,
    history: bool = False,
) -> Iterator[Any]:
    """Replay records into arrays, `matches` of them at a time, or fewer if they are long.
    `player` keeps one name's decisions.

    The chunks are `Transitions`, or for `observation="options"`, `OptionTransitions`.
    With `history` they also have `moves` and `habits`."""
    reward, matches = choose("reward", reward, REWARDS), whole_number("matches", matches, 1)
    form = choose("observation", observation, FORMS)
    version_for([], observation_version)
    wanted = 1 if form == "options" else observation_version
    kinds = (
        (OptionTransitions, HistoryOptionTransitions)
        if form == "options"
        else (Transitions, HistoryTransitions)
    )
    names: dict[str, None] = {}  # those seen, until `player` is

    def parts() -> Iterator[Columns]:
        for number, record in enumerate(records):
            if player not in names and len(names) < 20:
                names.update(dict.fromkeys(record.players))
            seats = [seat for seat, name in enumerate(record.players) if player in (None, name)]
            if seats:
                yield _decisions(record, number, reward, seats, version_for([record.rules], wanted), history)

    def chunks() -> Iterator[Any]:
        sizes = set[int]()
        for chunk in _grouped(parts(), matches, max(matches, MATCHES) * _ROWS_A_MATCH):
            sizes.update(part["observation"].shape[1] for part in chunk)
            if len(sizes) > 1:
                raise ValueError(
                    "these records' rules need both versions of the observation: give observation_version=1"
                )
            columns = {name: np.concatenate([part[name] for part in chunk]) for name in chunk[0]}
            yield kinds[bool(history)](**_in_form(columns, form))
        if names and not sizes:
            raise unknown("player", player, names)

    return chunks()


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


def _in_form(columns: Columns, form: str) -> Columns:
    """From the ordinary observation."""
    if form == "dict":
        return columns
    if form == "packed":
        rows = Rows(*decoded_rows(columns["observation"]))
        return columns | {
            "observation": rows.observe(np.zeros(len(rows), np.int64), packed=True)["observation"]
        }
    view, actions = as_options(columns.pop("observation"))
    return columns | view | {"action": option_of(actions, columns["action"]), "actions": actions}


def _decisions(
    record: Record, number: int, reward: str, wanted: list[int], version: int, history: bool
) -> Columns:
    record.check()
    moves = Moves(record.dealer, record.deals, record.actions)
    obs, seats, rewards, over = unroll(record.rules, moves, reward, version, bool(history))
    columns = obs | {"action": np.array(record.moves, np.int64), "reward": rewards, "seat": seats}
    rows = np.concatenate([np.flatnonzero(seats == seat) for seat in wanted])
    last = np.diff(seats[rows], append=-1) != 0
    ends = {"terminated": last & over, "truncated": last & (not over), "match": np.full(len(rows), number)}
    return {name: column[rows] for name, column in columns.items()} | ends
