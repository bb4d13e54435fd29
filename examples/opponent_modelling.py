"""PPO that models its opponents: their habits tell it how much it can safely call.

Half the tables hold rule-based players, and half hold networks, which give up tricks to make a call fail.

python examples/opponent_modelling.py [STEPS] [SEED] [HABITS: 1, or 0 for the same loop without them]
"""

import sys

import gymnasium
import torch
from torch.distributions import Categorical

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic

OPPONENTS = "3xvaried:train,3xhard-v1"
ENVS, HORIZON, MINIBATCH, EPOCHS = 1024, 16, 1024, 2
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 2e-3, 0.02, 0.2, 0.85


def inputs(obs):
    return {key: torch.from_numpy(obs[key]) for key in ("position", "options", "habits") if key in obs}


def value(critic, view):
    return critic(*(view[key] for key in ("position", "habits") if key in view))[:, 0]


@torch.no_grad()
def collect(envs, obs, actor, critic):
    steps = []
    for _ in range(HORIZON):
        view = inputs(obs)
        policy = Categorical(logits=actor(**view), validate_args=False)
        actions = policy.sample()
        obs, rewards, done, _, _ = envs.step(actions.numpy())
        outcome = {"returns": torch.tensor(rewards, dtype=torch.float32), "done": torch.tensor(done)}
        chosen = {"actions": actions, "log_probs": policy.log_prob(actions), "values": value(critic, view)}
        steps.append(view | chosen | outcome)
    ahead = value(critic, inputs(obs))
    for step in reversed(steps):  # rewards become undiscounted lambda-returns
        step["returns"] += ~step["done"] * ahead
        ahead = step["values"].lerp(step["returns"], LAMBDA)
    return obs, {key: torch.cat([step[key] for step in steps]) for key in steps[0]}


def update(batch, keys, actor, critic, optimizer):
    for rows in torch.cat([torch.randperm(ENVS * HORIZON) for _ in range(EPOCHS)]).split(MINIBATCH):
        some = {key: part.index_select(0, rows) for key, part in batch.items()}
        policy = Categorical(logits=actor(*(some[key] for key in keys)), validate_args=False)
        ratio = (policy.log_prob(some["actions"]) - some["log_probs"]).exp()
        advantages = some["returns"] - some["values"]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (value(critic, some) - some["returns"]).square()
        optimizer.zero_grad()
        (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.5)
        optimizer.step()


def train(steps=5_000_000, seed=0, habits=True):
    torch.manual_seed(seed)
    actor, critic = OptionScorer(habits=bool(habits)), position_critic(habits=bool(habits))
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
    settings = {"opponents": OPPONENTS, "history": bool(habits), "autoreset_mode": "same_step"}
    envs = gymnasium.make_vec("CallBreakOptions-v0", ENVS, **settings)
    obs, _ = envs.reset(seed=seed * ENVS)
    for number, done in enumerate(range(0, steps, ENVS * HORIZON)):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        obs, batch = collect(envs, obs, actor, critic)
        update(batch, list(inputs(obs)), actor, critic, optimizer)
        if number % 50 == 0:
            print(f"{done:,} steps: return {batch['returns'].mean():+.2f}")
    return TorchBot(actor, observation="options")


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    print(callbreak_env.evaluate(train(*map(int, sys.argv[1:])), OPPONENTS, matches=4000))
