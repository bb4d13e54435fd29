"""How often the arena's 95% intervals cover the truth: `python benchmarks/results.py intervals`."""

from statistics import fmean

import numpy as np

from callbreak_env.arena import Estimate, compare, evaluate, league
from callbreak_env.arena.statistics import Moments, over_seeds

RUNS, MATCHES, RULES, PRECISION = 1000, 256, "rounds=1", 0.085
DEALS, SIMULATIONS = 100, 4000
# Two groups, each as its number of training seeds and the spread of their true strengths.
GROUPS = [
    [(3, 0.1), (3, 0.1)],
    [(10, 0.1), (10, 0.1)],
    [(3, 0.1), (10, 0.03)],
    [(3, 0.03), (10, 0.1)],
    [(3, 0.02), (3, 0.02)],
    [(10, 0.0), (10, 0.0)],
    [(2, 0.1), (10, 0.03)],
]


def estimates(seed: int) -> dict[str, Estimate]:
    paired = compare(["easy", "normal:kiran"], "normal", matches=MATCHES, rules=RULES, seed=seed)
    rated = league(["easy", "normal"], matches=MATCHES, rules=RULES, seed=seed)
    return {
        **{name: getattr(paired.standings[0], name) for name in ("margin", "wins", "call", "made")},
        "lead in a comparison": paired.differences[0].margin,
        "rating in a league": rated.ratings[[standing.name for standing in rated.standings].index("easy")],
        "margin, run to a precision": evaluate("easy", precision=PRECISION, rules=RULES, seed=seed).margin,
    }


def over_training_seeds(groups: list[tuple[int, float]], runs: int) -> tuple[float, float]:
    """How often a simulated lead's interval covers the true 0: over deals alone, and over seeds too."""
    rng, covered = np.random.default_rng(0), []

    def estimates(values: np.ndarray) -> list[Estimate]:
        moments = Moments()
        moments.add(values)
        return [moments.estimate(column) for column in range(values.shape[1])]

    for _ in range(runs):
        # The luck of each seed, that of a group with each deal, and that of each seed with each deal.
        first, second = (
            rng.normal(0, spread, seeds) + rng.normal(0, 0.2, (DEALS, 1)) + rng.normal(0, 0.3, (DEALS, seeds))
            for seeds, spread in groups
        )
        means = first.mean(axis=1), second.mean(axis=1)
        lead, *wholes = estimates(np.stack([means[0] - means[1], *means], axis=1))
        widened = over_seeds(lead, list(zip(wholes, map(estimates, (first, second)), strict=True)))
        covered.append([each.low <= 0 <= each.high for each in (lead, widened)])
    return tuple(np.mean(covered, axis=0))


def section(brief: bool = False) -> str:
    runs = [estimates(seed) for seed in range(2 if brief else RUNS)]
    lines = [
        "## Intervals",
        "",
        f"How often a 95% interval covers the truth, in {len(runs):,} runs of rule bots. They are short on",
        "purpose, 64 deals of one round, where results are most lopsided. The truth is the mean of all runs.",
        "",
        "| Estimate | Covered |",
        "|---|---|",
    ]
    for name in runs[0]:
        truth = fmean(run[name.partition(",")[0]].mean for run in runs)  # not from runs that chose their end
        lines.append(f"| {name} | {fmean(run[name].low <= truth <= run[name].high for run in runs):.1%} |")
    simulations = 2 if brief else SIMULATIONS
    lines += [
        "",
        f"The lead of a group of training seeds over another, in {simulations:,} simulations of {DEALS}",
        "deals with normal luck. A spread is the standard deviation of the seeds' true margins.",
        "",
        "| Seeds | Spreads | Covered over deals alone | Covered by `compare` |",
        "|---|---|---|---|",
    ]
    for groups in GROUPS:
        seeds, spreads = (" and ".join(map(str, pair)) for pair in zip(*groups, strict=True))
        on_deals, with_seeds = over_training_seeds(groups, simulations)
        lines.append(f"| {seeds} | {spreads} | {on_deals:.1%} | {with_seeds:.1%} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(section())
