"""Tianshou: `CallBreak-v0` under the keys that it expects, and networks that honour the mask.

Its multi-agent mode drops rewards that arrive out of turn, which here is most of them: use this env, with
`set_opponents` for self-play.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from tianshou.data import Batch

from callbreak_env.arrays import Array
from callbreak_env.bots.base import require_history
from callbreak_env.envs.adapters import native_env, require_all
from callbreak_env.envs.single import CallBreakEnv
from callbreak_env.envs.vector import table_attribute
from callbreak_env.errors import choose
from callbreak_env.networks.bot import inputs_of, named_inputs, run
from callbreak_env.networks.modules import input_size, mask_logits
from callbreak_env.networks.packed import unpack
from callbreak_env.observations import PACKED_SIZE, POSITION_SIZE
from callbreak_env.observations.vector import SIZES

_FORMS = ("dict", "options", "packed")


def _inputs(obs: Mapping[str, Any], group: Any = dict) -> Any:
    parts = {key: part for key, part in obs.items() if key != "action_mask"}
    return group(parts) if len(parts) > 1 else obs["observation"]


def _rename(obs: dict[str, Any]) -> dict[str, Any]:
    return {"obs": _inputs(obs), "mask": obs["action_mask"].astype(np.bool_)}


def _renamed_space(space: Any) -> spaces.Dict:
    inputs, actions = _inputs(space.spaces, spaces.Dict), space["action_mask"].shape
    return spaces.Dict({"obs": inputs, "mask": spaces.Box(0, 1, actions, np.bool_)})


def make_env(*, observation: str = "dict", **options: Any) -> gymnasium.Env[Any, Any]:
    """`CallBreak-v0` with these arguments, observing `{"obs": inputs, "mask": legal actions}`. The inputs
    are the vector, or with the options view or history, a dict of the observation's other keys."""
    env = CallBreakEnv(observation=choose("observation", observation, _FORMS), **options)
    return TransformObservation(env, _rename, _renamed_space(env.observation_space))


class CallBreakVecEnv:
    """The native vector env, in place of a `DummyVectorEnv` of `make_env`. Its tables move together, so
    collect from it by steps, not by episodes. Of `info` it keeps only `round`."""

    is_async = False

    def __init__(self, num_envs: int, *, observation: str = "dict", **options: Any) -> None:
        form = choose("observation", observation, _FORMS)
        self.env = env = native_env(num_envs, "disabled", observation=form, **options)
        self.env_num = count = env.num_envs
        self.observation_space = [_renamed_space(env.single_observation_space)] * count
        self.action_space = [env.single_action_space] * count
        self.metadata, self.spec = [env.metadata] * count, [env.spec] * count
        self._seeds: list[int | None] = [None] * count

    def __len__(self) -> int:
        return self.env_num

    def _rows(self, ids: Any) -> Array:
        return np.arange(len(self)) if ids is None else np.atleast_1d(ids)

    def get_env_attr(self, key: str, id: Any = None) -> list[Any]:
        value = self.observation_space[0] if key == "observation_space" else table_attribute(self.env, key)
        return [value for _ in self._rows(id)]

    def set_env_attr(self, key: str, value: Any, id: Any = None) -> None:
        require_all(self.env, self._rows(id), key)
        setattr(self.env, key, value)

    def seed(self, seed: int | Sequence[int | None] | None = None) -> list[list[int | None]]:
        """Table n gets `seed + n`, or its own from a list, at its next reset."""
        self._seeds = list(self.env.seeds_by_table(seed))
        self.action_space[0].seed(self._seeds[0])
        return [[each] for each in self._seeds]

    def reset(self, env_id: Any = None, seed: int | None = None, options: Any = None) -> tuple[Batch, Array]:
        rows = self._rows(env_id)
        chosen = np.isin(np.arange(len(self)), rows)
        some = {} if chosen.all() else {"reset_mask": chosen}
        waiting = self._seeds if any(self._seeds[row] is not None for row in rows) else None
        obs, _ = self.env.reset(seed=waiting if seed is None else seed, options=(options or {}) | some)
        for row in rows:
            self._seeds[row] = None
        return Batch(_rename(obs))[rows], np.array([{} for _ in rows])

    def step(self, action: Any, id: Any = None) -> tuple[Batch, Array, Array, Array, Array]:
        if id is not None and not np.array_equal(id, np.arange(len(self))):
            raise ValueError(
                "these tables all move together: collect with n_step, "
                "or for n_episode use a DummyVectorEnv of make_env"
            )
        obs, rewards, terminated, truncated, info = self.env.step(action)
        infos = np.array([{} for _ in rewards])
        for row in np.flatnonzero(info.get("_round", ())):
            infos[row]["round"] = {key: values[row] for key, values in info["round"].items() if key[0] != "_"}
        return Batch(_rename(obs)), rewards, terminated, truncated, infos

    def render(self) -> list[Any]:
        return list(self.env.render())

    def close(self) -> None:
        self.env.close()


def _view(obs: Any) -> Any:
    return obs.obs if isinstance(obs.obs, Batch) else {"observation": obs.obs}


class Critic(torch.nn.Module):
    """Gives `network` the observation vectors, or in the options view the positions, and any history that it
    has inputs named for. Packed rows are unpacked on its device."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Any) -> Any:
        by_option = "options" in _view(obs)
        if input_size(self.network) in (SIZES if by_option else (POSITION_SIZE,)):
            raise ValueError(
                "the network was built for the other view: position_critic() goes with an env made with "
                "observation='options', and mlp(1) with observation='dict'"
            )
        return self.on(_view(obs), ("position" if by_option else "observation", *named_inputs(self.network)))

    def on(self, view: Any, keys: tuple[str, ...]) -> Any:
        keys = require_history(view, keys, "the network", self.network)
        device = next(self.parameters()).device
        inputs = {key: torch.as_tensor(view[key], device=device) for key in keys}
        if "observation" in inputs and inputs["observation"].shape[-1] == PACKED_SIZE:
            inputs["observation"] = unpack(inputs["observation"])
        return run(self.network, inputs)


class MaskedActor(torch.nn.Module):
    """Masks the logits of `network`: Tianshou's DQN does that itself, but its policy gradients do not.
    In the options view, `network` is an `OptionScorer`."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.logits = Critic(network)

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        keys = inputs_of(self.logits.network, "options" if "options" in _view(obs) else "dict")
        return mask_logits(self.logits.on(_view(obs), keys), obs.mask), state
