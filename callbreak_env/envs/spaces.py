"""The spaces that every env shares, by the form of its observation."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from callbreak_env.cards import ACTIONS, OPTIONS
from callbreak_env.game.history import SHAPES
from callbreak_env.observations import vector
from callbreak_env.observations.habits import HABIT_LAYOUT
from callbreak_env.observations.option_fields import LIMIT, OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.packed import PACKED_SIZE

FORMS = ("dict", "box", "options", "packed")


def observation_space(form: str = "dict", version: int = 0, history: bool = False) -> spaces.Space[Any]:
    if form == "box":
        if history:
            raise ValueError(
                "history=True adds keys to a dict, and observation='box' has none: "
                "give observation='dict', 'packed' or 'options'"
            )
        return spaces.Box(*vector.bounds(version), dtype=np.float32)
    parts: dict[str, spaces.Space[Any]] = {
        "action_mask": spaces.Box(0, 1, (OPTIONS if form == "options" else ACTIONS,), np.int8)
    }
    if form == "options":
        parts["position"] = spaces.Box(-LIMIT, LIMIT, (POSITION_SIZE,), np.float32)
        parts["options"] = spaces.Box(-LIMIT, LIMIT, (OPTIONS, OPTION_SIZE), np.float32)
    elif form == "packed":
        parts["observation"] = spaces.Box(0, 255, (PACKED_SIZE,), np.uint8)
    else:
        parts["observation"] = observation_space("box", version)
    if history:
        highest = np.broadcast_to(np.array([3, ACTIONS - 1], np.int8), SHAPES["moves"])
        low, high = np.array([field[-2:] for field in HABIT_LAYOUT for _ in range(field.size)], np.float32).T
        parts["moves"] = spaces.Box(-1, highest, dtype=np.int8)
        parts["habits"] = spaces.Box(np.tile(low, (3, 1)), np.tile(high, (3, 1)), dtype=np.float32)
    return spaces.Dict(parts)


def action_space(form: str = "dict") -> spaces.Discrete[np.int64]:
    return spaces.Discrete(OPTIONS if form == "options" else ACTIONS)


def state_space() -> spaces.Box:
    return spaces.Box(*vector.state_bounds(), dtype=np.float32)
