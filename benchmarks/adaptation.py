"""Baselines on the adaptation suite: three kinds of PPO, and `hard`. This takes about 45 core-minutes.

    python benchmarks/results.py adaptation

Finished work waits in runs/adaptation until all is measured, so an interrupted run goes on from there.
"""

from functools import partial
from unittest import mock

import numpy as np
from kept import example, keeping, kept
from parts import part

from callbreak_env.arena import Estimate, adaptation, benchmark
from callbreak_env.arena.statistics import over_seeds

STEPS, SEEDS = 3_000_000, range(3)
OPPONENTS = example("opponent_modelling")["OPPONENTS"]
LEARNERS = {
    "PPO without history": ("opponent_modelling", {"habits": False}),
    "PPO with habits": ("opponent_modelling", {"habits": True}),
    "Recurrent PPO": ("recurrent_ppo", {"opponents": OPPONENTS}),
}


def trained(folder, learner, seed, steps):
    name, settings = LEARNERS[learner]
    return kept(folder / f"{learner} {seed}", partial(example(name)["train"], steps, seed, **settings))


def measured(folder, name, bot):
    return kept(folder / f"{name} on the suite", partial(benchmark, bot, "adaptation"))


def mean_of(seeds):
    """All the luck of the deals is taken to be shared among the seeds, which can only widen the interval."""
    mean, error, width = np.mean([(seed.mean, seed.error, seed.half_width) for seed in seeds], axis=0)
    on_deals = Estimate(mean, error, mean - width, mean + width)
    return over_seeds(on_deals, [(on_deals, seeds)])


def learner_row(folder, learner, steps):
    bots, minutes = zip(*(trained(folder, learner, seed, steps) for seed in SEEDS), strict=True)
    results = [measured(folder, f"{learner} {seed}", bot)[0] for seed, bot in zip(SEEDS, bots, strict=True)]
    gain, margin = (mean_of([getattr(result, name) for result in results]) for name in ("gain", "margin"))
    by_seed = ", ".join(f"{result.gain.mean:+.3f}" for result in results)
    return learner, f"{gain:+.3f}", f"{margin:+.3f}", by_seed, f"{np.mean(minutes):.1f}"


def text_of(folder, steps):
    rows = [learner_row(folder, learner, steps) for learner in LEARNERS]
    hard, minutes = measured(folder, "hard", "hard")
    baselines = part(
        "Adaptation",
        f"[The adaptation suite](adaptation.md#the-adaptation-suite), version {hard.suite_version}. The "
        f"learners are `examples/opponent_modelling.py` and `recurrent_ppo.py`, each for {steps:,} steps "
        f"against `{OPPONENTS}`, on {len(SEEDS)} seeds. Their intervals cover the luck of training too.",
        ("Bot", "Gain", "Margin", "Gain by seed", "CPU minutes to train"),
        [*rows, ("`hard`", f"{hard.gain:+.3f}", f"{hard.margin:+.3f}", "", "")],
    )
    return baselines + part(
        "Where hard gains",
        f"Its cells of that suite, which took {minutes:.1f} CPU minutes in all.",
        ("Against", "Gain", "Margin", "Gain in rounds 2 to 5"),
        [
            (cell.opponents, f"{cell.gain:+.3f}", f"{cell.margin:+.3f}", by_round)
            for cell in hard.cells
            for by_round in [", ".join(f"{gain.mean:+.2f}" for gain in cell.gain_by_round[1:])]
        ],
    )


def section(brief: bool = False) -> str:
    with keeping("adaptation", brief) as folder:
        if not brief:
            return text_of(folder, STEPS)
        with mock.patch.multiple(adaptation, DEALS=2, TABLES=dict([*adaptation.TABLES.items()][:1])):
            return text_of(folder, 0)
