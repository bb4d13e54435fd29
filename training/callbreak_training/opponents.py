"""Who sits with the learner: the pool that `against` names, or self-play's own mix."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import Bot, BotSpec, ask
from callbreak_env.bots.base import BuiltInBot, wants_history
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.envs.opponents import SeatedBot
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.search.playouts import Playouts
from callbreak_training.config import Config, pool_of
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


class Opponents:
    """Player 0 is the learner, and player n is `bots[n - 1]`."""

    def __init__(self, config: Config) -> None:
        self._config, self._tracker = config, SeatTracker(config.tables)
        self._pool = pool_of(config.against) if config.against else None
        self.bots = self._seated(*(self._pool.specs if self._pool else RULE_BOTS))
        self.want_history = any(wants_history(seated.bot) for seated in self.bots)

    def _seated(self, *specs: BotSpec) -> list[SeatedBot]:
        return [SeatedBot(spec, self._tracker) for spec in specs]

    def seat(self, tables: TrainingTables, rng: np.random.Generator, snapshot: Bot | None = None) -> None:
        """Set the players for one round. All luck is in `rng` and the tables, so that a run repeats.

        A pool's players keep their seats for a match. Self-play's do so only where matches are remembered."""
        count = len(tables)
        if self._pool:
            self._tracker.new_match(tables.round == 0)
            rows = np.arange(count)
            others = tables.seats_from(rows, np.zeros(count, np.int64))[:, 1:]  # the first dealer is drawn
            tables.players[rows[:, None], others] = 1 + self._pool.draw(tables)
            return
        self.bots[len(RULE_BOTS) :] = self._seated(Wild(rng), Reckless(rng), snapshot or self.bots[0].bot)
        shares = [*RULE_BOTS.values(), WILD_SHARE, RECKLESS_SHARE, SNAPSHOT_SHARE]
        others = np.arange(4) != rng.integers(4, size=(count, 1))
        drawn = 1 + rng.choice(len(self.bots), size=(count, 1), p=shares)
        varied = rng.random((count, 1)) < self._config.variety
        players = drawn * (varied & others & (rng.random((count, 4)) < 0.8))
        changing = slice(None) if tables.history is None else tables.history["finished"] == 0
        tables.players[changing] = players[changing]

    def act(self, tables: Playouts, actions: Array) -> None:
        """Fill in `actions` wherever the mover is not the learner. A bot with a memory of its own keeps none
        of the moves that are only tried."""
        movers, real = tables.movers, isinstance(tables, TrainingTables)
        for number, seated in enumerate(self.bots, 1):
            if len(rows := np.flatnonzero(movers == number)):
                views = tables.views(rows)
                tried = not real and hasattr(seated.bot, "act_at")
                actions[rows] = ask(seated.bot, views) if tried else seated.moves(tables, rows, views, True)
