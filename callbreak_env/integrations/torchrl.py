"""TorchRL: the AEC env with all four seats in one group, and the rows of a rollout that are decisions."""

from typing import Any

from tensordict import TensorDict, TensorDictBase
from torchrl.envs import PettingZooWrapper

from callbreak_env.envs.aec import AGENTS, env

GROUP = "players"
OBSERVATION = (GROUP, "observation", "observation")
ACTION_MASK = (GROUP, "action_mask")
IN_TURN = (GROUP, "mask")


def make_env(seed: int | None = None, **options: Any) -> PettingZooWrapper:
    """`callbreak_env.env(**options)`, with every entry under "players" shaped (4, ...) by seat."""
    return PettingZooWrapper(env(**options), group_map={GROUP: list(AGENTS)}, use_mask=True, seed=seed)


def decisions(rollout: TensorDictBase) -> TensorDictBase:
    """One row for each step, that of the seat in turn, with keys as in the rollout.

    Compute advantages first: three quarters of the reward is paid to seats that are not in turn."""
    rows = rollout[GROUP][rollout[IN_TURN]]
    return TensorDict({GROUP: rows}, rows.shape)
