"""How often the arena's 95% intervals cover the truth, over many runs with different seeds.

    python benchmarks/intervals.py [RUNS]

The runs are short on purpose, 64 deals of one round, where results are at their most lopsided. The truth is
the mean of all the runs, which is far more precise than any one of them.
"""

import sys
from statistics import fmean

from callbreak_env.arena import Estimate, compare, evaluate, league

MATCHES, RULES, PRECISION = 256, "rounds=1", 0.085


def estimates(seed: int) -> dict[str, Estimate]:
    paired = compare(["easy", "normal:kiran"], "normal", matches=MATCHES, rules=RULES, seed=seed)
    rated = league(["easy", "normal"], matches=MATCHES, rules=RULES, seed=seed)
    return {
        **{name: getattr(paired.standings[0], name) for name in ("margin", "wins", "call", "made")},
        "lead in a comparison": paired.differences[0].margin,
        "rating in a league": rated.ratings[[standing.name for standing in rated.standings].index("easy")],
        "margin, run to a precision": evaluate("easy", precision=PRECISION, rules=RULES, seed=seed).margin,
    }


def main(count: int) -> None:
    runs = [estimates(seed) for seed in range(count)]
    for name in runs[0]:
        truth = fmean(
            run[name.partition(",")[0]].mean for run in runs
        )  # never from runs that chose their end
        covered = fmean(run[name].low <= truth <= run[name].high for run in runs)
        print(f"{name:28} truth {truth:+.4f}, covered in {covered:.1%} of {count:,} runs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
