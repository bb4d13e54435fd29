"""A checkpoint as a bot."""

from callbreak_env.arrays import Array
from callbreak_env.bots.rating import RatingBot
from callbreak_env.game.views import Views
from callbreak_env.policy.policy import Policy


class NeuralBot(RatingBot):
    """`boldness` is 0 for no lean, and below 0 for care."""

    def __init__(self, network: Policy, boldness: float = 0.0) -> None:
        self.network, self.boldness = network, boldness

    def rate(self, views: Views) -> tuple[Array, Array]:
        return self.network.judge(views, self.boldness)[:2]

    def likeliest(self, views: Views) -> Array:
        return self.network.choose(views, self.boldness)
