"""RLlib's PPO, on the native vector env and the options view.

pip install "ray[rllib]"
python examples/rllib_ppo.py [STEPS] [SEED]
"""

import sys

import torch

import callbreak_env
from callbreak_env.integrations.ray import local_ray

ENVS, BATCH = 256, 8192


def build(steps, seed):
    # Ray reads its network settings on import, so these wait until `local_ray` has made them.
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    from callbreak_env.integrations.rllib import BatchedPPO, OptionsModule

    return (
        PPOConfig(BatchedPPO)
        .environment("callbreak_env:CallBreakOptions-v0", env_config={"opponents": "normal"})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=ENVS)
        .env_runners(gym_env_vectorize_mode="vector_entry_point")
        .rl_module(rl_module_spec=RLModuleSpec(OptionsModule))
        .training(train_batch_size_per_learner=BATCH, minibatch_size=512, num_epochs=3, grad_clip=0.5)
        .training(lr=[[0, 1.5e-3], [steps, 0.0]], gamma=1.0, lambda_=0.9, clip_param=0.2, entropy_coeff=0.02)
        .training(use_kl_loss=False, vf_loss_coeff=0.5)
        .training(vf_clip_param=float("inf"))  # the default would ignore any error above 3.2 points
        .debugging(seed=seed * ENVS)
        .build_algo()
    )


def main(steps=1_200_000, seed=0):
    with local_ray(num_cpus=1):
        algorithm = build(steps, seed)
        before = callbreak_env.evaluate(algorithm.get_module().as_bot(), "normal", matches=400)
        print(f"Untrained: margin {before.margin:+.2f}")

        for done in range(0, steps, BATCH):
            result = algorithm.train()
            if done % (20 * BATCH) == 0:
                print(f"{done:,} steps: margin {result['env_runners']['episode_return_mean']:+.2f}")

        after = callbreak_env.evaluate(algorithm.get_module().as_bot(), "normal", matches=4000)
        algorithm.stop()
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains nothing from more
    main(*map(int, sys.argv[1:]))
