"""The kernel against the plain reference, and the fairness of its deals."""

import itertools
import random

import numpy as np
import pytest
import reference
from playing import DIRECTIONS, SWITCH_SETS

from callbreak_env import BatchEnv, Game, Rules
from callbreak_env.kernel.batch import REWARDS

TABLES = list(itertools.product(DIRECTIONS, ("after_dealer", "before_dealer"), ("shared", "extra_round")))


def check_match(rules, reward, seed):
    """Follow one match in a `Game`, a `BatchEnv` and the reference. Returns how many rounds it took."""
    rng, game, env = random.Random(seed), Game(rules, seed=seed), BatchEnv(1, rules, reward)
    now, plain = env.reset(seed=seed), reference.Match(rules, game.dealer)
    while not plain.over:
        if plain.hands is None:
            plain.deal(game.hands)
        assert (game.turn, game.dealer, game.round) == (plain.turn, plain.dealer, plain.round)
        assert now.seat[0] == plain.turn
        assert list(game.legal_actions()) == plain.legal_actions()
        other = rng.randrange(4)
        for seat, obs in ((plain.turn, now.obs), (other, game.observe(other))):
            assert obs["observation"].tobytes() == plain.observation(seat).tobytes()
            assert obs["action_mask"].tobytes() == plain.mask(seat).tobytes()
        action = rng.choice(plain.legal_actions())
        if plain.calling and plain.round < rules.rounds and seed % 2:
            action = plain.legal_actions()[-1]  # all fail alike, which makes a tie
        paid, now = plain.step(action), env.step([action])
        assert list(game.step(action)) == paid["score"]
        assert abs(now.rewards[0] - paid[reward]).max() < 1e-4
        assert now.done[0] == game.over == plain.over
    assert list(game.winners) == plain.leaders()
    assert list(game.totals) == [rules.score_scale * total / 10 for total in plain.totals]
    for seat in range(4):
        assert np.array_equal(game.observe(seat)["observation"], plain.observation(seat))
    return plain.round + 1


@pytest.mark.parametrize("number", range(16), ids=lambda n: str(Rules(**SWITCH_SETS[n])))
def test_the_kernel_agrees_with_the_reference(number):
    played_off = 0
    for n, (direction, opener, tiebreak) in enumerate(TABLES):
        rules = Rules(
            **SWITCH_SETS[number],
            rounds=2,
            direction=direction,
            opener=opener,
            tiebreak=tiebreak,
            max_call=(13, 8, 4)[(number + n) % 3],
            score_scale=(1, 10)[n // 2 % 2],
        )
        played_off += check_match(rules, REWARDS[(number + n // 2) % 3], seed=8 * number + n) > 2
    assert played_off


@pytest.mark.parametrize("preset", ["standard", "stars", "tournament"])
def test_a_whole_match_of_each_preset(preset):
    assert check_match(Game(preset).rules, "margin", seed=0) == 5


def test_deals_and_dealers_are_uniform():
    n = 20_000
    env = BatchEnv(n)
    seats = env.reset(seed=0).seat
    held = env._tables.state["hand"][..., None] >> np.arange(52) & 1
    assert (held.sum(axis=1) == 1).all()
    assert (held.sum(axis=2) == 13).all()
    assert abs(np.bincount(seats) - n / 4).max() < 4 * np.sqrt(n * 3 / 16)
    assert abs(held.sum(axis=0) - n / 4).max() < 4.5 * np.sqrt(n * 3 / 16)
    rows = held.reshape(-1, 52).astype(np.float32)
    together = (rows.T @ rows)[np.triu_indices(52, 1)] / n  # how often two cards share a hand
    assert abs(together - 12 / 51).max() < 4.5 * np.sqrt(12 / 51 * 39 / 51 / n)


def test_no_deal_repeats_across_seeds_tables_rounds_or_matches():
    env, deals = BatchEnv(50, "rounds=2"), []
    for seed in range(4):
        now = env.reset(seed=seed)
        for step in range(4 * 56):
            if step % 56 == 0:
                deals += map(bytes, env._tables.state["hand"])
            now = env.step(now.obs["action_mask"].argmax(axis=1))
    assert len(set(deals)) == 4 * 50 * 4
