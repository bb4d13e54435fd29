"""RLlib's PPO, with one policy in all four seats of the AEC env, on the options view.

pip install "ray[rllib]"
python examples/rllib_self_play.py [STEPS] [SEED]
"""

import sys

import torch

import callbreak_env
from callbreak_env.integrations.ray import local_ray

ENVS, BATCH = 64, 3072


def build(steps, seed):
    # Ray reads its network settings on import, so these wait until `local_ray` has made them.
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    from callbreak_env.integrations.rllib import CallBreakMultiAgentEnv, OptionsModule

    options = {"observation": "options", "episode": "round"}
    return (
        PPOConfig()
        .environment(CallBreakMultiAgentEnv, env_config=options, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=ENVS)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(OptionsModule))
        .training(train_batch_size_per_learner=BATCH, minibatch_size=512, num_epochs=4, grad_clip=0.5)
        .training(lr=[[0, 2e-3], [steps, 0.0]], gamma=1.0, lambda_=0.75, clip_param=0.2, entropy_coeff=0.03)
        .training(use_kl_loss=False, vf_loss_coeff=0.5)
        .training(vf_clip_param=float("inf"))  # the default would ignore any error above 3.2 points
        .debugging(seed=seed * ENVS)
        .build_algo()
    )


def main(steps=850_000, seed=0):
    with local_ray(num_cpus=1):
        algorithm = build(steps, seed)
        module = algorithm.get_module("shared")
        before = callbreak_env.evaluate(module.as_bot(), "normal", matches=400)
        print(f"Untrained: margin {before.margin:+.2f}")

        for done in range(0, steps, BATCH):
            result = algorithm.train()
            if done % (20 * BATCH) == 0:
                print(f"{done:,} steps: entropy {result['learners']['shared']['entropy']:.2f}")

        after = callbreak_env.evaluate(module.as_bot(), "normal", matches=4000)
        algorithm.stop()
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
