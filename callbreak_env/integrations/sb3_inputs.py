"""What the wrappers round a Stable-Baselines3 model did to its observations."""

import warnings
from typing import Any

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.envs.spaces import FORMS, observation_space
from callbreak_env.observations.vector import SIZES


class ModelInputs:
    """Normalises as the model's `VecNormalize` does now. What cannot be repeated gets a warning.

    It keeps the numbers alone, as a `VecNormalize` without its env cannot be copied."""

    def __init__(self, model: Any) -> None:
        self._scales: dict[str | None, tuple[Array, Array]] = {}  # by key, or under None for a Box
        wrapper = model.get_vec_normalize_env()
        if wrapper is not None and wrapper.norm_obs:
            by_key = wrapper.obs_rms if isinstance(wrapper.obs_rms, dict) else {None: wrapper.obs_rms}
            for key, running in by_key.items():
                self._scales[key] = running.mean.copy(), np.sqrt(running.var + wrapper.epsilon)
            self._limit = wrapper.clip_obs
        # Only VecNormalize fills this attribute, which a model's file keeps.
        if wrapper is None and vars(model).get("_last_original_obs") is not None:
            warnings.warn(
                "this model was trained under VecNormalize, whose statistics are not in its file. Unless it "
                "had norm_obs=False, the bot plays other moves than the model: "
                "use MaskablePPO.load(path, env=VecNormalize.load(statistics, envs))",
                stacklevel=3,
            )
        ours = [observation_space(form, version) for form in FORMS for version in range(len(SIZES))]
        if model.observation_space not in ours:
            warnings.warn(
                "this model's observation space is not the env's, and the bot gets the env's observations: "
                "if a wrapper changed them, repeat its work in a function and give that as the bot",
                stacklevel=3,
            )

    def __call__(self, obs: Array | Observation) -> Array | Observation:
        if isinstance(obs, dict):
            return {key: self._scaled(key, values) for key, values in obs.items()}
        return self._scaled(None, obs)

    def _scaled(self, key: str | None, values: Array) -> Array:
        if key not in self._scales:
            return values
        mean, deviation = self._scales[key]
        scaled: Array = np.clip((values - mean) / deviation, -self._limit, self._limit).astype(np.float32)
        return scaled
