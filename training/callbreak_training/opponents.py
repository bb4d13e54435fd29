"""Who sits with the learner: the pool that `against` names, or self-play's own mix."""

from typing import Protocol

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import player_for
from callbreak_env.game.players import Players
from callbreak_training.config import Config, pool_of
from callbreak_training.model import Device
from callbreak_training.players import Reckless, Snapshot, Wild
from callbreak_training.run import Weights
from callbreak_training.simulation.tables import TrainingTables

# Self-play's players. The soft ones, which go by rules, follow `VARIED`, and have these shares.
SNAPSHOT, LEARNER, VARIED = -1, 0, 1
SOFT_SHARES = {"varied": 0.64, "normal": 0.14, "easy": 0.1, "wild": 0.09, "reckless": 0.03}
ALIKE, SOFT_IF_ALIKE = 0.45, 0.7  # the share of tables with three of one player, and of those, the soft ones
SNAPSHOT_IF_STRONG = 0.35  # at the other tables, where the learner has the rest of the strong seats
TABLE_CHANGES, SEAT_CHANGES = 0.1, 0.02  # the chances that all three, or one, change their style in a round
UNREAD_TABLES, UNREAD_SEATS = 0.12, 0.05  # whose habits are not shown, as a bot may be given no history


class Opponents(Protocol):
    """All luck is in `rng` and the tables, so that a run repeats."""

    def seat(self, tables: TrainingTables, rng: np.random.Generator, snapshot: Weights) -> None:
        """Set the players for one round."""

    def act(self, tables: TrainingTables, actions: Array, choosing: Array) -> None:
        """Fill in `actions` wherever the mover is not the learner. Only those `choosing` have a choice."""


class SelfPlay:
    """Tables worth reading: from three soft players to three strong ones, who keep their seats for a match,
    but may change their style. The learner always has seat 0, as the first dealer is drawn."""

    def __init__(self, config: Config, device: Device) -> None:
        self._config, self._device = config, device

    def seat(self, tables: TrainingTables, rng: np.random.Generator, snapshot: Weights) -> None:
        self._rng = rng
        by_rules = [*map(player_for, ("varied", "normal", "easy")), Wild(rng), Reckless(rng)]
        players = {
            SNAPSHOT: Snapshot(self._config, self._device, snapshot, rng),
            **dict(enumerate(by_rules, VARIED)),
        }
        self._players = Players(
            len(tables), players, {"style": lambda at, rows: at.styles[rows, at.turn[rows]]}
        )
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
        self._players.move(tables, np.where(choosing, tables.movers, LEARNER), actions)


class PoolPlay:
    """One learner at each table. Player n is the pool's nth bot, from 1."""

    def __init__(self, config: Config) -> None:
        self._pool = pool_of(config.against)
        self._players = Players(config.tables, dict(enumerate(map(player_for, self._pool.specs), 1)))

    def seat(self, tables: TrainingTables, rng: np.random.Generator, snapshot: Weights) -> None:
        self._players.new_match(tables.round == 0)
        rows = np.arange(len(tables))
        others = tables.seats_from(rows, np.zeros_like(rows))[:, 1:]  # the first dealer is drawn
        tables.players[rows[:, None], others] = 1 + self._pool.draw(tables)

    def act(self, tables: TrainingTables, actions: Array, choosing: Array) -> None:
        """A bot may have a memory, so it is asked for its forced moves too."""
        self._players.move(tables, tables.movers, actions)
