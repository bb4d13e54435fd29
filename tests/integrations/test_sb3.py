"""The glue for Stable-Baselines3 and PyTorch."""

import copy
import functools

import gymnasium
import numpy as np
import pytest
import torch
from example_runs import second_round
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import FlattenObservation, NormalizeObservation
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from callbreak_env import BatchEnv, Game, as_options, make_bot
from callbreak_env.bots import BotError
from callbreak_env.integrations.sb3 import CallBreakVecEnv, MaskablePPOBot, OptionsPolicy
from callbreak_env.integrations.torch import OptionScorer, TorchBot, export_onnx, mask_logits, mlp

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


@pytest.mark.filterwarnings("ignore::UserWarning")  # it takes `moves` for a picture
@pytest.mark.parametrize("observation", ["dict", "options", "packed"])
def test_sb3_checker_passes_with_history(observation):
    check_env(make(observation=observation, history=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("observation", "policy"), [("dict", "MultiInputPolicy"), ("options", OptionsPolicy)]
)
def test_a_model_with_history_is_a_bot_and_a_file(observation, policy, tmp_path):
    envs = VecNormalize(CallBreakVecEnv(4, observation, history=True), norm_obs_keys=["habits"])
    model, obs = MaskablePPO(policy, envs, **BRIEFLY).learn(128), second_round()
    view, actions = as_options(obs) if observation == "options" else (obs, np.tile(np.arange(65), (40, 1)))
    chosen = model.predict(envs.normalize_obs(view), action_masks=view["action_mask"], deterministic=True)[0]
    export_onnx(model, tmp_path / "model.onnx")
    for bot in (MaskablePPOBot(model), make_bot(tmp_path / "model.onnx")):
        assert bot.history and bot.act(obs).tolist() == actions[range(40), chosen].tolist()
    assert observation == "dict" or model.policy.scorer.table.boldness.any()


def test_a_bot_reads_packed_rows_and_a_model_of_their_bytes_is_refused():
    plain, packed = (BatchEnv(20, observation=form).reset(seed=0).obs for form in ("dict", "packed"))
    for bot in (TorchBot(mlp(65)), TorchBot(OptionScorer(), "options")):
        assert bot.act(packed).tolist() == bot.act(plain).tolist()
    with pytest.raises(ValueError, match="packed"):
        MaskablePPOBot(MaskablePPO("MultiInputPolicy", CallBreakVecEnv(2, "packed"), **BRIEFLY))


@pytest.mark.slow
def test_maskable_ppo_runs_under_subproc_vec_env():
    envs = SubprocVecEnv([functools.partial(make, on_illegal="raise", rules="rounds=1")] * 2, "spawn")
    try:
        model = MaskablePPO("MultiInputPolicy", envs, **BRIEFLY).learn(64)
        envs.env_method("set_opponents", MaskablePPOBot(model))
        assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128
    finally:
        envs.close()
    assert plays_a_round(MaskablePPOBot(model))


@pytest.mark.parametrize(("observation", "limit"), [("dict", None), ("box", 14), ("options", 4)])
def test_the_adapter_matches_dummy_vec_env(observation, limit):
    options = {"observation": observation, "rules": "rounds=1", "max_episode_steps": limit}
    both = CallBreakVecEnv(3, **options), DummyVecEnv([functools.partial(make, **options)] * 3)
    for envs in both:
        envs.seed(5)
        envs.set_options([{"dealer": 1}, {}, {"dealer": 2}])
    results = [[envs.reset()] for envs in both]
    for envs, steps in zip(both, results, strict=True):
        for _ in range(30):
            obs, rewards, done, infos = envs.step(get_action_masks(envs).argmax(axis=1))
            steps.append((obs, rewards, done, infos))
    np.testing.assert_equal(*results)
    assert both[0].metadata == both[1].metadata and "render_fps" in both[0].metadata
    assert data_equivalence(*(envs.reset_infos for envs in both), exact=True)
    for name in ("observation_space", "action_space"):
        assert (
            both[0].get_attr(name) == both[1].get_attr(name) == both[0].env_method("get_wrapper_attr", name)
        )


def test_maskable_ppo_trains_against_itself_on_the_adapter():
    envs = VecMonitor(CallBreakVecEnv(4, on_illegal="raise", rules="rounds=1"))
    model = MaskablePPO("MlpPolicy", envs, **BRIEFLY).learn(128)
    frozen = MaskablePPOBot(model)
    envs.env_method("set_opponents", frozen)
    model.learn(128)
    assert not torch.equal(frozen.network.policy.action_net.weight, model.policy.action_net.weight)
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
    with pytest.raises(ValueError, match="has no net_arch"):
        MaskablePPO(OptionsPolicy, envs, policy_kwargs={"net_arch": [8]})
    model.policy.save(tmp_path / "policy")
    assert OptionsPolicy.load(tmp_path / "policy").width == 16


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
    with pytest.raises(ValueError, match="reads the options view"):
        OptionScorer()(*map(torch.tensor, old.values()))
    with pytest.raises(ValueError, match="give observation='dict'"):
        TorchBot(mlp(65), observation="options")
    with pytest.raises(ValueError, match=r"the shape \(2, 13\).* give observation='options'"):
        TorchBot(mlp(13)).act(old)
    network, model = mlp(65), MaskablePPO("MlpPolicy", CallBreakVecEnv(2), **BRIEFLY)
    for bot in (TorchBot(network), TorchBot(lambda vectors: network(vectors)), MaskablePPOBot(model)):
        with pytest.raises(ValueError, match=r"built for 328 inputs, and this observation has 344"):
            bot.act(new)
    assert plays_a_round(TorchBot(mlp(65, inputs=344)))


def test_each_table_takes_its_own_reset_options_and_gives_its_own_state():
    deal, game = Game(seed=1).hands, Game(seed=2)
    both = CallBreakVecEnv(4), DummyVecEnv([functools.partial(make, observation="box")] * 4)
    for envs in both:
        envs.seed(5)
        envs.set_options([{"hands": deal}, {}, {"position": game}, {"hands": [deal, deal], "dealer": 1}])
    np.testing.assert_equal(*((envs.reset(), envs.env_method("state")) for envs in both))


def test_the_adapter_refuses_to_overwrite_what_sb3_has_yet_to_store():
    with pytest.raises(ValueError, match="leave copy out"):
        CallBreakVecEnv(2, copy=False)


def test_a_network_may_squeeze_a_batch_of_one():
    obs = Game(seed=0, dealer=3).observe(0)
    assert TorchBot(lambda vectors: (0 * vectors[:, :1] + torch.arange(65)).squeeze()).act(obs) == 64


def test_a_network_built_for_other_inputs_is_told_so():
    obs = Game(seed=0, dealer=3).observe(0)
    with pytest.raises(RuntimeError, match="first layer takes 272 inputs"):
        TorchBot(mlp(13, inputs=272)).act(obs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("observation", "policy", "keys"),
    [
        ("box", "MlpPolicy", None),
        ("dict", "MultiInputPolicy", None),
        ("options", OptionsPolicy, ["position", "options"]),
    ],
)
def test_the_bot_and_its_file_play_the_models_own_moves_under_vec_normalize(
    observation, policy, keys, tmp_path
):
    envs = VecNormalize(CallBreakVecEnv(4, observation), norm_obs_keys=keys, clip_obs=3)
    model = MaskablePPO(policy, envs, **BRIEFLY).learn(128)
    obs = BatchEnv(100).reset(seed=0, options={"position": {"calls": [3] * 4}}).obs
    view, actions = as_options(obs) if observation == "options" else (obs, np.tile(np.arange(65), (100, 1)))
    raw = view["observation"] if observation == "box" else view
    own, unscaled = (
        actions[range(100), model.predict(seen, action_masks=view["action_mask"], deterministic=True)[0]]
        for seen in (envs.normalize_obs(raw), raw)
    )
    state, bot = torch.get_rng_state(), MaskablePPOBot(model)
    export_onnx(model, tmp_path / "model.onnx")
    assert torch.equal(state, torch.get_rng_state())
    assert MaskablePPOBot(model.policy).act(obs).tolist() == unscaled.tolist() != own.tolist()
    model.learn(128)
    for player in (copy.deepcopy(bot), make_bot(tmp_path / "model.onnx")):
        assert player.act(obs).tolist() == own.tolist()


@pytest.mark.slow
def test_a_bot_and_a_policy_are_exported_too(tmp_path):
    model = MaskablePPO("MlpPolicy", CallBreakVecEnv(2, rules="min_call=2"), **BRIEFLY).learn(64)
    obs = BatchEnv(50, "min_call=2").reset(seed=0).obs
    own = model.predict(obs["observation"], action_masks=obs["action_mask"], deterministic=True)[0]
    for thing in (MaskablePPOBot(model), model.policy):
        export_onnx(thing, tmp_path / "model.onnx")
        assert make_bot(tmp_path / "model.onnx").act(obs).tolist() == own.tolist()


def test_a_diverged_model_is_a_bot_error():
    model = MaskablePPO("MlpPolicy", CallBreakVecEnv(2), **BRIEFLY)
    torch.nn.init.constant_(model.policy.action_net.bias, torch.nan)
    with pytest.raises(BotError, match="NaN"):
        MaskablePPOBot(model).act(BatchEnv(2).reset(seed=0).obs)


@pytest.mark.filterwarnings("error::UserWarning")
def test_scaling_that_the_bot_cannot_repeat_is_refused(tmp_path):
    for name, norm_obs in (("rewards", False), ("observations", True)):
        envs = VecNormalize(CallBreakVecEnv(2), norm_obs=norm_obs)
        MaskablePPO("MlpPolicy", envs, **BRIEFLY).learn(64).save(tmp_path / name)
        MaskablePPOBot(MaskablePPO.load(tmp_path / name, env=envs))
    MaskablePPOBot(MaskablePPO.load(tmp_path / "rewards"))
    with pytest.raises(ValueError, match="statistics are not in its file"):
        MaskablePPOBot(MaskablePPO.load(tmp_path / "observations"))
    for wrapped in (NormalizeObservation(make(observation="box")), FlattenObservation(make())):
        with pytest.raises(ValueError, match="a wrapper changed its observations"):
            MaskablePPOBot(MaskablePPO("MlpPolicy", wrapped, seed=0))


def test_a_model_or_its_file_as_a_bot_names_the_wrapper(tmp_path):
    model = MaskablePPO("MlpPolicy", CallBreakVecEnv(2), **BRIEFLY)
    model.save(tmp_path / "model")
    for spec in (model, model.policy, tmp_path / "model.zip"):
        with pytest.raises(ValueError, match="MaskablePPOBot"):
            make_bot(spec)
    with pytest.raises(ValueError, match=r"read its file with MaskablePPO\.load"):
        MaskablePPOBot(tmp_path / "model.zip")


@pytest.mark.filterwarnings("error::UserWarning")
def test_set_options_refuses_a_typo_and_nothing_else():
    envs, deal = CallBreakVecEnv(2, seat=0), Game(seed=1).hands
    envs.set_options({"hands": deal})
    assert envs.reset()[:, :52].nonzero()[1].tolist() == list(deal[0]) * 2
    envs.set_options([{}, {"hand": deal}])
    with pytest.raises(ValueError, match="mean 'hands'"):
        envs.reset()
