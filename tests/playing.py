"""Rule sets and ways to play that the core's tests share."""

import itertools
import random

import numpy as np
import reference

from callbreak_env import Game, Rules
from callbreak_env.rules import ALL_SWITCHES, REDEALS, SWITCHES, VERSION_1_RULES

SWITCH_SETS = [dict(zip(SWITCHES, on, strict=True)) for on in itertools.product([False, True], repeat=4)]
DIRECTIONS = ("clockwise", "anticlockwise")
# Every set of switches that plays differently, in both directions.
RULE_SETS = [
    Rules(rounds=2, direction=direction, **switches)
    for switches in SWITCH_SETS
    for direction in DIRECTIONS
    if not (switches["must_beat"] and switches["must_win"])
]
# Each rule that needs version 1 of the observation, and all of them at once.
EACH_VERSION_1_RULE = [
    "min_call=2",
    "trump_to_win",
    "no_spade_opening",
    "overtricks=nothing",
    "big_call_score=16",
    "redeal=either",
]
ALL_VERSION_1_RULES = ",".join(EACH_VERSION_1_RULE)
VARIED = [
    "rounds=2",
    "tournament,must_trump,hidden_calls,direction=anticlockwise,rounds=2,score_scale=10",
    f"{ALL_VERSION_1_RULES},rounds=2,tiebreak=extra_round",
]
SUITS_DEAL = np.arange(52).reshape(4, 13)  # seat 3 holds every spade, and so wins every trick
# The ace of spades and its king and queen are in different hands, so nobody can win all 13.
MIXED_DEAL = np.array([*range(46), 49, 47, 48, 46, 50, 51]).reshape(13, 4).T


def random_rules(seed, **fixed):
    """A combination of all the rules. One in five keeps to those that version 0 can express."""
    rng = random.Random(f"rules {seed}")
    chosen = {name: rng.random() < 0.4 for name in ALL_SWITCHES} | {
        "rounds": rng.choice([1, 1, 1, 2, 3, 5]),
        "max_call": (most := rng.choice([1, 3, 8, 8, 13, 13, 13])),
        "min_call": min(rng.choice([1, 1, 2, 2, rng.randint(3, 13)]), most),
        "direction": rng.choice(DIRECTIONS),
        "opener": rng.choice(["after_dealer", "before_dealer"]),
        "tiebreak": rng.choice(["shared", "extra_round"]),
        "score_scale": rng.choice([1, 10]),
        "overtricks": rng.choice(["tenth", "nothing"]),
        "big_call_score": rng.choice([0, 0, 13, 26, rng.randint(14, 25)]),
        "redeal": rng.choice(REDEALS),
    }
    left_out = VERSION_1_RULES if seed % 5 == 0 else ()
    return Rules(**{name: value for name, value in chosen.items() if name not in left_out} | fixed)


def long_in_spades(seed):
    """A deal in which seat 0 holds 7 to 10 spades, enough to make a big call. No `redeal` throws it in."""
    rng = random.Random(seed)
    while True:
        spades, count = rng.sample(range(39, 52), 13), rng.randint(7, 10)
        sides = rng.sample(range(39), 39)
        rest = rng.sample(spades[count:] + sides[13 - count :], 39)
        hands = [spades[:count] + sides[: 13 - count], rest[:13], rest[13:26], rest[26:]]
        if not reference.thrown_in(Rules(redeal="either"), hands):
            return hands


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
