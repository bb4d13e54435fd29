"""The glue for Stable-Baselines3 and PyTorch."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from callbreak_env import BatchEnv
from callbreak_env.integrations.sb3 import CallBreakVecEnv, MaskablePPOBot, OptionsPolicy
from callbreak_env.integrations.torch import OptionScorer, TorchBot, mask_logits, mlp

make = functools.partial(gymnasium.make, "callbreak_env:CallBreak-v0")
BRIEFLY = {"n_steps": 32, "batch_size": 64, "n_epochs": 1, "seed": 0}


def plays_a_round(bot):
    env = BatchEnv(3, rules="rounds=1")
    now = env.reset(seed=0)
    for _ in range(56):
        actions = bot.act(now.obs)
        alone = bot.act({key: value[0] for key, value in now.obs.items()})
        assert type(alone) is int and now.obs["action_mask"][0, alone]
        now = env.step(actions)
    return now.done.all()


@pytest.mark.filterwarnings("ignore:.*lowest legal action")
@pytest.mark.parametrize("observation", ["dict", "box", "options"])
def test_sb3_checker_passes(observation):
    check_env(make(observation=observation))


def test_maskable_ppo_runs_under_subproc_vec_env():
    envs = SubprocVecEnv([functools.partial(make, on_illegal="raise", rules="rounds=1")] * 2, "spawn")
    try:
        model = MaskablePPO("MultiInputPolicy", envs, **BRIEFLY).learn(64)
        envs.env_method("set_opponents", MaskablePPOBot(model))
        assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128
    finally:
        envs.close()
    assert plays_a_round(MaskablePPOBot(model))


@pytest.mark.parametrize("observation", ["dict", "box", "options"])
def test_the_adapter_matches_dummy_vec_env(observation):
    options = {"observation": observation, "rules": "rounds=1"}
    both = CallBreakVecEnv(3, **options), DummyVecEnv([functools.partial(make, **options)] * 3)
    for envs in both:
        envs.seed(5)
        envs.set_options([{"dealer": 1}, {}, {"dealer": 2}])
    results = [[envs.reset()] for envs in both]
    for envs, steps in zip(both, results, strict=True):
        for _ in range(30):
            obs, rewards, done, infos = envs.step(get_action_masks(envs).argmax(axis=1))
            steps.append((obs, rewards, done, [{"TimeLimit.truncated": False} | info for info in infos]))
    np.testing.assert_equal(*results)
    assert data_equivalence(*(envs.reset_infos for envs in both), exact=True)


def test_maskable_ppo_trains_against_itself_on_the_adapter():
    envs = VecMonitor(CallBreakVecEnv(4, on_illegal="raise", rules="rounds=1"))
    model = MaskablePPO("MlpPolicy", envs, **BRIEFLY).learn(128)
    frozen = MaskablePPOBot(model)
    envs.env_method("set_opponents", frozen)
    model.learn(128)
    assert not torch.equal(frozen.policy.action_net.weight, model.policy.action_net.weight)
    with pytest.raises(ValueError, match="all the tables"):
        envs.env_method("set_opponents", "easy", indices=0)
    _, lengths = evaluate_policy(model, envs, 8, return_episode_rewards=True)
    assert lengths == [14] * 8 and plays_a_round(MaskablePPOBot(model))


def test_masked_logits_keep_loss_and_gradients_finite():
    logits = torch.zeros(2, 65, requires_grad=True)
    mask = np.zeros((2, 65), np.int8)
    mask[0, 7] = 1
    policy = torch.distributions.Categorical(logits=mask_logits(logits, mask))
    (policy.entropy() + policy.log_prob(policy.sample())).sum().backward()
    assert policy.probs[0, 7] == 1 and logits.grad.isfinite().all()


@pytest.mark.parametrize("rating", [0.0, -1e30, -np.inf, np.nan])
def test_a_torch_bot_is_legal_whatever_its_network_says(rating):
    assert plays_a_round(TorchBot(lambda vectors: torch.full((len(vectors), 65), rating)))


def test_a_torch_bot_is_a_snapshot_without_dropout():
    obs = BatchEnv(50).reset(seed=0).obs
    network = torch.nn.Sequential(torch.nn.Linear(obs["observation"].shape[1], 65), torch.nn.Dropout())
    bot = TorchBot(network)
    before = bot.act(obs)
    torch.nn.init.zeros_(network[0].weight)
    assert (bot.act(obs) == before).all() and network.training


def test_the_options_policy_learns_saves_and_plays(tmp_path):
    settings = {"observation": "options", "episode": "round", "on_illegal": "raise"}
    envs = VecMonitor(CallBreakVecEnv(4, **settings), info_keywords=("round",))
    model = MaskablePPO(OptionsPolicy, envs, policy_kwargs={"width": 16}, **BRIEFLY)
    before = model.policy.scorer.score.weight.clone()
    model.learn(128).save(tmp_path / "model")
    assert not torch.equal(before, model.policy.scorer.score.weight)
    assert model.ep_info_buffer[0]["round"].keys() == {"call", "won", "score", "margin"}
    obs = BatchEnv(50, "min_call=2").reset(seed=0).obs
    bots = MaskablePPOBot(MaskablePPO.load(tmp_path / "model")), TorchBot(model.policy.scorer, "options")
    assert bots[0].act(obs).tolist() == bots[1].act(obs).tolist() and all(map(plays_a_round, bots))
    with pytest.raises(ValueError, match="make the env with observation='options'"):
        MaskablePPO(OptionsPolicy, CallBreakVecEnv(2))


def test_the_scorer_leaves_no_chance_where_there_is_no_option():
    torch.manual_seed(0)
    env = BatchEnv(20, "tournament", observation="options")
    now = env.reset(seed=0)
    for _ in range(20):
        position, options, mask = map(torch.from_numpy, now.obs.values())
        assert torch.equal(OptionScorer()(position, options).softmax(1) > 0, mask.bool())
        now = env.step(np.zeros(20, int))


def test_a_network_given_the_other_view_or_version_is_told_so():
    old, new = (BatchEnv(2, rules).reset(seed=0).obs for rules in ("standard", "min_call=2"))
    with pytest.raises(ValueError, match="give observation='options'"):
        TorchBot(OptionScorer())
    with pytest.raises(ValueError, match="give observation='dict'"):
        TorchBot(mlp(65), observation="options")
    with pytest.raises(ValueError, match=r"the shape \(2, 13\).* give observation='options'"):
        TorchBot(mlp(13)).act(old)
    network, model = mlp(65), MaskablePPO("MlpPolicy", CallBreakVecEnv(2), **BRIEFLY)
    for bot in (TorchBot(network), TorchBot(lambda vectors: network(vectors)), MaskablePPOBot(model)):
        with pytest.raises(ValueError, match=r"built for 328 inputs, and this observation has 344"):
            bot.act(new)
    assert plays_a_round(TorchBot(mlp(65, inputs=344)))
