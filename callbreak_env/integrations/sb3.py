"""Stable-Baselines3: the native vector env as a `VecEnv`, and a MaskablePPO model as a bot."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.distributions import make_masked_proba_distribution
from stable_baselines3.common.vec_env import VecEnv

from callbreak_env.arrays import Array
from callbreak_env.envs.vector import CallBreakVectorEnv

Indices = int | Sequence[int] | None


class CallBreakVecEnv(VecEnv):  # type: ignore[misc]
    """Takes the arguments of `CallBreak-v0`. The observation is a Box unless you ask for "dict".

    Attributes and methods belong to all the tables at once, so `set_opponents` takes no `indices`."""

    def __init__(self, num_envs: int, observation: str = "box", **options: Any) -> None:
        self.env = CallBreakVectorEnv(
            num_envs, observation=observation, autoreset_mode="same_step", **options
        )
        super().__init__(self.env.num_envs, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> Any:
        options = {}
        for name in ("hands", "dealer"):
            given = [each.get(name) for each in self._options]
            if any(value is not None for value in given):
                options[name] = given
        obs, info = self.env.reset(seed=self._seeds, options=options)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._by_table(info)
        return obs

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        obs, rewards, done, _, info = self.env.step(self._actions)
        infos = self._by_table(info)
        if done.any():
            finals = self._by_table(info["final_info"])
            for row in np.flatnonzero(done):
                self.reset_infos[row] = infos[row]
                ending = {"terminal_observation": info["final_obs"][row], "TimeLimit.truncated": False}
                infos[row] = finals[row] | ending
        return obs, rewards.astype(np.float32), done, infos

    @staticmethod
    def _by_table(info: dict[str, Any]) -> list[dict[str, Any]]:
        columns = zip(
            info["action_mask"], info["illegal_action"].tolist(), info["seat"].tolist(), strict=True
        )
        return [{"action_mask": mask, "illegal_action": flag, "seat": seat} for mask, flag, seat in columns]

    def set_opponents(self, opponents: Any) -> None:
        """Play against these from each table's next match on."""
        self.env.set_opponents(opponents)

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        by_table = method_name in ("action_masks", "render")
        if not by_table:
            self._require_all(indices, method_name)
        result = getattr(self.env, method_name)(*args, **kwargs)
        return [result[row] if by_table else result for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        self._require_all(indices, attr_name)
        setattr(self.env, attr_name, value)

    def _require_all(self, indices: Indices, name: str) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} belongs to all the tables at once: leave out indices")

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array]:
        return self.env.render()

    def close(self) -> None:
        self.env.close()


class MaskablePPOBot:
    """Plays the likeliest legal action of a MaskablePPO model, trained on either observation. It keeps
    a copy of the policy as it is now, so it can be the opponent while the model goes on learning."""

    def __init__(self, model: Any) -> None:
        policy = model.policy
        # The policy's distribution holds on to the last update's graph, which cannot be copied.
        distribution = make_masked_proba_distribution(policy.action_space)
        self.policy = copy.deepcopy(
            policy, {id(policy.action_dist): distribution, id(policy.optimizer): None}
        )

    def act(self, obs: Mapping[str, Any]) -> Any:
        inputs = dict(obs) if self.policy.observation_space.shape is None else obs["observation"]
        actions, _ = self.policy.predict(inputs, action_masks=obs["action_mask"], deterministic=True)
        return int(actions) if np.ndim(actions) == 0 else actions
