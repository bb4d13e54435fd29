"""RLlib: the AEC env as a `MultiAgentEnv`, and a PPO module that honours the mask."""

from collections.abc import Mapping
from typing import Any

from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.columns import Columns
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv

from callbreak_env.envs.aec import env
from callbreak_env.integrations.torch import TorchBot, mask_logits

Batch = dict[str, Any]


class CallBreakMultiAgentEnv(PettingZooEnv):  # type: ignore[misc]
    """`env_config` holds the arguments of `callbreak_env.env`. RLlib's pre-check sends an unmasked action,
    so pass `disable_env_checking=True` beside it."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__(env(**(config or {})))
        self.agents, self.possible_agents = list(self.env.agents), list(self.env.agents)  # in seat order


def _unmasked(batch: Batch) -> Batch:
    return {**batch, Columns.OBS: batch[Columns.OBS]["observation"]}


def _masked(outputs: Batch, batch: Batch) -> Batch:
    logits = mask_logits(outputs[Columns.ACTION_DIST_INPUTS], batch[Columns.OBS]["action_mask"])
    return {**outputs, Columns.ACTION_DIST_INPUTS: logits}


class MaskedPPOModule(DefaultPPOTorchRLModule):  # type: ignore[misc]
    """RLlib's default PPO network on the observation vector, with its logits masked."""

    def __init__(self, *, observation_space: Any, **options: Any) -> None:
        vector = observation_space if observation_space.shape else observation_space["observation"]
        super().__init__(observation_space=vector, **options)

    def _forward(self, batch: Batch, **options: Any) -> Batch:
        return _masked(super()._forward(_unmasked(batch), **options), batch)

    def _forward_train(self, batch: Batch, **options: Any) -> Batch:
        return _masked(super()._forward_train(_unmasked(batch), **options), batch)

    def compute_values(self, batch: Batch, embeddings: Any = None) -> Any:
        return super().compute_values(_unmasked(batch), embeddings)

    def as_bot(self) -> TorchBot:
        """A bot that plays this module's likeliest legal action, as its weights are at each move."""
        logits = super()._forward
        return TorchBot(lambda vectors: logits({Columns.OBS: vectors})[Columns.ACTION_DIST_INPUTS])
