"""Who sits with the learner in the Gymnasium envs, and how those bots are asked for their moves."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np

from callbreak_env.bots import BotSpec, make_bot
from callbreak_env.bots.base import TableBot
from callbreak_env.bots.rule_based import RandomBot, _random
from callbreak_env.errors import IllegalActionError, whole_number
from callbreak_env.kernel import batch
from callbreak_env.kernel.bits import branch, fraction
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import CALLS, STEPS, Array, seat_after
from callbreak_env.tables import observe, why_illegal

Opponents: TypeAlias = BotSpec | Sequence[BotSpec] | Mapping[BotSpec, float]
LEARNER = -1  # in place of a player's number
NOBODY = -2  # the match is over
_SEATING, _LUCK = -3, -4  # branches of a table's key that no deal uses


@jit
def _luck(tables: Array, draws: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        draws[row] = fraction(branch(branch(table.key, _LUCK), STEPS * table.round + table.step))


class _TableRandomBot(TableBot):
    """`random`, drawing from each table's own stream, so that its moves do not depend on the batch."""

    def decide(self, tables: Array) -> Array:
        draws, actions = np.empty(len(tables)), np.empty(len(tables), np.int64)
        _luck(tables, draws)
        _random(tables, draws, actions)
        return actions


class Player:
    """A bot with a name, whose moves are checked."""

    def __init__(self, spec: BotSpec) -> None:
        # The searches draw from their seed and the position alone, so one seed serves every match.
        self.bot, self.name = make_bot(spec, seed=0), name_of(spec)
        if isinstance(spec, str) and isinstance(self.bot, RandomBot):
            self.bot = _TableRandomBot()

    def moves(self, tables: Array, batched: bool) -> Array:
        """A legal action for the seat in turn at each table."""
        if isinstance(self.bot, TableBot):
            return self.bot.decide(tables)
        obs = observe(tables, tables["turn"].copy())
        try:
            answer = self.bot.act(obs if batched else {key: value[0] for key, value in obs.items()})
        except Exception as error:
            error.add_note(f"raised by the bot {self.name}")
            raise
        given = np.atleast_1d(answer)
        if given.shape != tables.shape or given.dtype.kind not in "iu":
            wanted = f"{len(tables)} whole numbers, one for each observation" if batched else "a whole number"
            raise IllegalActionError(f"the bot {self.name} returned {answer!r:.60}: it must return {wanted}")
        actions, illegal = given.astype(np.int64), np.empty(len(tables), np.bool_)
        batch.replace_illegal(tables, actions, illegal)
        for row in np.flatnonzero(illegal)[:1]:
            raise IllegalActionError(f"the bot {self.name}: {why_illegal(tables[row], given[row])}")
        return actions


def name_of(spec: BotSpec) -> str:
    if isinstance(spec, str) or hasattr(spec, "__fspath__"):
        return str(spec)
    return str(getattr(spec, "name", None) or getattr(spec, "__name__", type(spec).__name__))


def _specs_and_odds(opponents: Opponents) -> tuple[list[BotSpec], Array]:
    """The bots on offer and, for each of the three places after the learner, their cumulative odds."""
    if isinstance(opponents, Mapping):
        specs, weights = list(opponents), list(opponents.values())
    else:
        several = isinstance(opponents, Sequence) and not isinstance(opponents, str)
        specs = list(opponents) if several else [opponents]  # type: ignore[arg-type,list-item]
        weights = [1] * len(specs)
        if len(specs) == 3:
            return specs, np.eye(3).cumsum(axis=1)
    if not all(isinstance(weight, Real) and 0 <= weight < math.inf for weight in weights) or not any(weights):
        raise ValueError(
            "opponents must be a bot, a list of bots, or a dict from bots to weights that are "
            f"0 or more and not all 0, not {opponents!r:.100}"
        )
    odds = np.cumsum(weights, dtype=np.float64)
    return specs, np.tile(odds / odds[-1], (3, 1))


@jit
def _seat(tables: Array, chosen: Array, seat: int, odds: Array, first: int, seats: Array, at: Array) -> None:
    for row in range(len(tables)):
        if chosen[row]:
            stream = branch(tables[row].key, _SEATING)
            seats[row] = seat if seat >= 0 else int(4 * fraction(branch(stream, 3)))
            at[row, seats[row]] = LEARNER
            for place in range(3):
                draw, number = fraction(branch(stream, place)), 0
                while odds[place, number] <= draw:
                    number += 1
                at[row, seat_after(tables[row], seats[row], place + 1)] = first + number


@jit
def _in_turn(tables: Array, at: Array, caller: int, card_player: int, numbers: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        numbers[row] = NOBODY if table.step == STEPS else at[row, table.turn]
        if numbers[row] == LEARNER:
            numbers[row] = caller if table.step < CALLS else card_player


class Lineup:
    """The players at `count` tables. A match's seating follows from its table's key, like its deals."""

    def __init__(
        self, count: int, opponents: Opponents, seat: int | None, calls: BotSpec | None, plays: BotSpec | None
    ) -> None:
        if calls is not None and plays is not None:
            raise ValueError("with both calls= and plays= the learner has nothing to do: give one of them")
        self._seat = -1 if seat is None else whole_number("seat", seat, 0, 3)
        helper = plays if calls is None else calls
        self.players = {} if helper is None else {0: Player(helper)}  # by number; opponents count from 1
        self._phases = (LEARNER if calls is None else 0, LEARNER if plays is None else 0)
        self.seats: Array = np.zeros(count, np.int64)  # the learner's
        self._at: Array = np.full((count, 4), LEARNER)  # the player's number, by seat
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Draw from these for later matches. Earlier opponents stay only while they have a seat."""
        specs, odds = _specs_and_odds(opponents)
        first = max(self.players, default=0) + 1
        new = {number: Player(spec) for number, spec in enumerate(specs, first)}
        seated = {0, *np.unique(self._at).tolist()}
        self.players = {number: player for number, player in self.players.items() if number in seated} | new
        self._first, self._odds = first, odds

    def draw(self, tables: Array, chosen: Array) -> None:
        """Seat the chosen tables for the match that has just been dealt."""
        _seat(tables, chosen, self._seat, self._odds, self._first, self.seats, self._at)

    def in_turn(self, tables: Array) -> Array:
        """The number of the player to move at each table, or LEARNER, or NOBODY."""
        numbers = np.empty(len(tables), np.int64)
        _in_turn(tables, self._at, *self._phases, numbers)
        return numbers

    def names(self, row: int) -> list[str]:
        """The players at one table, by seat."""
        return ["learner" if number == LEARNER else self.players[number].name for number in self._at[row]]
