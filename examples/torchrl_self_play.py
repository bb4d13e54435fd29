"""TorchRL's PPO, with one policy in all four seats of the AEC env, on the options view.

pip install torchrl
python examples/torchrl_self_play.py [STEPS] [SEED]
"""

import sys

import torch
from torchrl.objectives import ClipPPOLoss

import callbreak_env
from callbreak_env.envs.returns import turn_based_gae
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic
from callbreak_env.integrations.torchrl import TurnBasedEnv, actor_and_critic

ENVS, ROUND, MINIBATCH, EPOCHS, LEARNING_RATE = 128, 56, 512, 3, 2e-3


@torch.no_grad()
def collect(env, actor, critic):
    """A round at each table. Most rewards come out of turn, and go to their seat's last decision."""
    rollout = critic(env.rollout(ROUND, actor)).transpose(0, 1)
    values, after = rollout["state_value"][..., 0], rollout.pop("next")
    gae = turn_based_gae(rollout["seat"], after["reward"], values, after["done"][..., 0], gae_lambda=0.9)
    rollout["advantage"], rollout["value_target"] = (part[..., None] for part in gae)
    return rollout[rollout["action_mask"].sum(-1) > 1]  # a forced move teaches the policy nothing


def main(steps=1_500_000, seed=0):
    torch.manual_seed(seed)
    env = TurnBasedEnv([callbreak_env.env("rounds=1", "margin", observation="options") for _ in range(ENVS)])
    env.set_seed(seed * ENVS)
    scorer = OptionScorer()
    actor, critic = actor_and_critic(env, scorer, position_critic())
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam(ppo.parameters(), fused=True)
    before = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    for number, done in enumerate(range(0, steps, ENVS * ROUND)):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        batch = collect(env, actor, critic)
        for rows in torch.cat([torch.randperm(len(batch)) for _ in range(EPOCHS)]).chunk(30):
            losses = ppo(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(ppo.parameters(), 0.5)
            optimizer.step()
        if number % 20 == 0:
            print(f"{done:,} steps: entropy {losses['entropy']:.2f}")

    after = callbreak_env.evaluate(TorchBot(scorer, observation="options"), "normal", matches=4000, seed=9001)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
