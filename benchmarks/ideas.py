"""Compare the trainer's choices at equal CPU time, on three seeds: the margin against `normal` of each.

python benchmarks/ideas.py [SECONDS]
"""

import contextlib
import sys
import time
from unittest import mock

import torch

from callbreak_env import evaluate
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.policy.policy import Policy
from callbreak_training import Config
from callbreak_training.learner import Learner, architecture_of, first_weights
from callbreak_training.workers import Task

IDEAS = {
    "the defaults": {},
    "no guidance": {"guidance": 0, "final_guidance": 0},
    "Adam for Muon": {},
    "the size of hard": {"width": 256, "depth": 3, "scorer": 96, "critic": 192, "learning_rate": 2e-3},
}


def margin_after(seconds: float, config: Config, adam: bool) -> float:
    only_adam = mock.patch(
        "callbreak_training.optimiser.Muon", lambda weights, _: torch.optim.Adam(weights, fused=True)
    )
    with only_adam if adam else contextlib.nullcontext():
        learner = Learner(config, (0,))
    weights = first_weights(config)
    weights = learner.iterate(Task(weights, 0)).added_to(weights)  # this one waits for the compiler
    start = time.process_time()
    while (progress := (time.process_time() - start) / seconds) < 1:
        weights = learner.iterate(Task(weights, progress)).added_to(weights)
    bot = NeuralBot(Policy(architecture_of(config), weights))
    return evaluate(bot, "normal", matches=4000).margin.mean


if __name__ == "__main__":
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 35
    for name, settings in IDEAS.items():
        margins = [margin_after(seconds, Config(seed=seed, **settings), "Adam" in name) for seed in range(3)]
        print(f"{name:20}", *(f"{margin:+.2f}" for margin in margins), flush=True)
