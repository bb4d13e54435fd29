"""The envs against the less used parts of TorchRL's `EnvBase`."""

import pytest
from tensordict.nn import TensorDictModule

import callbreak_env
from callbreak_env.integrations.torchrl import TurnBasedEnv, make_vec_env

lowest = TensorDictModule(lambda mask: mask.argmax(-1), ["action_mask"], ["action"])


def test_a_finished_table_waits_for_the_others():
    envs = TurnBasedEnv([callbreak_env.env(f"rounds={rounds}") for rounds in (1, 2)])
    envs.set_seed(0)
    rollout = envs.rollout(200, lowest, break_when_any_done=False, break_when_all_done=True)
    assert rollout.shape == (2, 112)
    for each, rewards in zip(envs.envs, rollout["next", "reward"], strict=True):
        assert rewards[: 56 * each.rules.rounds].sum(0).tolist() == pytest.approx(each.game.totals)


def test_a_step_limit_truncates():
    envs = make_vec_env(2, max_episode_steps=3)
    assert "render_fps" in envs.metadata
    envs.set_seed(0)
    rollout = envs.rollout(7, lowest, break_when_any_done=False)
    assert rollout["next", "truncated"][0].flatten().nonzero().flatten().tolist() == [2, 5]


def test_arrays_that_a_rollout_has_yet_to_store_are_never_overwritten():
    with pytest.raises(ValueError, match="leave copy out"):
        make_vec_env(2, copy=False)
