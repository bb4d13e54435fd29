"""Records as a Minari data set that carries its env. docs/records.md is the manual."""

import contextlib
import functools
import inspect
import os
import re
import shutil
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from callbreak_env.bots import make_bot
from callbreak_env.bots.pool import Opponents, Pool
from callbreak_env.envs import spaces
from callbreak_env.envs.recorded import RecordedEnv, opponents_of, recipe_for, remade
from callbreak_env.envs.single import CallBreakEnv
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.files import LEASE, locked, naming
from callbreak_env.game.tables import REWARDS
from callbreak_env.game.views import as_options, option_of, version_for
from callbreak_env.processes import Worker, WorkerDied
from callbreak_env.records import Record, read_records, to_arrays, write_records
from callbreak_env.records.episodes import episode_of
from callbreak_env.records.record import to_line
from callbreak_env.rules import Rules

REFERENCE_MATCHES = 100  # for each reference score, as in Minari
_BY_CHANCE = ("random", "varied", "search", "expert")  # their moves follow from a seed that no record has
_SAMPLE = 1000  # moves of an opponent's matches, on which its name is checked
_AGREEMENT = 0.95  # short of all, as a near tie may fall the other way on another machine
_SCORES = ("ref_min_score", "ref_max_score", "expert_policy", "num_episodes_average_score")


def to_minari(
    records: Iterable[Record],
    dataset_id: str,
    reward: str = "score",
    player: str | None = None,
    *,
    observation: str = "dict",
    history: bool = False,
    opponents: Opponents | None = None,
    **metadata: Any,
) -> Any:
    """Make a local Minari data set, whole or not at all, with an episode for each seat of each match, and
    return it. `player` keeps one name's seats.

    Its env has these settings and the records' opponents, unless `opponents` says who they were.
    `metadata`, such as `author`, goes to Minari. The reference scores are by default those of random legal
    play and of `hard`."""
    if not find_spec("minari") or not find_spec("h5py"):
        raise ValueError("a Minari data set needs minari and h5py: pip install 'callbreak-env[minari]'")
    import minari
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    if not (isinstance(dataset_id, str) and re.fullmatch(r"(\w[-\w]+/)*[-\w]+-v\d+", dataset_id)):
        raise ValueError(f"dataset_id must be like callbreak/expert-v0, not {dataset_id!r:.100}")
    inspect.signature(minari.create_dataset_from_buffers).bind(dataset_id, [], None, **metadata)
    form = choose("observation", observation, spaces.FORMS)
    spaces.observation_space(form, history=history)  # which refuses a flat view with history
    view = {"reward": choose("reward", reward, REWARDS), "observation": form, "history": bool(history)}
    folder, survey = get_dataset_path(dataset_id), _Survey(player)
    with _drafting(folder) as draft:
        write_records(draft / "records.jsonl", survey.of(records))  # the spaces depend on all their rules
        view["observation_version"] = 1 if form == "options" else version_for(survey.rules)
        settings = view | survey.settings(opponents)
        spec = EnvSpec("CallBreak-v0", f"{RecordedEnv.__module__}:RecordedEnv", kwargs=settings)
        given = {name: metadata.pop(name) for name in _SCORES if metadata.get(name) is not None}
        about = {"description": "Call Break matches, an episode for each seat", **metadata}
        about["eval_env"] = _spec_of(metadata.get("eval_env") or spec)
        scores = _reference_scores(
            about["eval_env"], None if metadata.get("eval_env") else opponents, **given
        )
        _apart(functools.partial(_write, draft, player, view, spec, about, scores), dataset_id, draft)
        if (namespace := dataset_id.rpartition("/")[0]) and namespace not in list_local_namespaces():
            create_namespace(namespace)
        (draft / dataset_id).rename(folder)
    return minari.load_dataset(dataset_id)


def _spec_of(env: Any) -> EnvSpec:
    return cast(EnvSpec, gymnasium.spec(env) if isinstance(env, str) else getattr(env, "spec", env))


