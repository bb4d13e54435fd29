"""Tianshou's PPO, on the native vector env and the options view.

pip install tianshou
python examples/tianshou_ppo.py [STEPS] [SEED]
"""

import sys

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.trainer import OnPolicyTrainerParams

import callbreak_env
from callbreak_env.integrations.tianshou import CallBreakVecEnv, Critic, MaskedActor
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic

ENVS, BATCH = 256, 8192


def main(steps=800_000, seed=0):
    torch.manual_seed(seed)
    np.random.seed(seed)
    envs = CallBreakVecEnv(ENVS, opponents="normal", observation="options", reward="margin", episode="round")
    envs.seed(seed * ENVS)
    scorer = OptionScorer()
    length = {"max_epochs": 1, "epoch_num_steps": steps, "collection_step_num_env_steps": BATCH}
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=MaskedActor(scorer), action_space=envs.action_space[0]),
        critic=Critic(position_critic()),
        optim=AdamOptimizerFactory(lr=1.5e-3).with_lr_scheduler_factory(LRSchedulerFactoryLinear(**length)),
        gamma=1.0,
        gae_lambda=0.9,
        ent_coef=0.02,
        max_grad_norm=0.5,
        max_batchsize=2048,
    )
    before = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    collector = Collector(ppo, envs, VectorReplayBuffer(BATCH, ENVS))
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=collector, batch_size=512, update_step_num_repetitions=3, **length
        )
    )

    after = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
