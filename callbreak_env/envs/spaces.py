"""The spaces that every env shares, by the form of its observation."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from callbreak_env.cards import ACTIONS, OPTIONS
from callbreak_env.observations import vector
from callbreak_env.observations.option_fields import LIMIT, OPTION_SIZE, POSITION_SIZE

FORMS = ("dict", "box", "options")


def observation_space(form: str = "dict", version: int = 0) -> spaces.Space[Any]:
    mask = spaces.Box(0, 1, (OPTIONS if form == "options" else ACTIONS,), np.int8)
    if form == "options":
        position = spaces.Box(-LIMIT, LIMIT, (POSITION_SIZE,), np.float32)
        options = spaces.Box(-LIMIT, LIMIT, (OPTIONS, OPTION_SIZE), np.float32)
        return spaces.Dict({"position": position, "options": options, "action_mask": mask})
    box = spaces.Box(*vector.bounds(version), dtype=np.float32)
    return box if form == "box" else spaces.Dict({"observation": box, "action_mask": mask})


def action_space(form: str = "dict") -> spaces.Discrete[np.int64]:
    return spaces.Discrete(OPTIONS if form == "options" else ACTIONS)


def state_space() -> spaces.Box:
    return spaces.Box(*vector.state_bounds(), dtype=np.float32)
