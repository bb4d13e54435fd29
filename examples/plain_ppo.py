"""PPO in plain PyTorch, on the native vector env.

    python examples/plain_ppo.py [STEPS]

It learns its calls first, while `normal` plays its cards, and then the whole game. Starting with the whole
game, it would call 1 on every hand and stay there: docs/frameworks.md explains why.
"""

import sys

import gymnasium
import torch
from torch.distributions import Categorical

import callbreak_env
from callbreak_env.integrations.torch import TorchBot, mask_logits, mlp

ENVS, HORIZON, MINIBATCH = 256, 14, 512  # a round is 14 of the learner's steps
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 2e-3, 0.04, 0.2, 0.9


@torch.no_grad()
def collect(envs, obs, actor, critic):
    """Play whole rounds, so that no value has to stand in for the rest of one."""
    steps = []
    for _ in range(HORIZON):
        vectors, masks = torch.tensor(obs["observation"]), torch.tensor(obs["action_mask"])
        policy = Categorical(logits=mask_logits(actor(vectors), masks))
        actions = policy.sample()
        obs, rewards, done, _, _ = envs.step(actions.numpy())
        outcome = torch.tensor(rewards, dtype=torch.float32), torch.tensor(done)
        steps.append((vectors, masks, actions, policy.log_prob(actions), *outcome))
    vectors, masks, actions, log_probs, returns, done = map(torch.stack, zip(*steps, strict=True))
    values = critic(vectors).squeeze(-1)
    for t in reversed(range(HORIZON - 1)):  # rewards become undiscounted lambda-returns
        returns[t] += ~done[t] * (LAMBDA * returns[t + 1] + (1 - LAMBDA) * values[t + 1])
    return obs, [
        part.flatten(0, 1) for part in (vectors, masks, actions, log_probs, returns, returns - values)
    ]


def update(batch, actor, critic, optimizer):
    for rows in torch.randperm(ENVS * HORIZON).split(MINIBATCH):
        vectors, masks, actions, log_probs, returns, advantages = (part[rows] for part in batch)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        policy = Categorical(logits=mask_logits(actor(vectors), masks))
        ratio = (policy.log_prob(actions) - log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (critic(vectors).squeeze(-1) - returns).square()
        optimizer.zero_grad()
        (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.5)
        optimizer.step()


def main(steps=3_000_000):
    torch.manual_seed(0)
    actor, critic = mlp(65), mlp(1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], LEARNING_RATE)
    before = callbreak_env.evaluate(TorchBot(actor), "normal")
    print(f"Untrained: margin {before.margin:+.2f}")

    options = {"rules": "rounds=1", "reward": "margin", "autoreset_mode": "same_step"}
    for plays, share in (("normal", 0.15), (None, 0.85)):
        envs = gymnasium.make_vec("CallBreak-v0", ENVS, opponents="normal", plays=plays, **options)
        obs, _ = envs.reset(seed=0)
        for number, _ in enumerate(range(0, int(share * steps), ENVS * HORIZON)):
            obs, batch = collect(envs, obs, actor, critic)
            update(batch, actor, critic, optimizer)
            if number % 50 == 0:
                print(f"{'calls' if plays else 'whole game'}, update {number}: return {batch[4].mean():+.2f}")

    after = callbreak_env.evaluate(TorchBot(actor), "normal")
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
