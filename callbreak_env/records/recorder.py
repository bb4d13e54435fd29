"""Saving the matches that envs finish."""

import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.files import PathLike
from callbreak_env.game.game import Game
from callbreak_env.game.moves import RoundLog
from callbreak_env.game.tables import Tables
from callbreak_env.records.record import PLAYERS, Record
from callbreak_env.records.storage import prepare_to_append, write_records

NOT_RECORDED = (
    "a match that began at given totals or a later round has no record: start it from a Game instead"
)


class RecordFile:
    """An env's `record=`. A deep copy has no `path`, as what a search plays out on it never happened.
    One that is pickled, as for a worker, keeps it."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = None if path is None else prepare_to_append(path)

    def __deepcopy__(self, memo: object) -> "RecordFile":
        return RecordFile(None)

    def add(self, game: Game, players: Sequence[str]) -> None:
        """Append the match that a lone env has finished."""
        if self.path is None:
            return
        if game.from_the_start:
            write_records(self.path, [Record.from_game(game, players)], append=True)
        else:
            warnings.warn(NOT_RECORDED, stacklevel=3)


class Recorder:
    """Appends to `path` every match that is finished at `tables`. `players` names a table's seats."""

    def __init__(
        self, path: PathLike, tables: Tables, players: Callable[[int], Sequence[str]] | None = None
    ) -> None:
        self._file, self._tables, self._players = RecordFile(path), tables, players
        self._log = RoundLog(tables)

    def note(self, actions: Array) -> None:
        """Call this just before `tables.step(actions)`."""
        if self._file.path is not None and (ended := np.flatnonzero(self._log.note(actions)).tolist()):
            write_records(self._file.path, self._records(ended), append=True)

    def _records(self, rows: list[int]) -> Iterator[Record]:
        for row in rows:
            if (moves := self._log.whole_match(row)) is None:
                warnings.warn(NOT_RECORDED, stacklevel=2)
            else:
                players = self._players(row) if self._players else PLAYERS
                yield Record.from_moves(self._tables.rules_at(row), moves, players)
