"""The kernel against the plain reference, and the fairness of its deals."""

import itertools
import random

import numpy as np
import pytest
import reference
from playing import DIRECTIONS, SUITS_DEAL, SWITCH_SETS, long_in_spades, random_rules

from callbreak_env import BatchEnv, Game, Rules
from callbreak_env.cards import members
from callbreak_env.kernel.batch import REWARDS

TABLES = list(itertools.product(DIRECTIONS, ("after_dealer", "before_dealer"), ("shared", "extra_round")))


def check_match(rules, reward, seed, hands=None, dealer=None, version=None):
    """Follow one match in a `Game`, a `BatchEnv` and the reference. Returns its rounds."""
    rng, env = random.Random(seed), BatchEnv(1, rules, reward, observation_version=version)
    game = Game(rules, seed=seed, hands=hands, dealer=dealer, observation_version=version)
    now = env.reset(seed=seed, options={"hands": hands and [hands], "dealer": dealer})
    plain = reference.Match(rules, game.dealer)
    while not plain.over:
        if plain.hands is None:
            plain.deal(game.hands)
        assert (game.turn, game.dealer, game.round) == (plain.turn, plain.dealer, plain.round)
        assert now.seat[0] == plain.turn
        assert list(game.legal_actions()) == plain.legal_actions()
        other = rng.randrange(4)
        for seat, obs in ((plain.turn, now.obs), (other, game.observe(other))):
            assert obs["observation"].tobytes() == plain.observation(seat, version).tobytes()
            assert obs["action_mask"].tobytes() == plain.mask(seat).tobytes()
        action = rng.choice(plain.legal_actions())
        if plain.calling and plain.round < rules.rounds and seed % 2:
            action = plain.legal_actions()[-1]  # all fail alike, which makes a tie
        elif plain.calling and hands:
            action = min(plain.legal_actions(), key=lambda call: abs(call - 51 - 8))
        paid, now = plain.step(action), env.step([action])
        assert list(game.step(action)) == paid["score"]
        assert abs(now.rewards[0] - paid[reward]).max() < 1e-4
        assert now.done[0] == game.over == plain.over
    assert list(game.winners) == plain.leaders()
    assert list(game.totals) == [rules.score_scale * total / 10 for total in plain.totals]
    for seat in range(4):
        assert np.array_equal(game.observe(seat)["observation"], plain.observation(seat, version))
    return game.history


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
        played_off += len(check_match(rules, REWARDS[(number + n // 2) % 3], seed=8 * number + n)) > 2
    assert played_off


@pytest.mark.parametrize("preset", ["standard", "stars", "tournament"])
def test_a_whole_match_of_each_preset(preset):
    assert len(check_match(Game(preset).rules, "margin", seed=0)) == 5


@pytest.mark.slow
def test_they_agree_over_random_combinations_of_all_the_rules():
    big_calls_made = 0
    for seed in range(120):
        rules, hands = random_rules(seed, rounds=1 + (seed % 7 == 0)), long_in_spades(seed)
        version = 1 if seed % 15 == 0 else None
        first, *_ = check_match(rules, REWARDS[seed % 3], seed, None if seed % 2 else hands, version=version)
        big_calls_made += rules.big_call_score and 8 <= first.calls[0] < first.won[0]
    assert big_calls_made >= 3


def test_they_agree_when_the_opener_has_only_spades():
    [only] = check_match(Rules(rounds=1, no_spade_opening=True), "score", 0, SUITS_DEAL.tolist(), dealer=2)
    assert only.won == (0, 0, 0, 13)


@pytest.mark.parametrize(("redeal", "stated"), [("no_spade", 0.051), ("no_face", 0.015), ("either", 0.065)])
def test_redeal_throws_in_the_stated_share_of_deals_and_favours_none(redeal, stated):
    n = 50_000
    envs = [BatchEnv(n, rules) for rules in ("standard", f"redeal={redeal}")]
    dealers = [env.reset(seed=0).seat for env in envs]
    first, kept = (env._tables.state["hand"] for env in envs)
    again = (first != kept).any(axis=1)
    assert abs(again.mean() - stated) < 0.0005 + 3 * np.sqrt(stated / n)
    assert np.array_equal(*dealers)

    def thrown_in(deals):
        return [reference.thrown_in(envs[1].rules, list(map(members, deal))) for deal in deals]

    assert thrown_in(first[:2000]) == again[:2000].tolist()
    assert not any(thrown_in(kept[again]))
    assert len(np.unique(kept, axis=0)) == n
    old, new = ((deals[..., None] >> np.arange(52) & 1).astype(bool) for deals in (first[again], kept[again]))
    assert abs(new.mean(axis=0) - 1 / 4).max() < 4.5 * np.sqrt(3 / 16 / len(new))
    assert abs((old & new).sum(axis=2).mean() - 13 / 4) < 0.1  # the second deal owes nothing to the first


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
