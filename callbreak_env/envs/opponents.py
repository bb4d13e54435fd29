"""The bots that sit with the learner in the Gymnasium envs."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec, ask, make_bot
from callbreak_env.bots.built_in import RandomBot
from callbreak_env.bots.lookup import is_network, name_of
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.errors import whole_number
from callbreak_env.game.seating import LEARNER, Seating, luck
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import random_moves

Opponents: TypeAlias = BotSpec | Sequence[BotSpec] | Mapping[BotSpec, float]


class SeatedBot:
    def __init__(self, spec: BotSpec, tracker: SeatTracker) -> None:
        # The searches draw from their seed and the position alone, so one seed serves every match.
        self.bot, self.name = make_bot(spec, seed=0), name_of(spec)
        self._tracker = tracker if hasattr(self.bot, "act_at") else None
        self._env = tracker.env  # what the bot remembers is under this number, in a copy of the env too
        # Bots that draw at random take each table's own stream, so the batch makes no difference.
        self._by_luck: Callable[[Views, Array], Array] | None = None
        if isinstance(spec, str) and type(self.bot) is RandomBot:
            self._by_luck = random_moves
        elif is_network(self.bot) and self.bot.temperature:
            self._by_luck = self.bot.sample

    def moves(self, tables: Tables, rows: Array, views: Views, batched: bool) -> Array:
        """A legal action for the seat in turn at each of these tables, whose `views` are given."""
        if self._by_luck:
            return self._by_luck(views, luck(tables, rows))
        seats = self._tracker.seats_for(self.bot, rows, views) if self._tracker else None
        try:
            return ask(self.bot, views, batched, None, self.name, seats and seats._replace(env=self._env))
        except Exception as error:
            error.add_note(f"raised by the bot {self.name}")
            raise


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


class OpponentSeats:
    """The bots at `count` tables, by number: 0 plays one phase of the learner's seat, if any does."""

    def __init__(
        self, count: int, opponents: Opponents, seat: int | None, calls: BotSpec | None, plays: BotSpec | None
    ) -> None:
        if calls is not None and plays is not None:
            raise ValueError("with both calls= and plays= the learner has nothing to do: give one of them")
        phases = LEARNER if calls is None else 0, LEARNER if plays is None else 0
        self.seating = Seating(count, -1 if seat is None else whole_number("seat", seat, 0, 3), phases)
        self._tracker = SeatTracker(count)
        helper = plays if calls is None else calls
        self.bots = {} if helper is None else {0: SeatedBot(helper, self._tracker)}
        self.set_opponents(opponents)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """A copy is a new env to the bots that sit down from now on, which the original may share."""
        vars(self).update(attributes)
        self._tracker.renumber()

    def set_opponents(self, opponents: Opponents) -> None:
        """Draw from these for later matches. Earlier opponents stay only while they have a seat."""
        specs, odds = _specs_and_odds(opponents)
        first = max(self.bots, default=0) + 1
        new = {number: SeatedBot(spec, self._tracker) for number, spec in enumerate(specs, first)}
        seated = {0, *np.unique(self.seating.bots).tolist()}
        self.bots = {number: bot for number, bot in self.bots.items() if number in seated} | new
        self._first, self._odds = first, odds

    def draw(self, tables: Tables, chosen: Array, placed: Array) -> None:
        """Seat the chosen tables for the match that has just been dealt, or `placed` at a position."""
        self.seating.draw(tables, chosen, placed, self._odds, self._first)
        self._tracker.new_match(chosen)

    def on_offer(self) -> list[str]:
        """The names of the opponents that the next match may draw."""
        return [bot.name for number, bot in self.bots.items() if number >= self._first]

    def names(self, row: int) -> list[str]:
        """The players at one table, by seat."""
        return [
            "learner" if number == LEARNER else self.bots[number].name for number in self.seating.bots[row]
        ]
