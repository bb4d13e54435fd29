"""PPO with a recurrent network, whose state lasts through the match. It ends as an ONNX file that plays.

python examples/recurrent_ppo.py [STEPS] [SEED]
"""

import sys

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot, export_onnx, position_critic
from callbreak_env.observations import POSITION_SIZE

ENVS, HORIZON, SEQUENCES, EPOCHS = 512, 16, 32, 2  # a minibatch is so many tables' whole horizons
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 1.5e-3, 0.02, 0.2, 0.85


class RecurrentScorer(nn.Module):
    """A GRU follows the positions, and what it recalls is added to the one that the scorer reads."""

    hidden_size = 16  # with `hidden` in `forward`, this makes it recurrent in every tool

    def __init__(self):
        super().__init__()
        self.cell, self.scorer = nn.GRUCell(POSITION_SIZE, self.hidden_size), OptionScorer()
        self.recall = nn.Linear(self.hidden_size, POSITION_SIZE, bias=False)
        nn.init.zeros_(self.recall.weight)

    def forward(self, position, options, hidden):
        hidden = self.cell(position, hidden)
        return self.scorer(position + self.recall(hidden), options), hidden

    def unroll(self, positions, options, hidden, done):
        """`forward` along the first axis. Only the cell has to go step by step."""
        states = []
        for position, match_over in zip(positions, done, strict=True):
            states.append(self.cell(position, hidden))
            hidden = states[-1] * ~match_over[:, None]
        return self.scorer(positions + self.recall(torch.stack(states)), options)


@torch.no_grad()
def collect(envs, obs, hidden, actor, critic):
    steps = []
    for _ in range(HORIZON):
        position, options = torch.from_numpy(obs["position"]), torch.from_numpy(obs["options"])
        logits, hidden = actor(position, options, hidden)
        policy = Categorical(logits=logits, validate_args=False)
        actions = policy.sample()
        obs, rewards, done, _, info = envs.step(actions.numpy())
        hidden[done] = 0  # a new match, against players of whom nothing is known
        outcome = map(torch.tensor, (done, rewards.astype("float32"), done | info.get("_round", False)))
        steps.append((position, options, actions, policy.log_prob(actions), *outcome))
    *batch, returns, round_over = map(torch.stack, zip(*steps, strict=True))
    values, ahead = critic(batch[0])[..., 0], critic(torch.from_numpy(obs["position"]))[:, 0]
    for t in reversed(range(HORIZON)):  # the state crosses rounds, but a return stops with its own
        returns[t] += ~round_over[t] * ahead
        ahead = values[t].lerp(returns[t], LAMBDA)
    return obs, hidden, [*batch, returns, returns - values]


def update(batch, first_hidden, actor, critic, optimizer):
    for tables in torch.cat([torch.randperm(ENVS) for _ in range(EPOCHS)]).split(SEQUENCES):
        positions, options, actions, log_probs, done, returns, advantages = (p[:, tables] for p in batch)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        logits = actor.unroll(positions, options, first_hidden[tables], done)
        policy = Categorical(logits=logits, validate_args=False)
        ratio = (policy.log_prob(actions) - log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (critic(positions)[..., 0] - returns).square()
        optimizer.zero_grad()
        (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.5)
        optimizer.step()


def train(steps=3_000_000, seed=0, opponents="normal"):
    torch.manual_seed(seed)
    actor, critic = RecurrentScorer(), position_critic()
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
    settings = {"opponents": opponents, "episode": "match", "autoreset_mode": "same_step"}
    envs = gymnasium.make_vec("CallBreakOptions-v0", ENVS, **settings)
    (obs, _), hidden = envs.reset(seed=seed * ENVS), torch.zeros(ENVS, actor.hidden_size)
    for number, done in enumerate(range(0, steps, ENVS * HORIZON)):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        first_hidden = hidden
        obs, hidden, batch = collect(envs, obs, hidden, actor, critic)
        update(batch, first_hidden, actor, critic, optimizer)
        if number % 50 == 0:
            print(f"{done:,} steps: return {batch[-2].mean():+.2f}")
    return TorchBot(actor, observation="options")


def main(steps=3_000_000, seed=0, path="recurrent.onnx"):
    before = callbreak_env.evaluate(train(0, seed), "normal", matches=400)
    print(f"Untrained: margin {before.margin:+.2f}")
    export_onnx(train(steps, seed), path)
    after = callbreak_env.evaluate(path, "normal", matches=4000)
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
