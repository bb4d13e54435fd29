"""The native vector env, against Gymnasium's SyncVectorEnv over the single env."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from callbreak_env import IllegalActionError, make_bot
from callbreak_env.records import read_records

ID = "callbreak_env:CallBreak-v0"
HANDS = np.arange(52).reshape(13, 4).T
pytestmark = pytest.mark.filterwarnings("ignore:.*lowest legal action")


class Highest:
    def act(self, obs):
        return 64 - obs["action_mask"][..., ::-1].argmax(axis=-1)


def pair(mode, count=5, **options):
    native = gymnasium.make_vec(ID, count, autoreset_mode=mode, **options)
    sync = gymnasium.make_vec(ID, count, "sync", {"autoreset_mode": mode}, **options)
    assert type(native).__name__ == "CallBreakVectorEnv"
    return native, sync


def alike(envs, method, *args, **kwargs):
    ours, theirs = (getattr(env, method)(*args, **copy.deepcopy(kwargs)) for env in envs)
    assert data_equivalence(ours, theirs, exact=True)
    return ours


def play_alike(envs, steps):
    """Random play with some illegal actions. Returns how many matches ended."""
    rng, ended, count = np.random.default_rng(0), 0, envs[0].num_envs
    for _ in range(steps):
        actions = (envs[0].action_masks() * rng.random((count, 65))).argmax(axis=1)
        actions[rng.random(count) < 0.1] = 7
        done = np.logical_or(*alike(envs, "step", actions)[2:4])
        ended += done.sum()
        if done.any() and envs[0].metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            alike(envs, "reset", options={"reset_mask": done})
    return ended


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"rules": "rounds=2"},
        {"rules": "tournament,rounds=1,tiebreak=extra_round", "opponents": "random", "reward": "win"},
        {"rules": "hidden_calls,rounds=1", "opponents": {"easy": 1, Highest(): 1}, "observation": "box"},
        {"rules": "direction=anticlockwise", "opponents": ["easy", "random", "normal"], "plays": "easy"},
        {"rules": "stars,rounds=2", "calls": "normal", "seat": 3, "reward": "margin"},
    ],
)
def test_it_matches_sync_vector_env(mode, options):
    envs = native, sync = pair(mode, **options)
    for name in ("observation_space", "single_observation_space", "action_space", "metadata"):
        assert getattr(native, name) == getattr(sync, name)
    alike(envs, "reset", seed=7)
    play_alike(envs, 3)
    alike(envs, "reset", options={"reset_mask": np.arange(5) < 2})  # so that matches end at different steps
    assert play_alike(envs, 60) >= 10
    alike(envs, "reset")
    play_alike(envs, 2)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("episode", "steps"), [("match", 3), ("match", 14), ("round", 3), ("round", 14)])
def test_a_step_limit_matches_sync_vector_env(mode, episode, steps):
    envs = pair(mode, 3, rules="rounds=2", episode=episode, max_episode_steps=steps, disable_env_checker=True)
    alike(envs, "reset", seed=7)
    assert play_alike(envs, 2) == 0
    alike(envs, "reset", options={"reset_mask": np.arange(3) < 1})
    assert play_alike(envs, 2 * steps + 1) >= 6


def test_a_step_limit_truncates():
    envs = gymnasium.make_vec(ID, 2, max_episode_steps=3)
    envs.reset(seed=0)
    flags = [envs.step([53, 53])[2:4] for _ in range(4)]
    assert np.array(flags)[..., 0].tolist() == [[0, 0], [0, 0], [0, 1], [0, 0]]
    with pytest.raises(ValueError, match="max_episode_steps must be"):
        gymnasium.make_vec(ID, 2, max_episode_steps=0)


def test_a_search_plays_alike_in_a_batch_and_alone():
    envs = pair(AutoresetMode.SAME_STEP, 2, rules="rounds=1", opponents=["search", "easy", "easy"])
    alike(envs, "reset", seed=3)
    assert play_alike(envs, 14) == 2


def test_seeds_and_options_match_sync_vector_env():
    envs = pair(AutoresetMode.SAME_STEP, 3, rules="rounds=2")
    alike(envs, "reset", seed=[4, 0, 9], options={"hands": [HANDS, HANDS[::-1]], "dealer": 2})
    play_alike(envs, 5)
    alike(envs, "reset", seed=[None, 1, None], options={"reset_mask": np.array([False, True, True])})
    alike(envs, "reset", options={"reset_mask": np.array([False, True, False]), "hands": HANDS})
    play_alike(envs, 30)
    alike(envs, "reset", options={"reset_mask": np.array([False, True, False]), "hands": HANDS})
    play_alike(envs, 30)


def test_swapping_opponents_matches_sync_vector_env():
    envs = native, sync = pair(AutoresetMode.NEXT_STEP, rules="rounds=1")
    alike(envs, "reset", seed=0)
    play_alike(envs, 5)
    native.set_opponents(["random", "easy"])
    sync.call("set_opponents", ["random", "easy"])
    play_alike(envs, 30)


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_rendering_matches_sync_vector_env(render_mode):
    envs = pair(AutoresetMode.NEXT_STEP, 2, rules="rounds=2", render_mode=render_mode)
    alike(envs, "reset", seed=0)
    for _ in range(4):
        play_alike(envs, 7)
        alike(envs, "render")


def test_both_envs_record_the_same_matches_with_their_players(tmp_path):
    options = {"rules": "rounds=2", "opponents": ["easy", "random", Highest()], "seat": 1}
    native = gymnasium.make_vec(ID, 3, record=tmp_path / "native.jsonl", **options)
    sync = gymnasium.make_vec(ID, 3, "sync", record=tmp_path / "sync.jsonl", **options)
    alike((native, sync), "reset", seed=0)
    ended = play_alike((native, sync), 60)
    ours, theirs = (list(read_records(tmp_path / f"{name}.jsonl")) for name in ("native", "sync"))
    assert len(ours) == len(theirs) == ended == 6 and all(record in theirs for record in ours)
    assert {record.players for record in ours} == {("Highest", "learner", "easy", "random")}


def test_each_table_may_have_its_own_hands_and_dealer():
    envs = gymnasium.make_vec(ID, 2, seat=0)
    obs, _ = envs.reset(seed=0, options={"hands": [[HANDS], [HANDS[::-1]]], "dealer": [3, 2]})
    assert obs["observation"][:, :52].nonzero()[1].tolist() == [*HANDS[0], *HANDS[3]]
    assert make_bot("normal").act(obs).min() >= 52 and obs in envs.observation_space


def test_bots_move_in_batches():
    class Counting(Highest):
        batches = 0

        def act(self, obs):
            self.batches += 1
            return super().act(obs)

    bot = Counting()
    envs = gymnasium.make_vec(ID, 200, opponents=bot)
    envs.reset(seed=0)
    for _ in range(70):
        envs.step(envs.action_masks().argmax(axis=1))
    assert 0 < bot.batches <= 6 * 71


def test_refused_input_changes_no_table():
    envs, fresh = (gymnasium.make_vec(ID, 3, on_illegal="raise") for _ in range(2))
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([53, 53, 53])
    alike((envs, fresh), "reset", seed=0)
    for actions in ([53, 53, 0], [53, 53], [53.0] * 3, [53, True, 53], None):
        with pytest.raises(IllegalActionError):
            envs.step(actions)
    for options in ({"dealer": [0, 1, 4]}, {"hands": [HANDS, None, HANDS // 2]}, {"reset_mask": [1, 0, 1]}):
        with pytest.raises(ValueError):
            envs.reset(seed=5, options=options)
    for seed in (-1, 1.5, [1, 2], [1, 2, "3"]):
        with pytest.raises(ValueError, match="seed"):
            envs.reset(seed=seed)
    play = [53, 54, 55]
    alike((envs, fresh), "step", play)


def test_a_finished_table_ignores_its_action_or_asks_for_a_reset():
    following, disabled = (
        gymnasium.make_vec(ID, 2, rules="rounds=1", plays="easy", on_illegal="raise", autoreset_mode=mode)
        for mode in ("NextStep", "disabled")
    )
    for envs in (following, disabled):
        envs.reset(seed=0)
        assert envs.step([53, 53])[2].all()
    assert not following.step([-5, 0])[2].any()
    with pytest.raises(IllegalActionError, match="reset_mask"):
        disabled.step([53, 53])
    with pytest.raises(ValueError, match="next_step, same_step, disabled"):
        gymnasium.make_vec(ID, 2, autoreset_mode="never")


def test_a_pickled_copy_plays_on_alike_and_kept_results_never_change():
    envs = gymnasium.make_vec(
        ID, 3, opponents=["random", "easy"], rules="rounds=1", autoreset_mode="same_step"
    )
    first = envs.reset(seed=0)
    kept = copy.deepcopy(first)
    envs.action_masks()[:] = False
    assert envs.action_masks().any(axis=1).all()
    assert play_alike((envs, pickle.loads(pickle.dumps(envs))), 30) == 6
    assert data_equivalence(first, kept, exact=True)


def test_gymnasiums_vector_wrappers_work():
    envs = DictInfoToList(RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, rules="rounds=1")))
    obs, _ = envs.reset(seed=0)
    for _ in range(14):
        obs, rewards, _, _, infos = envs.step(make_bot("normal").act(obs))
    assert [(info["episode"]["l"], info["episode"]["r"]) for info in infos] == [(14, r) for r in rewards]


def test_call_and_attributes_answer_as_in_sync_vector_env():
    envs = pair(AutoresetMode.NEXT_STEP, 3, rules="rounds=1", render_mode="ansi")
    alike(envs, "reset", seed=0)
    for name in ("action_masks", "state", "render"):
        alike(envs, "call", name)
    for name in ("rules", "observation_space", "action_space", "render_mode"):
        assert envs[0].get_attr(name) == envs[1].get_attr(name)
    ours, theirs = ([game.hands for game in env.get_attr("game")] for env in envs)
    assert ours == theirs
    alike(envs, "set_attr", "level", [1, 2, 3])
    assert alike(envs, "get_attr", "level") == (1, 2, 3)
    alike(envs, "call", "set_opponents", "easy")
    play_alike(envs, 30)
    with pytest.raises(AttributeError):
        envs[0].get_attr("nothing")
