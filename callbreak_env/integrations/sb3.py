"""Stable-Baselines3: the native vector env as a `VecEnv`, an options policy, and a model as a bot."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv

from callbreak_env.arrays import Array
from callbreak_env.cards import OPTIONS
from callbreak_env.envs import reset_options, spaces
from callbreak_env.envs.adapters import native_env, require_all
from callbreak_env.envs.vector import table_attribute
from callbreak_env.game.history import SHAPES
from callbreak_env.game.tables import ONE_SEAT_OPTIONS
from callbreak_env.networks.bot import TorchBot
from callbreak_env.networks.modules import Normalise, OptionScorer, habits_in, position_critic
from callbreak_env.observations import PACKED_SIZE
from callbreak_env.observations.vector import SIZES

Indices = int | Sequence[int] | None


class CallBreakVecEnv(VecEnv):  # type: ignore[misc]
    """Takes the arguments of `CallBreak-v0`. The observation is a Box unless you ask for another.

    Attributes and methods belong to all the tables at once, so `set_opponents` takes no `indices`."""

    def __init__(self, num_envs: int, observation: str = "box", **options: Any) -> None:
        self.env = native_env(num_envs, "same_step", observation=observation, **options)
        super().__init__(self.env.num_envs, self.env.single_observation_space, self.env.single_action_space)
        self.metadata = {key: value for key, value in self.env.metadata.items() if key != "autoreset_mode"}

    def reset(self) -> Any:
        if len(self._options) != self.num_envs:
            raise ValueError(f"give set_options one dict, or {self.num_envs}, not {len(self._options)}")
        options = [reset_options.checked(each, ONE_SEAT_OPTIONS) for each in self._options]
        obs, info = self.env.reset_each(self._seeds, options)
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
        columns |= {key: info[key].tolist() for key in ("illegal_action", "seat", "opponents")}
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


class _WholeView(torch.nn.Identity):
    """A features extractor that passes the view on as it is, where SB3 would flatten it."""

    features_dim = 1


class _ScorerAndCritic(torch.nn.Module):
    def __init__(self, width: int, habits: bool) -> None:
        super().__init__()
        self.scorer, self.critic = OptionScorer(width, habits), position_critic(width, habits)[:-1]
        self.latent_dim_pi, self.latent_dim_vf = OPTIONS, width

    def forward(self, view: dict[str, torch.Tensor]) -> tuple[Any, Any]:
        return self.forward_actor(view), self.forward_critic(view)

    def forward_actor(self, view: dict[str, torch.Tensor]) -> Any:
        return self.scorer(view["position"], view["options"], **habits_in(view))

    def forward_critic(self, view: dict[str, torch.Tensor]) -> Any:
        return self.critic(view["position"], **habits_in(view))


class OptionsPolicy(MaskableActorCriticPolicy):
    """MaskablePPO's policy for the options view: an `OptionScorer`, and a critic of the position.
    Both read the habits if the env has history. `policy_kwargs={"width": 128}` widens both."""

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
        scorer: OptionScorer = self.mlp_extractor.scorer
        return scorer

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor: Any = _ScorerAndCritic(self.width, "habits" in self.observation_space.spaces)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "net_arch": None, "width": self.width}


class _Logits:
    """In place of a policy's distribution, which would refuse NaN and cannot be exported."""

    def proba_distribution(self, action_logits: torch.Tensor) -> torch.Tensor:
        return action_logits


class _Actor(torch.nn.Module):
    """From the parts of an observation to a policy's logits, behind any `VecNormalize`."""

    def __init__(self, policy: Any, keys: tuple[str, ...], wrapper: Any) -> None:
        super().__init__()
        self.keys, self.is_box = keys, bool(policy.observation_space.shape)
        self.policy, self.scales = copy.copy(policy), torch.nn.ModuleDict()
        self.policy.optimizer = None  # which a bot has no use for
        self.policy.action_dist = _Logits()
        if wrapper is not None and wrapper.norm_obs:
            statistics = {"observation": wrapper.obs_rms} if self.is_box else wrapper.obs_rms
            for key, running in statistics.items():
                self.scales[key] = Normalise(running.mean, running.var + wrapper.epsilon, wrapper.clip_obs)

    def forward(self, *parts: torch.Tensor, **history: torch.Tensor) -> Any:
        obs = dict(zip(self.keys, parts, strict=True)) | history
        obs |= {key: scale(obs[key]) for key, scale in self.scales.items()}
        return self.policy.get_distribution(obs["observation"] if self.is_box else obs)


def _is_unscaled(obs: Any) -> bool:
    """Each of these parts starts with a column of flags."""
    parts = obs if isinstance(obs, dict) else {"observation": obs}
    flags = (parts[key][..., 0] for key in parts.keys() & {"observation", "position", "options"})
    return obs is not None and all(np.isin(column, (0, 1)).all() for column in flags)


def _normaliser(model: Any) -> Any:
    """The model's `VecNormalize`, if any. Its file only shows that it had one, and its last observation."""
    wrapper, saved = model.get_vec_normalize_env(), vars(model)
    if wrapper is None and saved["_last_original_obs"] is not None and not _is_unscaled(saved["_last_obs"]):
        raise ValueError(
            "this model was trained under VecNormalize, whose statistics are not in its file: use "
            "MaskablePPO.load(path, env=VecNormalize.load(statistics, envs)), or if it had norm_obs=False, "
            "give model.policy"
        )
    return wrapper


class MaskablePPOBot(TorchBot):
    """Plays the likeliest legal action of a MaskablePPO model or policy, on any form of observation. It keeps
    a copy of the weights, and of the statistics of the model's `VecNormalize`, as they are now."""

    def __init__(self, model: Any) -> None:
        policy = getattr(model, "policy", model)
        if not isinstance(policy, MaskableActorCriticPolicy):
            raise ValueError(
                f"MaskablePPOBot takes a MaskablePPO model, not a {type(model).__name__}: train one, "
                "or read its file with MaskablePPO.load"
            )
        space: Any = policy.observation_space
        parts = {"observation": space} if space.shape else dict(space.spaces)
        if "observation" in parts and parts["observation"].shape == (PACKED_SIZE,):
            raise ValueError(
                "this model reads packed rows, and a bot's network is given vectors: give TorchBot the "
                "layers that come after unpack, or train with observation='dict'"
            )
        form = "box" if space.shape else "options" if "options" in parts else "dict"
        if space not in [spaces.observation_space(form, n, "moves" in parts) for n in range(len(SIZES))]:
            raise ValueError(
                "this model's observation space is not the env's, so a wrapper changed its observations: "
                "train without it, or repeat its work in a function that calls model.predict, and give that "
                "as the bot"
            )
        keys = tuple(key for key in parts if key not in SHAPES)
        super().__init__(_Actor(policy, keys, None if model is policy else _normaliser(model)))
        self.inputs = tuple(parts)
        self.size = parts["observation"].shape[0] if "observation" in parts else None

    def __repr__(self) -> str:
        return f"MaskablePPOBot({', '.join(self.inputs)})"
