"""The bots with no network: `random`, `easy`, `normal`, `varied` and `search`."""

from typing import TypeGuard

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.base import BuiltInBot
from callbreak_env.errors import whole_number
from callbreak_env.game.views import Views, stream_of
from callbreak_env.heuristics.players import random_moves, rule_moves
from callbreak_env.heuristics.varied import varied_moves
from callbreak_env.search.deals import MAX_DEALS
from callbreak_env.search.monte_carlo import best_moves

LEAN = 0.2  # tricks that a bold player adds to its hand's worth, and a careful one takes off


class RandomBot(BuiltInBot):
    def __init__(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)

    def decide(self, views: Views) -> Array:
        return random_moves(views, self._rng.random(len(views)))


class RuleBot(BuiltInBot):
    """`normal` if `careful`, or else `easy`. `boldness` leans its calls."""

    def __init__(self, careful: bool, boldness: float = 0.0) -> None:
        self.level, self.boldness = "normal" if careful else "easy", boldness

    def decide(self, views: Views) -> Array:
        return rule_moves(views, self.level == "normal", LEAN * self.boldness)


class VariedBot(BuiltInBot):
    """One of a wide family of rule-based players: `seed` picks its style. `boldness` leans its calls."""

    def __init__(self, seed: int | None = None, boldness: float = 0.0) -> None:
        self._style, self.boldness = stream_of(seed), boldness

    def decide(self, views: Views) -> Array:
        return self.decide_as(views, np.full(len(views), self._style))

    def decide_as(self, views: Views, styles: Array) -> Array:
        """Each view's move in a style of its own. Any int64 is a style."""
        return varied_moves(views, styles, LEAN * self.boldness)


class SearchBot(BuiltInBot):
    """`deals` is its budget for a decision. It draws them from `seed`, 0 by default, and the position."""

    def __init__(self, seed: int | None = None, boldness: float = 0.0, deals: int = 400) -> None:
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        self._stream, self.boldness = stream_of(seed or 0), boldness

    def decide(self, views: Views) -> Array:
        return best_moves(views, self.deals, self.boldness, self._stream)


def draws_styles(bot: object, spec: object) -> TypeGuard[VariedBot]:
    """Whether each of its seats draws a style for each match: `varied` by name, but not a bot object."""
    return isinstance(spec, str) and type(bot) is VariedBot
