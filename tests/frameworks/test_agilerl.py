import gymnasium
import numpy as np
import pytest
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts
from agilerl.wrappers.agent import RSNorm
from example_runs import UNSKILLED, margin_of, second_round

from callbreak_env import as_options
from callbreak_env.integrations.agilerl import option_networks, ppo_bot


@pytest.mark.slow
def test_a_short_run_of_the_example_learns():
    assert margin_of("agilerl_ppo", 160_000) > UNSKILLED


def test_the_bot_plays_the_agents_likeliest_action():
    envs = gymnasium.make_vec("callbreak_env:CallBreak-v0", 32, observation="box", calls="normal")
    obs, info = envs.reset(seed=0)
    agent = PPO(envs.single_observation_space, envs.single_action_space)
    chosen = ppo_bot(agent).act({"observation": obs, "action_mask": info["action_mask"]})
    log_probs = [
        agent.evaluate_actions(obs, torch.full((32,), action), action_mask=info["action_mask"])[0].detach()
        for action in range(65)
    ]
    assert (chosen == np.argmax(log_probs, axis=0)).all()


def options_agent(**settings):
    envs = gymnasium.make_vec("callbreak_env:CallBreakOptions-v0", 8, autoreset_mode="same_step")
    envs.reset(seed=0)
    spaces = envs.single_observation_space, envs.single_action_space
    return envs, PPO(*spaces, **option_networks(spaces[0], width=16), num_envs=8, **settings)


def test_the_options_bot_plays_the_agents_likeliest_option():
    _, agent = options_agent()
    obs, _ = gymnasium.make_vec("callbreak_env:CallBreak-v0", 32, calls="normal").reset(seed=0)
    view, actions = as_options(obs)
    log_probs = [agent.evaluate_actions(view, torch.full((32,), option))[0].detach() for option in range(13)]
    assert (ppo_bot(agent).act(obs) == actions[np.arange(32), np.argmax(log_probs, axis=0)]).all()


def test_a_trained_scorer_survives_cloning_and_a_checkpoint(tmp_path):
    envs, agent = options_agent(learn_step=8 * 16)
    untrained = ppo_bot(agent).network
    collect_rollouts(agent, envs)
    agent.learn()
    agent.save_checkpoint(tmp_path / "agent.pt")
    trained = ppo_bot(agent).network
    assert not torch.equal(trained.score.weight, untrained.score.weight)
    for copy in (agent.clone(), PPO.load(tmp_path / "agent.pt")):
        torch.testing.assert_close(ppo_bot(copy).network.state_dict(), trained.state_dict())


@pytest.mark.parametrize("observation", ["box", "options"])
def test_its_collector_and_its_test_loop_read_past_the_rounds_info(observation):
    envs = gymnasium.make_vec(
        "callbreak_env:CallBreak-v0",
        4,
        rules="rounds=2",
        observation=observation,
        on_illegal="raise",
        autoreset_mode="same_step",
    )
    envs.reset(seed=0)
    networks = option_networks(envs.single_observation_space) if observation == "options" else {}
    agent = PPO(
        envs.single_observation_space, envs.single_action_space, num_envs=4, learn_step=4 * 28, **networks
    )
    assert len(collect_rollouts(agent, envs)[0]) >= 4
    assert np.isfinite(agent.test(envs, loop=1))


def test_the_other_view_is_refused():
    box = gymnasium.make("callbreak_env:CallBreak-v0", observation="box")
    with pytest.raises(ValueError, match="make the env with observation='options'"):
        option_networks(box.observation_space)
    view = gymnasium.make("callbreak_env:CallBreakOptions-v0")
    with pytest.raises(ValueError, match="option_networks"):
        ppo_bot(PPO(view.observation_space, view.action_space))


def test_with_history_it_learns_from_the_habits_and_its_bot_reads_them(tmp_path):
    envs = gymnasium.make_vec("CallBreakOptions-v0", 8, autoreset_mode="same_step", history=True)
    envs.reset(seed=0)
    spaces = envs.single_observation_space, envs.single_action_space
    agent = PPO(*spaces, **option_networks(spaces[0], width=16), num_envs=8, learn_step=8 * 24)
    collect_rollouts(agent, envs)
    agent.learn()
    agent.clone().save_checkpoint(tmp_path / "agent.pt")
    bot, (view, actions) = ppo_bot(PPO.load(tmp_path / "agent.pt")), as_options(obs := second_round())
    log_probs = [agent.evaluate_actions(view, torch.full((40,), option))[0].detach() for option in range(13)]
    assert bot.network.table.boldness.any()
    assert (bot.act(obs) == actions[range(40), np.argmax(log_probs, 0)]).all()
    normalised = RSNorm(agent, norm_obs_keys=["habits"])
    assert ppo_bot(normalised).history and ppo_bot(normalised).act(obs).shape == (40,)
