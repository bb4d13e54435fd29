"""AgileRL's PPO, on the native vector env.

    pip install agilerl peft
    python examples/agilerl_ppo.py [STEPS]

It learns its calls first, while `normal` plays its cards, and then the whole game: see docs/frameworks.md.
"""

import sys

import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts

import callbreak_env
from callbreak_env.integrations.agilerl import ppo_bot

ENVS = 256


def make_envs(plays=None):
    options = {"rules": "rounds=1", "reward": "margin", "observation": "box", "autoreset_mode": "same_step"}
    envs = gymnasium.make_vec("CallBreak-v0", ENVS, opponents="normal", plays=plays, **options)
    envs.reset(seed=0)  # AgileRL resets without a seed, which goes on from this one
    return envs


def train(agent, envs, steps):
    for done in range(0, steps, agent.learn_step):
        margins, *_ = collect_rollouts(agent, envs)
        agent.learn()
        if done % (50 * agent.learn_step) == 0:
            print(f"{done:,} steps: margin {np.mean(margins):+.2f}")


def main(steps=1_200_000):
    torch.manual_seed(0)
    np.random.seed(0)
    envs = make_envs(plays="normal")
    layer = {"hidden_size": [64], "layer_norm": False}
    agent = PPO(
        envs.single_observation_space,
        envs.single_action_space,
        net_config={"encoder_config": dict(layer), "head_config": dict(layer)},
        share_encoders=False,
        num_envs=ENVS,
        learn_step=14 * ENVS,  # one round
        batch_size=512,
        update_epochs=1,
        lr=2e-3,
        gamma=1.0,
        ent_coef=0.04,
        # Its GAE ends an episode one step early, which would cut off the only reward.
        rollout_buffer_config={"use_gae": False},
    )
    before = callbreak_env.evaluate(ppo_bot(agent), "normal")
    print(f"Untrained: margin {before.margin:+.2f}")

    train(agent, envs, int(0.15 * steps))
    train(agent, make_envs(), int(0.85 * steps))

    after = callbreak_env.evaluate(ppo_bot(agent), "normal")
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*map(int, sys.argv[1:]))
