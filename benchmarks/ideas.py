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
from callbreak_training.budget import Budget
from callbreak_training.iteration import advanced, next_task
from callbreak_training.learner import Learner, take_over_process
from callbreak_training.networks import architecture_of, first_weights
from callbreak_training.state import State

IDEAS = {
    "the defaults": {},
    "no guidance": {"guidance": 0, "final_guidance": 0},
    "Adam for Muon": {},
    "the size of hard": {"width": 256, "depth": 3, "scorer": 96, "critic": 192, "learning_rate": 2e-3},
}


def margin_after(config: Config, adam: bool) -> float:
    only_adam = mock.patch(
        "callbreak_training.optimiser.Muon", lambda weights, _: torch.optim.Adam(weights, fused=True)
    )
    with only_adam if adam else contextlib.nullcontext():
        learner = Learner(config, (0,))
    state = State(first_weights(config))
    while Budget(config).progress(state) < 1:
        start, state.tasks[0] = time.process_time(), next_task(config, state)
        update = learner.iterate(state.tasks[0])
        seconds = time.process_time() - start if state.iteration else 0  # the first waits for the compiler
        state = advanced(config, state, 0, update, seconds)
    bot = NeuralBot(Policy(architecture_of(config), state.weights))
    return evaluate(bot, "normal", matches=4000).margin.mean


if __name__ == "__main__":
    take_over_process()
    minutes = (float(sys.argv[1]) if len(sys.argv) > 1 else 35) / 60
    for name, settings in IDEAS.items():
        configs = [Config(minutes=minutes, workers=1, seed=seed, **settings) for seed in range(3)]
        margins = [margin_after(config, "Adam" in name) for config in configs]
        print(f"{name:20}", *(f"{margin:+.2f}" for margin in margins), flush=True)
