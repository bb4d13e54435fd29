"""Saving the matches that many tables finish."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.core.game import Game
from callbreak_env.core.moves import RoundLog
from callbreak_env.core.tables import Tables
from callbreak_env.records.record import PLAYERS, Record
from callbreak_env.records.storage import PathLike, prepare_to_append, write_records

NOT_RECORDED = (
    "a match that began at given totals or a later round has no record: start it from a Game instead"
)


class Recorder:
    """Appends to `path` every match that is finished at `tables`. `players` names a table's seats."""

    def __init__(
        self, path: PathLike, tables: Tables, players: Callable[[int], Sequence[str]] | None = None
    ) -> None:
        self._path, self._tables, self._players = prepare_to_append(path), tables, players
        self._log = RoundLog(tables)

    def note(self, actions: Array) -> None:
        """Call this just before `tables.step(actions)`."""
        if ended := np.flatnonzero(self._log.note(actions)).tolist():
            write_records(self._path, self._records(ended), append=True)

    def _records(self, rows: list[int]) -> Iterator[Record]:
        for row in rows:
            if (moves := self._log.whole_match(row)) is None:
                warnings.warn(NOT_RECORDED, stacklevel=2)
            else:
                players = self._players(row) if self._players else PLAYERS
                yield Record.from_moves(self._tables.rules_at(row), moves, players)


def record_game(path: Path, game: Game, players: Sequence[str]) -> None:
    """Append the match that a lone env has finished."""
    if game.from_the_start:
        write_records(path, [Record.from_game(game, players)], append=True)
    else:
        warnings.warn(NOT_RECORDED, stacklevel=3)
