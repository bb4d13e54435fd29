"""Rule sets and ways to play that the core's tests share."""

import itertools
import random

import numpy as np

from callbreak_env import Game, Rules
from callbreak_env.rules import SWITCHES

SWITCH_SETS = [dict(zip(SWITCHES, on, strict=True)) for on in itertools.product([False, True], repeat=4)]
DIRECTIONS = ("clockwise", "anticlockwise")
# Every set of switches that plays differently, in both directions.
RULE_SETS = [
    Rules(rounds=2, direction=direction, **switches)
    for switches in SWITCH_SETS
    for direction in DIRECTIONS
    if not (switches["must_beat"] and switches["must_win"])
]
SUITS_DEAL = np.arange(52).reshape(4, 13)  # seat 3 holds every spade, and so wins every trick
# The ace of spades and its king and queen are in different hands, so nobody can win all 13.
MIXED_DEAL = np.array([*range(46), 49, 47, 48, 46, 50, 51]).reshape(13, 4).T


def positions(game, seed=0):
    """Yield `game` before each random move, and once more when it is over."""
    rng = random.Random(seed)
    while not game.over:
        yield game
        game.step(rng.choice(game.legal_actions()))
    yield game


def game_after(steps, rules=None, seed=0):
    return next(itertools.islice(positions(Game(rules, seed=seed), seed), steps, None))


def random_actions(obs, rng):
    """A legal action for one observation, or for each of a batch."""
    return (obs["action_mask"] * (1 + rng.random(obs["action_mask"].shape))).argmax(axis=-1)


def same(first, second):
    """Whether two nests of dicts, tuples, lists and arrays are equal."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(same, first, second))
    return np.array_equal(first, second)
