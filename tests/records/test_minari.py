"""Records as a data set of the real Minari, and the env that it gives back."""

import dataclasses
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest

from callbreak_env import Game, evaluate, make_bot
from callbreak_env.envs.recorded import RecordedEnv, recipe_for, remade
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.records import Record, read_records, to_arrays, to_minari
from callbreak_env.records.episodes import episode_of
from callbreak_env.records.record import to_line

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
QUICK = {"num_episodes_average_score": 1}
ANTICLOCKWISE = "trump_to_win,direction=anticlockwise,hidden_calls,score_scale=10,rounds=2"


@pytest.fixture(autouse=True)
def datasets(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


@pytest.fixture
def played(tmp_path):
    def play(bot, opponents, rules="rounds=2", matches=4):
        (path := tmp_path / "played.jsonl").unlink(missing_ok=True)
        evaluate(bot, opponents, matches=matches, rules=rules, record=path)
        return list(read_records(path))

    return play


def cut(record, moves, dealt=True):
    game = record.game(moves)
    short = Record.from_game(game, record.players)
    return short if dealt else dataclasses.replace(short, deals=short.deals[:-1], actions=short.actions[:-1])


def assert_replays(env, options, observations, actions, rewards, terminated):
    """`observations` has a row for each step, or a dict of such."""
    seen, paid, ends = [env.reset(options=options)[0]], [], []
    for action in actions:
        obs, reward, *end, _ = env.step(action)
        seen.append(obs), paid.append(reward), ends.append(tuple(end))
    if isinstance(observations, dict):
        assert seen[0].keys() == observations.keys()
        assert all(np.array_equal([obs[key] for obs in seen], rows) for key, rows in observations.items())
    else:
        assert np.array_equal(seen, observations)
    assert paid == list(rewards)
    assert ends == [(False, False)] * (len(actions) - 1) + [(terminated, not terminated)]


@pytest.mark.parametrize(
    ("observation", "history", "reward"),
    [("dict", True, "score"), ("packed", False, "win"), ("options", True, "margin"), ("box", False, "score")],
)
def test_the_recovered_env_replays_every_episode(played, observation, history, reward):
    records = played("random", ["varied", "easy", "random"], ANTICLOCKWISE)[:2] + played("normal", "easy")[:1]
    records += [cut(records[0], 70), cut(records[2], 56, dealt=False), cut(records[2], 0)]
    to_minari(iter(records), "ours/all-v0", reward, observation=observation, history=history, **QUICK)
    dataset = minari.load_dataset("ours/all-v0")
    assert [e.terminations[-1] for e in dataset] == [True] * 12 + [False] * 8
    for env in (dataset.recover_environment(), dataset.recover_environment(eval_env=True)):
        assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
        for e, about in zip(dataset, dataset.storage.get_episode_metadata(range(20)), strict=True):
            assert_replays(env, about["options"], e.observations, e.actions, e.rewards, e.terminations[-1])
            assert e.truncations.tolist() == [False] * (len(e) - 1) + [not e.terminations[-1]]
    if reward == "score":
        totals = [total for record in records[:3] for total in record.game().totals]
        assert [e.rewards.sum() for e in dataset][:12] == pytest.approx(totals)
    if observation == "box":
        (rows,) = to_arrays(records[:1], observation_version=1)
        assert np.array_equal(dataset[0].observations[:-1], rows.observation[:28])
        assert np.array_equal(dataset[0].infos["action_mask"][:-1], rows.action_mask[:28])


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize(
    "rules", ["must_win,must_trump,rounds=2", "rounds=1,max_call=1,tiebreak=extra_round"]
)
def test_options_replay_though_a_higher_touching_card_was_played(played, rules, history):
    view = {"observation": "options", "history": history}
    env = RecordedEnv([], {}, "easy", rules=rules, **view)
    for record in played("random", "random", rules, 8):
        for part, seat in [(record, 0), (record, 3), (cut(record, 41), 1)]:
            seen, actions, rewards, over, _ = episode_of(part, seat, **view)
            assert_replays(env, {"record": to_line(part), "seat": seat}, seen, actions, rewards, over)
            assert not over or sum(rewards) == pytest.approx(record.game().totals[seat])


def test_a_round_that_is_all_forced_has_one_step():
    game = Game("rounds=1,max_call=1", hands=np.arange(52).reshape(4, 13), dealer=0)
    while not game.over:
        game.step(game.legal_actions()[-1])
    seen, actions, rewards, over, _ = episode_of(record := Record.from_game(game), 2, observation="options")
    env = RecordedEnv([], {}, "easy", rules=game.rules, observation="options")
    assert actions == [0]
    assert_replays(env, {"record": to_line(record), "seat": 2}, seen, actions, rewards, over)


def test_the_opponents_make_their_recorded_moves_by_themselves(played):
    records = played("hard", ["normal:kiran", "hard", "easy"], ANTICLOCKWISE)
    records = [
        dataclasses.replace(r, players=np.roll(["me", *records[0].players[1:]], n).tolist())
        for n, r in enumerate(records)
    ]
    dataset = to_minari(records, "hard-v0", player="me", observation="options", **QUICK)
    for seat, (record, e) in enumerate(zip(records, dataset, strict=True)):
        env, deals = dataset.recover_environment(seat=seat), {"hands": record.deals, "dealer": record.dealer}
        assert_replays(env, deals, e.observations, e.actions, e.rewards, True)
        assert len(e) < 28 and env.unwrapped.opponents_at() == ("easy", "hard", "normal:kiran")


def test_after_another_move_the_records_own_opponents_play_on_with_its_deals(played):
    record = played("random", ["easy", "normal", "easy:kiran"], "rounds=3")[1]
    names = ("easy", "normal", "easy:kiran", "random")
    env = RecordedEnv([(["random"] * 3, 1)], {name: recipe_for(name) for name in names}, rules="rounds=3")
    plain = gymnasium.make("callbreak_env:CallBreak-v0", opponents=names[:3], rules="rounds=3", seat=1)
    obs, _ = env.reset(options={"record": to_line(record), "seat": 1})
    plain.reset(options={"hands": record.deals, "dealer": record.dealer})
    for step, recorded in enumerate(episode_of(record, 1).actions):
        action = recorded if step < 5 else obs["action_mask"].argmax()
        (obs, *ours, _), (expected, *theirs, _) = env.step(action), plain.step(action)
        assert ours == theirs and np.array_equal(obs["observation"], expected["observation"])
    assert ours[1] and env.unwrapped.game.history != record.game().history
    env.reset(seed=0)
    assert env.unwrapped.opponents_at() == ("random",) * 3


def test_a_pool_and_the_reference_scores(played):
    sampler = make_bot("hard", 0, temperature=0.5)
    records = played("normal", "easy", matches=12) + played("normal", [sampler, "varied", "random"])
    dataset = to_minari(records, "pool-v0", player="normal", num_episodes_average_score=30)
    env, met = dataset.recover_environment(), []
    for seed in range(200):
        env.reset(seed=seed)
        met.append(tuple(name.partition(":")[0] for name in env.unwrapped.opponents_at()))
    assert set(met) == {("easy",) * 3, ("hard at temperature 0.5", "varied", "random")}
    assert 130 < met.count(("easy",) * 3) < 170
    about = dataset.storage.metadata
    assert -16 < about["ref_min_score"] < -8 and 3 < about["ref_max_score"] < 9  # in two rounds
    assert 0.7 < minari.get_normalized_score(dataset, np.mean([e.rewards.sum() for e in dataset])) < 1.1


def test_a_few_styles_sit_down_again_and_many_stand_for_their_population(played):
    for name, opponents, matches in [("few-v0", "varied:40:kiran", 4), ("many-v0", "varied:test:kiran", 12)]:
        dataset = to_minari(played("easy", opponents, matches=matches), name, player="easy", **QUICK)
        assert dataset.env_spec.kwargs["lineups"] == [[[opponents] * 3, 1]]
        (about,), env = dataset.storage.get_episode_metadata([0]), dataset.recover_environment()
        _, info = env.reset(options=about["options"])
        other = next(action for action in range(53, 65) if action != dataset[0].actions[0])
        assert env.step(other)[-1]["opponents"] == tuple(name.split()[0] for name in info["opponents"])
        assert np.isfinite(env.unwrapped.styles_at()).all()


def test_opponents_that_cannot_be_made_again_are_asked_for(played, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("trap.py").write_text("raise SystemExit")
    (record, *_) = played("random", "random")
    names = [("me", "learner", "trap:bot", "normal"), ("me", "player_0", "played.jsonl", "easy (2)")]
    records = [dataclasses.replace(record, players=players) for players in names]
    dataset = to_minari(records, "who-v0", player="me")
    for eval_env in (False, True):
        with pytest.raises(ValueError, match="opponents=") as error:
            dataset.recover_environment(eval_env)
        assert all(repr(name) in str(error.value) for players in names for name in players[1:])
    assert "ref_min_score" not in dataset.storage.metadata
    (about,), e = dataset.storage.get_episode_metadata([0]), dataset[0]
    env = dataset.recover_environment(opponents="easy")
    assert_replays(env, about["options"], e.observations, e.actions, e.rewards, True)
    with pytest.raises(ValueError, match="give opponents="):
        to_minari(records, "told-v0", player="me", ref_max_score=9)
    told = to_minari(
        records, "told-v0", player="me", opponents="easy+normal+random", ref_max_score=9, **QUICK
    )
    (env := told.recover_environment()).reset()
    assert env.unwrapped.opponents_at() == ("easy", "normal", "random")
    assert told.storage.metadata["ref_min_score"] < told.storage.metadata["ref_max_score"] == 9


def test_a_bot_object_is_never_made_again_as_another_bot(played):
    def normal(obs):
        return obs["action_mask"].argmax()

    opponents = [normal, make_bot("varied", seed=3), "easy"]
    records = played("random", opponents)
    for name, told in [("found-v0", None), ("told-v0", opponents)]:
        dataset = to_minari(records, name, player="random", opponents=told, **QUICK)
        with pytest.raises(ValueError, match="against 'normal', 'varied with seed 3', which cannot"):
            dataset.recover_environment()


def test_a_recipe_is_a_level_or_an_unchanged_file(tmp_path):
    file = shutil.copy(shipped("hard"), tmp_path / "a.safetensors")
    assert remade(recipe_for("HARD:Kiran (2)")) == "hard:kiran"
    assert remade(recipe := json.loads(json.dumps(recipe_for(f"{file}:pasang")))) == f"{file}:pasang"
    shutil.copy(shipped("hard-v1"), file)
    assert remade(recipe) is None
    for name in ("http://127.0.0.1:1/", "os:getcwd", "", "\0", "a" * 5000, "hard at temperature e"):
        assert recipe_for(name) is None
    assert remade({"bot": "os:getcwd", "temperature": 0, "sha256": None}) is None


def test_a_failure_leaves_no_data_set_and_harms_none(monkeypatch, datasets):
    records = list(read_records(FIXTURE))
    to_minari(records, "kept-v0", author="me")
    for arguments, message in [
        ((records, "kept-v0"), "already a data set"),
        ((records, "mine"), "must be like"),
        (([], "mine-v0"), "no moves"),
        (([cut(records[0], 1)], "mine-v0"), "no moves"),
        ((records, "mine-v0", "score", "nobody"), "Choose from: Maya, Kiran"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_minari(*arguments)
    with pytest.raises(ValueError, match="history=True"):
        to_minari(records, "mine-v0", observation="box", history=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
        with pytest.raises(OSError, match=r"room|too large"):
            to_minari(records * 5, "mine-v0")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in datasets.iterdir()] == ["kept-v0"]
    assert minari.load_dataset("kept-v0").storage.metadata["author"] == {"me"}
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(ValueError, match=r"callbreak-env\[minari\]"):
        to_minari(records, "mine-v0")


@pytest.mark.slow
def test_a_kill_leaves_no_data_set_and_blocks_no_retry(datasets):
    program = (
        f"from callbreak_env.records import *; to_minari([*read_records({str(FIXTURE)!r})] * 500, 'a-v0')"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        try:
            while process.poll() is None and not any(datasets.rglob("*.hdf5")):
                time.sleep(0.01)
            with pytest.raises(ValueError, match="another process is making"):
                to_minari(read_records(FIXTURE), "a-v0")
        finally:
            process.kill()
    assert not minari.list_local_datasets()
    assert len(to_minari(read_records(FIXTURE), "a-v0")) == 8
    assert [path.name for path in datasets.iterdir()] == ["a-v0"]
