"""What the tests of the examples and the frameworks share."""

import runpy
from pathlib import Path
from unittest import mock

import torch

import callbreak_env

EXAMPLES = Path(__file__).parents[1] / "examples"


def second_round(count=40):
    """Observations with history, after the second round's first trick."""
    env, bot = callbreak_env.BatchEnv(count, history=True), callbreak_env.make_bot("normal")
    now = env.reset(seed=0)
    for _ in range(64):
        now = env.step(bot.act(now.obs))
    return now.obs


def gain_of(name, steps):
    """What so short a run adds to the untrained bot's margin, on the same few deals."""

    def briefly(bot, opponents, evaluate=callbreak_env.evaluate, **settings):
        return evaluate(bot, opponents, **settings | {"matches": 100})

    torch.set_num_threads(1)
    with mock.patch("callbreak_env.evaluate", briefly):
        before, after = runpy.run_path(EXAMPLES / f"{name}.py")["main"](steps)
    return after.margin.mean - before.margin.mean
