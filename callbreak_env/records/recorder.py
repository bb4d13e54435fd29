"""Following many tables as they play, to keep each match's rounds and save the finished ones."""

from collections.abc import Callable, Sequence

import numpy as np

from callbreak_env.cards import CALL_ZERO, CARDS
from callbreak_env.kernel.bits import highest
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import CALLS, STEPS, Array, finish_round, play, seat_after
from callbreak_env.records.record import PLAYERS, Record, first_dealer, four_names
from callbreak_env.records.storage import PathLike, prepare_to_append, write_records
from callbreak_env.rules import Rules, most_rounds
from callbreak_env.tables import Tables

ROUND = np.dtype([("deal", "i1", (4, 13)), ("actions", "i1", STEPS), ("calls", "i1", 4), ("won", "i1", 4)])


def empty_log(count: int, rules: Rules) -> Array:
    """Room for every round of a match at `count` tables."""
    return np.zeros((count, most_rounds(rules)), ROUND)


@jit
def log_rounds(tables: Array, actions: Array, log: Array, over: Array) -> None:
    """Log each round that `actions` are about to end, and mark the matches that end with it."""
    scratch = tables[:1].copy()
    for row in range(len(tables)):
        over[row] = False
        if tables[row].step < STEPS - 1 or actions[row] < 0:
            continue
        scratch[0] = tables[row]
        table, entry = scratch[0], log[row, tables[row].round]
        play(table, actions[row])
        for seat in range(4):
            entry.calls[seat], entry.won[seat] = table.calls[seat], table.won[seat]
            entry.actions[seat] = CALL_ZERO + table.calls[seat_after(table, table.opener, seat)]
            cards = table.played[seat]
            for place in range(13):
                entry.deal[seat, place] = highest(cards)
                cards ^= 1 << highest(cards)
        for place in range(CARDS):
            entry.actions[CALLS + place] = table.cards[place]
        over[row] = finish_round(table)


def record_of(rounds: Array, rules: Rules, dealer: int, players: Sequence[str]) -> Record:
    """The record of one table's logged rounds."""
    deals = tuple(tuple(map(tuple, deal)) for deal in rounds["deal"].tolist())
    return Record(rules, dealer, four_names(players), deals, tuple(map(tuple, rounds["actions"].tolist())))


class Recorder:
    """Appends to `path` every match that is finished at `tables`. Resets need no notice.

    `players` is four names by seat, or a function from a table's row to them.
    """

    def __init__(
        self,
        path: PathLike,
        tables: Tables,
        players: Sequence[str] | Callable[[int], Sequence[str]] = PLAYERS,
    ) -> None:
        self._players = players if callable(players) else four_names(players)
        self._path, self._tables = prepare_to_append(path), tables
        self._log = empty_log(len(tables.state), tables.rules)

    def note(self, actions: Array) -> None:
        """Call this just before `tables.step(actions)`. Only the last card of a round has to be noted."""
        state = self._tables.state
        over = np.empty(len(state), np.bool_)
        log_rounds(state, actions, self._log, over)
        if over.any():
            write_records(self._path, map(self._record, np.flatnonzero(over).tolist()), append=True)

    def _record(self, row: int) -> Record:
        table = self._tables.state[row]
        players = self._players(row) if callable(self._players) else self._players
        rounds = self._log[row, : table["round"] + 1]
        return record_of(rounds, self._tables.rules, first_dealer(table), players)
