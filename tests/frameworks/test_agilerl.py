import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from example_runs import assert_it_learns

from callbreak_env.integrations.agilerl import ppo_bot


def test_the_example_learns():
    assert_it_learns("agilerl_ppo", 30_000)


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
