"""Records as a Minari data set that carries its env. docs/records.md is the manual."""

import contextlib
import functools
import hashlib
import inspect
import json
import os
import re
import shutil
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from callbreak_env.arrays import Array
from callbreak_env.bots import make_bot, player_for
from callbreak_env.bots.pool import Opponents, Pool
from callbreak_env.envs import spaces
from callbreak_env.envs.recorded import RecordedEnv, opponents_of, recipe_for, remade
from callbreak_env.envs.single import CallBreakEnv
from callbreak_env.errors import choose, whole_number
from callbreak_env.files import LEASE, locked, naming
from callbreak_env.game.players import Player, Players
from callbreak_env.game.tables import REWARDS
from callbreak_env.game.views import as_options, option_of, version_for
from callbreak_env.heuristics.styles import drawn_from
from callbreak_env.processes import Worker, WorkerDied
from callbreak_env.records import Record, read_records, write_records
from callbreak_env.records.arrays import Names, with_seats
from callbreak_env.records.episodes import episode_of
from callbreak_env.records.record import to_line

REFERENCE_MATCHES = 100  # for each reference score, as in Minari
_BY_CHANCE = ("random", "varied", "search", "expert")  # their moves follow from a seed that no record has
_MOST_STYLES = 8  # that an env seats as the records do. With more, it draws from their populations
_AT_A_TIME = 32  # episodes written
_SAMPLE = 500  # moves of an opponent, on which its name is checked
_AGREEMENT = 0.95  # short of all, as a near tie may fall the other way on another machine
_SCORES = ("ref_min_score", "ref_max_score", "expert_policy", "num_episodes_average_score")
_NO_STEPS = "there are no moves to make a data set of: give records, as from read_records(path)"
Lineups: TypeAlias = Mapping[tuple[str, ...], float]  # the weight of each three opponents, in play order
Recipes: TypeAlias = dict[str, dict[str, Any] | None]  # by name
Infos: TypeAlias = Callable[[str, Any], dict[str, Array]]  # from a player's name and its observations


def to_minari(
    records: Iterable[Record],
    dataset_id: str,
    reward: str = "score",
    player: Names = None,
    *,
    observation: str = "dict",
    history: bool = False,
    opponents: Opponents | None = None,
    infos: Infos | None = None,
    progress: Callable[[int], object] | None = None,
    **metadata: Any,
) -> Any:
    """Make a local Minari data set, whole or not at all, with an episode for each seat of each match, and
    return it. `player` keeps the seats of one name, or of several.

    Its env has these settings and the records' opponents, unless `opponents` says who they were.
    `metadata`, such as `author`, goes to Minari. The reference scores are by default those of random legal
    play and of `hard`. `infos` gives more arrays for an episode, and `progress` is told how many episodes
    are written."""
    require_minari()
    import minari
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    if not (isinstance(dataset_id, str) and re.fullmatch(r"(\w[-\w]+/)*[-\w]+-v\d+", dataset_id)):
        raise ValueError(f"dataset_id must be like callbreak/expert-v0, not {dataset_id!r:.100}")
    inspect.signature(minari.create_dataset_from_buffers).bind(dataset_id, [], None, **metadata)
    view = {"reward": choose("reward", reward, REWARDS)} | view_settings(observation, history)
    with _drafting(folder := get_dataset_path(dataset_id)) as draft:
        saved = draft / "records.jsonl"  # to be read again, as the env and its spaces depend on all of them
        if not write_records(saved, (record for _, record, _ in with_seats(records, player))):
            raise ValueError(_NO_STEPS)
        rules = list(dict.fromkeys(record.rules for record in read_records(saved)))
        view["observation_version"] = 1 if view["observation"] == "options" else version_for(rules)
        lineups, bots = _recorded_opponents(saved, player) if opponents is None else _given(Pool(opponents))
        settings = view | {
            "rules": list(map(str, rules)) if rules[1:] else str(rules[0]),
            "lineups": [[list(three), lineups[three] / sum(lineups.values())] for three in sorted(lineups)],
            "bots": {name: bots.get(name) for name in sorted(set(chain(*lineups)))},
        }
        spec = EnvSpec("CallBreak-v0", f"{RecordedEnv.__module__}:RecordedEnv", kwargs=settings)
        given = {name: metadata.pop(name) for name in _SCORES if metadata.get(name) is not None}
        about = {"description": "Call Break matches, an episode for each seat", **metadata}
        about["eval_env"] = _spec_of(metadata.get("eval_env") or spec)
        scores = _reference_scores(
            about["eval_env"], None if metadata.get("eval_env") else opponents, **given
        )
        scores["digest"] = digest_of(read_records(saved))
        episodes = functools.partial(_episodes, saved, player, view, infos)
        write = functools.partial(_write, episodes, spec, about, scores, dataset_id)
        with contextlib.closing(_apart(write, dataset_id, draft)) as counts:
            for count in counts:
                if progress is not None:
                    progress(count)
        if (namespace := dataset_id.rpartition("/")[0]) and namespace not in list_local_namespaces():
            create_namespace(namespace)
        (draft / dataset_id).rename(folder)
    return minari.load_dataset(dataset_id)


