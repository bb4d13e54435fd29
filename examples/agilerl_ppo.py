"""AgileRL's PPO, on the native vector env and the options view.

pip install agilerl peft
python examples/agilerl_ppo.py [STEPS] [SEED]
"""

import sys

import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts

import callbreak_env
from callbreak_env.integrations.agilerl import option_networks, ppo_bot

ENVS, BATCH, LEARNING_RATE = 256, 8192, 1.5e-3


def main(steps=1_500_000, seed=0):
    torch.manual_seed(seed)
    np.random.seed(seed)
    envs = gymnasium.make_vec("CallBreakOptions-v0", ENVS, opponents="normal", autoreset_mode="same_step")
    agent = PPO(
        envs.single_observation_space,
        envs.single_action_space,
        **option_networks(envs.single_observation_space),
        num_envs=ENVS,
        learn_step=BATCH,
        batch_size=512,
        update_epochs=3,
        gamma=1.0,
        ent_coef=0.02,
        # Its GAE ends an episode one step early, which would cut off the only reward.
        rollout_buffer_config={"use_gae": False},
    )
    before = callbreak_env.evaluate(ppo_bot(agent), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    obs, info = envs.reset(seed=seed * ENVS)
    ended, scores = np.zeros(ENVS), np.zeros(ENVS)
    for done in range(0, steps, BATCH):
        for group in agent.optimizer.param_groups:
            group["lr"] = LEARNING_RATE * (1 - done / steps)
        margins, obs, ended, scores, info = collect_rollouts(
            agent, envs, last_obs=obs, last_done=ended, last_scores=scores, last_info=info
        )
        agent.learn()
        if done % (20 * BATCH) == 0:
            print(f"{done:,} steps: margin {np.mean(margins):+.2f}")

    after = callbreak_env.evaluate(ppo_bot(agent), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
