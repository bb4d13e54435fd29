"""Where the trainer's time goes, how it scales, and what `hard` costs to run.

python benchmarks/training.py [--seconds 20] [--no-ray]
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
from callbreak_env.core.rows import Views
from callbreak_env.policy.checkpoint import shipped
from callbreak_training import Config, train
from callbreak_training.learner import first_weights
from callbreak_training.workers import Update

PARTS = ("environment", "inputs", "inference", "update")
NO_EVALUATION = {"eval_seconds": 1e6, "eval_matches": 8}


def run(seconds: float, **settings: object) -> dict[str, float]:
    """Mean metrics of a short run, without its first line, which waited for the compiler."""
    lines: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as out:
        train(out, minutes=seconds / 60, **NO_EVALUATION, on_progress=lines.append, **settings)
    return {name: float(np.mean([line[name] for line in lines[1:]])) for name in lines[1]}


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
            for name in policy.network.weights
        }
        pairs = [(np.ones((rows[name], len(w)), np.float32), w) for name, w in policy.network.weights.items()]
        bare += best_time(lambda pairs=pairs: [(values @ weights).shape for values, weights in pairs])
        whole += best_time(lambda obs=now.obs: bot.act(obs))
        now = env.step(bot.act(now.obs))
    print(f"hard: {whole / 56 / tables * 1e6:.1f} µs a decision, {whole / bare:.2f} times its bare products")
    print(f"hard: {shipped('hard').stat().st_size / 1e6:.2f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--no-ray", action="store_true")
    args = parser.parse_args()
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
    weights = first_weights(Config())
    message = pickle.dumps(Update(weights, {}), pickle.HIGHEST_PROTOCOL)

    def answer() -> None:
        for _ in range(100):
            pickle.dumps(pickle.loads(message).added_to(weights), pickle.HIGHEST_PROTOCOL)

    size, cost = len(message) / 1e6, best_time(answer) * 10
    print(f"For each report: {size:.2f} MB each way, {cost:.2f} ms to read, add in and answer")


if __name__ == "__main__":
    main()
