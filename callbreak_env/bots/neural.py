"""A checkpoint as a bot."""

from callbreak_env.arrays import Array
from callbreak_env.bots.base import BuiltInBot
from callbreak_env.core.rows import Views
from callbreak_env.policy.policy import Policy


class NeuralBot(BuiltInBot):
    """Plays the policy's likeliest action. `boldness` is 0 for no lean, and below 0 for care."""

    def __init__(self, network: Policy, boldness: float = 0.0) -> None:
        self.network, self.boldness = network, boldness

    def decide(self, views: Views) -> Array:
        return self.network.choose(views, self.boldness)