def require_minari() -> None:
    if not find_spec("minari") or not find_spec("h5py"):
        raise ValueError("a Minari data set needs minari and h5py: pip install 'callbreak-env[minari]'")


def view_settings(observation: str, history: bool) -> dict[str, Any]:
    form = choose("observation", observation, spaces.FORMS)
    spaces.observation_space(form, history=history)  # which refuses a flat view with history
    return {"observation": form, "history": bool(history)}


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


def _recorded_opponents(saved: Path, player: Names) -> tuple[Lineups, Recipes]:
    """How often `player` met each three, and the recipe of each name that its moves bear out."""
    seated = with_seats(read_records(saved), player)
    lineups = Counter(opponents_of(record, seat) for _, record, seats in seated for seat in seats)
    sources = {name: found for name in set(chain(*lineups)) if (found := drawn_from(name))}
    if len(sources) > _MOST_STYLES:
        met, lineups = lineups, Counter()
        for three, count in met.items():
            lineups[tuple(sources.get(name, [name])[0] for name in three)] += count
    return lineups, {name: recipe_for(name) for name in set(chain(*lineups)) if _is_its_bot(name, saved)}


def _is_its_bot(name: str, saved: Path) -> bool:
    """Anyone may be called "hard", and a file may have been trained on: so does it make these moves?"""
    try:
        if not (recipe := recipe_for(name)) or (bot := remade(recipe)) is None:
            return False
        if recipe["temperature"] or recipe["bot"].partition(":")[0] in _BY_CHANCE:
            return True
        agreed = list(islice(_agreement(player_for(bot), name, saved), _SAMPLE))
    except ValueError:  # the file is no bot, or none for these rules
        return False
    return sum(agreed) >= _AGREEMENT * len(agreed)


def _agreement(bot: Player, name: str, saved: Path) -> Iterator[bool]:
    """Whether `bot` makes each move of `name`. It is asked in order, as it may remember its match."""
    for _, record, seats in with_seats(read_records(saved), name):
        game, players = record.game(0), Players(None, {0: bot}, streams={})
        for move in record.moves:
            if game.turn in seats:
                yield players.ask(0, game.mover_view()).item() == move
            game.step(move)


def _given(pool: Pool) -> tuple[Lineups, Recipes]:
    """The chance of each three, and the recipes. An object has none, as it may give itself any name."""
    shares, odds = (np.diff(cumulative, prepend=0) for cumulative in pool.odds)
    chances, names = np.einsum("k,ka,kb,kc->abc", shares, *odds.swapaxes(0, 1)), pool.names
    lineups = {tuple(names[n] for n in three): float(chances[*three]) for three in np.argwhere(chances)}
    named = zip(names, pool.specs, strict=True)
    return lineups, {name: recipe_for(name) for name, bot in named if isinstance(bot, str | os.PathLike)}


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


