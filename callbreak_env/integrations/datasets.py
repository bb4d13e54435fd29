"""The reference data sets, made on the user's machine from fixed seeds. docs/offline.md is the manual."""

import copy
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots import player_for
from callbreak_env.bots.built_in import VariedBot
from callbreak_env.bots.lookup import style_names
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.cards import ACTIONS
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.moves import moves_at
from callbreak_env.game.players import Player, Players
from callbreak_env.game.seating import styles
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Views
from callbreak_env.integrations.minari import require_minari, to_minari, view_settings
from callbreak_env.policy.network import softmax
from callbreak_env.records import Record
from callbreak_env.rules import as_rules

# Any change to these, or to what they name, makes a new version of the data sets.
VERSION, MATCHES, RULES, OPPONENTS = 0, 10_000, "standard", "varied:train"
SAMPLER = "hard-v1 at temperature 1"
DATASETS = {  # the seed, the players who take turns to be the learner, and the digest of all the matches
    "random": (732_000_001, ("random",), "0784e3f5923e5668"),
    "normal": (732_000_002, ("normal",), "c2a9c8d46f8f2a25"),
    "hard-v1": (732_000_003, (SAMPLER,), "46683b84655e6064"),
    "mix": (732_000_004, ("random", "normal", SAMPLER), "bec81fc8f0671daf"),
}
# The mean points of `random` and of `hard-v1` in a match against those opponents, over 100,000 matches.
SCORES = {"ref_min_score": -31.24, "ref_max_score": 12.02}
MAX_MATCHES = 1_000_000
_BLOCK = 500  # matches in play at once


def reference_dataset(
    name: str,
    observation: str = "packed",
    history: bool = False,
    *,
    matches: int = MATCHES,
    progress: Callable[[str, int], object] = lambda stage, done: None,
) -> Any:
    """The Minari data set of `random`, `normal`, `hard-v1` or `mix`, which is made if it is not yet here.
    It is stored packed, and each episode is given in the env's `observation` as it is read.

    Fewer `matches` are the first so many. `progress` is told how many are through each stage."""
    require_minari()
    import minari
    from minari.storage import get_dataset_path

    from callbreak_env.integrations.minari_views import viewed

    name, matches = choose("data set", name, DATASETS), whole_number("matches", matches, 1, MAX_MATCHES)
    view, dataset_id = view_settings(observation, history), f"callbreak/{name}-v{VERSION}"
    if matches != MATCHES:
        dataset_id = f"callbreak/{name}-{matches}-v{VERSION}"
    description = f"Call Break's reference data set {name}: {matches:,} matches against three of {OPPONENTS}"
    if not get_dataset_path(dataset_id).exists():
        to_minari(
            matches_of(name, matches, functools.partial(progress, "Playing")),
            dataset_id,
            player=DATASETS[name][1],
            observation="packed",
            opponents=OPPONENTS,
            infos=_probabilities,
            progress=functools.partial(progress, "Writing"),
            algorithm_name=", ".join(DATASETS[name][1]),
            description=description,
            **cast(Any, SCORES),
        )
    dataset = minari.load_dataset(dataset_id)
    about, remedy = dataset.storage.metadata, f"minari.delete_dataset({dataset_id!r})"
    if (about.get("description"), len(dataset)) != (description, matches):
        raise ValueError(f"the local {dataset_id} is not the reference data set: move it, or call {remedy}")
    if matches == MATCHES and about["digest"] != DATASETS[name][2]:
        message = f"the matches of {dataset_id} differ from the reference: its digest is {about['digest']}"
        warnings.warn(f"{message}. Say so with any result, or make it anew after {remedy}", stacklevel=2)
    return dataset if view == view_settings("packed", False) else viewed(dataset, view)


@functools.cache
def _player(name: str) -> Player:
    """The network runs in float64. In float32, rounding would change a few moves from machine to machine."""
    if name != SAMPLER:
        return player_for(name)
    bot = cast(NeuralBot, copy.deepcopy(player_for("hard-v1"))).sampling(1, seed=0)
    layers = bot.network.layers
    layers.weights = {key: weights.astype(np.float64) for key, weights in layers.weights.items()}
    return bot


def matches_of(name: str, matches: int, progress: Callable[[int], object] = int) -> Iterator[Record]:
    """All luck comes from each match's own stream, so the batch changes nothing."""
    seed, learners, _ = DATASETS[name]
    rules, others = as_rules(RULES), cast(VariedBot, player_for(OPPONENTS))
    for start in range(0, matches, _BLOCK):
        numbers = np.arange(start, min(start + _BLOCK, matches))
        tables, rows = Tables(len(numbers), rules), np.arange(len(numbers))
        tables.keep_rounds()
        tables.reset(seed, streams=numbers)
        players = Players(len(tables), dict(enumerate([*map(_player, learners), others])))
        seated = np.full((len(tables), 4), len(learners))
        seated[rows, numbers % 4] = numbers % len(learners)
        while not tables.over.all():
            tables.step(players.move(tables, seated[rows, tables.turn], np.empty_like(rows)))
        for row, number in enumerate(numbers.tolist()):
            names = style_names(others, styles(tables, np.full(4, row), np.arange(4)))
            names[number % 4] = learners[number % len(learners)]
            yield Record.from_moves(rules, moves_at(tables, row), names)
        progress(start + len(tables))


def _probabilities(name: str, observations: Observation) -> dict[str, Array]:
    """The player's chance of each action at each step. The last observation, of the end, gets zeros."""
    legal = observations["action_mask"]
    views, bot = Views.from_observation(observations["observation"][:-1]), _player(name)
    chances, rows = np.zeros((len(legal), ACTIONS + 1), np.float32), np.arange(len(views))
    if isinstance(bot, NeuralBot):
        actions, logits = bot.rate(views)
        chances[rows[:, None], actions] = softmax(logits)  # -1, no option, lands in the last column
    elif name == "random":
        chances[rows, :ACTIONS] = legal[rows] / legal[rows].sum(axis=1, keepdims=True)
    else:
        chances[rows, bot.decide(views)] = 1
    return {"probabilities": chances[:, :ACTIONS]}
