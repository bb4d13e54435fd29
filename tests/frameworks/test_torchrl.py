import runpy

import gymnasium
import pytest
import torch
from example_runs import EXAMPLES, UNSKILLED, margin_of
from tensordict.nn import TensorDictModule
from torchrl.envs.utils import check_env_specs

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, mlp, position_critic
from callbreak_env.integrations.torchrl import (
    GROUP,
    TurnBasedEnv,
    actor_and_critic,
    decisions,
    make_env,
    make_vec_env,
)

lowest = TensorDictModule(lambda mask: mask.argmax(-1), ["action_mask"], ["action"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["torchrl_ppo", "torchrl_self_play"])
def test_a_short_run_of_the_example_learns(name):
    assert margin_of(name, 130_000) > UNSKILLED


@pytest.mark.slow
def test_a_short_run_of_cql_learns_from_a_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    torch.set_num_threads(1)
    bot = runpy.run_path(EXAMPLES / "offline_cql.py")["train"]("hard-v1", 300)
    assert callbreak_env.evaluate(bot, "normal", matches=200).margin.mean > UNSKILLED


def test_torchrls_checker_passes():
    check_env_specs(make_env(seed=0))


def test_a_rollout_pays_each_seat_its_total_and_has_one_decision_a_step():
    env = make_env(seed=0, rules="rounds=2")
    rollout = env.rollout(1000)
    assert rollout["next", GROUP, "reward"].sum(0).flatten().tolist() == pytest.approx(env.game.totals)
    rows = decisions(rollout)
    assert rows.shape == (112,) and rows[GROUP, "action_mask"][torch.arange(112), rows[GROUP, "action"]].all()


def turn_based(count=3, rules="rounds=2"):
    return TurnBasedEnv([callbreak_env.env(rules, observation="options") for _ in range(count)])


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_env(rules="rounds=1", observation="options"),
        lambda: make_vec_env(3, observation="options", episode="round", on_illegal="raise"),
        lambda: turn_based(rules="rounds=1"),
    ],
)
def test_the_scorer_plays_legally_past_an_episodes_end(make):
    torch.manual_seed(0)
    env = make()
    env.set_seed(0)
    actor, critic = actor_and_critic(env, OptionScorer(), position_critic())
    rollout = critic(env.rollout(60, actor, break_when_any_done=False))
    assert rollout["next", "done"].any() and env.observation_spec.is_in(rollout[..., 0])
    assert rollout[critic.out_keys[0]].shape == (*rollout[env.action_key].shape, 1)


@pytest.mark.parametrize("observation", ["dict", "options"])
def test_the_vector_env_gives_each_table_what_a_single_env_would(observation):
    options = {"observation": observation, "rules": "rounds=2", "episode": "round"}
    env = make_vec_env(3, **options)
    first = env.reset(seed=5)
    rollout = env.rollout(40, lowest, auto_reset=False, tensordict=first, break_when_any_done=False)
    for table, steps in enumerate(rollout):
        single = gymnasium.make("CallBreak-v0", **options)
        obs, _ = single.reset(seed=5 + table)
        for step in steps:
            assert all((step[key].numpy() == obs[key]).all() for key in obs)
            obs, reward, done, _, _ = single.step(step["action"].item())
            assert (step["next", "reward"].item(), step["next", "done"]) == (pytest.approx(reward), done)
            obs = single.reset()[0] if done else obs


def test_turn_based_tables_give_what_each_aec_env_would():
    env = turn_based()
    env.set_seed(5)
    for table, steps in enumerate(env.rollout(120, lowest, break_when_any_done=False)):
        aec = callbreak_env.env("rounds=2", observation="options")
        aec.reset(seed=5 + table)
        for step in steps:
            obs = aec.observe(aec.agent_selection)
            assert step["seat"] == aec.game.turn and all((step[key].numpy() == obs[key]).all() for key in obs)
            aec.step(step["action"].item())
            assert step["next", "reward"].tolist() == pytest.approx(list(aec.rewards.values()))
            assert step["next", "done"] == aec.game.over
            if aec.game.over:
                aec.reset()


def test_the_other_view_is_refused():
    with pytest.raises(ValueError, match="make the env with observation='options'"):
        actor_and_critic(make_vec_env(2), OptionScorer(), position_critic())
    with pytest.raises(ValueError, match="built for the other view"):
        actor_and_critic(turn_based(), mlp(65), position_critic())
    with pytest.raises(ValueError, match="built for the other view"):
        actor_and_critic(turn_based(), OptionScorer(), mlp(1))
    with pytest.raises(ValueError, match="all with observation='options'"):
        TurnBasedEnv([callbreak_env.env(), callbreak_env.env(observation="options")])


@pytest.mark.parametrize(
    "make",
    [
        make_env,
        lambda **settings: make_vec_env(2, **settings),
        lambda **settings: TurnBasedEnv([callbreak_env.env(**settings)]),
    ],
)
def test_history_reaches_the_networks_that_name_it(make):
    scorer, critic = OptionScorer(habits=True), position_critic(habits=True)
    env = make(observation="options", history=True)
    env.set_seed(0)
    actor, value = actor_and_critic(env, scorer, critic)
    rollout = value(actor(env.rollout(60, actor, break_when_any_done=False).detach()))
    rollout[actor.log_prob_key].sum().backward()
    assert scorer.table.boldness.grad.any()
    with pytest.raises(ValueError, match="history=True"):
        actor_and_critic(make(observation="options"), scorer, critic)
