"""Matches as pure functions of their tables' bytes, for frameworks that keep the state themselves."""

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.game.game import Game
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Rows, stream_of
from callbreak_env.kernel import batch
from callbreak_env.kernel.table import TABLE
from callbreak_env.rules import MixedRules

_NO_DEALS, _NO_ROUNDS = np.zeros((0, 0, 4), np.int64), np.zeros((0, 0), TABLE)
_STREAM = stream_of(0)


class PureTables:
    """Each method fills `out`, which is like `sample()` with a row for each table, and changes nothing else.
    No table's result depends on another's."""

    def __init__(self, rules: MixedRules, form: str, reward: str, observation_version: int | None) -> None:
        self.lone = Tables(None, rules, reward, observation_version=observation_version)
        self.form = form

    def sample(self) -> Observation:
        """What is written for one table, in numbers of at most 32 bits. `words` are all of it, with every
        hand and the deals to come. The other keys are an observation's, of `seat`."""
        obs, actions = self.lone.empty(self.form)
        behind = {} if actions is None else {"actions": actions.astype(np.int32)}
        return {
            "words": self.lone.blanks[:1].view(np.uint32)[None],
            "seat": np.zeros(1, np.int32),
            **obs,
            **behind,
        }

    def _load(self, out: Observation, words: Array) -> Rows:
        out["words"][:] = words
        return Rows(out["words"].reshape(-1).view(TABLE), self.lone.version)

    def _show(self, out: Observation, rows: Rows, seats: Array) -> None:
        actions = np.empty(out["actions"].shape, np.int64) if "actions" in out else None
        rows.write(seats.astype(np.int64), out, actions)
        out["seat"][:] = seats
        if actions is not None:
            out["actions"][:] = actions

    def start(self, out: Observation, keys: Array) -> None:
        """A new match for each pair of uint32, which fixes its deals and those of the matches after it."""
        rows = self._load(out, self.lone.blanks[:1].view(np.uint32))
        batch.set_keys(rows.state, _STREAM, np.array(keys).view(np.int64).reshape(-1))
        batch.start(rows.state, self.lone.blanks, np.full(len(rows), -1), _NO_DEALS)
        self._show(out, rows, rows.turn)

    def observe(self, out: Observation, words: Array, seats: Array) -> None:
        self._show(out, self._load(out, words), seats & 3)

    def step(self, out: Observation, words: Array, actions: Array, active: Array, *, restart: bool) -> None:
        """Play at the `active` tables. `out` also has `rewards`, whose match `ended`, and where that was by
        an `illegal` action. With `restart`, such tables go on to their next match."""
        rows, ended = self._load(out, words), out["ended"]
        legal, illegal = (rows.actions_of_options if self.form == "options" else rows.legalised)(actions)
        legal[illegal | ~active] = -1
        out["rewards"][:], ended[:], out["illegal"][:] = 0, False, illegal & active
        batch.step(rows.state, legal, _NO_DEALS, self.lone.reward, out["rewards"], ended, _NO_ROUNDS)
        ended |= out["illegal"]
        if restart:
            batch.restart(rows.state, self.lone.blanks, ended)
        self._show(out, rows, rows.turn)

    def game(self, words: Array) -> Game:
        """A copy of the match at one table."""
        tables = self.lone.take([0])
        tables.state, tables.started = np.array(words).view(TABLE), True
        return Game.at(tables)
