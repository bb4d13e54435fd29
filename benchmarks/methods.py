"""Which method learns more in the same time, from random weights and from trained ones. It takes 35 minutes.

    python benchmarks/results.py methods

Finished work waits in runs/methods until all is measured, so an interrupted run goes on from there.
"""

import shutil

from kept import keeping, kept
from parts import part

from callbreak_env import evaluate
from callbreak_training import train
from callbreak_training.config import METHODS

MINUTES, MATCHES = 5, 8000
SEED = 77_001  # of deals that played no part in training
OPPONENTS = ("normal", "hard")


def trained(folder, name, **settings):
    def work():
        shutil.rmtree(folder / name, ignore_errors=True)
        train(folder / name, workers=1, **settings)

    kept(folder / f"{name} done", work)
    return folder / name / "latest.safetensors"


def figures(bot, matches):
    results = [evaluate(bot, others, matches=matches, seed=SEED) for others in OPPONENTS]
    return [f"{result.margin:+.3f}, {result.wins:.1%}" for result in results]


def section(brief: bool = False) -> str:
    budget = {"steps": 1, "tables": 16, "eval_matches": 8} if brief else {"minutes": MINUTES}
    with keeping("methods", brief) as folder:
        starts = {"Random weights": "", "That run of PPO": folder / "0 ppo", "`hard`": "hard"}
        bots = {("`hard`", "No training"): "hard"}
        for number, (start, init) in enumerate([*starts.items()][: 1 if brief else None]):
            for method in METHODS:
                name = f"{number} {method}"
                bots[start, f"`{method}`"] = trained(folder, name, init=init, method=method, **budget)
        rows = [(*names, *figures(bot, 8 if brief else MATCHES)) for names, bot in bots.items()]
    return part(
        "The trainer's methods",
        f"`callbreak train` for {MINUTES} minutes on one core, with each method's defaults and one seed. "
        f"Each cell is the margin and the matches won, over the same {MATCHES:,} matches.",
        ("From", "Method", *(f"Against `{others}`" for others in OPPONENTS)),
        rows,
    )
