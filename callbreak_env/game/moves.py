"""A match as its deals and actions: read from the tables, checked, and played again."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CARDS, STEPS
from callbreak_env.errors import whole_number
from callbreak_env.game.deals import check_deal
from callbreak_env.game.history import blank_history, remember
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Rows, blank_rows
from callbreak_env.kernel import batch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import is_legal, play
from callbreak_env.rules import Rules

_HIGH_FIRST = np.arange(CARDS)[::-1]
_NO_DEALS = np.zeros((1, 0, 4), np.int64)


class Moves(NamedTuple):
    dealer: int  # of the first round
    deals: tuple[tuple[tuple[int, ...], ...], ...]  # by round and seat
    actions: tuple[tuple[int, ...], ...]  # by round, in the order made


def moves_at(tables: Tables, row: int) -> Moves:
    """The match so far at one of `tables`, which keep their rounds."""
    if (rows := tables.whole_match(row)) is None:
        raise ValueError(
            "this match began at a position whose earlier rounds are unknown, so it has no record"
        )
    first = rows[0]
    dealer = int(first["opener"] - first["dealer_to_opener"] * first["direction"]) % 4
    dealt = (rows["hand"] | rows["played"])[..., None] >> _HIGH_FIRST & 1 == 1
    deals = _HIGH_FIRST[dealt.nonzero()[-1]].reshape(-1, 4, 13).tolist()
    callers = (rows["opener"][:, None] + np.arange(4) * first["direction"]) % 4
    calls = rows["calls"][np.arange(len(rows))[:, None], callers]
    actions = np.hstack([CALL_ZERO + calls, rows["cards"]]).tolist()
    made = tuple(tuple(each[:step]) for each, step in zip(actions, rows["step"], strict=True))
    return Moves(dealer, tuple(tuple(map(tuple, deal)) for deal in deals), made)


@jit
def _play_round(tables: Array, deal: Array, actions: Array, reward: int, paid: Array) -> int:
    """Deal at the first of `tables`, and fill the next for each action. Returns how many were legal."""
    for seat in range(4):
        tables[0].hand[seat] = (1 << deal[seat]).sum()
    for made, action in enumerate(actions):
        if not is_legal(tables[made], action):
            return made
        tables[made + 1] = tables[made]
        play(tables[made + 1], action)
    if len(actions) == STEPS:
        batch.pay(tables[STEPS], _NO_DEALS, reward, paid, STEPS - 1)
    return len(actions)


class Replay(Rows):
    """A match's table before each of its `actions`, and then after the last.

    Making one raises ValueError, with the round, move and reason, unless the match is legal."""

    def __init__(self, rules: Rules, moves: Moves, reward: str) -> None:
        if not 0 < len(moves.deals) == len(moves.actions):
            raise ValueError(
                f"there are {len(moves.deals)} deals and {len(moves.actions)} lists of actions: "
                "give one of each for every round begun"
            )
        self.actions = np.fromiter(chain.from_iterable(moves.actions), np.int64)
        super().__init__(blank_rows(rules, len(self.actions) + 1))
        self._paid, self._reward = np.zeros((len(self), 4)), batch.REWARDS.index(reward)
        first, dealer = self.state[:1], whole_number("dealer", moves.dealer, 0, 3)
        batch.start(first, first, np.array([dealer]), _NO_DEALS)
        start = 0
        for number, (deal, actions) in enumerate(zip(moves.deals, moves.actions, strict=True), 1):
            self._play(number, deal, start, len(actions))
            start += len(actions)

    def _play(self, number: int, deal: Sequence[Sequence[int]], start: int, count: int) -> None:
        """Round `number`, which has `count` of the actions, from `start` on."""
        table, actions = self.state[start], self.actions[start : start + count]
        if table["step"] == STEPS:
            raise ValueError(
                f"round {number}: the match ended with round {number - 1}: raise `rounds` in its rules"
            )
        if table["round"] != number - 1:
            raise ValueError(
                f"round {number - 1} stops after {table['step']} of its {STEPS} moves: "
                "only the last round may be unfinished"
            )
        check_deal(deal, f"deal {number}", table)
        if count > STEPS:
            raise ValueError(f"round {number} has {count} moves: a round is 4 calls and 52 cards")
        made = _play_round(self.state[start:], np.array(deal), actions, self._reward, self._paid[start:])
        if made < count:
            seat, reason = self.turn[start + made], self.why_illegal(start + made, int(actions[made]))
            raise ValueError(f"round {number}, move {made + 1}, by seat {seat}: {reason}")

    def rewards(self, seat: int, steps: Array) -> Array:
        """What `seat` is paid from each of these rising `steps` until the next, or else the end."""
        return np.add.reduceat(self._paid[:, seat], steps)

    def at(self, steps: Array, version: int, history: bool) -> Rows:
        """The tables at these steps, to observe."""
        return Rows(
            self.state.take(steps), version, self._history().take(steps // STEPS) if history else None
        )

    def _history(self) -> Array:
        """After no round, after one, and so on."""
        history = blank_history(len(self.actions) // STEPS + 1)
        for number in range(1, len(history)):
            last = slice(number * STEPS - 1, number * STEPS)
            history[number] = history[number - 1]
            remember(self.state[last], self.actions[last], history[number:])
        return history
