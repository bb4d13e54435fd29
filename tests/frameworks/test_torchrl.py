import pytest
import torch
from example_runs import assert_it_learns
from torchrl.envs.utils import check_env_specs

from callbreak_env.integrations.torchrl import ACTION_MASK, GROUP, decisions, make_env


def test_the_example_learns():
    assert_it_learns("torchrl_self_play", 3_000)


def test_torchrls_checker_passes():
    check_env_specs(make_env(seed=0))


def test_a_rollout_pays_each_seat_its_total_and_has_one_decision_a_step():
    env = make_env(seed=0, rules="rounds=2")
    rollout = env.rollout(1000)
    assert rollout["next", GROUP, "reward"].sum(0).flatten().tolist() == pytest.approx(env.game.totals)
    rows = decisions(rollout)
    assert rows.shape == (112,) and rows[ACTION_MASK][torch.arange(112), rows[GROUP, "action"]].all()