def digest_of(records: Iterable[Record]) -> str:
    """Of who played, and of every card and call."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(json.dumps([record.players, record.dealer, record.deals, record.actions]).encode())
    return digest.hexdigest()[:16]


def _apart(write: Callable[[], Iterator[int]], dataset_id: str, draft: Path) -> Generator[int, None, None]:
    """HDF5 crashes its process on a full disk, and Minari writes only where its environment says."""
    begun: list[Iterator[int]] = []

    def go_on(_: None) -> int | None:
        begun[:] = begun or [write()]
        return next(begun[0], None)

    worker = Worker(go_on, {"MINARI_DATASETS_PATH": str(draft)})
    try:
        with naming(draft.parent):
            yield from iter(lambda: worker(None), None)
    except (WorkerDied, RuntimeError) as error:
        raise OSError(f"{dataset_id} could not be written: is there room in {draft.parent}?") from error
    finally:
        worker.stop()


def _write(
    episodes: Callable[[], Any], spec: EnvSpec, about: dict[str, Any], scores: dict[str, Any], dataset_id: str
) -> Iterator[int]:
    """Now and then, it yields the number of episodes so far."""
    import minari

    sys.unraisablehook = lambda _: os._exit(1)  # h5py only prints the error of a write that it had put off
    warnings.filterwarnings("ignore", "`.*` is set to None")
    env: Any = gymnasium.Env()  # Minari wants the spec and the spaces, and the opponents may be unknown
    env.spec, view = spec, spec.kwargs
    env.action_space = spaces.action_space(form := view["observation"])
    env.observation_space = spaces.observation_space(form, view["observation_version"], view["history"])
    storage = minari.create_dataset_from_buffers(dataset_id, [], env, **about).storage
    left, count = episodes(), 0
    while some := list(islice(left, _AT_A_TIME)):
        buffers, names = zip(*some, strict=True)
        storage.update_episodes(buffers)
        storage.update_episode_metadata(names, range(count, count := count + len(some)))
        yield count
    if not count:
        raise ValueError(_NO_STEPS)
    storage.update_metadata(scores)
    for path in filter(Path.is_file, storage.data_path.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _episodes(saved: Path, player: Names, view: dict[str, Any], infos: Infos | None) -> Iterator[Any]:
    """Each as Minari takes it, with its metadata."""
    from minari.data_collector import EpisodeBuffer

    for _, record, seats in with_seats(read_records(saved), player):
        for seat in seats:
            if len((fields := episode_fields(record, seat, view))["actions"]):
                name, more = record.players[seat], fields.pop("infos")
                more |= infos(name, fields["observations"]) if infos else {}
                options = {"record": to_line(record), "seat": seat}
                own, *others = map(_storable, [name, *opponents_of(record, seat)])
                buffer = EpisodeBuffer(options=options, infos=more or None, **fields)
                yield buffer, {"player": own, "opponents": others}


def _storable(name: str) -> str:
    """HDF5 takes only UTF-8, with no NUL. The record has the name as it is."""
    return name.replace("\0", " ").encode(errors="replace").decode()


def episode_fields(record: Record, seat: int, view: dict[str, Any]) -> dict[str, Any]:
    """Under Minari's names."""
    seen, actions, rewards, terminated, _ = episode_of(record, seat, **view)
    last, flat = np.arange(len(actions)) == len(actions) - 1, view["observation"] == "box"
    return {
        "observations": seen.pop("observation") if flat else seen,
        "infos": seen if flat else {},  # the mask, as the env gives it
        "actions": np.array(actions),
        "rewards": np.array(rewards),
        "terminations": last & terminated,
        "truncations": last & (not terminated),
    }
