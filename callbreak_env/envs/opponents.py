"""The bots that sit with the learner in the Gymnasium envs."""

import numpy as np

from callbreak_env.arrays import Array, OwnsArrays
from callbreak_env.bots import BotSpec, player_for
from callbreak_env.bots.lookup import name_of
from callbreak_env.bots.pool import Opponents, Pool
from callbreak_env.errors import whole_number
from callbreak_env.game.players import Players
from callbreak_env.game.seating import LEARNER, Seating
from callbreak_env.game.tables import Tables
from callbreak_env.rules import MixedRules

HELPER = 0  # the number of a bot that plays one phase of the learner's seat


def seat_number(seat: object) -> int:
    """-1 for None."""
    return -1 if seat is None else whole_number("seat", seat, 0, 3)


class OpponentSeats(OwnsArrays):
    """Who sits where at `count` tables, or for None at a lone one."""

    def __init__(
        self,
        count: int | None,
        opponents: Opponents,
        seat: int | None,
        calls: BotSpec | None,
        plays: BotSpec | None,
    ) -> None:
        if calls is not None and plays is not None:
            raise ValueError("with both calls= and plays= the learner has nothing to do: give one of them")
        phases = LEARNER if calls is None else HELPER, LEARNER if plays is None else HELPER
        helper = plays if calls is None else calls
        self.seating = Seating(count or 1, seat_number(seat), phases)
        self.players = Players(count, {} if helper is None else {HELPER: player_for(helper)})
        self._names = {LEARNER: "learner", HELPER: name_of(helper)}
        self.lineups: Array = np.full(count or 1, None)  # by table, the opponents' names in play order
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Draw from these for later matches. Earlier opponents stay only while they have a seat."""
        pool, first = Pool(opponents), max(self._names) + 1
        staying = {LEARNER, HELPER, *np.unique(self.seating.bots).tolist()}
        self.players.seat(dict(enumerate(map(player_for, pool.specs), first)), staying)
        self._names = {number: self._names[number] for number in staying} | dict(enumerate(pool.names, first))
        self.on_offer, self._first, self._odds = pool.names, first, pool.odds

    def rules_for(self, rules: MixedRules) -> MixedRules:
        """Those given, or else those that one of the bots assumes."""
        assumed = (player.usual_rules for player in self.players.by_number.values())
        return next(filter(None, assumed), None) if rules is None else rules

    @property
    def want_history(self) -> bool:
        return any(player.history for player in self.players.by_number.values())

    @property
    def can_share(self) -> bool:
        """Whether threads may ask the bots at once."""
        return all(player.pure for player in self.players.by_number.values())

    def check_starts(self, tables: Tables) -> None:
        for lone in tables.each_start():
            self.seating.check(lone, lone.placed)

    def draw(self, tables: Tables, chosen: Array, asked: Array | int = -1) -> None:
        """Seat the chosen tables for the match that has just begun, with the learner in any seat `asked`."""
        self.seating.draw(tables, chosen, self._odds, self._first, asked)
        self.players.new_match(chosen)
        rows, names = np.flatnonzero(chosen), np.array(self.on_offer, object)
        by_place = names[self.seating.opponents(tables, rows).T - self._first]
        self.lineups[rows] = np.fromiter(zip(*by_place.tolist(), strict=True), object, len(rows))

    def names(self, row: int) -> list[str]:
        """The players at one table, by seat."""
        return [self._names[number] for number in self.seating.bots[row]]
