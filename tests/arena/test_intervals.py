import numpy as np
import pytest

from callbreak_env.arena import evaluate
from callbreak_env.arena.statistics import Moments, student


@pytest.mark.parametrize(
    ("freedom", "quantile"), [(1, 12.706), (4, 2.776), (5, 2.571), (10, 2.228), (30, 2.042), (1000, 1.962)]
)
def test_students_quantile_matches_the_tables(freedom, quantile):
    assert student(freedom) == pytest.approx(quantile, abs=0.002)


def test_blocks_add_up_to_the_whole():
    values, moments = 1e6 + np.random.default_rng(0).normal(size=(100, 2)), Moments()
    for block in np.split(values, [1, 17, 60]):
        moments.add(block)
    estimate = moments.estimate(1)
    assert (estimate.mean, estimate.error) == pytest.approx(
        (values[:, 1].mean(), values[:, 1].std(ddof=1) / 10)
    )


@pytest.mark.parametrize("deals", [10, 500])
def test_intervals_cover_a_known_mean(deals):
    moments = Moments()
    moments.add(np.random.default_rng(0).normal(0.3, 2, (deals, 4000)))
    estimates = map(moments.estimate, range(4000))
    assert 0.93 <= np.mean([estimate.low <= 0.3 <= estimate.high for estimate in estimates]) <= 0.97


def test_intervals_allow_for_rare_large_losses():
    rng, moments = np.random.default_rng(0), Moments()
    values = rng.normal(0, 0.3, (64, 10_000)) - 3 * (rng.random((64, 10_000)) < 0.1)
    for block in np.split(values, [16, 32]):
        moments.add(block)
    estimates = list(map(moments.estimate, range(10_000)))
    plain = np.mean([abs(estimate.mean + 0.3) <= student(63) * estimate.error for estimate in estimates])
    covered = np.mean([estimate.low <= -0.3 <= estimate.high for estimate in estimates])
    assert plain < 0.94 <= covered <= 0.96


@pytest.mark.slow
def test_the_arenas_interval_covers_a_known_margin():
    """Two `random` bots are alike, so the true margin is 0."""
    results = [evaluate("random", "random", matches=64, rules="rounds=1", seed=seed) for seed in range(1000)]
    assert 0.93 <= np.mean([result.margin.low <= 0 <= result.margin.high for result in results]) <= 0.97


def test_never_winning_is_not_proof_that_a_bot_cannot():
    wins = evaluate("random", "normal", matches=80).wins
    assert (wins.mean, wins.low, wins.high) == (0, 0, pytest.approx(0.1684, abs=1e-4))