@contextlib.contextmanager
def _drafting(folder: Path) -> Iterator[Path]:
    """A hidden folder, which Minari does not list, in place of any that a killed writer has left."""
    draft, lock = (folder.with_name(f".{folder.name}.{kind}") for kind in ("draft", "lock"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked(lock, patience=1.5 * LEASE)).close()
        except BlockingIOError:
            raise ValueError(f"another process is making {folder}: choose another name or version") from None
        held.callback(lock.unlink, missing_ok=True)
        held.callback(shutil.rmtree, draft, ignore_errors=True)
        shutil.rmtree(draft, ignore_errors=True)
        if folder.exists():
            raise ValueError(
                f"there is already a data set in {folder}: choose another name or version, or delete it"
            )
        yield draft


class _Survey:
    """The rules and the opponents that `player` met, from one pass over the records."""

    def __init__(self, player: str | None) -> None:
        self._player, self._names = player, dict[str, None]()
        self.rules, self._lineups = dict[Rules, None](), Counter[tuple[str, ...]]()
        self._samples: dict[str, list[Record]] = {}  # the first matches of each opponent that has a recipe
        self._recipe = functools.cache(recipe_for)

    def of(self, records: Iterable[Record]) -> Iterator[Record]:
        """Those in which the player has a seat."""
        for record in records:
            if len(self._names) < 20:
                self._names.update(dict.fromkeys(record.players))
            if not (seats := _seats(record, self._player)):
                continue
            self.rules[record.rules] = None
            self._lineups.update(lineups := [opponents_of(record, seat) for seat in seats])
            for name in filter(self._recipe, {name for lineup in lineups for name in lineup}):
                if sum(len(each.moves) for each in self._samples.setdefault(name, [])) < _SAMPLE:
                    self._samples[name].append(record)
            yield record
        if not self._lineups:
            raise unknown("player", self._player, self._names) if self._names else _no_steps()

    def settings(self, opponents: Opponents | None) -> dict[str, Any]:
        """Those of a `RecordedEnv`, as JSON. Any `opponents` take the place of the records' names."""
        if opponents is None:
            lineups: dict[tuple[str, ...], float] = dict(self._lineups)
        else:
            lineups = _lineups_of(Pool(opponents))
        names = sorted({name for lineup in lineups for name in lineup})
        trusted = [name for name in names if opponents is not None or self._is_its_bot(name)]
        rules = list(map(str, self.rules))
        return {
            "rules": rules if rules[1:] else rules[0],
            "lineups": [
                [list(lineup), lineups[lineup] / sum(lineups.values())] for lineup in sorted(lineups)
            ],
            "bots": dict.fromkeys(names) | {name: self._recipe(name) for name in trusted},
        }

    def _is_its_bot(self, name: str) -> bool:
        """Anyone may be called "hard", and a file may have been trained on: so does it make these moves?"""
        try:
            if (spec := remade(recipe := self._recipe(name))) is None:
                return False
            if recipe and (recipe["temperature"] or recipe["bot"] in _BY_CHANCE):
                return True
            agreed = []
            for record in filter(lambda record: record.moves, self._samples[name]):
                (rows,) = to_arrays([record], player=name, history=True)
                obs = {key: getattr(rows, key) for key in ("observation", "action_mask", "moves", "habits")}
                agreed += list(make_bot(spec).act(obs) == rows.action) if len(rows.action) else []
        except ValueError:  # the file is no bot, or none for these rules
            return False
        return sum(agreed) >= _AGREEMENT * len(agreed)


def _seats(record: Record, player: str | None) -> list[int]:
    return [seat for seat, name in enumerate(record.players) if player in (None, name)]


def _no_steps() -> ValueError:
    return ValueError("there are no moves to make a data set of: give records, as from read_records(path)")


def _lineups_of(pool: Pool) -> dict[tuple[str, ...], float]:
    """The chance of each three opponents. A bot that is no text has only its class to go by."""
    names = [
        os.fspath(s) if isinstance(s, str | os.PathLike) else f"<{type(s).__name__}>" for s in pool.specs
    ]
    shares, odds = (np.diff(cumulative, prepend=0) for cumulative in pool.odds)
    chances = np.einsum("k,ka,kb,kc->abc", shares, *odds.swapaxes(0, 1))
    return {tuple(names[n] for n in three): float(chances[*three]) for three in np.argwhere(chances)}


def _reference_scores(
    spec: EnvSpec,
    opponents: Opponents | None,
    ref_min_score: float | None = None,
    ref_max_score: float | None = None,
    expert_policy: Callable[[Any], Any] | None = None,
    num_episodes_average_score: int = REFERENCE_MATCHES,
) -> dict[str, Any]:
    """Minari's own random policy ignores the mask, and so mostly has the lowest legal action played for it.
    With unknown opponents there is nothing to measure against."""
    from minari.utils import get_average_reference_score

    if expert_policy is not None and ref_max_score is not None:
        raise ValueError("expert_policy is there to measure ref_max_score: give only one of them")
    count = whole_number("num_episodes_average_score", num_episodes_average_score, 1)
    scores = {"ref_min_score": ref_min_score, "ref_max_score": ref_max_score}
    missing = [name for name, score in scores.items() if score is None]
    if opponents is None and not all(spec.kwargs.get("bots", {}).values()) and missing:
        if expert_policy is None and missing[1:]:
            return {}
        raise ValueError(
            "the records' opponents cannot be made again from their names, so no reference score can be "
            "measured: give opponents=, or both ref_min_score and ref_max_score"
        )
    for name in missing:
        with gymnasium.make(spec, **({} if opponents is None else {"opponents": opponents})) as env:  # type: ignore[arg-type]
            own = expert_policy if name == "ref_max_score" else None
            policy = own or _policy_of("hard" if name == "ref_max_score" else "random", env)
            scores[name] = get_average_reference_score(env, policy, count)
    measured = {"num_episodes_average_score": count} if missing else {}
    return {name: float(cast(float, score)) for name, score in scores.items()} | measured


def _policy_of(level: str, env: gymnasium.Env[Any, Any]) -> Callable[[Any], int]:
    """A built-in bot as the learner, in any view."""
    bot, table = make_bot(level, seed=0), cast(CallBreakEnv, env.unwrapped)
    by_option = env.action_space == spaces.action_space("options")

    def policy(_obs: Any) -> int:
        action = bot.act(obs := table.game.observe(cast(int, table.game.turn), history=True))
        return int(option_of(as_options(obs)[1][None], np.array([action]))[0] if by_option else action)

    return policy


def _apart(write: Callable[[str], None], dataset_id: str, draft: Path) -> None:
    """HDF5 crashes its process on a full disk, and Minari writes only where its environment says."""
    worker = Worker(write, {"MINARI_DATASETS_PATH": str(draft)})
    try:
        with naming(draft.parent):
            worker(dataset_id)
    except (WorkerDied, RuntimeError) as error:
        raise OSError(f"{dataset_id} could not be written: is there room in {draft.parent}?") from error
    finally:
        worker.stop()


def _write(
    draft: Path,
    player: str | None,
    view: dict[str, Any],
    spec: EnvSpec,
    about: dict[str, Any],
    scores: dict[str, Any],
    dataset_id: str,
) -> None:
    import minari
    from minari.data_collector import EpisodeBuffer

    sys.unraisablehook = lambda _: os._exit(1)  # h5py only prints the error of a write that it had put off
    warnings.filterwarnings("ignore", "`.*` is set to None")
    env: Any = gymnasium.Env()  # Minari wants the spec and the spaces, and the opponents may be unknown
    env.spec, env.action_space = spec, spaces.action_space(form := view["observation"])
    env.observation_space = spaces.observation_space(form, view["observation_version"], view["history"])
    episodes = _episodes(read_records(draft / "records.jsonl"), player, view)
    dataset = minari.create_dataset_from_buffers(
        dataset_id, (EpisodeBuffer(**e) for e in episodes), env, **about
    )
    if not len(dataset):
        raise _no_steps()
    dataset.storage.update_metadata(scores)
    for path in filter(Path.is_file, (draft / dataset_id).rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _episodes(
    records: Iterable[Record], player: str | None, view: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    for record in records:
        for seat in _seats(record, player):
            seen, actions, rewards, terminated, _ = episode_of(record, seat, **view)
            if not actions:
                continue
            columns = {key: np.stack([obs[key] for obs in seen]) for key in seen[0]}
            last, flat = np.arange(len(actions)) == len(actions) - 1, view["observation"] == "box"
            yield {
                "options": {"record": to_line(record), "seat": seat},
                "observations": columns.pop("observation") if flat else columns,
                "infos": columns if flat else None,  # the mask, as the env gives it
                "actions": np.array(actions),
                "rewards": np.array(rewards),
                "terminations": last & terminated,
                "truncations": last & (not terminated),
            }
