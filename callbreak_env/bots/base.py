"""What a bot is, and the shell that the built-in ones share."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.core.rows import Views


class Bot(Protocol):
    def act(self, obs: Mapping[str, Any]) -> Any:
        """An `int` for one observation, or an integer array for a batch of them."""


def is_lone(obs: Mapping[str, Any] | Array) -> bool:
    """Whether this is one observation, and not a batch."""
    return np.ndim(obs["observation"] if isinstance(obs, Mapping) else obs) == 1


class BuiltInBot:
    """A bot that works on views, so that `ask` can spare it the writing and reading of observations."""

    def decide(self, views: Views) -> Array:
        """A legal action for each view."""
        raise NotImplementedError

    def act(self, obs: Mapping[str, Any]) -> Any:
        actions = self.decide(Views.from_observation(obs))
        return int(actions[0]) if is_lone(obs) else actions
