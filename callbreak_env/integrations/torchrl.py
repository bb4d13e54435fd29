"""TorchRL: the native vector env and the AEC env in its terms, and an `OptionScorer` as its actor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from tensordict.nn import TensorDictModule
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase, GymWrapper, PettingZooWrapper
from torchrl.modules import ProbabilisticActor, ValueOperator

from callbreak_env.bots.base import require_history
from callbreak_env.envs.adapters import native_env
from callbreak_env.envs.aec import AGENTS, CallBreakAEC, env
from callbreak_env.networks.bot import InOrder, named_inputs
from callbreak_env.networks.modules import input_size
from callbreak_env.observations.vector import SIZES

GROUP = "players"
IN_TURN = (GROUP, "mask")


def make_env(seed: int | None = None, **options: Any) -> PettingZooWrapper:
    """`callbreak_env.env(**options)`, with every entry under "players" shaped (4, ...) by seat."""
    return PettingZooWrapper(env(**options), group_map={GROUP: list(AGENTS)}, use_mask=True, seed=seed)


def decisions(rollout: TensorDictBase) -> TensorDictBase:
    """One row for each step, that of the seat in turn, with keys as in the rollout.

    Compute advantages first: three quarters of the reward is paid to seats that are not in turn."""
    rows = rollout[GROUP][rollout[IN_TURN]]
    return TensorDict({GROUP: rows}, rows.shape)


def make_vec_env(num_envs: int, **options: Any) -> GymWrapper:
    """The native vector env, with the arguments of `CallBreak-v0`. TorchRL resets its tables itself."""
    return GymWrapper(native_env(num_envs, "disabled", **options), categorical_action_encoding=True)


class TurnBasedEnv(EnvBase):  # type: ignore[misc]
    """AEC envs side by side, for one policy in all seats. A step holds the observation of the `seat` in turn
    at each, and a `reward` for all four. It is far faster than `make_env`, which observes every seat."""

    def __init__(self, envs: Sequence[CallBreakAEC]) -> None:
        spaces = [each.observation_space(AGENTS[0]) for each in envs]
        if not spaces or spaces[0].shape or any(space != spaces[0] for space in spaces):
            raise ValueError("give one env or more, all with observation='options' or all with 'dict'")
        count = len(envs)
        super().__init__(batch_size=[count])
        self.envs, self._seeds = list(envs), dict[int, int]()
        parts = {key: torch.as_tensor(box.low) for key, box in spaces[0].items()}  # type: ignore[attr-defined]
        specs = {key: Unbounded((count, *part.shape), dtype=part.dtype) for key, part in parts.items()}
        self.observation_spec = Composite(specs, seat=Categorical(len(AGENTS), (count,)), shape=[count])
        self.action_spec = Categorical(len(parts["action_mask"]), (count,))
        self.reward_spec = Unbounded((count, len(AGENTS)))

    def _set_seed(self, seed: int) -> None:
        self._seeds = {row: seed + row for row in range(len(self.envs))}  # for the next reset

    def _reset(self, tensordict: TensorDictBase | None = None, **options: Any) -> TensorDictBase:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        for row, each in enumerate(self.envs):
            if chosen is None or chosen[row]:
                each.reset(seed=self._seeds.pop(row, None), **options)
        return self._observe()

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        chosen = tensordict.get("_step", torch.ones(len(self.envs), dtype=torch.bool)).reshape(-1, 1)
        actions = tensordict["action"].tolist()
        for row in chosen.nonzero()[:, 0].tolist():
            self.envs[row].step(actions[row])
        reward = torch.tensor([[each.rewards[agent] for agent in AGENTS] for each in self.envs])
        return self._observe().set("reward", reward * chosen)

    def _observe(self) -> TensorDictBase:
        seen = [each.observe(each.agent_selection) for each in self.envs]
        parts = {key: torch.from_numpy(np.stack([obs[key] for obs in seen])) for key in seen[0]}
        seat = torch.tensor([AGENTS.index(each.agent_selection) for each in self.envs])
        done = torch.tensor([[each.game.over] for each in self.envs])
        return TensorDict({**parts, "seat": seat, "done": done, "terminated": done.clone()}, self.batch_size)


def actor_and_critic(
    env: EnvBase, scorer: torch.nn.Module, critic: torch.nn.Module
) -> tuple[ProbabilisticActor, ValueOperator]:
    """An `OptionScorer` and a `position_critic` on the keys of any env from this module. They share their
    weights with the result, so `TorchBot(scorer, observation="options")` is the trained bot."""
    group = (GROUP,) if GROUP in env.observation_spec else ()
    view = (GROUP, "observation") if group else ()
    if (*view, "options") not in env.observation_spec.keys(include_nested=True):
        raise ValueError("actor_and_critic reads the options view: make the env with observation='options'")
    if input_size(scorer) in SIZES or input_size(critic) in SIZES:
        raise ValueError("a network was built for the other view: give OptionScorer() and position_critic()")

    def reading(network: torch.nn.Module, *keys: str) -> tuple[torch.nn.Module, list[tuple[str, ...]]]:
        shown = env.observation_spec[view] if view else env.observation_spec
        if named := require_history(shown, named_inputs(network), "a network", network):
            network = InOrder(network, keys + named)
        return network, [(*view, key) for key in keys + named]

    actor = ProbabilisticActor(
        TensorDictModule(*reading(scorer, "position", "options"), [(*group, "logits")]),
        in_keys={"logits": (*group, "logits")},
        out_keys=[env.action_key],
        distribution_class=torch.distributions.Categorical,
        distribution_kwargs={"validate_args": False},
        return_log_prob=True,
    )
    return actor, ValueOperator(*reading(critic, "position"), [(*group, "state_value")])
