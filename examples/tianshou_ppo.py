"""Tianshou's PPO, on the single-seat env.

    pip install tianshou
    python examples/tianshou_ppo.py [STEPS]

It learns its calls first, while `normal` plays its cards, and then the whole game: see docs/frameworks.md.
"""

import functools
import sys

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams

import callbreak_env
from callbreak_env.integrations.tianshou import Critic, MaskedActor, make_env
from callbreak_env.integrations.torch import TorchBot, mlp

ENVS = 64


def train(ppo, steps, batch, plays=None):
    make = functools.partial(make_env, opponents="normal", rules="rounds=1", reward="margin", plays=plays)
    envs = DummyVectorEnv([make] * ENVS)
    envs.seed(0)
    settings = OnPolicyTrainerParams(
        training_collector=Collector(ppo, envs, VectorReplayBuffer(batch, ENVS)),
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=batch,
        batch_size=256,
        update_step_num_repetitions=3,
    )
    ppo.run_training(settings)


def main(steps=120_000):
    torch.manual_seed(0)
    np.random.seed(0)
    actor = mlp(65)
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=MaskedActor(actor), action_space=make_env().action_space),
        critic=Critic(mlp(1)),
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=1.0,
        gae_lambda=0.9,
        ent_coef=0.05,
        max_grad_norm=0.5,
    )
    before = callbreak_env.evaluate(TorchBot(actor), "normal")
    print(f"Untrained: margin {before.margin:+.2f}")

    train(ppo, int(0.25 * steps), batch=8 * ENVS, plays="normal")
    train(ppo, int(0.75 * steps), batch=28 * ENVS)

    after = callbreak_env.evaluate(TorchBot(actor), "normal")
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*map(int, sys.argv[1:]))
