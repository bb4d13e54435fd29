"""One seat against bots, as pure functions of the tables' bytes. The state is the tables and the learner's
seat: who sits in the others follows from each table's key."""
# ruff: noqa: SLF001  # it sets up its own copies

import copy
from typing import Any, Self

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots import player_for
from callbreak_env.envs.one_seat import NO_LAST_ROUND, OneSeat
from callbreak_env.game.players import Player, Players
from callbreak_env.game.pure import PureTables, tables_in
from callbreak_env.game.seating import ALL_BUT_LAST, ALWAYS, LEARNER, NEVER
from callbreak_env.game.tables import Tables

TRIALS = 32  # positions in which a bot that is not known to be pure is tried


def _is_repeatable(player: Player, lone: Tables) -> bool:
    """Whether it makes the same moves again, and then with the batch in another order."""
    tables = Tables(TRIALS, lone.rules, observation_version=lone.version)
    players, rows = Players(TRIALS, {0: player_for("random"), 1: player}), np.arange(TRIALS)
    tables.reset(0)
    for step in range(TRIALS):
        tables.step(np.where(rows > step, players.ask(0, tables, rows), -1))
    moves = players.ask(1, tables, rows).copy()
    return all((players.ask(1, tables, order) == moves[order]).all() for order in (rows, TRIALS - 1 - rows))


def _why_impure(player: Player, lone: Tables) -> str | None:
    if player.remote:
        return "a server makes its moves"
    if player.remembers or player.one_table_at_a_time:
        return "it remembers its match from turn to turn"
    if not player.pure and not _is_repeatable(player, lone):
        return "it made different moves when it was shown the same positions again"
    return None


class PureSeat(PureTables, OneSeat):
    """With the arguments of `OneSeat`. The seat that a table shows is its learner's."""

    _count = 1  # and not a lone table, as the bots get batches

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        OneSeat.__init__(self, *arguments, **settings)
        self._tables.keep_rounds()
        PureTables.__init__(self, self._tables, self._form, self._history, self._by_round)
        for number, player in self._players.by_number.items():
            if reason := _why_impure(player, self.lone):
                raise ValueError(
                    f"the bot {self._names[number]} cannot sit in a pure env, as {reason}. Give a bot whose "
                    "move follows from its observation alone, or 'random', 'varied' or a network at a "
                    "temperature, which draw from their table. The Gymnasium envs take any bot"
                )

    def describe(self, **more: object) -> str:
        return super().describe(**more, opponents=self._on_offer).removeprefix("1, ")

    def check(self, position: Any) -> None:
        for lone in self.lone.each_at(position):
            self._seating.check(lone, lone.placed)

    def lineups(self, words: Observation, seats: Array) -> list[tuple[str, ...]]:
        """What `opponents_at` gives, for each table."""
        tables = tables_in(words, self.lone)
        seated = self._seated(tables, seats)
        seated._tables, seated._lineups = tables, np.full(len(tables), None)
        seated._players = Players(len(tables), self._players.by_number)
        seated._seat(tables, np.ones(len(tables), np.bool_), seats.tolist())
        return list(seated._lineups)

    def _seated(self, tables: Tables, seats: Array) -> Self:
        """A copy for one call, as a framework may make several at once."""
        seated = copy.copy(self)
        seating = seated._seating = copy.copy(self._seating)
        seating.seats, seating.bots = np.empty(len(tables), np.int64), np.full((len(tables), 4), LEARNER)
        seating.draw(tables, np.ones(len(tables), np.bool_), self._odds, self._first, seats.astype(np.int64))
        return seated

    def _move(self, tables: Tables, actions: Array, chosen: Array, skip: int) -> Array:
        last_rounds = np.where(chosen, tables.round if self.by_round else NO_LAST_ROUND, -1)
        skips = np.full(len(tables), skip if tables.by_option else NEVER)
        return self._play_on(tables, actions, last_rounds, skips)

    def _play(self, tables: Tables, seats: Array, actions: Array) -> Array:
        return self._seated(tables, seats)._move(tables, actions, actions >= 0, ALWAYS)

    def _begin(self, tables: Tables, seats: Array, chosen: Array) -> Array:
        if not chosen.any():
            return seats
        seated = self._seated(tables, seats)
        seated._move(tables, np.full(len(tables), -1), chosen, ALL_BUT_LAST)
        return seated._seating.seats
