"""PPO in plain PyTorch, on the native vector env and the options view.

python examples/plain_ppo.py [STEPS] [SEED]
"""

import sys

import gymnasium
import torch
from torch.distributions import Categorical

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic

ENVS, HORIZON, MINIBATCH, EPOCHS = 512, 16, 512, 2
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 1.5e-3, 0.02, 0.2, 0.85


@torch.no_grad()
def collect(envs, obs, actor, critic):
    steps = []
    for _ in range(HORIZON):
        position, options = torch.from_numpy(obs["position"]), torch.from_numpy(obs["options"])
        policy = Categorical(logits=actor(position, options), validate_args=False)
        actions = policy.sample()
        obs, rewards, done, _, _ = envs.step(actions.numpy())
        outcome = torch.tensor(rewards, dtype=torch.float32), torch.tensor(done)
        steps.append((position, options, actions, policy.log_prob(actions), *outcome))
    *batch, returns, done = map(torch.stack, zip(*steps, strict=True))
    values, ahead = critic(batch[0])[..., 0], critic(torch.from_numpy(obs["position"]))[:, 0]
    for t in reversed(range(HORIZON)):  # rewards become undiscounted lambda-returns
        returns[t] += ~done[t] * ahead
        ahead = LAMBDA * returns[t] + (1 - LAMBDA) * values[t]
    return obs, [part.flatten(0, 1) for part in (*batch, returns, returns - values)]


def update(batch, actor, critic, optimizer):
    for rows in torch.cat([torch.randperm(ENVS * HORIZON) for _ in range(EPOCHS)]).split(MINIBATCH):
        position, options, actions, log_probs, returns, advantages = (p.index_select(0, rows) for p in batch)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        policy = Categorical(logits=actor(position, options), validate_args=False)
        ratio = (policy.log_prob(actions) - log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (critic(position)[:, 0] - returns).square()
        optimizer.zero_grad()
        (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.5)
        optimizer.step()


def main(steps=5_500_000, seed=0):
    torch.manual_seed(seed)
    actor, critic = OptionScorer(), position_critic()
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
    before = callbreak_env.evaluate(TorchBot(actor, observation="options"), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")

    envs = gymnasium.make_vec("CallBreakOptions-v0", ENVS, opponents="normal", autoreset_mode="same_step")
    obs, _ = envs.reset(seed=seed * ENVS)
    for number, done in enumerate(range(0, steps, ENVS * HORIZON)):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        obs, batch = collect(envs, obs, actor, critic)
        update(batch, actor, critic, optimizer)
        if number % 50 == 0:
            print(f"{done:,} steps: return {batch[4].mean():+.2f}")

    after = callbreak_env.evaluate(TorchBot(actor, observation="options"), "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
