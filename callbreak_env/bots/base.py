"""What a bot is, and the shell that the built-in ones share."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from callbreak_env.kernel.table import STEPS, Array
from callbreak_env.tables import views_of


class Bot(Protocol):
    def act(self, obs: Mapping[str, Any]) -> Any:
        """An `int` for one observation, or an integer array for a batch of them."""


def views_in_turn(obs: Mapping[str, Any]) -> Array:
    """The tables behind `obs`, each with the observer in turn."""
    views = views_of(obs)
    if views["turn"].any() or (views["step"] == STEPS).any():
        raise ValueError(
            "this seat is not in turn, so it has no move: pass the observation of the seat that is"
        )
    return views


class TableBot:
    """A bot that works on the kernel's tables."""

    def decide(self, tables: Array) -> Array:
        """An action for the seat in turn at each table, from what that seat knows and nothing else.

        Envs and trainers may pass whole tables here, to save writing and reading observations."""
        raise NotImplementedError

    def act(self, obs: Mapping[str, Any]) -> Any:
        actions = self.decide(views_in_turn(obs))
        vector = obs["observation"] if isinstance(obs, Mapping) else obs
        return int(actions[0]) if np.ndim(vector) == 1 else actions
