"""How often the arena's 95% intervals cover the truth: `python benchmarks/results.py intervals`."""

from statistics import fmean

from callbreak_env.arena import Estimate, compare, evaluate, league

RUNS, MATCHES, RULES, PRECISION = 1000, 256, "rounds=1", 0.085


def estimates(seed: int) -> dict[str, Estimate]:
    paired = compare(["easy", "normal:kiran"], "normal", matches=MATCHES, rules=RULES, seed=seed)
    rated = league(["easy", "normal"], matches=MATCHES, rules=RULES, seed=seed)
    return {
        **{name: getattr(paired.standings[0], name) for name in ("margin", "wins", "call", "made")},
        "lead in a comparison": paired.differences[0].margin,
        "rating in a league": rated.ratings[[standing.name for standing in rated.standings].index("easy")],
        "margin, run to a precision": evaluate("easy", precision=PRECISION, rules=RULES, seed=seed).margin,
    }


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
    return "\n".join(lines)


if __name__ == "__main__":
    print(section())
