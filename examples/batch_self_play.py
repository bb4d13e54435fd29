"""Self-play PPO in plain PyTorch: one policy in all four seats of `BatchEnv`, on the options view.

python examples/batch_self_play.py [STEPS] [SEED]
"""

import sys

import torch
from torch.distributions import Categorical

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic

TABLES, ROUND, MINIBATCH, EPOCHS = 256, 56, 512, 2
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 1e-3, 0.02, 0.2, 0.95


@torch.no_grad()
def collect(env, now, actor, critic):
    """Play a round at every table, and keep the decisions that were not forced."""
    steps = []
    for _ in range(ROUND):
        seats, (position, options, mask) = now.seat, map(torch.from_numpy, now.obs.values())
        policy = Categorical(logits=actor(position, options), validate_args=False)
        actions = policy.sample()
        now = env.step(actions.numpy())
        outcome = map(torch.tensor, (seats, now.rewards, now.round["ended"]))
        steps.append((position, options, actions, policy.log_prob(actions), mask.sum(1) > 1, *outcome))
    *batch, chose, seats, rewards, ended = map(torch.stack, zip(*steps, strict=True))
    estimates = callbreak_env.turn_based_gae(seats, rewards, critic(batch[0])[..., 0], ended, 1.0, LAMBDA)
    return now, [part[chose] for part in (*batch, *map(torch.from_numpy, estimates))]


def update(batch, actor, critic, optimizer):
    count = len(batch[0])
    for rows in torch.cat([torch.randperm(count) for _ in range(EPOCHS)]).chunk(EPOCHS * count // MINIBATCH):
        position, options, actions, log_probs, advantages, returns = (p.index_select(0, rows) for p in batch)
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        policy = Categorical(logits=actor(position, options), validate_args=False)
        ratio = (policy.log_prob(actions) - log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (critic(position)[:, 0] - returns).square()
        optimizer.zero_grad()
        (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.5)
        optimizer.step()


def main(steps=8_000_000, seed=0):
    torch.manual_seed(seed)
    actor, critic = OptionScorer(width=128), position_critic()
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
    before = callbreak_env.evaluate(TorchBot(actor, observation="options"), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    env = callbreak_env.BatchEnv(TABLES, reward="margin", observation="options")
    now = env.reset(seed=seed)
    for number, done in enumerate(range(0, steps, TABLES * ROUND)):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        now, batch = collect(env, now, actor, critic)
        update(batch, actor, critic, optimizer)
        if number % 50 == 0:
            print(f"{done:,} steps: mean call {now.round['call'].mean():.2f}")

    after = callbreak_env.evaluate(TorchBot(actor, observation="options"), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
