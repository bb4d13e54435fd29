"""sb3-contrib's MaskablePPO, on the native vector env.

    pip install sb3-contrib
    python examples/sb3_maskable_ppo.py [STEPS]

It learns its calls first, while `normal` plays its cards, and then the whole game: see docs/frameworks.md.
"""

import sys

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor

import callbreak_env
from callbreak_env.integrations.sb3 import CallBreakVecEnv, MaskablePPOBot


def make_envs(plays=None):
    return VecMonitor(
        CallBreakVecEnv(256, opponents="normal", rules="rounds=1", reward="margin", plays=plays)
    )


def main(steps=2_000_000):
    model = MaskablePPO(
        "MlpPolicy",
        make_envs(plays="normal"),
        n_steps=14,  # one round
        batch_size=512,
        n_epochs=1,
        learning_rate=2e-3,
        gamma=1.0,
        gae_lambda=0.9,
        ent_coef=0.04,
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=0,
        verbose=1,
    )
    before = callbreak_env.evaluate(MaskablePPOBot(model), "normal")
    print(f"Untrained: margin {before.margin:+.2f}")

    model.learn(int(0.15 * steps), log_interval=50)
    model.set_env(make_envs())
    model.env.seed(1)
    model.learn(int(0.85 * steps), log_interval=50)

    after = callbreak_env.evaluate(MaskablePPOBot(model), "normal")
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*map(int, sys.argv[1:]))
