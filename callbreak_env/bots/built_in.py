"""The bots with no network: `random`, `easy`, `normal`, `varied` and `search`."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.errors import whole_number
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views, stream_of
from callbreak_env.heuristics.players import random_moves, rule_moves
from callbreak_env.heuristics.styles import labels_of, number_for, population
from callbreak_env.heuristics.varied import varied_moves
from callbreak_env.search.deals import MAX_DEALS
from callbreak_env.search.monte_carlo import best_moves

LEAN = 0.2  # tricks that a bold player adds to its hand's worth, and a careful one takes off


class RandomBot(Player):
    """If `drawn`, its luck is its table's."""

    def __init__(self, seed: int | None, drawn: bool = False) -> None:
        self._rng, self.draws, self.pure = np.random.default_rng(seed), "luck" if drawn else None, drawn

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        rng = np.random.default_rng(0) if turn.steady else self._rng
        return random_moves(views, rng.random(len(views)) if turn.drawn is None else turn.drawn)


class RuleBot(Player):
    """`normal` if `careful`, or else `easy`. `boldness` leans its calls."""

    pure = True

    def __init__(self, careful: bool, boldness: float = 0.0) -> None:
        self.careful, self.boldness = careful, boldness

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        return rule_moves(views, self.careful, LEAN * self.boldness)


class VariedBot(Player):
    """One of a wide family of rule-based players. `seed` picks its style, or if it is `drawn`, each seat has
    its own for each match. Any int64 is a style, unless `among` is a population, or one style's number.
    `boldness` leans its calls."""

    pure = True

    def __init__(
        self,
        seed: int | None = None,
        boldness: float = 0.0,
        drawn: bool = False,
        among: int | str | None = None,
    ) -> None:
        self._own, self.boldness = stream_of(seed), boldness
        self.draws = "style" if drawn and not isinstance(among, int) else None
        self._among = None if among is None else population(among)

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        return varied_moves(views, self._streams(turn.drawn), LEAN * self.boldness)

    def numbers(self, drawn: Array | None = None) -> list[int]:
        """The number of the style that each draw picks, or else of its own."""
        if self._among is None:
            return list(map(number_for, self._streams(drawn).tolist()))
        return self._pick(self._among.numbers, drawn).tolist()  # type: ignore[no-any-return]

    def labels(self, drawn: Array) -> Array:
        """The traits of its style, in a seat that has made this one draw."""
        return labels_of(self._streams(drawn if self.draws else None).item(), LEAN * self.boldness)

    def _streams(self, drawn: Array | None) -> Array:
        return self._pick(self._among and self._among.streams, drawn)

    def _pick(self, choices: Array | None, drawn: Array | None) -> Array:
        drawn = np.array([self._own]) if drawn is None else drawn
        return drawn if choices is None else choices[drawn % len(choices)]


class SearchBot(Player):
    """`deals` is its budget for a decision. It draws them from `seed`, 0 by default, and the position."""

    slow = True

    def __init__(self, seed: int | None = None, boldness: float = 0.0, deals: int = 400) -> None:
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        self._stream, self.boldness = stream_of(seed or 0), boldness

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        return best_moves(views, self.deals, self.boldness, self._stream)
