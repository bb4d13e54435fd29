import numpy as np
import pytest
from example_runs import assert_it_learns


def test_the_example_learns():
    assert assert_it_learns("rllib_self_play", 5_000).call.mean > 1


def test_every_seat_is_paid_its_total():
    from callbreak_env.integrations.rllib import CallBreakMultiAgentEnv  # not before `local_ray` has run

    env, paid = CallBreakMultiAgentEnv({"rules": "rounds=2"}), np.zeros(4)
    obs, _ = env.reset(seed=0)
    for _ in range(112):
        obs, rewards, terminated, _, _ = env.step(
            {a: seen["action_mask"].argmax() for a, seen in obs.items()}
        )
        paid += [rewards.get(agent, 0) for agent in env.possible_agents]
    assert terminated["__all__"] and paid == pytest.approx(env.env.game.totals)
