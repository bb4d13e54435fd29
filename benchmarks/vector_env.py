"""The native vector env beside `SyncVectorEnv` over the single env, both against `normal`.

    python benchmarks/vector_env.py

Only the env is timed, opponents included: the learner's actions are drawn beforehand and replayed. Each
figure is the best of five alternating turns over a whole match and its reset, in CPU time on one core.
"""

import time
from collections.abc import Callable

import gymnasium
import numpy as np

from callbreak_env import make_bot

STEPS = 71  # a match, and the step that deals the next


def timed(num_envs: int, mode: str) -> Callable[[], float]:
    """A trial that returns learner steps a second."""
    envs = gymnasium.make_vec("callbreak_env:CallBreak-v0", num_envs, mode, opponents="normal")
    bot, script = make_bot("normal"), []
    obs, _ = envs.reset(seed=0)
    for _ in range(STEPS - 1):
        script.append(bot.act(obs))
        obs, *_ = envs.step(script[-1])
    script.append(script[-1])

    def trial() -> float:
        envs.reset(seed=0)
        start = time.process_time()
        for actions in script:
            _kept = envs.step(actions)  # until the next one arrives, as in a training loop
        return num_envs * (STEPS - 1) / (time.process_time() - start)

    return trial


def main() -> None:
    sizes = (64, 256, 1024)
    trials = [timed(num_envs, mode) for num_envs in sizes for mode in ("sync", "vector_entry_point")]
    rates = np.max([[trial() for trial in trials] for _ in range(5)], axis=0).reshape(-1, 2)
    print("  envs  SyncVectorEnv      native  (learner steps a second)")
    for num_envs, (sync, native) in zip(sizes, rates, strict=True):
        print(f"{num_envs:6,}  {sync:13,.0f}  {native:10,.0f}  {native / sync:5.1f} times")


if __name__ == "__main__":
    main()
