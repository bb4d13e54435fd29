"""Compare the trainer's choices at equal CPU time, on several seeds.

    python benchmarks/ideas.py [SECONDS] [--onward]

They start from random weights and are measured against `normal`. With `--onward`, they start from `hard-v1`
and are measured against it.
"""

import argparse
import contextlib
import time
from unittest import mock

import torch

from callbreak_env import evaluate
from callbreak_env.bots import Bot
from callbreak_training.budget import Budget
from callbreak_training.iteration import advanced, next_task
from callbreak_training.learner import Learner, take_over_process
from callbreak_training.networks import bot_of
from callbreak_training.start import fresh_start

ADAM = mock.patch(
    "callbreak_training.optimiser.Muon", lambda weights, _: torch.optim.Adam(weights, fused=True)
)
UNGUIDED = {"guidance": 0, "final_guidance": 0}
FROM_RANDOM = {
    "the defaults": {},
    "no guidance": UNGUIDED,
    "Adam for Muon": {"patch": ADAM},
    "the size of hard": {"width": 256, "depth": 3, "scorer": 96, "critic": 192, "learning_rate": 2e-3},
}
ONWARD = {
    "look-ahead": {"lookahead": 2},
    "normal's playouts": {},
    "no guidance": UNGUIDED,
}
FINE_TUNING = {
    "init": "hard-v1",
    "minibatch": 4096,
    "learning_rate": 3e-4,
    "entropy": 0.01,
    "final_entropy": 0.01,
    "guidance": 0.85,
    "final_guidance": 0.85,
    "variety": 0.55,
    "match_weight": 0.3,
}


def trained(patch: contextlib.AbstractContextManager[object] | None = None, **settings: object) -> Bot:
    config, state = fresh_start({"workers": 1, **settings})
    with patch or contextlib.nullcontext():
        learner = Learner(config, (0,))
        while Budget(config).progress(state) < 1:
            start, state.tasks[0] = time.process_time(), next_task(config, state)
            update = learner.iterate(state.tasks[0])
            seconds = time.process_time() - start if state.iteration else 0  # the first waits to compile
            state = advanced(config, state, 0, update, seconds)
    return bot_of(config, state.weights)


def from_random(seconds: float) -> None:
    for name, settings in FROM_RANDOM.items():
        bots = [trained(minutes=seconds / 60, seed=seed, **settings) for seed in range(3)]
        margins = [evaluate(bot, "normal", matches=4000).margin.mean for bot in bots]
        print(f"{name:20}", *(f"{margin:+.2f}" for margin in margins), flush=True)


def onward(seconds: float) -> None:
    for name, settings in ONWARD.items():
        bots = [trained(minutes=seconds / 60, seed=seed, **FINE_TUNING | settings) for seed in range(2)]
        margins = [evaluate(bot, "hard-v1", matches=12_000).margin for bot in bots]
        print(f"{name:20}", *(f"{margin:+.3f}" for margin in margins), sep="   ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", help="of CPU for a run: 35, or 120 with --onward")
    parser.add_argument("--onward", action="store_true")
    args = parser.parse_args()
    take_over_process()
    if args.onward:
        onward(args.seconds or 120)
    else:
        from_random(args.seconds or 35)
