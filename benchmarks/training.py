"""Where the trainer's time goes, how it scales, what repeating exactly costs, and what `hard` costs to run.

python benchmarks/training.py [--seconds 20] [--no-ray] [--only-steps]
"""

import argparse
import pickle
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from callbreak_env import BatchEnv, make_bot
from callbreak_env.cards import STEPS
from callbreak_env.game.views import Views
from callbreak_env.policy.checkpoint import shipped
from callbreak_training import Config, train
from callbreak_training.iteration import advanced, next_task
from callbreak_training.learner import Learner, take_over_process
from callbreak_training.networks import first_weights
from callbreak_training.state import State

PARTS = ("environment", "inputs", "guidance", "inference", "update")


def run(seconds: float | None = None, **settings: object) -> dict[str, float]:
    """Mean metrics of a short run that hardly evaluates, without its first line, which waited for the
    compiler. Without `seconds`, the settings give its steps."""
    lines: list[dict[str, float]] = []
    budget = {"minutes": seconds / 60, "eval_seconds": 1e6} if seconds else {"eval_steps": 10**15}
    with tempfile.TemporaryDirectory() as out:
        train(out, **budget, eval_matches=8, on_progress=lines.append, **settings)
    means = {name: float(np.mean([line[name] for line in lines[1:]])) for name in lines[1]}
    rounds = lines[-1]["rounds"] - lines[0]["rounds"]
    return means | {"rounds_a_second": rounds / (60 * lines[-1]["minutes"])}


def cost_of_steps(seconds: float, pairs: int = 3) -> None:
    """Runs of minutes and runs of as many steps take turns, so that a drift in speed touches both."""
    for workers in (1, 2):
        timed, counted = [], []
        for _ in range(pairs):
            timed.append(run(seconds, workers=workers)["rounds_a_second"])
            counted.append(run(steps=int(timed[-1] * seconds) * STEPS, workers=workers)["rounds_a_second"])
        print(
            f"workers={workers}: {np.mean(timed):,.0f} rounds/s in minutes,",
            f"{np.mean(counted):,.0f} in steps; ratios",
            *(f"{ratio:.3f}" for ratio in np.divide(counted, timed)),
        )


def traffic() -> None:
    """What travels for one iteration, and the trainer's time for it."""
    config = Config(workers=1)
    state = State(first_weights(config))
    state.tasks[0] = next_task(config, state)
    take_over_process()
    update = Learner(config, (0,)).iterate(state.tasks[0])
    state.snapshots = advanced(config, state, 0, update, 60).snapshots
    message = pickle.dumps(update, pickle.HIGHEST_PROTOCOL)

    def answer() -> bytes:
        task = next_task(config, advanced(config, state, 0, pickle.loads(message), 0))
        return pickle.dumps(task, pickle.HIGHEST_PROTOCOL)

    cost = best_time(lambda: [len(answer()) for _ in range(100)]) * 10
    print(
        f"For each iteration: {len(answer()) / 1e6:.2f} MB to the worker, {len(message) / 1e6:.2f} MB back,",
        f"{cost:.2f} ms to read, apply and answer",
    )


def best_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def inference(tables: int = 1024) -> None:
    """`hard` over one round, beside the matrix products of the same decisions and nothing else."""
    bot, env = make_bot("hard"), BatchEnv(tables)
    policy = bot.network
    now, whole, bare = env.reset(seed=0), 0.0, 0.0
    for _ in range(56):
        views = Views.from_observation(now.obs)
        inputs = policy.encoder.encode(views.views(np.flatnonzero(views.options()[1] > 1)))
        rows = {
            name: len(inputs.moves if name in ("move", "mix", "logit") else inputs.positions)
            for name in policy.layers.weights
        }
        pairs = [(np.ones((rows[name], len(w)), np.float32), w) for name, w in policy.layers.weights.items()]
        bare += best_time(lambda pairs=pairs: [(values @ weights).shape for values, weights in pairs])
        whole += best_time(lambda obs=now.obs: bot.act(obs))
        now = env.step(bot.act(now.obs))
    print(f"hard: {whole / 56 / tables * 1e6:.1f} µs a decision, {whole / bare:.2f} times its bare products")
    print(f"hard: {shipped('hard').stat().st_size / 1e6:.2f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--no-ray", action="store_true")
    parser.add_argument("--only-steps", action="store_true", help="only compare --steps with --minutes")
    args = parser.parse_args()
    cost_of_steps(args.seconds)
    if args.only_steps:
        return
    with threadpool_limits(1):
        inference()
    one, two = run(args.seconds, workers=1), run(args.seconds, workers=2)
    busy = sum(one[f"{part}_seconds"] for part in PARTS)
    print(
        f"An iteration: {busy:.2f} s,",
        ", ".join(f"{part} {one[f'{part}_seconds'] / busy:.0%}" for part in PARTS),
    )
    print(f"One worker:  {one['rounds_a_second']:,.0f} rounds/s")
    local = two["rounds_a_second"]
    print(f"Two workers: {local:,.0f} rounds/s, {local / one['rounds_a_second']:.2f} times one")
    with ThreadPoolExecutor(2) as pool:  # the most that these two cores can give
        apart = sum(
            line["rounds_a_second"] for line in pool.map(lambda _: run(args.seconds, workers=1), "ab")
        )
    print(f"Two separate runs: {apart:,.0f} rounds/s, {apart / one['rounds_a_second']:.2f} times one")
    if not args.no_ray:
        ray = run(args.seconds, workers=2, backend="ray")["rounds_a_second"]
        print(f"Two on Ray:  {ray:,.0f} rounds/s, {ray / local:.2f} of the local back end")
    traffic()


if __name__ == "__main__":
    main()
