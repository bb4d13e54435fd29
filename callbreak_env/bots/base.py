"""What a bot is, and the shell that the built-in ones share."""

from collections.abc import Mapping
from typing import Any, Protocol

from callbreak_env.arrays import Array, is_lone
from callbreak_env.game.views import Views
from callbreak_env.policy.policy import Policy


class Bot(Protocol):
    """A bot that remembers also has `act_at(obs, seats)`, for a batch and its `Seats`."""

    def act(self, obs: Mapping[str, Any]) -> Any:
        """An `int` for one observation, or an integer array for a batch of them."""


class BuiltInBot:
    """A bot that works on views, so that `ask` can spare it the writing and reading of observations."""

    def decide(self, views: Views) -> Array:
        """A legal action for each view."""
        raise NotImplementedError

    def act(self, obs: Mapping[str, Any]) -> Any:
        actions = self.decide(Views.from_observation(obs))
        return int(actions[0]) if is_lone(obs) else actions

    def __repr__(self) -> str:
        """Its public attributes that are plain settings, and the size of any network."""
        settings: dict[str, object] = {}
        for name, value in vars(self).items():
            if isinstance(value, Policy):
                settings |= vars(value.network.architecture)
            elif isinstance(value, int | float | str) and not name.startswith("_"):
                settings[name] = value
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in settings.items())})"
