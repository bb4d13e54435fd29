"""Tianshou: `CallBreak-v0` under the keys that it expects, and networks that honour the mask.

Its multi-agent mode drops rewards that arrive out of turn, which here is most of them: use this env, with
`set_opponents` for self-play.
"""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from tianshou.data import Batch

from callbreak_env.arrays import Array
from callbreak_env.envs.single import CallBreakEnv
from callbreak_env.envs.vector import CallBreakVectorEnv
from callbreak_env.errors import choose
from callbreak_env.integrations.networks import mask_logits, reads_options
from callbreak_env.integrations.torch import input_size
from callbreak_env.observations import POSITION_SIZE
from callbreak_env.observations.vector import SIZES

_FORMS = ("dict", "options")


def _inputs(obs: Mapping[str, Any], group: Any = dict) -> Any:
    if "options" in obs:
        return group({"position": obs["position"], "options": obs["options"]})
    return obs["observation"]


def _rename(obs: dict[str, Any]) -> dict[str, Any]:
    return {"obs": _inputs(obs), "mask": obs["action_mask"].astype(np.bool_)}


def make_env(*, observation: str = "dict", **options: Any) -> gymnasium.Env[Any, Any]:
    """`CallBreak-v0` with these arguments, observing `{"obs": inputs, "mask": legal actions}`. The inputs
    are the vector, or in the options view a dict of `position` and `options`."""
    env = CallBreakEnv(observation=choose("observation", observation, _FORMS), **options)
    parts = env.observation_space.spaces  # type: ignore[attr-defined]
    inputs, actions = _inputs(parts, spaces.Dict), parts["action_mask"].shape
    space = spaces.Dict({"obs": inputs, "mask": spaces.Box(0, 1, actions, np.bool_)})
    return TransformObservation(env, _rename, space)


class CallBreakVecEnv:
    """The native vector env, in place of a `DummyVectorEnv` of `make_env`. Its tables move together, so
    collect from it by steps, not by episodes. Of `info` it keeps only `round`."""

    is_async = False

    def __init__(self, num_envs: int, *, observation: str = "dict", **options: Any) -> None:
        form = choose("observation", observation, _FORMS)
        self.env = CallBreakVectorEnv(num_envs, observation=form, autoreset_mode="disabled", **options)
        self.action_space = [self.env.single_action_space] * num_envs
        self._seed: int | None = None

    def __len__(self) -> int:
        return self.env.num_envs

    def seed(self, seed: int | None = None) -> None:
        """Table n gets `seed + n` at the next reset."""
        self._seed = seed

    def reset(self, env_id: Any = None, seed: int | None = None, options: Any = None) -> tuple[Batch, Array]:
        rows = np.arange(len(self)) if env_id is None else np.atleast_1d(env_id)
        chosen = {} if env_id is None else {"reset_mask": np.isin(np.arange(len(self)), rows)}
        obs, _ = self.env.reset(seed=self._seed if seed is None else seed, options=(options or {}) | chosen)
        self._seed = None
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

    def close(self) -> None:
        self.env.close()


class Critic(torch.nn.Module):
    """Gives `network` the observation vectors alone, or in the options view the positions."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Any) -> Any:
        by_option = isinstance(obs.obs, Batch)
        if input_size(self.network) in (SIZES if by_option else (POSITION_SIZE,)):
            raise ValueError(
                "the network was built for the other view: position_critic() goes with an env made with "
                "observation='options', and mlp(1) with observation='dict'"
            )
        return self.on(obs.obs.position if by_option else obs.obs)

    def on(self, *inputs: Array) -> Any:
        device = next(self.parameters()).device
        return self.network(*(torch.as_tensor(part, device=device) for part in inputs))


class MaskedActor(torch.nn.Module):
    """Masks the logits of `network`: Tianshou's DQN does that itself, but its policy gradients do not.
    In the options view, `network` is an `OptionScorer`."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.logits = Critic(network)

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        by_option = reads_options(self.logits.network, "options" if isinstance(obs.obs, Batch) else "dict")
        inputs = (obs.obs.position, obs.obs.options) if by_option else (obs.obs,)
        return mask_logits(self.logits.on(*inputs), obs.mask), state
