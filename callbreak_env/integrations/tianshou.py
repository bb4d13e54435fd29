"""Tianshou: `CallBreak-v0` under the keys that it expects, and networks that honour the mask.

Its multi-agent mode drops rewards that arrive out of turn, which here is most of them: use this env, with
`set_opponents` for self-play.
"""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

from callbreak_env.cards import ACTIONS
from callbreak_env.envs.single import CallBreakEnv
from callbreak_env.integrations.torch import mask_logits


def _rename(obs: dict[str, Any]) -> dict[str, Any]:
    return {"obs": obs["observation"], "mask": obs["action_mask"].astype(np.bool_)}


def make_env(**options: Any) -> gymnasium.Env[Any, Any]:
    """`CallBreak-v0` with these arguments, observing `{"obs": vector, "mask": legal actions}`."""
    env = CallBreakEnv(observation="dict", **options)
    vector = env.observation_space["observation"]  # type: ignore[index]
    space = spaces.Dict({"obs": vector, "mask": spaces.Box(0, 1, (ACTIONS,), np.bool_)})
    return TransformObservation(env, _rename, space)


class Critic(torch.nn.Module):
    """Gives `network` the observation vectors alone."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Any) -> Any:
        return self.network(torch.as_tensor(obs.obs, device=next(self.parameters()).device))


class MaskedActor(torch.nn.Module):
    """Masks the logits of `network`: Tianshou's DQN does that itself, but its policy gradients do not."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.logits = Critic(network)

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        return mask_logits(self.logits(obs), obs.mask), state
