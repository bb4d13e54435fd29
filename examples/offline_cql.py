"""Offline RL on a reference data set: TorchRL's conservative Q-learning (CQL), in one pass over the data.

pip install torchrl
python examples/offline_cql.py [random | normal | hard-v1 | mix] [MATCHES] [SEED]
"""

import sys

import torch
from tensordict import TensorDict
from torchrl.modules import QValueActor
from torchrl.objectives import DiscreteCQLLoss, SoftUpdate

import callbreak_env
from callbreak_env.integrations.torch import OptionScorer, TorchBot
from callbreak_env.records import reference_dataset

WINDOW, EPOCHS, MINIBATCH = 250, 3, 256  # so many episodes are in memory at once
LEARNING_RATE, CONSERVATISM, TARGET_STEP = 2e-3, 1.0, 0.05
KEYS = ["position", "options"]


def transitions(episode):
    seen = TensorDict({key: episode.observations[key] for key in KEYS}, len(episode) + 1)
    reward = torch.tensor(episode.rewards, dtype=torch.float32)[:, None]
    done = reward != 0  # a return stops with its round, which always pays something
    outcome = seen[1:].update({"reward": reward, "done": done, "terminated": done})
    return seen[:-1].update({"action": torch.tensor(episode.actions), "next": outcome})


def train(name="mix", matches=10_000, seed=0):
    torch.manual_seed(seed)
    dataset, scorer = reference_dataset(name, "options", matches=matches), OptionScorer()
    # Where there is no option the scorer's value is very low, so neither the max nor the softmax sees it.
    actor = QValueActor(scorer, in_keys=KEYS, action_space="categorical")
    cql = DiscreteCQLLoss(actor, action_space="categorical")
    cql.make_value_estimator(gamma=1.0)
    target, optimizer = SoftUpdate(cql, tau=TARGET_STEP), torch.optim.Adam(scorer.parameters())
    for start in range(0, matches, WINDOW):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - start / matches)
        episodes = dataset.iterate_episodes(range(start, min(start + WINDOW, matches)))
        window = torch.cat(list(map(transitions, episodes)))
        for rows in torch.cat([torch.randperm(len(window)) for _ in range(EPOCHS)]).split(MINIBATCH):
            losses = cql(window[rows])
            optimizer.zero_grad()
            (losses["loss_qvalue"] + CONSERVATISM * losses["loss_cql"]).backward()
            optimizer.step()
            target.step()
    return TorchBot(scorer, observation="options")


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    bot = train(*sys.argv[1:2], *map(int, sys.argv[2:]))
    print(callbreak_env.evaluate(bot, "varied:train", matches=4000))
