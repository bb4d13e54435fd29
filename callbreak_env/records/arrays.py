"""Records as arrays or as a Minari data set, for imitation and offline RL."""

import collections
import re
import shutil
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np

from callbreak_env.arrays import Array, Observation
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


def to_minari(
    records: Iterable[Record],
    dataset_id: str,
    reward: str = "score",
    player: str | None = None,
    *,
    observation: str = "dict",
    history: bool = False,
    **metadata: Any,
) -> Any:
    """Make a local Minari data set, with an episode for each seat of each match, and return it.

    The settings are those of `to_arrays`. `metadata`, such as `author`, goes to Minari."""
    if not find_spec("minari") or not find_spec("h5py"):
        raise ValueError("a Minari data set needs minari and h5py: pip install 'callbreak-env[minari]'")
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path

    if not (isinstance(dataset_id, str) and re.fullmatch(r"(\w[-\w]+/)*[-\w]+-v\d+", dataset_id)):
        raise ValueError(f"dataset_id must be like callbreak/expert-v0, not {dataset_id!r:.100}")
    if (folder := get_dataset_path(dataset_id)).exists():
        raise ValueError(f"there is already a data set in {folder}: choose another name or version")
    records = list(records)  # the data set's spaces depend on all their rules
    if not any(record.moves for record in records):
        raise ValueError("there are no moves to make a data set of: give records, as from read_records(path)")
    form, rule_sets = choose("observation", observation, FORMS), list(dict.fromkeys(r.rules for r in records))
    version = 1 if form == "options" else version_for(rule_sets, None)
    chunks = to_arrays(records, reward, player, observation_version=version, history=history)
    rules = list(map(str, rule_sets)) if rule_sets[1:] else str(rule_sets[0])
    settings = {"rules": rules, "reward": reward, "observation": form, "history": history}
    with gymnasium.make("callbreak_env:CallBreak-v0", **settings) as env:  # type: ignore[arg-type]
        keys = list(env.observation_space)  # type: ignore[call-overload]
        episodes = (
            EpisodeBuffer(**episode)
            for chunk in chunks
            for episode in _episodes(chunk._asdict(), records, form, version, keys)
        )
        about = {"eval_env": env, "description": "Call Break matches, an episode for each seat", **metadata}
        try:
            return minari.create_dataset_from_buffers(dataset_id, episodes, env, **about)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)  # part of a data set would pass for a whole one
            raise


def _episodes(
    chunk: Columns, records: list[Record], form: str, version: int, keys: list[str]
) -> Iterator[dict[str, Any]]:
    """Each seat's rows of a match, with the observation after them: how its match ended."""
    ends = np.flatnonzero(chunk["terminated"] | chunk["truncated"]) + 1
    for start, end in pairwise([0, *ends]):
        rows = {name: column[start:end] for name, column in chunk.items()}
        game = records[rows["match"][0]].game(observation_version=version)
        last: Observation = game.observe(rows["seat"][0], "moves" in rows)
        rows |= {key: np.concatenate([rows[key], [value]]) for key, value in last.items()}
        rows["action"] = np.append(rows["action"], 0)  # a place-holder, so that the columns are level
        rows = _in_form(rows, form)
        yield {
            "observations": {key: rows[key] for key in keys},
            "actions": rows["action"][:-1],
            "rewards": rows["reward"],
            "terminations": rows["terminated"],
            "truncations": rows["truncated"],
        }
