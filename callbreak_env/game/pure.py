"""Matches as pure functions of their tables' bytes, for frameworks that keep the state themselves."""

import pickle
from typing import Any

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.game.game import Game
from callbreak_env.game.history import HISTORY
from callbreak_env.game.players import ONLY_TABLE
from callbreak_env.game.redeal import redeal
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import stream_of
from callbreak_env.kernel import batch
from callbreak_env.kernel.table import TABLE

NEW_MATCH = -1  # in place of the seat that a table shows
_STREAM, _NO_DEALS = stream_of(0), np.zeros((0, 0, 4), np.int64)


def _words(rows: Array) -> Array:
    return rows.reshape(len(rows), -1).view(np.uint32)


def _streams(keys: Array) -> Array:
    """From a pair of uint32 for each table."""
    return np.array(keys).view(np.int64).reshape(-1)


def tables_in(words: Observation, lone: Tables) -> Tables:
    """Tables with the settings of `lone`, in the memory of `words`."""
    tables, count = lone.part(slice(None)), len(words["state"])
    tables.state, tables.placed = words["state"].view(TABLE)[:, 0], np.zeros(count, np.bool_)
    tables.deals = words["deals"].view(np.int64).reshape(count, -1, 4)
    tables.history = words["history"].view(HISTORY)[:, 0] if "history" in words else None
    tables.rounds = words["rounds"].view(TABLE) if "rounds" in words else np.zeros((count, 0), TABLE)
    return tables


def games_in(words: Observation, lone: Tables) -> list[Game]:
    """A copy of the match at each table."""
    tables = tables_in(words, lone)
    tables.started = True
    if "rounds" not in words:
        tables.keep_rounds()
    return [Game.at(tables.take([row])) for row in range(len(tables))]


def as_bytes(position: Any) -> Array:
    """For `PureTables.start`. There are few lengths, as a framework compiles for each."""
    pickled = pickle.dumps(position)
    return np.frombuffer(pickled.ljust(max(1024, 1 << len(pickled).bit_length()), b"\0"), np.uint8)


class PureTables:
    """Four seats, at tables with the settings of `lone`. With `by_round`, an episode is a round.

    `sample` is what is written for one table, in numbers of at most 32 bits: its `words`, which are all of
    it, with every hand and the deals to come; what is `shown` to one seat; and a step's outcome. Each method
    fills `out`, which is like that or one part of it, with a row for each table, and changes nothing else.
    No table's result depends on another's."""

    def __init__(self, lone: Tables, form: str, history: bool, by_round: bool) -> None:
        self.lone, self.form, self.by_round = lone, form, by_round
        deals = np.zeros((1, lone.most_rounds, 4), np.int64)
        kept = {"state": lone.blanks[:1], "deals": deals, "history": lone.history}
        kept["rounds"] = lone.rounds if history else None  # the score sheet, which is several times the rest
        self.words = {name: _words(rows) for name, rows in kept.items() if rows is not None}
        obs, actions = lone.empty(form, history)
        behind = {} if actions is None else {"actions": actions.astype(np.int32)}
        self.shown = {"seat": np.zeros(1, np.int32), **obs, **behind}
        flag = np.zeros(1, np.bool_)
        outcome = {"rewards": np.zeros((1, 4), np.float32), "ended": flag, "illegal": flag, "idle": flag}
        self.sample = self.words, self.shown, outcome

    def describe(self, **more: object) -> str:
        """Arguments for the repr of an env."""
        return self.lone.describe(**more)

    def check(self, position: Any) -> None:
        """Refuse a position at which `start` could fail."""
        list(self.lone.each_at(position))

    def start(self, out: tuple[Observation, ...], keys: Array, position: Array | None) -> None:
        """A new match for each key, which fixes its deals and those of the matches after it. A key is a pair
        of uint32, or one alone: the seed of any other env. A `position` comes `as_bytes` in every row."""
        tables, everywhere = self._load(out[0], self.words), np.ones(len(keys), np.bool_)
        if keys.ndim == 1:
            for row, seed in enumerate(keys.tolist()):
                batch.set_keys(tables.state[row : row + 1], stream_of(seed), ONLY_TABLE)
        else:
            batch.set_keys(tables.state, _STREAM, _streams(keys))
        batch.start(tables.state, tables.blanks, np.full(len(keys), -1), _NO_DEALS)
        if position is None:
            tables.begin_matches(everywhere)
        else:
            tables.place(pickle.loads(position[0].tobytes()))
        self._show(out[1], tables, self._begin(tables, np.full(len(keys), NEW_MATCH), everywhere))
        for rows in out[2].values():
            rows[:] = 0

    def step(
        self,
        out: tuple[Observation, ...],
        words: Observation,
        seats: Array,
        actions: Array,
        done: Array,
        *,
        restart: bool,
    ) -> None:
        """The outcome is the `rewards`, whose episode `ended`, and where that was by an `illegal` action,
        which ends the match. With `restart`, those tables begin their next episode. Without it, tables that
        are `done` are left `idle`."""
        tables, outcome, idle = self._load(out[0], words), out[2], done & (not restart)
        legal, illegal = (tables.actions_of_options if self.form == "options" else tables.legalised)(actions)
        legal[illegal | idle], before = -1, tables.round.copy() if self.by_round else None
        outcome["rewards"][:] = self._play(tables, seats, legal)
        finished = (tables.over | illegal) & ~idle
        ended = finished if before is None else finished | (tables.round > before)
        outcome["ended"][:], outcome["illegal"][:], outcome["idle"][:] = ended, illegal & ~idle, idle
        if restart and finished.any():
            tables.restart(finished)
            seats = np.where(finished, NEW_MATCH, seats)
        self._show(out[1], tables, self._begin(tables, seats, ended & restart))

    def observe(self, out: Observation, words: Observation, seats: Array) -> None:
        copies = {name: rows.copy() for name, rows in words.items()}  # numba would compile for read-only ones
        self._show(out, tables_in(copies, self.lone), seats & 3)

    def redeal(self, out: Observation, words: Observation, seats: Array, keys: Array) -> None:
        redeal(self._load(out, words), seats.astype(np.int64), _streams(keys))

    def _load(self, out: Observation, words: Observation) -> Tables:
        for name, rows in words.items():
            out[name][:] = rows
        return tables_in(out, self.lone)

    def _play(self, tables: Tables, seats: Array, actions: Array) -> Array:
        """A step, from the checked action of each of `seats`, or -1. Returns the rewards by seat."""
        return tables.step(actions)

    def _begin(self, tables: Tables, seats: Array, chosen: Array) -> Array:
        """Begin an episode at the chosen tables. Returns the seat that each table shows from now on."""
        return tables.turn

    def _show(self, out: Observation, tables: Tables, seats: Array) -> None:
        actions = np.empty(out["actions"].shape, np.int64) if "actions" in out else None
        tables.write(seats.astype(np.int64), out, actions)
        out["seat"][:] = seats
        if actions is not None:
            out["actions"][:] = actions
