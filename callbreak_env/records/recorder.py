"""Saving the matches that many tables finish."""

from collections.abc import Callable, Sequence

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.core.moves import RoundLog
from callbreak_env.core.tables import Tables
from callbreak_env.records.record import PLAYERS, Record
from callbreak_env.records.storage import PathLike, prepare_to_append, write_records


class Recorder:
    """Appends to `path` every match that is finished at `tables`. `players` names a table's seats."""

    def __init__(
        self, path: PathLike, tables: Tables, players: Callable[[int], Sequence[str]] | None = None
    ) -> None:
        self._path, self._rules, self._players = prepare_to_append(path), tables.rules, players
        self._log = RoundLog(tables)

    def note(self, actions: Array) -> None:
        """Call this just before `tables.step(actions)`."""
        if ended := np.flatnonzero(self._log.note(actions)).tolist():
            write_records(self._path, map(self._record, ended), append=True)

    def _record(self, row: int) -> Record:
        players = self._players(row) if self._players else PLAYERS
        return Record.from_moves(self._rules, self._log.moves(row), players)
