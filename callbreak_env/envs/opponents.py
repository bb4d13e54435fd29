"""The bots that sit with the learner in the Gymnasium envs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec, ask, make_bot
from callbreak_env.bots.base import wants_history
from callbreak_env.bots.built_in import RandomBot, RuleBot, VariedBot, draws_styles
from callbreak_env.bots.lookup import is_network, name_of
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.pool import Opponents, Pool
from callbreak_env.errors import whole_number
from callbreak_env.game.seating import LEARNER, Seating, luck, styles
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Rows, Views
from callbreak_env.heuristics.players import random_moves


def seat_number(seat: object) -> int:
    """-1 for None."""
    return -1 if seat is None else whole_number("seat", seat, 0, 3)


class SeatedBot:
    def __init__(self, spec: BotSpec, tracker: SeatTracker, name: str | None = None) -> None:
        # The searches draw from their seed and the position alone, so one seed serves every match.
        self.bot, self.name = make_bot(spec, seed=0), name or name_of(spec)
        self._tracker = tracker if hasattr(self.bot, "act_at") else None
        self._env = tracker.env  # what the bot remembers is under this number, in a copy of the env too
        # Bots that draw at random take each table's own stream, so the batch makes no difference.
        self._by_luck: Callable[[Views, Array], Array] | None = None
        if isinstance(spec, str) and type(self.bot) is RandomBot:
            self._by_luck = random_moves
        elif is_network(self.bot) and self.bot.temperature:
            self._by_luck = self.bot.sample
        self._by_style = self.bot.decide_as if draws_styles(self.bot, spec) else None
        self.by_rules = type(self.bot) in (RandomBot, RuleBot, VariedBot)  # so it has no use for history
        self.keeps_nothing = bool(self._by_luck) or type(self.bot) in (RuleBot, VariedBot, NeuralBot)

    def moves(self, tables: Rows, rows: Array, views: Views, batched: bool) -> Array:
        """A legal action for the seat in turn at each of these tables, whose `views` are given."""
        if self._by_luck:
            return self._by_luck(views, luck(tables, rows))
        if self._by_style:
            return self._by_style(views, styles(tables, rows))
        seats = self._tracker.seats_for(self.bot, rows, views) if self._tracker else None
        try:
            return ask(self.bot, views, batched, None, self.name, seats and seats._replace(env=self._env))
        except Exception as error:
            error.add_note(f"raised by the bot {self.name}")
            raise


class OpponentSeats:
    """The bots at `count` tables, by number: 0 plays one phase of the learner's seat, if any does."""

    def __init__(
        self, count: int, opponents: Opponents, seat: int | None, calls: BotSpec | None, plays: BotSpec | None
    ) -> None:
        if calls is not None and plays is not None:
            raise ValueError("with both calls= and plays= the learner has nothing to do: give one of them")
        phases = LEARNER if calls is None else 0, LEARNER if plays is None else 0
        self.seating = Seating(count, seat_number(seat), phases)
        self._tracker = SeatTracker(count)
        self.lineups: Array = np.full(
            count, None
        )  # each table's opponents by name, in play order from the learner
        helper = plays if calls is None else calls
        self.bots = {} if helper is None else {0: SeatedBot(helper, self._tracker)}
        self.set_opponents(opponents)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """A copy is a new env to the bots that sit down from now on, which the original may share."""
        vars(self).update(attributes)
        self._tracker.renumber()

    def set_opponents(self, opponents: Opponents) -> None:
        """Draw from these for later matches. Earlier opponents stay only while they have a seat."""
        pool = Pool(opponents)
        first = max(self.bots, default=0) + 1
        new = {first + n: SeatedBot(spec, self._tracker, pool.names[n]) for n, spec in enumerate(pool.specs)}
        seated = {0, *np.unique(self.seating.bots).tolist()}
        self.bots = {number: bot for number, bot in self.bots.items() if number in seated} | new
        self._first, self._odds = first, pool.odds

    @property
    def want_history(self) -> bool:
        return any(wants_history(seated.bot) for seated in self.bots.values())

    @property
    def can_share(self) -> bool:
        """Whether threads may ask the bots at once. A user's bot or a search may keep state."""
        return all(seated.keeps_nothing for seated in self.bots.values())

    def check_starts(self, tables: Tables) -> None:
        for lone in tables.each_start():
            self.seating.check(lone, lone.placed)

    def close(self) -> None:
        self._tracker.close()

    def draw(self, tables: Tables, chosen: Array, asked: Array | int = -1) -> None:
        """Seat the chosen tables for the match that has just begun, with the learner in any seat `asked`."""
        self.seating.draw(tables, chosen, self._odds, self._first, asked)
        self._tracker.new_match(chosen)
        rows, names = np.flatnonzero(chosen), np.array(self.on_offer(), object)
        by_place = names[self.seating.opponents(tables, rows).T - self._first]
        self.lineups[rows] = np.fromiter(zip(*by_place.tolist(), strict=True), object, len(rows))

    def on_offer(self) -> list[str]:
        """The names of the opponents that the next match may draw."""
        return [bot.name for number, bot in self.bots.items() if number >= self._first]

    def names(self, row: int) -> list[str]:
        """The players at one table, by seat."""
        return [
            "learner" if number == LEARNER else self.bots[number].name for number in self.seating.bots[row]
        ]
