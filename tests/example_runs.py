"""Running an example briefly."""

import runpy
from pathlib import Path
from unittest import mock

import torch

import callbreak_env

EXAMPLES = Path(__file__).parents[1] / "examples"


def gain_of(name, steps):
    """What so short a run adds to the untrained bot's margin, on the same few deals."""

    def briefly(bot, opponents, evaluate=callbreak_env.evaluate, **settings):
        return evaluate(bot, opponents, **settings | {"matches": 100})

    torch.set_num_threads(1)
    with mock.patch("callbreak_env.evaluate", briefly):
        before, after = runpy.run_path(EXAMPLES / f"{name}.py")["main"](steps)
    return after.margin.mean - before.margin.mean
