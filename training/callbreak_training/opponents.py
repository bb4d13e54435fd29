"""The opponent pool: who sits with the learner."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import Bot, ask, make_bot
from callbreak_env.bots.base import BuiltInBot
from callbreak_env.bots.built_in import RandomBot
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.search.playouts import Playouts
from callbreak_training.config import Config
from callbreak_training.simulation.tables import TrainingTables

RULE_BOTS = {"normal": 0.35, "normal:kiran": 0.12, "easy": 0.1}  # and how often each is drawn
WILD_SHARE, RECKLESS_SHARE, SNAPSHOT_SHARE = 0.12, 0.06, 0.25
WILD_CALLS, WILD_CARDS = 0.5, 0.1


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


class Reckless(BuiltInBot):
    """`normal`, but it calls far more than it can win, and often the most that it may."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def decide(self, views: Views) -> Array:
        options, counts = views.options()
        highest = (counts - self._rng.geometric(0.4, len(views))).clip(0)
        return np.where(views.calling, options[np.arange(len(views)), highest], rule_moves(views))


class OpponentPool:
    """Draws the learner's opponents. Player 0 is the learner, and player n is `bots[n - 1]`."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self._tracker = SeatTracker(config.tables)
        if config.against:
            pool = [(make_bot(config.against, seed=config.seed), 1.0)]
        else:
            pool = [(make_bot(spec), share) for spec, share in RULE_BOTS.items()]
            stand_in = pool[0][0]  # until there is a snapshot
            pool += [(Wild(rng), WILD_SHARE), (Reckless(rng), RECKLESS_SHARE), (stand_in, SNAPSHOT_SHARE)]
        self.bots, self._shares = [bot for bot, _ in pool], [share for _, share in pool]

    def prepare(self, rng: np.random.Generator, snapshot: Bot | None) -> None:
        """For one round, draw everything from `rng`, so that nothing depends on the rounds before."""
        self._rng = rng
        if not self._config.against:
            self.bots[-3:] = Wild(rng), Reckless(rng), snapshot or self.bots[0]
        elif isinstance(self.bots[0], RandomBot):
            self.bots[0] = RandomBot(int(rng.integers(2**63)))

    def seat(self) -> Array:
        """The player in each seat for one round, (tables, 4)."""
        count, rng = self._config.tables, self._rng
        self._tracker.new_match(slice(None))  # the seats change hands every round
        others = np.arange(4) != rng.integers(4, size=(count, 1))
        if self._config.against:
            return np.where(others, 1, 0)
        drawn = 1 + rng.choice(len(self.bots), size=(count, 1), p=self._shares)
        varied = rng.random((count, 1)) < self._config.variety
        players: Array = drawn * (varied & others & (rng.random((count, 4)) < 0.8))
        return players

    def act(self, tables: Playouts, actions: Array) -> None:
        """Fill in `actions` wherever the mover is not the learner. A bot with memory keeps none of the
        lines that are only tried."""
        movers = tables.movers
        for number, bot in enumerate(self.bots, 1):
            rows = np.flatnonzero(movers == number)
            if len(rows):
                views = tables.views(rows)
                real = isinstance(tables, TrainingTables)
                actions[rows] = ask(
                    bot, views, seats=self._tracker.seats_for(bot, rows, views) if real else None
                )
