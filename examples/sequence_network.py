"""PPO with a sequence network: a GRU reads the latest `moves` in the order that they were made.

python examples/sequence_network.py [STEPS] [SEED]
"""

import sys

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import callbreak_env
from callbreak_env.integrations.torch import TorchBot, mask_logits
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE

ENVS, HORIZON, MINIBATCH, EPOCHS = 512, 16, 512, 2
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 1.5e-3, 0.02, 0.2, 0.85
LATEST = 12  # moves, which reach back into the round before. 112 reads them all, and takes longer


class SequenceNetwork(nn.Module):
    def __init__(self, width=64, memory=16):
        super().__init__()
        self.seat, self.action = nn.Embedding(5, memory), nn.Embedding(66, memory)  # with a row for -1
        self.reader = nn.GRU(memory, memory, batch_first=True)
        self.trunk = nn.Sequential(nn.Linear(POSITION_SIZE + memory, width), nn.ReLU())
        self.context, self.option = nn.Linear(width, width // 2), nn.Linear(OPTION_SIZE, width // 2)
        self.score = nn.Linear(width // 2, 1)
        self.critic = nn.Sequential(nn.Linear(POSITION_SIZE, width), nn.ReLU(), nn.Linear(width, 1))
        nn.init.kaiming_normal_(self.option.weight, nonlinearity="relu")

    def forward(self, position, options, moves):
        """`TorchBot` sees the name `moves`, and so the arena remembers the match for this network."""
        end = moves.shape[2] + (moves[:, 1, :, 0] >= 0).sum(1, keepdim=True)
        places = (end + torch.arange(-LATEST, 0)).clamp(min=0)
        latest = moves.flatten(1, 2).gather(1, places[..., None].expand(-1, -1, 2)).long() + 1
        _, summary = self.reader(self.seat(latest[..., 0]) + self.action(latest[..., 1]))
        context = self.context(self.trunk(torch.cat([position, summary[0]], 1)))
        logits = self.score((self.option(options) + context[:, None]).relu())[..., 0]
        return mask_logits(logits, options.amax(2) > 0)  # a row of zeros is no option


@torch.no_grad()
def collect(envs, obs, network):
    steps = []
    for _ in range(HORIZON):
        inputs = [torch.from_numpy(obs[key]) for key in ("position", "options", "moves")]
        policy = Categorical(logits=network(*inputs), validate_args=False)
        actions = policy.sample()
        obs, rewards, done, _, _ = envs.step(actions.numpy())
        outcome = torch.tensor(rewards, dtype=torch.float32), torch.tensor(done)
        steps.append((*inputs, actions, policy.log_prob(actions), *outcome))
    *batch, returns, done = map(torch.stack, zip(*steps, strict=True))
    values, ahead = network.critic(batch[0])[..., 0], network.critic(torch.from_numpy(obs["position"]))[:, 0]
    for t in reversed(range(HORIZON)):  # rewards become undiscounted lambda-returns
        returns[t] += ~done[t] * ahead
        ahead = values[t].lerp(returns[t], LAMBDA)
    return obs, [part.flatten(0, 1) for part in (*batch, returns, returns - values)]


def update(batch, network, optimizer):
    for rows in torch.cat([torch.randperm(ENVS * HORIZON) for _ in range(EPOCHS)]).split(MINIBATCH):
        *inputs, actions, log_probs, returns, advantages = (part.index_select(0, rows) for part in batch)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        policy = Categorical(logits=network(*inputs), validate_args=False)
        ratio = (policy.log_prob(actions) - log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (network.critic(inputs[0])[:, 0] - returns).square()
        optimizer.zero_grad()
        (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()


def train(steps=2_500_000, seed=0):
    torch.manual_seed(seed)
    network = SequenceNetwork()
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    settings = {"opponents": "normal", "history": True, "autoreset_mode": "same_step"}
    envs = gymnasium.make_vec("CallBreakOptions-v0", ENVS, **settings)
    obs, _ = envs.reset(seed=seed * ENVS)
    for number, done in enumerate(range(0, steps, ENVS * HORIZON)):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        obs, batch = collect(envs, obs, network)
        update(batch, network, optimizer)
        if number % 50 == 0:
            print(f"{done:,} steps: return {batch[-2].mean():+.2f}")
    return TorchBot(network, observation="options")


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    print(callbreak_env.evaluate(train(*map(int, sys.argv[1:])), "normal", matches=4000))
