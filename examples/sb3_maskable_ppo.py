"""sb3-contrib's MaskablePPO, on the native vector env and the options view.

pip install sb3-contrib
python examples/sb3_maskable_ppo.py [STEPS] [SEED]
"""

import sys

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor

import callbreak_env
from callbreak_env.integrations.sb3 import CallBreakVecEnv, MaskablePPOBot, OptionsPolicy


def main(steps=2_000_000, seed=0):
    envs = CallBreakVecEnv(512, opponents="normal", observation="options", reward="margin", episode="round")
    model = MaskablePPO(
        OptionsPolicy,
        VecMonitor(envs),
        n_steps=16,
        batch_size=512,
        n_epochs=2,
        learning_rate=lambda remaining: 2e-3 * max(remaining, 0),
        gamma=1.0,
        gae_lambda=0.85,
        ent_coef=0.02,
        seed=seed * 512,  # table n gets this seed plus n
        verbose=1,
    )
    before = callbreak_env.evaluate(MaskablePPOBot(model), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    model.learn(steps, log_interval=50)

    after = callbreak_env.evaluate(MaskablePPOBot(model), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
