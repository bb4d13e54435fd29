"""`search`: Monte Carlo search, with no network."""

from callbreak_env.arrays import Array
from callbreak_env.bots.base import BuiltInBot
from callbreak_env.errors import whole_number
from callbreak_env.game.views import Views, stream_of
from callbreak_env.search.monte_carlo import MAX_DEALS, best_moves


class SearchBot(BuiltInBot):
    """`deals` is its budget for a decision. `boldness` leans its calls."""

    def __init__(self, seed: int | None = None, boldness: float = 0.0, deals: int = 400) -> None:
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        self._stream, self.boldness = stream_of(seed), boldness

    def decide(self, views: Views) -> Array:
        return best_moves(views, self.deals, self.boldness, self._stream)
