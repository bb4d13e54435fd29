"""The spaces that every env shares."""

from __future__ import annotations

import numpy as np
from gymnasium import spaces

from callbreak_env.cards import ACTIONS
from callbreak_env.observations.vector import HIGH, LOW


def observation_space() -> spaces.Dict:
    return spaces.Dict(
        {
            "observation": spaces.Box(LOW, HIGH, dtype=np.float32),
            "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8),
        }
    )


def action_space() -> spaces.Discrete[np.int64]:
    return spaces.Discrete(ACTIONS)
