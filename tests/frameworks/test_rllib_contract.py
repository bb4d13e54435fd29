"""The glue against the less used parts of RLlib. As in test_rllib.py, `local_ray` runs before the import."""

import pytest
import torch

from callbreak_env.integrations.ray import local_ray


@pytest.fixture(scope="module")
def glue():
    with local_ray(num_cpus=1):
        from callbreak_env.integrations import rllib

        yield rllib


def test_it_renders_and_an_unknown_option_does_not_end_the_match(glue):
    env = glue.CallBreakMultiAgentEnv({"episode": "round", "render_mode": "ansi"})
    obs, _ = env.reset(seed=0)
    for _ in range(56):
        obs, *_ = env.step({agent: seen["action_mask"].argmax() for agent, seen in obs.items()})
    with pytest.raises(ValueError, match="mean 'hands'"):
        env.reset(options={"hand": None})
    env.reset(options={"foo": 1})
    assert env.render().startswith("Round 2 of 5") and "render_fps" in env.metadata


def test_a_truncated_episode_ends_on_its_value_and_not_on_the_next_episode(glue):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    algorithm = (
        PPOConfig(glue.BatchedPPO)
        .environment("CallBreakOptions-v0", env_config={"max_episode_steps": 2}, disable_env_checking=True)
        .env_runners(
            num_env_runners=0, num_envs_per_env_runner=1, gym_env_vectorize_mode="vector_entry_point"
        )
        .rl_module(rl_module_spec=RLModuleSpec(glue.OptionsModule))
        .training(train_batch_size_per_learner=9, minibatch_size=3, gamma=1.0, lambda_=1.0)
        .debugging(seed=0)
        .build_algo()
    )
    targets = algorithm._sample()["value_targets"].reshape(3, 2)  # each third step only resets
    algorithm.stop()
    torch.testing.assert_close(targets[:, 0], targets[:, 1])
    assert targets[:, 0].diff().abs().min() > 1e-6
