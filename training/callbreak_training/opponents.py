"""The opponent pool: who sits with the learner."""

from collections import deque

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import Bot, ask, make_bot
from callbreak_env.bots.base import BuiltInBot
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.core.rows import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.policy.policy import Policy
from callbreak_training.config import Config
from callbreak_training.simulation.tables import TrainingTables

RULE_BOTS = {"normal": 0.45, "normal:kiran": 0.15, "easy": 0.07}  # and how often each is drawn
WILD_SHARE, SNAPSHOT_SHARE = 0.08, 0.25
WILD_CALLS, WILD_CARDS = 0.5, 0.1
SNAPSHOTS = 8


class Wild(BuiltInBot):
    """`normal`, but for some calls and cards made at random, as people's can be. Low ones are likelier."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def decide(self, views: Views) -> Array:
        options, counts = views.options()
        mood, pick = self._rng.random((2, len(views)))
        wild = mood < np.where(views.calling, WILD_CALLS, WILD_CARDS)
        at_random = options[np.arange(len(views)), (counts * pick**2).astype(np.int64)]
        return np.where(wild, at_random, rule_moves(views))


class OpponentPool:
    """Draws the learner's opponents. Player 0 is the learner, and player n is `bots[n - 1]`."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self._tracker = SeatTracker(config.tables)
        self._snapshots: deque[Bot] = deque(maxlen=SNAPSHOTS)
        if config.against:
            pool = [(self._bot(config.against), 1.0)]
        else:
            pool = [(self._bot(spec), share) for spec, share in RULE_BOTS.items()]
            stand_in = pool[0][0]  # until there is a snapshot
            pool += [(Wild(rng), WILD_SHARE), (stand_in, SNAPSHOT_SHARE)]
        self.bots, self._shares = [bot for bot, _ in pool], [share for _, share in pool]

    def _bot(self, spec: str) -> Bot:
        return make_bot(spec, seed=int(self._rng.integers(2**63)))

    def remember(self, policy: Policy) -> None:
        self._snapshots.append(NeuralBot(policy))

    def seat(self) -> Array:
        """The player in each seat for one round, (tables, 4)."""
        count, rng = self._config.tables, self._rng
        self._tracker.new_match(slice(None))  # the seats change hands every round
        others = np.arange(4) != rng.integers(4, size=(count, 1))
        if self._config.against:
            return np.where(others, 1, 0)
        if self._snapshots:
            self.bots[-1] = self._snapshots[rng.integers(len(self._snapshots))]
        drawn = 1 + rng.choice(len(self.bots), size=(count, 1), p=self._shares)
        varied = rng.random((count, 1)) < self._config.variety
        players: Array = drawn * (varied & others & (rng.random((count, 4)) < 0.8))
        return players

    def act(self, tables: TrainingTables, movers: Array, actions: Array) -> None:
        """Fill in `actions` wherever the mover is not the learner."""
        for number, bot in enumerate(self.bots, 1):
            rows = np.flatnonzero(movers == number)
            if len(rows):
                views = tables.views(rows)
                actions[rows] = ask(bot, views, seats=self._tracker.seats_for(bot, rows, views))
