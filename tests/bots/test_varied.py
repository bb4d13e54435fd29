"""`varied`: legal, blind to the batch, and wide."""

import numpy as np
import pytest
from playing import random_rules

from callbreak_env import BatchEnv, evaluate
from callbreak_env.bots.built_in import VariedBot
from callbreak_env.game.players import Turn
from callbreak_env.game.views import Views
from callbreak_env.heuristics.varied import Style, style_of


def test_every_style_is_legal_under_any_rules_and_plays_from_its_own_view_alone():
    env, bot = BatchEnv(600, [random_rules(seed, rounds=2) for seed in range(100)]), VariedBot(0)
    rng, now = np.random.default_rng(0), env.reset(seed=0)
    for _ in range(112):
        styles, some = rng.integers(-(2**63), 2**63, 600), rng.permutation(600)[:50]
        actions = bot.decide(env._tables.views(), Turn(drawn=styles))
        observed = Views.from_observation({key: rows[some] for key, rows in now.obs.items()})
        assert bot.decide(observed, Turn(drawn=styles[some])).tolist() == actions[some].tolist()
        now = env.step(actions)  # which refuses an illegal one


def test_the_seed_picks_the_style():
    env = BatchEnv(200)
    now, moves = env.reset(seed=0), []
    for _ in range(20):
        moves.append([VariedBot(seed).act(now.obs) for seed in (*range(20), 0)])
        now = env.step(moves[-1][0])
    by_seed = np.hstack(moves)
    assert len(np.unique(by_seed, axis=0)) == 20
    assert (by_seed[0] == by_seed[-1]).all()


@pytest.mark.parametrize("trait", Style._fields)
def test_styles_differ_in_every_trait(trait):
    assert len({getattr(style_of(stream), trait) for stream in range(100)}) > 1


def test_a_personality_leans_its_calls():
    obs = BatchEnv(500).reset(seed=0).obs
    careful, plain, bold = (VariedBot(3, boldness).act(obs).mean() for boldness in (-1, 0, 1))
    assert careful < plain < bold


def test_styles_range_from_below_easy_to_above_normal():
    def margin(bot, matches, seed):
        return evaluate(bot, "normal", matches=matches, seed=seed).margin

    ranked = sorted(map(VariedBot, range(30)), key=lambda bot: margin(bot, 400, 0).mean)
    assert margin(ranked[0], 4000, 1).high < margin("easy", 4000, 1).low
    assert margin(ranked[-1], 4000, 1).low > 0
