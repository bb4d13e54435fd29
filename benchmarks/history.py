"""What the examples with history, and Deep Monte Carlo, learn. This takes about 40 core-minutes.

    python benchmarks/results.py history

Finished trainings wait in runs/history until all are measured, so an interrupted run goes on from there.
"""

import runpy
import shutil
import tempfile
import time
from pathlib import Path

import cloudpickle
import torch
from parts import part

from callbreak_env import compare, evaluate
from callbreak_env.files import write_atomically

ROOT = Path(__file__).parents[1]
KEPT = ROOT / "runs" / "history"
POOL, SEEDS = "3xvaried,3xhard-v1", range(3)


def trained(folder, name, **settings):
    """An example's bot, and the CPU minutes that it took."""
    file = folder / "-".join([name, *(f"{key}={value}" for key, value in settings.items())])
    if not file.exists():
        torch.set_num_threads(1)
        train, start = runpy.run_path(ROOT / "examples" / f"{name}.py")["train"], time.process_time()
        bot = train(**settings)
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(file, cloudpickle.dumps((bot, (time.process_time() - start) / 60)))
    return cloudpickle.loads(file.read_bytes())


def habits_part(folder, budget, matches):
    runs = {
        name: [trained(folder, "opponent_modelling", seed=seed, habits=habits, **budget) for seed in SEEDS]
        for name, habits in (("With the habits", True), ("Without", False))
    }
    result = compare({name: [bot for bot, _ in its] for name, its in runs.items()}, POOL, matches=matches)
    rows = [
        (name, f"{max(minutes for _, minutes in its):.1f}", f"{standing.margin:+.3f}", by_seed)
        for (name, its), standing, seeds in zip(runs.items(), result.standings, result.seeds, strict=True)
        for by_seed in [", ".join(f"{seed.margin.mean:+.3f}" for seed in seeds)]
    ]
    return part(
        "Reading the table",
        f"`examples/opponent_modelling.py` on three seeds, for equal steps. Each bot plays {matches:,} "
        "matches, where half the tables hold three of `varied`, and half three of `hard-v1`. The intervals "
        "cover the luck of training too.",
        ("PPO", "CPU minutes a run", "Margin", "By seed"),
        [*rows, ("The lead", "", f"{result.differences[0].margin:+.3f}", "")],
    )


def others_part(folder, budget, matches):
    rows = []
    for name in ("sequence_network", "deep_monte_carlo"):
        bot, minutes = trained(folder, name, seed=0, **budget)
        rows.append((f"`{name}.py`", f"{minutes:.1f}", f"{evaluate(bot, matches=matches).margin:+.3f}"))
    method = f"Each with its default steps on seed 0, against `normal` over {matches:,} matches."
    return part("Other learners", method, ("Example", "CPU minutes", "Margin"), rows)


def section(brief: bool = False) -> str:
    folder = Path(tempfile.mkdtemp()) if brief else KEPT
    budget = {"steps": 1} if brief else {}
    text = habits_part(folder, budget, 8 if brief else 16_000) + others_part(
        folder, budget, 8 if brief else 4000
    )
    shutil.rmtree(folder)
    return text
