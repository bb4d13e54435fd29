"""Stable-Baselines3: the native vector env as a `VecEnv`, an options policy, and a model as a bot."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import make_masked_proba_distribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

from callbreak_env.arrays import Array, Observation, is_lone
from callbreak_env.bots.custom import OptionsBot, vectors_for
from callbreak_env.cards import OPTIONS
from callbreak_env.envs import reset_options
from callbreak_env.integrations.native import native_env, require_all, table_attribute
from callbreak_env.integrations.sb3_inputs import ModelInputs
from callbreak_env.integrations.torch import OptionScorer, position_critic
from callbreak_env.observations.vector import SIZES

Indices = int | Sequence[int] | None


class CallBreakVecEnv(VecEnv):  # type: ignore[misc]
    """Takes the arguments of `CallBreak-v0`. The observation is a Box unless you ask for another.

    Attributes and methods belong to all the tables at once, so `set_opponents` takes no `indices`."""

    def __init__(self, num_envs: int, observation: str = "box", **options: Any) -> None:
        self.env = native_env(num_envs, "same_step", observation=observation, **options)
        super().__init__(self.env.num_envs, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> Any:
        if len(self._options) != self.num_envs:
            raise ValueError(f"give set_options one dict, or {self.num_envs}, not {len(self._options)}")
        obs, info = self.env.reset_each(self._seeds, list(map(reset_options.checked, self._options)))
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._by_table(info)
        return obs

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        obs, rewards, terminated, truncated, info = self.env.step(self._actions)
        done, infos = terminated | truncated, self._by_table(info)
        if done.any():
            finals = self._by_table(info["final_info"])
            for row in np.flatnonzero(done):
                self.reset_infos[row] = infos[row]
                infos[row] = finals[row] | {"terminal_observation": info["final_obs"][row]}
        for each, cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = cut_short
        return obs, rewards.astype(np.float32), done, infos

    @staticmethod
    def _by_table(info: dict[str, Any]) -> list[dict[str, Any]]:
        columns: dict[str, Any] = {key: info[key] for key in ("action_mask", "actions") if key in info}
        columns |= {key: info[key].tolist() for key in ("illegal_action", "seat")}
        infos = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for row in np.flatnonzero(info.get("_round", ())):
            infos[row]["round"] = {
                key: values[row].item() for key, values in info["round"].items() if key[0] != "_"
            }
        return infos

    def set_opponents(self, opponents: Any) -> None:
        """Play against these from each table's next match on."""
        self.env.set_opponents(opponents)

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        if method_name == "get_wrapper_attr":  # which SB3's manual recommends in place of `get_attr`
            return self.get_attr(args[0], indices)
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], indices)
            return [True for _ in self._get_indices(indices)]
        by_table = method_name in ("action_masks", "render", "state")
        if not by_table:
            require_all(self.env, self._get_indices(indices), method_name)
        result = getattr(self.env, method_name)(*args, **kwargs)
        return [result[row] if by_table else result for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return [table_attribute(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        require_all(self.env, self._get_indices(indices), attr_name)
        setattr(self.env, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array]:
        return self.env.render()

    def close(self) -> None:
        self.env.close()


class _WholeView(BaseFeaturesExtractor):  # type: ignore[misc]
    """Passes the view on as it is, where SB3 would flatten it."""

    def __init__(self, observation_space: Any) -> None:
        super().__init__(observation_space, features_dim=1)

    def forward(self, view: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return view


class _ScorerAndCritic(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scorer, self.critic = OptionScorer(width), position_critic(width)[:-1]
        self.latent_dim_pi, self.latent_dim_vf = OPTIONS, width

    def forward(self, view: dict[str, torch.Tensor]) -> tuple[Any, Any]:
        return self.forward_actor(view), self.forward_critic(view)

    def forward_actor(self, view: dict[str, torch.Tensor]) -> Any:
        return self.scorer(view["position"], view["options"])

    def forward_critic(self, view: dict[str, torch.Tensor]) -> Any:
        return self.critic(view["position"])


class OptionsPolicy(MaskableActorCriticPolicy):
    """MaskablePPO's policy for the options view: an `OptionScorer`, and a critic of the position.
    `policy_kwargs={"width": 128}` widens both."""

    def __init__(self, observation_space: Any, *args: Any, width: int = 64, **settings: Any) -> None:
        if "options" not in getattr(observation_space, "spaces", ()):
            raise ValueError("OptionsPolicy reads the options view: make the env with observation='options'")
        if settings.get("net_arch") is not None:
            raise ValueError("OptionsPolicy has no net_arch: size it with policy_kwargs={'width': 128}")
        self.width = width
        settings = {"features_extractor_class": _WholeView, "ortho_init": False, **settings}
        super().__init__(observation_space, *args, **settings)
        self.action_net = torch.nn.Identity()  # the scorer gives the logits itself
        self.optimizer: Any = self.optimizer_class(
            self.parameters(), lr=self.optimizer.defaults["lr"], **self.optimizer_kwargs
        )

    @property
    def scorer(self) -> OptionScorer:
        """For `TorchBot` and `export_onnx`."""
        scorer: OptionScorer = self.mlp_extractor.scorer
        return scorer

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor: Any = _ScorerAndCritic(self.width)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "net_arch": None, "width": self.width}


class MaskablePPOBot:
    """Plays the likeliest legal action of a MaskablePPO model, trained on any form of observation. It keeps
    a copy of the policy as it is now, so it can be the opponent while the model goes on learning.
    The statistics of the model's `VecNormalize` are frozen with it."""

    _inputs: ModelInputs | None = None  # as in a bot that the first release pickled

    def __init__(self, model: Any) -> None:
        policy = getattr(model, "policy", None)
        if not isinstance(policy, MaskableActorCriticPolicy):
            raise ValueError(
                f"MaskablePPOBot takes a MaskablePPO model, not a {type(model).__name__}: train one, "
                "or read its file with MaskablePPO.load"
            )
        self._inputs = ModelInputs(model)
        # The policy's distribution holds on to the last update's graph, which cannot be copied.
        distribution = make_masked_proba_distribution(policy.action_space)
        self.policy = copy.deepcopy(
            policy, {id(policy.action_dist): distribution, id(policy.optimizer): None}
        )

    def __repr__(self) -> str:
        return f"MaskablePPOBot({type(self.policy).__name__})"

    def act(self, obs: Mapping[str, Any]) -> Any:
        space = self.policy.observation_space
        if space.shape is None and "options" in space.spaces:
            return OptionsBot(lambda view: self._predict(view, view["action_mask"])).act(obs)
        if (size := (space.shape or space["observation"].shape)[0]) not in SIZES:
            raise ValueError(
                f"the model reads {size} numbers, which is no observation of the env, so a wrapper made "
                "them: train without it, or repeat its work in a function and give that as the bot"
            )
        vectors, masks = vectors_for(obs, size), np.atleast_2d(obs["action_mask"])
        actions = self._predict(
            vectors if space.shape else {"observation": vectors, "action_mask": masks}, masks
        )
        return int(actions[0]) if is_lone(obs) else actions

    def _predict(self, inputs: Array | Observation, masks: Array) -> Any:
        inputs = self._inputs(inputs) if self._inputs else inputs
        return self.policy.predict(inputs, action_masks=masks, deterministic=True)[0]
