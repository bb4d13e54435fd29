"""What the tests of the examples and the frameworks share."""

import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import callbreak_env
from callbreak_env.cards import CARDS

EXAMPLES = Path(__file__).parents[1] / "examples"
# A margin against `normal`. The best fixed call, with `normal`'s own play, gets this much, and random play,
# with its calls, gets -2.1. A learner that has found only that low calls are safe gets about -1.
UNSKILLED = -0.5


def second_round(count=40):
    """Observations with history, after the second round's first trick."""
    env, bot = callbreak_env.BatchEnv(count, history=True), callbreak_env.make_bot("normal")
    now = env.reset(seed=0)
    for _ in range(64):
        now = env.step(bot.act(now.obs))
    return now.obs


class CardsOnly:
    """`bot` plays the cards, and `normal` calls for it."""

    def __init__(self, bot):
        self.bot, self.caller, self.history = bot, callbreak_env.make_bot("normal"), bot.history

    def act(self, obs):
        calling = obs["action_mask"][..., CARDS:].any(-1)
        return np.where(calling, self.caller.act(obs), self.bot.act(obs))


def margin_of(name, steps, cards_only=False):
    """That of the bot which the example ends with, after so short a run. Cards are learned before calls."""
    evaluate, bots = callbreak_env.evaluate, []

    def briefly(bot, opponents, **settings):
        bots.append(bot)
        return evaluate(bot, opponents, **settings | {"matches": 8})

    torch.set_num_threads(1)
    example = runpy.run_path(EXAMPLES / f"{name}.py")
    with mock.patch("callbreak_env.evaluate", briefly):
        returned = example.get("main", example.get("train"))(steps)
    bot = bots[-1] if "main" in example else returned
    return evaluate(CardsOnly(bot) if cards_only else bot, "normal", matches=200).margin.mean
