"""Who sits with the learner: the pool that `against` names, or self-play's own mix.

All luck is in the generator and the tables that they are given, so that a run repeats.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import player_for
from callbreak_env.bots.neural import RatingBot
from callbreak_env.game.players import ANYWHERE, Player, Players, Streams, Turn
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.policy.policy import leaning
from callbreak_training.config import Config, pool_of
from callbreak_training.model import Device, quick_bot
from callbreak_training.run import Weights
from callbreak_training.simulation.tables import TrainingTables

# Self-play's players. The rule-based ones follow `VARIED`, and have these shares.
SNAPSHOT, LEARNER, VARIED = -1, 0, 1
SOFT_SHARES = {"varied:train": 0.64, "normal": 0.14, "easy": 0.1, "wild": 0.09, "reckless": 0.03}
ALIKE, SOFT_IF_ALIKE = 0.45, 0.7  # the share of tables with three of one player, and of those, rule-based
SNAPSHOT_IF_STRONG = 0.35  # at the other tables, where the learner has the rest of the strong seats
TABLE_CHANGES, SEAT_CHANGES = 0.1, 0.02  # the chances that all three, or one, change their style in a round
UNREAD_TABLES, UNREAD_SEATS = 0.12, 0.05  # whose habits are not shown, as a bot may be given no history
WILD_CALLS, WILD_CARDS = 0.5, 0.1
BOLDEST, HOTTEST = 1.2, 4.0  # of a snapshot's styles
SNAPSHOTS, SNAPSHOT_EVERY = 8, 0.05  # how many are kept, and the share of the budget between two
SNAPSHOT_STAYS = 20  # rounds for which one is drawn, so that it plays whole matches
_STYLES: Streams = {"style": lambda tables, rows: tables.styles[rows, tables.turn[rows]]}


class Wild(Player):
    """`normal`, but for some calls and cards made at random, as people's can be. Low ones are likelier."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        options, counts = views.options()
        mood, pick = self._rng.random((2, len(views)))
        wild = mood < np.where(views.calling, WILD_CALLS, WILD_CARDS)
        at_random = options[np.arange(len(views)), (counts * pick**2).astype(np.int64)]
        return np.where(wild, at_random, rule_moves(views))


class Reckless(Player):
    """`normal`, but it calls far more than it can win, and often the most that it may."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        options, counts = views.options()
        highest = (counts - self._rng.geometric(0.4, len(views))).clip(0)
        return np.where(views.calling, options[np.arange(len(views)), highest], rule_moves(views))


class Snapshot(Player):
    """An earlier policy. Its styles are biased, and a third of them sample their cards."""

    draws, history = "style", True

    def __init__(self, policy: RatingBot, rng: np.random.Generator) -> None:
        self._policy, self._rng = policy, rng

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        assert turn.drawn is not None
        options, logits = self._policy.rate(views)
        boldness, heat = (turn.drawn[:, None] >> bits & 255 for bits in (0, 8))  # two random bytes
        logits += BOLDEST * (boldness / 127.5 - 1) ** 3 * leaning(options, logits)
        temperature = HOTTEST * (heat / 85 - 2).clip(0) * ~views.calling[:, None]
        hot = temperature[:, 0] > 0
        logits[hot] += temperature[hot] * self._rng.gumbel(size=logits[hot].shape)
        return np.take_along_axis(options, logits.argmax(axis=1)[:, None], axis=1)[:, 0]


class SelfPlay:
    """Tables worth reading: from three rule-based players to three networks, who keep their seats for a
    match, but may change their style. The learner always has seat 0, as the first dealer is drawn."""

    def __init__(self, config: Config, device: Device) -> None:
        self._config, self._device = config, device

    def seat(self, tables: TrainingTables, rng: np.random.Generator, snapshot: Weights) -> None:
        """Set the players for one round."""
        self._rng = rng
        by_rules = [*map(player_for, ("varied:train", "normal", "easy")), Wild(rng), Reckless(rng)]
        players = {
            SNAPSHOT: Snapshot(quick_bot(self._config, self._device, snapshot), rng),
            **dict(enumerate(by_rules, VARIED)),
        }
        self.players = Players(len(tables), players, _STYLES)
        by_table, by_seat = (len(tables), 1), (len(tables), 4)
        new = ((tables.round == 0) | ~tables.styles.any(axis=1))[:, None]  # a run's first tables start midway
        unread = (rng.random(by_table) < UNREAD_TABLES) | (rng.random(by_seat) < UNREAD_SEATS)
        np.copyto(tables.unread, unread, where=new)
        changing = new | (rng.random(by_table) < TABLE_CHANGES) | (rng.random(by_seat) < SEAT_CHANGES)
        for seated, drawn in zip((tables.players, tables.styles), self._draw(len(tables)), strict=True):
            np.copyto(seated, drawn, where=changing)

    def _draw(self, count: int) -> tuple[Array, Array]:
        """The players of so many tables, and their styles."""
        rng, by_table, by_seat = self._rng, (count, 1), (count, 4)
        alike = rng.random(by_table) < ALIKE
        soft = VARIED + rng.choice(len(SOFT_SHARES), by_seat, p=list(SOFT_SHARES.values()))
        strong = np.where(alike | (rng.random(by_seat) < SNAPSHOT_IF_STRONG), SNAPSHOT, LEARNER)
        softness = np.where(alike, SOFT_IF_ALIKE, rng.random(by_table))
        drawn = np.where(rng.random(by_seat) < softness, soft, strong), rng.integers(2**63, size=by_seat)
        players, styles = (np.where(alike, each[:, :1], each) for each in drawn)
        return np.where(
            (rng.random(by_table) < self._config.variety) & (np.arange(4) > 0), players, LEARNER
        ), styles

    def act(self, tables: TrainingTables, actions: Array, choosing: Array) -> None:
        """Fill in `actions` wherever the mover is not the learner. Only those `choosing` have a choice."""
        self.players.move(tables, np.where(choosing, tables.movers, LEARNER), actions)


class PoolPlay:
    """One learner at each table. Player n is the pool's nth bot, from 1."""

    def __init__(self, config: Config) -> None:
        self._pool = pool_of(config.against)
        self.players = Players(config.tables, dict(enumerate(map(player_for, self._pool.specs), 1)))

    def seat(self, tables: TrainingTables, rng: np.random.Generator, snapshot: Weights) -> None:
        self.players.new_match(tables.round == 0)
        rows = np.arange(len(tables))
        others = tables.seats_from(rows, np.zeros_like(rows))[:, 1:]  # the first dealer is drawn
        tables.players[rows[:, None], others] = 1 + self._pool.draw(tables)

    def act(self, tables: TrainingTables, actions: Array, choosing: Array) -> None:
        """A bot may have a memory, so it is asked for its forced moves too."""
        self.players.move(tables, tables.movers, actions)
