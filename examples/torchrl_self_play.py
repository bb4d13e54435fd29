"""TorchRL's PPO, with one policy in all four seats of the AEC env, on the options view.

pip install torchrl
python examples/torchrl_self_play.py [STEPS] [SEED]
"""

import sys

import torch
from torchrl.collectors import Collector
from torchrl.objectives import ClipPPOLoss

import callbreak_env
from callbreak_env.envs.returns import turn_based_gae
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic
from callbreak_env.integrations.torchrl import TurnBasedEnv, actor_and_critic

ENVS, ROUND, MINIBATCHES, EPOCHS, LEARNING_RATE = 128, 56, 10, 3, 2e-3
BATCH = ENVS * ROUND


@torch.no_grad()
def with_advantages(rollout, critic):
    """A rollout is one round, which ends the return. Each seat is then paid, most of them out of turn."""
    rollout = critic(rollout).transpose(0, 1)
    seats, values, rewards = rollout["seat"], rollout["state_value"][..., 0], rollout["next", "reward"]
    ends = (torch.arange(ROUND) == ROUND - 1)[:, None].expand_as(seats)
    gae = turn_based_gae(seats, rewards, values, ends, gae_lambda=0.8)
    rollout["advantage"], rollout["value_target"] = (part[..., None] for part in gae)
    return rollout.exclude("next")[rollout["action_mask"].sum(-1) > 1]  # a forced move teaches nothing


def main(steps=1_500_000, seed=0):
    torch.manual_seed(seed)
    env = TurnBasedEnv([callbreak_env.env(observation="options") for _ in range(ENVS)])
    env.set_seed(seed * ENVS)
    scorer = OptionScorer()
    actor, critic = actor_and_critic(env, scorer, position_critic())
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.03, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam(ppo.parameters(), fused=True)
    before = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    collector = Collector(env, actor, frames_per_batch=BATCH, auto_register_policy_transforms=False)
    for done, rollout in zip(range(0, steps, BATCH), collector, strict=False):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        batch = with_advantages(rollout, critic)
        order = torch.cat([torch.randperm(len(batch)) for _ in range(EPOCHS)])
        for rows in order.chunk(EPOCHS * MINIBATCHES):
            losses = ppo(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(ppo.parameters(), 0.5)
            optimizer.step()
        if done % (20 * BATCH) == 0:
            print(f"{done:,} steps: entropy {losses['entropy']:.2f}")
    collector.shutdown()

    after = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
