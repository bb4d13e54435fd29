"""Ray reads its network settings on import, so nothing here imports it before `local_ray` has run."""

from contextlib import nullcontext

import gymnasium
import numpy as np
import pytest
import torch
from example_runs import UNSKILLED, margin_of, second_round

from callbreak_env import BatchEnv, make_bot
from callbreak_env.errors import IllegalActionError
from callbreak_env.integrations.ray import local_ray
from callbreak_env.integrations.torch import export_onnx


@pytest.fixture(scope="module")
def glue():
    with local_ray(num_cpus=1):
        from callbreak_env.integrations import rllib

        yield rllib


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("rllib_ppo", 130_000), ("rllib_self_play", 42_000)])
def test_a_short_run_of_the_example_learns(glue, monkeypatch, name, steps):
    monkeypatch.setattr("callbreak_env.integrations.ray.local_ray", lambda **_: nullcontext())  # Ray is up
    assert margin_of(name, steps, cards_only=name == "rllib_self_play") > UNSKILLED


def play_episode(env, obs):
    """Returns what each seat was paid, and the number of legal actions at each step."""
    paid, choices = np.zeros(4), []
    while True:
        ((agent, seen),) = obs.items()
        choices.append(seen["action_mask"].sum())
        obs, rewards, terminated, _, _ = env.step({agent: seen["action_mask"].argmax()})
        paid += [rewards.get(agent, 0) for agent in env.possible_agents]
        if terminated["__all__"]:
            assert list(obs) == env.possible_agents and all(terminated[agent] for agent in obs)
            return paid, choices


def configured(module, observation, algorithm=None, mode="vector_entry_point", **more):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    options = {"observation": observation, "episode": "round", "rules": "rounds=2", "on_illegal": "raise"}
    return (
        PPOConfig(algorithm)
        .environment("callbreak_env:CallBreak-v0", env_config=options | more, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=4, gym_env_vectorize_mode=mode)
        .rl_module(rl_module_spec=RLModuleSpec(module, model_config={"fcnet_hiddens": [16]}))
        .training(train_batch_size_per_learner=160, minibatch_size=80, num_epochs=1)
        .debugging(seed=0)
    )


def test_every_seat_is_paid_its_total(glue):
    env = glue.CallBreakMultiAgentEnv({"rules": "rounds=2"})
    paid, choices = play_episode(env, env.reset(seed=0)[0])
    assert len(choices) == 112 and paid == pytest.approx(env.env.game.totals)


def test_rounds_go_on_with_the_match_and_ask_for_no_forced_move(glue):
    env = glue.CallBreakMultiAgentEnv({"rules": "rounds=2", "observation": "options", "episode": "round"})
    first, choices = play_episode(env, env.reset(seed=0)[0])
    game = env.env.game
    assert min(choices) > 1 and not game.over and first == pytest.approx(game.totals)
    with pytest.raises(IllegalActionError, match="call reset"):
        env.step({env.env.agent_selection: 0})
    second, _ = play_episode(env, env.reset()[0])
    assert game.over and first + second == pytest.approx(game.totals)
    env.reset()
    assert not any(env.env.game.totals)


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
@pytest.mark.parametrize(
    ("module", "observation"), [("MaskedPPOModule", "dict"), ("OptionsModule", "options")]
)
def test_its_own_env_runner_reads_past_the_rounds_info(glue, module, observation, mode, tmp_path):
    algorithm = configured(getattr(glue, module), observation, mode=mode).build_algo()
    ended = [episode for episode in algorithm.env_runner.sample(num_timesteps=120) if episode.is_done]
    scores = [episode.get_infos(-1)["round"]["score"] for episode in ended]
    assert len(ended) >= 8 and scores == pytest.approx([episode.get_return() for episode in ended])
    assert algorithm.train()["env_runners"]["num_episodes"] >= 8
    if mode == "sync":
        export_onnx(algorithm.get_module(), tmp_path / "module.onnx")
        obs, bots = (
            BatchEnv(50).reset(seed=0).obs,
            (algorithm.get_module().as_bot(), tmp_path / "module.onnx"),
        )
        assert np.array_equal(*(make_bot(bot).act(obs) for bot in bots))
    algorithm.stop()


def test_a_batch_holds_each_decision_with_its_rounds_score(glue):
    config = configured(glue.OptionsModule, "options", glue.BatchedPPO).training(gamma=1.0, lambda_=1.0)
    algorithm = config.env_runners(num_envs_per_env_runner=1).build_algo()
    batch = algorithm._sample()
    algorithm.stop()
    ends = (batch["terminateds"].nonzero()[:, 0] + 1).tolist()
    *rounds, _ = batch["value_targets"].tensor_split(ends)
    assert len(rounds) >= 10 and batch["obs"]["action_mask"].any(-1).all()
    for targets, end in zip(rounds, ends, strict=True):
        torch.testing.assert_close(targets, batch["rewards"][end - 1].expand_as(targets))


def test_the_other_view_and_single_envs_are_refused(glue):
    raw, view = (gymnasium.make(name) for name in ("CallBreak-v0", "CallBreakOptions-v0"))
    with pytest.raises(ValueError, match="make the env with observation='options'"):
        glue.OptionsModule(observation_space=raw.observation_space, action_space=raw.action_space)
    with pytest.raises(ValueError, match="use OptionsModule"):
        glue.MaskedPPOModule(observation_space=view.observation_space, action_space=view.action_space)
    with pytest.raises(ValueError, match="vector_entry_point"):
        configured(glue.OptionsModule, "options", glue.BatchedPPO, mode="sync").build_algo()
    packed = gymnasium.make("CallBreak-v0", observation="packed")
    with pytest.raises(ValueError, match="packed"):
        glue.MaskedPPOModule(observation_space=packed.observation_space, action_space=packed.action_space)


@pytest.mark.parametrize("batched", [False, True])
def test_with_history_it_learns_from_the_habits_and_its_bot_reads_them(glue, batched):
    config = configured(glue.OptionsModule, "options", glue.BatchedPPO if batched else None, history=True)
    algorithm = config.build_algo()
    algorithm.train()
    bot = algorithm.get_module().as_bot()
    algorithm.stop()
    assert bot.history and bot.network.table.boldness.any() and bot.act(second_round()).shape == (40,)
    env = glue.CallBreakMultiAgentEnv({"history": True})
    assert all(env.observation_space[agent].contains(obs) for agent, obs in env.reset(seed=0)[0].items())
