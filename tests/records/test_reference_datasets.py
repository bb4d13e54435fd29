"""The reference data sets, their views, and the manual's clone."""

import pickle
import re
import shutil
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
import torch

from callbreak_env import make_bot
from callbreak_env.integrations import datasets
from callbreak_env.integrations.minari import digest_of
from callbreak_env.records import reference_dataset

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(path := tmp_path_factory.mktemp("minari")))
        yield path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("random", "0784e3f5923e5668"),
        ("normal", "c2a9c8d46f8f2a25"),
        ("hard-v1", "46683b84655e6064"),
        ("mix", "bec81fc8f0671daf"),
    ],
)
def test_version_0_is_fixed(name, digest):
    assert digest_of(datasets.matches_of(name, datasets.MATCHES)) == digest == datasets.DATASETS[name][2]


def test_fewer_matches_are_the_first_ones_in_any_batch(monkeypatch):
    whole = list(datasets.matches_of("mix", 12))
    monkeypatch.setattr(datasets, "_BLOCK", 5)
    assert list(datasets.matches_of("mix", 7)) == whole[:7]


@pytest.mark.parametrize(("observation", "history"), [("packed", False), ("options", True), ("box", False)])
def test_each_view_is_that_of_its_env_and_has_the_players_chances(observation, history):
    dataset = pickle.loads(pickle.dumps(reference_dataset("mix", observation, history, matches=6)))
    env, abouts = (
        dataset.recover_environment(eval_env=True),
        list(dataset.storage.get_episode_metadata(range(6))),
    )
    assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
    assert dataset.total_steps == dataset.storage.total_steps == sum(map(len, dataset))
    assert [about["player"] for about in abouts] == ["random", "normal", "hard-v1 at temperature 1"] * 2
    for episode, about in zip(dataset, abouts, strict=True):
        (obs, info), chances = env.reset(options=about["options"]), episode.infos["probabilities"]
        assert list(about["opponents"]) == [name.split()[0] for name in info["opponents"]]
        assert chances.sum(axis=1) == pytest.approx([1] * len(episode) + [0], abs=1e-6)
        for step, action in enumerate(episode.actions):
            rows = episode.observations if observation != "box" else {"observation": episode.observations}
            seen = obs if observation != "box" else {"observation": obs}
            assert rows.keys() == seen.keys() and all(
                np.array_equal(rows[key][step], seen[key]) for key in rows
            )
            assert chances[step, action] > 0 and not chances[step][info["action_mask"] == 0].any()
            obs, reward, _, _, info = env.step(action)
            assert reward == episode.rewards[step]


def test_the_chances_are_those_of_the_bots():
    by_luck, by_rules, sampled = reference_dataset("mix", matches=6).iterate_episodes(range(3))
    legal = by_luck.observations["action_mask"][:-1]
    assert by_luck.infos["probabilities"][:-1] == pytest.approx(legal / legal.sum(axis=1, keepdims=True))
    moves = make_bot("normal").act({"observation": by_rules.observations["observation"][:-1]})
    assert (by_rules.infos["probabilities"][:-1] == np.eye(65)[moves]).all() and (
        moves == by_rules.actions
    ).all()
    # `probabilities` shares an option's chance among touching cards, of which the bot plays the lowest.
    shared = make_bot("hard-v1").probabilities({"observation": sampled.observations["observation"][:-1]})
    own = sampled.infos["probabilities"][:-1]
    assert (own.cumsum(axis=1) - own)[own > 0] == pytest.approx(
        (shared.cumsum(axis=1) - shared)[own > 0], abs=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "score"), [("random", 0), ("hard-v1", 1)])
def test_the_reference_scores_are_those_of_the_env(name, score):
    dataset, bot = reference_dataset("mix", matches=6), make_bot(name, 0)
    ((opponents, _),) = dataset.env_spec.kwargs["lineups"]
    envs = gymnasium.make_vec("CallBreak-v0", 1500, opponents=opponents)
    (obs, _), returns = envs.reset(seed=0), 0
    for _ in range(70):
        obs, rewards, *_ = envs.step(bot.act(obs))
        returns += rewards
    scores = minari.get_normalized_score(dataset, returns)
    assert scores.mean() == pytest.approx(score, abs=3 * scores.std() / 1500**0.5)


def test_a_view_is_filtered_sampled_and_copied_but_never_changed():
    view = reference_dataset("mix", "options", matches=6)
    won = view.filter_episodes(lambda episode: episode.rewards.sum() > 0)
    assert (
        won.episode_indices.tolist() == [1, 2, 4, 5] and "options" in won.sample_episodes(1)[0].observations
    )
    with pytest.raises(ValueError, match="cannot be changed"):
        view.update_dataset_from_buffer([])
    copied = minari.combine_datasets([won], "copy-v0")
    assert np.array_equal(copied[0].observations["options"], view[1].observations["options"])


def test_what_a_release_stored_opens_and_another_data_set_under_its_name_is_refused(folder, monkeypatch):
    stored = ROOT / "tests" / "fixtures" / "dataset-v0"
    shutil.copytree(stored, folder / "callbreak" / "mix-3-v0")
    dataset = reference_dataset("mix", "options", matches=3)
    assert dataset.storage.metadata["digest"] == digest_of(datasets.matches_of("mix", 3))
    assert np.array_equal(dataset[2].actions, reference_dataset("mix", "options", matches=6)[2].actions)
    for name, matches in [("mix", 4), ("normal", 3)]:
        shutil.copytree(stored, folder / "callbreak" / f"{name}-{matches}-v0")
        with pytest.raises(ValueError, match="is not the reference data set"):
            reference_dataset(name, matches=matches)
    shutil.copytree(stored, folder / "callbreak" / "mix-v0")
    monkeypatch.setattr(datasets, "MATCHES", 3)
    with pytest.warns(UserWarning, match="differ from the reference"):
        reference_dataset("mix", matches=3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "hard"}, "Did you mean 'hard-v1'"),
        ({"matches": 0}, "from 1 to"),
        ({"observation": "box", "history": True}, "has none"),
    ],
)
def test_a_mistake_is_refused_before_the_work(settings, message):
    with pytest.raises(ValueError, match=message):
        reference_dataset(**{"name": "mix"} | settings)


@pytest.mark.slow
def test_the_manual_clones_hard_v1_in_under_30_lines():
    code, *rest = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "offline.md").read_text("utf-8"), re.DOTALL
    )
    assert len(code.splitlines()) < 30
    torch.set_num_threads(1)
    short = code.replace('"hard-v1"', '"hard-v1", matches=200').replace("range(1000)", "range(30)")
    exec("\n".join([short, *rest]), found := {})
    assert found["scores"].mean() > 0.75
