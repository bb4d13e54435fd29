"""The moves that a proof rules out, for any network that reads today's inputs."""

import itertools

import numpy as np
import pytest

from callbreak_env import BatchEnv, advise, make_bot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.game.views import Views
from callbreak_env.policy.network import Architecture
from callbreak_env.policy.policy import Policy
from callbreak_env.policy.proofs import forced_tricks, sound_options, sure_spades

PERSONALITIES = ("hard:pasang", "hard", "hard:kiran", "expert")


def spades(ranks):
    return sum(1 << 39 + "23456789TJQKA".index(rank) for rank in ranks)


@pytest.mark.parametrize(
    ("ranks", "tricks"),
    [
        ("", 0),
        ("A", 1),
        ("K2", 0),
        ("KQJ", 2),
        ("AQT", 1),
        ("AKQ765432", 7),
        ("KQJT98765432", 11),
        ("AKQJT98765432", 13),
    ],
)
def test_the_tricks_that_a_hand_wins_by_force(ranks, tricks):
    assert forced_tricks(spades(ranks)) == tricks


def test_sure_spades_are_those_that_the_worst_pairing_leaves():
    for owners in itertools.product(range(3), repeat=6):
        mine, theirs = ([39 + n for n, owner in enumerate(owners) if owner == who] for who in (0, 1))
        pairings = itertools.permutations(theirs + [0] * len(mine), len(mine))
        worst = min(sum(map(int.__gt__, mine, against)) for against in pairings)
        assert sure_spades(*(sum(1 << card for card in cards) for cards in (mine, theirs))) == worst


@pytest.mark.parametrize("bot", PERSONALITIES)
@pytest.mark.parametrize(
    ("hand", "calls", "least"),
    [
        ("AS KS QS JS TS 9S 8S 7S 6S 5S 4S 3S 2S", (), 13),
        ("AS KS QS JS TS 9S 8S 7S 3H 2H 3D 2D 2C", (), 8),
        ("AS KS QS JS JH 7H 4H TD 4D 2D JC 9C 2C", (3, 3, 3), 4),
        ("AS KS QS JS TS 9S 8S AH KH QH 9H AD 6D", (13, 2, 2), 7),
    ],
)
def test_no_call_is_below_the_tricks_won_by_force(bot, hand, calls, least):
    assert advise(hand, seat=len(calls), calls=(*calls, None, None, None, None)[:4], bot=bot).action >= least


@pytest.mark.parametrize(
    "rules", ["standard", "must_win,must_trump", "must_beat=false,direction=anticlockwise"]
)
def test_a_call_that_was_once_sure_is_made_even_by_a_network_of_random_weights(rules):
    """A call is seen to be sure when a proof rules out a card. The other seats play at random."""
    rng, architecture, weights = np.random.default_rng(0), Architecture(8, 0, 8), {}
    for name, shape in architecture.layers().items():
        weights[f"{name}.weight"], weights[f"{name}.bias"] = rng.normal(size=shape), rng.normal(size=shape[0])
    bot, others, env = NeuralBot(Policy(architecture, weights)), make_bot("random", 0), BatchEnv(3000, rules)
    now, sure = env.reset(seed=0), np.zeros(3000, bool)
    for step in range(56):
        views, mine = Views.from_observation(now.obs), env._tables.turn == 0
        options = views.options()[0]
        sure |= mine & (step >= 4) & (sound_options(views, options) != (options >= 0)).any(axis=1)
        actions = np.where(mine, bot.act(now.obs), others.act(now.obs))
        now = env.step(actions if step >= 4 else make_bot("normal").act(now.obs))
    state = env._tables.state
    made = state["last_won"][:, 0] >= state["last_calls"][:, 0]
    assert sure.sum() > 100 and made[sure].all() and not made.all()
