"""RLlib's PPO, with one policy in all four seats of the AEC env.

    pip install "ray[rllib]"
    python examples/rllib_self_play.py [STEPS]

Four equal players average 3.25 tricks, so self-play does not stick at calling 1: see docs/frameworks.md.
"""

import sys

import torch

import callbreak_env
from callbreak_env.integrations.ray import local_ray

BATCH = 32 * 56  # a round is 56 steps


def build():
    # Ray reads its network settings on import, so these wait until `local_ray` has made them.
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    from callbreak_env.integrations.rllib import CallBreakMultiAgentEnv, MaskedPPOModule

    options = {"rules": "rounds=1", "reward": "margin"}
    network = {"fcnet_hiddens": [64, 64], "fcnet_activation": "relu", "vf_share_layers": False}
    return (
        PPOConfig()
        .environment(CallBreakMultiAgentEnv, env_config=options, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedPPOModule, model_config=network))
        .training(
            train_batch_size_per_learner=BATCH, minibatch_size=256, num_epochs=3, lr=2e-3, grad_clip=0.5
        )
        .training(gamma=1.0, lambda_=0.9, clip_param=0.2, entropy_coeff=0.05, use_kl_loss=False)
        .training(vf_clip_param=float("inf"))  # the default would ignore any error above 3.2 points
        .debugging(seed=0)
        .build_algo()
    )


def main(steps=150_000):
    with local_ray(num_cpus=1):
        algorithm = build()
        bot = algorithm.get_module("shared").as_bot()
        before = callbreak_env.evaluate(bot, "normal")
        print(f"Untrained: margin {before.margin:+.2f}")

        for done in range(0, steps, BATCH):
            result = algorithm.train()
            print(f"{done + BATCH:,} steps: entropy {result['learners']['shared']['entropy']:.2f}")

        after = callbreak_env.evaluate(bot, "normal")
        algorithm.stop()
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*map(int, sys.argv[1:]))
