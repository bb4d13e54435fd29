"""Deep Monte Carlo, as in DouZero: learn what each option is worth from how the round then ended.

The replay buffer holds packed observations, at 144 bytes a step where the options view takes 4,000.

python examples/deep_monte_carlo.py [STEPS] [SEED]
"""

import sys

import gymnasium
import numpy as np
import torch

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot, position_critic

ENVS, DECISIONS, BUFFER, MINIBATCH, UPDATES = 512, 14, 50_000, 512, 12
LEARNING_RATE, TEMPERATURE = 2e-3, 0.25


@torch.no_grad()
def play_round(envs, obs, scorer, temperature, rng):
    """Each decision that was not forced: its observation, the option taken, and the round's margin."""
    steps = []
    for _ in range(DECISIONS):
        view, actions = callbreak_env.as_options(obs)
        values = scorer(torch.from_numpy(view["position"]), torch.from_numpy(view["options"])).numpy()
        chosen = (values + temperature * rng.gumbel(size=values.shape)).argmax(1)  # Boltzmann exploration
        steps.append((obs["observation"], chosen, view["action_mask"].sum(1) > 1))
        obs, margins, *_ = envs.step(actions[np.arange(ENVS), chosen])
    rows, chosen, free = map(np.concatenate, zip(*steps, strict=True))
    return obs, (rows[free], chosen[free], np.tile(margins.astype(np.float32), DECISIONS)[free])


def update(rows, chosen, margins, scorer, baseline, optimizer):
    """An option's value is the position's, plus its own advantage. Only a minibatch is ever expanded."""
    view, _ = callbreak_env.as_options(rows)
    position = torch.from_numpy(view["position"])
    taken = torch.from_numpy(view["options"][np.arange(len(rows)), chosen, None])
    values = (baseline(position) + scorer(position, taken))[:, 0]
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(values, torch.from_numpy(margins)).backward()
    optimizer.step()


def train(steps=8_000_000, seed=0):
    torch.manual_seed(seed)
    scorer, baseline, rng = OptionScorer(width=128), position_critic(), np.random.default_rng(seed)
    optimizer = torch.optim.Adam([*scorer.parameters(), *baseline.parameters()], fused=True)
    settings = {"observation": "packed", "reward": "margin", "episode": "round"}
    envs = gymnasium.make_vec(
        "CallBreak-v0", ENVS, opponents="normal", autoreset_mode="same_step", **settings
    )
    obs, _ = envs.reset(seed=seed * ENVS)
    buffer, stored = None, 0
    for number, done in enumerate(range(0, steps, ENVS * DECISIONS)):
        left = 1 - done / steps
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        obs, fresh = play_round(envs, obs, scorer, TEMPERATURE * (0.3 + left), rng)
        buffer = buffer or [np.zeros((BUFFER, *part.shape[1:]), part.dtype) for part in fresh]
        for kept, part in zip(buffer, fresh, strict=True):
            kept[(stored + np.arange(len(part))) % BUFFER] = part
        stored += len(fresh[0])
        for rows in rng.integers(min(stored, BUFFER), size=(UPDATES, MINIBATCH)):
            update(*(kept[rows] for kept in buffer), scorer, baseline, optimizer)
        if number % 50 == 0:
            print(f"{done:,} steps: margin {fresh[2].mean():+.2f}")
    return TorchBot(scorer, observation="options")


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    print(callbreak_env.evaluate(train(*map(int, sys.argv[1:])), "normal", matches=4000))
