"""TorchRL's PPO, on the native vector env and the options view.

pip install torchrl
python examples/torchrl_ppo.py [STEPS] [SEED]
"""

import sys

import torch
from torchrl.collectors import Collector
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic
from callbreak_env.integrations.torchrl import actor_and_critic, make_vec_env

ENVS, BATCH, MINIBATCH, EPOCHS, LEARNING_RATE = 256, 8192, 512, 3, 1.5e-3


def main(steps=1_000_000, seed=0):
    torch.manual_seed(seed)
    env = make_vec_env(ENVS, opponents="normal", observation="options", reward="margin", episode="round")
    env.set_seed(seed * ENVS)
    scorer = OptionScorer()
    actor, critic = actor_and_critic(env, scorer, position_critic())
    advantage = GAE(gamma=1.0, lmbda=0.9, value_network=critic, deactivate_vmap=True)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam(ppo.parameters(), fused=True)
    before = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    collector = Collector(env, actor, frames_per_batch=BATCH, auto_register_policy_transforms=False)
    for done, rollout in zip(range(0, steps, BATCH), collector, strict=False):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        with torch.no_grad():
            batch = advantage(rollout).exclude("next").reshape(-1)
        for rows in torch.cat([torch.randperm(BATCH) for _ in range(EPOCHS)]).split(MINIBATCH):
            losses = ppo(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(ppo.parameters(), 0.5)
            optimizer.step()
        if done % (20 * BATCH) == 0:
            print(f"{done:,} steps: return {batch['value_target'].mean():+.2f}")
    collector.shutdown()

    after = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
