"""Rounds played by a varied population, so that the beliefs rest on no one player's habits."""

from collections.abc import Iterator

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import ask, make_bot
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.policy.beliefs import EASY, NETWORK, NORMAL
from callbreak_training.config import Config
from callbreak_training.opponents import Reckless, Wild
from callbreak_training.simulation.examples import Examples, examples_at, higher_equals
from callbreak_training.simulation.tables import TrainingTables

ALIKE = 0.6  # the share of tables where all four seats have one player
ANY_EQUAL = 0.25  # the share of players that may play the higher of touching cards, as people do
KEPT = 0.2  # the share of positions that become examples: those of one round say much the same


def rounds(policy: str, tables_at_once: int, seed: int) -> Iterator[list[Examples]]:
    """For each round at the tables, its examples. `policy` is the network that plays most."""
    rng = np.random.default_rng(seed)
    population = [
        (make_bot(policy), NETWORK, 0.25),
        (make_bot(policy, seed, temperature=2.0), NETWORK, 0.1),
        (make_bot("hard-v1:kiran"), NETWORK, 0.05),
        (make_bot("hard-v1:pasang"), NETWORK, 0.05),
        (make_bot("normal"), NORMAL, 0.15),
        (make_bot("normal:kiran"), NORMAL, 0.05),
        (make_bot("normal:pasang"), NORMAL, 0.05),
        (Wild(rng), NORMAL, 0.08),
        (Reckless(rng), NORMAL, 0.02),
        (make_bot("easy"), EASY, 0.16),
        (make_bot("easy:kiran"), EASY, 0.04),
    ]
    kinds, shares = np.array([kind for _, kind, _ in population]), [share for *_, share in population]
    tables, index = TrainingTables(Config(tables=tables_at_once), rng), np.arange(tables_at_once)

    def by_seat(drawn: Array, alike: Array) -> Array:
        return np.where(alike, drawn[:, :1], drawn)

    while True:
        alike, examples = rng.random((len(tables), 1)) < ALIKE, []
        tables.players = by_seat(rng.choice(len(population), (len(tables), 4), p=shares), alike)
        any_equal = by_seat(rng.random((len(tables), 4)) < ANY_EQUAL, alike)
        for step in range(STEPS):
            if CALLS <= step < STEPS - 4:
                examples.append(examples_at(tables, np.flatnonzero(rng.random(len(tables)) < KEPT), kinds))
            actions = np.empty(len(tables), np.int64)
            for number, (bot, _, _) in enumerate(population):
                if len(rows := np.flatnonzero(tables.movers == number)):
                    actions[rows] = ask(bot, tables.views(rows))
            raised = any_equal[index, tables.turn] & (rng.random(len(tables)) < 0.7) & (step >= CALLS)
            tables.play(higher_equals(tables, actions, raised))
        tables.next_round()
        yield examples
