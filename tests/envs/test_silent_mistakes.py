"""What is legal, but may not be what was meant, in every kind of env."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from playing import SUITS_DEAL, same

import callbreak_env
from callbreak_env import BatchEnv
from callbreak_env.records import read_records

ID = "CallBreak-v0"
KINDS = {
    "aec": callbreak_env.env,
    "batch": partial(BatchEnv, 1),
    "single": partial(gymnasium.make, ID, episode="round"),
    "vector": partial(gymnasium.make_vec, ID, 1),
}
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*lowest legal action")


@pytest.mark.parametrize("kind", KINDS)
def test_a_reset_option_that_is_nearly_ours_gets_a_warning(kind):
    env = KINDS[kind]()
    for key, hint in {
        "hand": "mean 'hands'",
        "Dealer": "mean 'dealer'",
        "positions": "mean 'position'",
        "totals": "inside 'position'",
    }.items():
        with pytest.warns(UserWarning, match=f"ignores the option '{key}'.*{hint}"):
            env.reset(seed=0, options={key: SUITS_DEAL})
    env.reset(seed=0, options={"options": 1, "foo": 2, 3: 4})


def test_a_reset_mask_that_does_nothing_gets_a_warning():
    with pytest.warns(UserWarning, match="Only the Gymnasium vector env"):
        BatchEnv(2).reset(seed=0, options={"reset_mask": np.array([True, False])})
    with pytest.warns(UserWarning, match="mean 'reset_mask'"):
        gymnasium.make_vec(ID, 2).reset(seed=0, options={"reset-mask": np.array([True, False])})


def test_hands_that_can_be_read_in_two_ways_get_a_warning():
    deals, envs = np.stack([np.roll(SUITS_DEAL, n) for n in range(5)]), gymnasium.make_vec(ID, 5)
    with pytest.warns(UserWarning, match=r"for each table.*\(5, 1, 4, 13\).*\(5, 5, 4, 13\)"):
        by_table = envs.reset(seed=0, options={"hands": deals})
    assert same(by_table, envs.reset(seed=0, options={"hands": deals[:, None]}))
    for clear in (deals[:4], [deals] * 5, [*deals[:4], None], [deals[0], deals[:4], *deals[2:]]):
        envs.reset(seed=0, options={"hands": clear})
    gymnasium.make_vec(ID, 5, rules="rounds=4").reset(seed=0, options={"hands": deals})


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_original_and_a_pickled_env_record(tmp_path, kind):
    path = tmp_path / "a.jsonl"
    env = KINDS[kind](rules="rounds=1", record=path, on_illegal="replace")
    env.reset(seed=0)

    def matches_after_playing(env):
        for _ in range(56 if kind in ("aec", "batch") else 14):
            env.step([0] if kind in ("batch", "vector") else 0)
        return len(list(read_records(path)))

    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env
    assert list(map(matches_after_playing, copies)) == [0, 1, 2]


def test_rewards_out_of_turn_go_where_the_manual_says():
    env = turn_based_aec_to_parallel(callbreak_env.env(rules="rounds=2"))
    obs, _ = env.reset(seed=0)
    everyone, movers = np.zeros(4), np.zeros(4)
    while env.agents:
        mover = env.unwrapped.agent_selection
        obs, rewards, *_ = env.step({mover: obs[mover]["action_mask"].argmax()})
        everyone += list(rewards.values())
        movers[int(mover[-1])] += rewards[mover]
    assert everyone == pytest.approx(env.unwrapped.game.totals) and movers.sum() < everyone.sum()
