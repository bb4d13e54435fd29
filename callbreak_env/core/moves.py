"""A match as its deals and actions: read off the kernel's rows, or logged as many tables play."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS, STEPS, members
from callbreak_env.core.pickling import OwnsArrays
from callbreak_env.core.tables import Tables
from callbreak_env.kernel.bits import highest
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import finish_round, play, seat_after

_ROUND = np.dtype([("deal", "i1", (4, 13)), ("actions", "i1", STEPS), ("calls", "i1", 4), ("won", "i1", 4)])


class Moves(NamedTuple):
    dealer: int  # of the first round
    deals: tuple[tuple[tuple[int, ...], ...], ...]  # by round and seat
    actions: tuple[tuple[int, ...], ...]  # by round, in the order made


def _first_dealer(table: Any) -> int:
    return int(table["opener"] - (table["round"] + table["dealer_to_opener"]) * table["direction"]) % 4


def _actions_of(table: Any) -> tuple[int, ...]:
    callers = (table["opener"] + np.arange(4) * table["direction"]) % 4
    return (*(CALL_ZERO + table["calls"][callers]).tolist(), *table["cards"].tolist())[: table["step"]]


def moves_of(rounds: Sequence[Any]) -> Moves:
    """From the row of each round."""
    deals = tuple(tuple(members(cards)[::-1] for cards in row["hand"] | row["played"]) for row in rounds)
    return Moves(_first_dealer(rounds[0]), deals, tuple(map(_actions_of, rounds)))


@jit
def _log_rounds(tables: Array, actions: Array, log: Array, over: Array) -> None:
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


class RoundLog(OwnsArrays):
    """The finished rounds of the match at each of `tables`. Resets need no notice."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._log = tables, np.zeros((len(tables), tables.most_rounds), _ROUND)

    def note(self, actions: Array) -> Array:
        """Call this just before `tables.step(actions)`, at least for each round's last card.
        Returns which matches are about to end."""
        over = np.empty(len(self._tables), np.bool_)
        _log_rounds(self._tables.state, actions, self._log, over)
        return over

    def moves(self, row: int, finished: bool = True) -> Moves:
        """The match at one table: `finished` as of the last `note`, or else as far as it has come."""
        table = self._tables.state[row]
        rounds = self._log[row, : table["round"] + finished]
        _, deals, actions = Moves(0, (), ()) if finished else moves_of([table])
        deals = (*(tuple(map(tuple, deal)) for deal in rounds["deal"].tolist()), *deals)
        return Moves(_first_dealer(table), deals, (*map(tuple, rounds["actions"].tolist()), *actions))

    def whole_match(self, row: int) -> Moves | None:
        """The match that is ending at one table, with the rounds before any position that it began at.
        None if those are unknown."""
        moves, first = self.moves(row), self._tables.state["match"][row] == 0
        earlier = self._tables.earlier.get(row, []) if first else []
        if not earlier:
            return None if earlier is None else moves
        _, deals, actions = moves_of([state[0] for state in earlier])
        return Moves(moves.dealer, deals + moves.deals[len(deals) :], actions + moves.actions[len(deals) :])

    def score_sheets(self) -> tuple[Array, Array, Array]:
        """Totals in tenths, (tables, 4), then calls and tricks, (tables, rounds, 4): 0 if never played."""
        return self._tables.state["totals"], self._log["calls"], self._log["won"]
