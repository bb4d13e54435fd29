"""A match as its deals and actions: logged as many tables play, checked, and played again."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array, Observation, OwnsArrays
from callbreak_env.cards import ACTIONS, CALL_ZERO, CALLS, CARDS, STEPS, members
from callbreak_env.errors import whole_number
from callbreak_env.game.deals import check_deal
from callbreak_env.game.history import blank_history, observe_history, remember
from callbreak_env.game.positions import finished_rounds, replay_strictly
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import blank_rows
from callbreak_env.kernel import batch
from callbreak_env.kernel.bits import highest
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import finish_round, play, seat_after, start_match
from callbreak_env.observations.vector import SIZES, observe
from callbreak_env.rules import Rules

_ROUND = np.dtype([("deal", "i1", (4, 13)), ("actions", "i1", STEPS), ("calls", "i1", 4), ("won", "i1", 4)])
_NO_RECORD = (
    "record= saves whole matches, and a position in a later round lacks the rounds before "
    "it: start from a Game that has played them, or leave record= out"
)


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
    for row in range(len(tables)):
        over[row] = False
        if actions[row] < 0 or tables[row].step < STEPS - 1:
            continue
        scratch = tables[row : row + 1].copy()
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

    def note(self, actions: Array, at: slice = slice(None)) -> Array:
        """Call this just before `tables.step(actions)`, or that of their part `at`, at least for each round's
        last card. Returns which matches are about to end."""
        over = np.empty(len(actions), np.bool_)
        _log_rounds(self._tables.state[at], actions, self._log[at], over)
        return over

    def lone_table(self, row: int) -> Tables:
        """A copy of one table that knows its finished rounds, for a `Game`."""
        tables, lone = self._tables, self._tables.take([row])
        table, began = lone.state[0], max(lone.began[0], 0)
        number = int(table["round"] + lone.over[0])
        logged = [
            {"calls": entry["calls"], "played": entry["actions"][CALLS:]}
            for entry in self._log[row, began:number]
        ]
        opener = seat_after(table, table["opener"], int(lone.over[0]))
        before = tables.earlier[row] if lone.placed[0] else None
        lone.earlier[0] = (before or []) + finished_rounds(logged, number, opener, lone.rules_at(0))
        return lone

    def moves(self, row: int, finished: bool = True) -> Moves:
        """The match at one table: `finished` as of the last `note`, or else as far as it has come."""
        table = self._tables.state[row]
        rounds = self._log[row, : table["round"] + finished]
        _, deals, actions = Moves(0, (), ()) if finished else moves_of([table])
        deals = (*(tuple(map(tuple, deal)) for deal in rounds["deal"].tolist()), *deals)
        return Moves(_first_dealer(table), deals, (*map(tuple, rounds["actions"].tolist()), *actions))

    def whole_match(self, row: int) -> Moves:
        """The match that is ending at one table, with the rounds before any position that it began at."""
        moves, earlier = self.moves(row), self._tables.earlier[row] if self._tables.placed[row] else []
        if earlier is None:
            raise ValueError(_NO_RECORD)
        if not earlier:
            return moves
        _, deals, actions = moves_of([state[0] for state in earlier])
        return Moves(moves.dealer, deals + moves.deals[len(deals) :], actions + moves.actions[len(deals) :])

    def score_sheets(self) -> tuple[Array, Array, Array]:
        """Totals in tenths, (tables, 4), then calls and tricks, (tables, rounds, 4): 0 if never played."""
        return self._tables.state["totals"], self._log["calls"], self._log["won"]


def require_whole_matches(tables: Tables) -> None:
    """Refuse tables that have just begun at a position whose earlier rounds are unknown."""
    if any(earlier is None and tables.placed[row] for row, earlier in tables.earlier.items()):
        raise ValueError(_NO_RECORD)


def check_moves(rules: Rules, moves: Moves) -> None:
    """Raise ValueError, with the round, move and reason, unless the match is legal."""
    if not 0 < len(moves.deals) == len(moves.actions):
        raise ValueError(
            f"there are {len(moves.deals)} deals and {len(moves.actions)} lists of actions: "
            "give one of each for every round begun"
        )
    state = blank_rows(rules)
    _begin(state, whole_number("dealer", moves.dealer, 0, 3))
    for number, (deal, actions) in enumerate(zip(moves.deals, moves.actions, strict=True), 1):
        table = state[0]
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
        if len(actions) > STEPS:
            raise ValueError(f"round {number} has {len(actions)} moves: a round is 4 calls and 52 cards")
        _give(state, np.array(deal, np.int64))
        replay_strictly(state, actions, f"round {number}, move {{}}")
        _finish(state)


@jit
def _begin(tables: Array, dealer: int) -> None:
    start_match(tables[0], dealer)


@jit
def _give(tables: Array, deal: Array) -> None:
    for seat in range(4):
        tables[0].hand[seat] = (1 << deal[seat]).sum()


@jit
def _finish(tables: Array) -> None:
    if tables[0].step == STEPS:
        finish_round(tables[0])


def unroll(
    rules: Rules, moves: Moves, reward: str, version: int, history: bool
) -> tuple[Observation, Array, Array, bool]:
    """For each checked move: what the mover saw, its seat, and its reward until its next move. Then whether
    the match is over."""
    actions, state = np.array([*chain.from_iterable(moves.actions)], np.int64), blank_rows(rules)
    n, mode = len(actions), batch.REWARDS.index(reward)
    deals = np.bitwise_or.reduce(1 << np.array([moves.deals], np.int64), axis=-1)
    obs, masks = np.empty((n, SIZES[version]), np.float32), np.empty((n, ACTIONS), np.int8)
    seats, rewards = np.empty(n, np.int64), np.zeros(n, np.float32)
    batch.start(state, state, np.array([moves.dealer]), deals)
    before = blank_rows(rules, n * history)
    over = _unroll(state, deals, actions, mode, obs, masks, seats, rewards, before)
    seen: Observation = {"observation": obs, "action_mask": masks}
    return seen | _history_at(before, actions, seats) if history else seen, seats, rewards, over


def _history_at(tables: Array, actions: Array, seats: Array) -> Observation:
    """`moves` and `habits` at each move of a match, from the table as it stood before that move."""
    so_far, histories = blank_history(1), blank_history(len(tables))
    for start in range(0, len(tables), STEPS):
        histories[start : start + STEPS] = so_far
        last = slice(start + STEPS - 1, start + STEPS)
        remember(tables[last], actions[last], so_far)
    return observe_history(tables, histories, seats)


@jit
def _unroll(
    tables: Array,
    deals: Array,
    actions: Array,
    mode: int,
    obs: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    before: Array,
) -> bool:
    """Play checked actions at a lone table, and fill a row for each. True if they end the match.

    `before` takes the table before each move, unless it is empty."""
    paid, done, latest = np.zeros((1, 4)), np.zeros(1, np.bool_), np.zeros(4, np.int64)
    for move in range(len(actions)):
        seats[move] = tables[0].turn
        latest[seats[move]] = move
        if len(before):
            before[move] = tables[0]
        observe(tables[0], seats[move], obs, masks, move)
        batch.step(tables, actions[move : move + 1], deals, mode, paid, done)
        for seat in range(4):
            rewards[latest[seat]] += paid[0, seat]
            paid[0, seat] = 0
    return bool(done[0])
