"""How strong the bots are: on the benchmark, against each other, with a personality and under house rules.

python benchmarks/results.py strength
"""

from unittest import mock

from parts import part

from callbreak_env import compare, evaluate
from callbreak_env.arena import benchmark, suite

SEED = 9001
FIGURES = "Margin", "Matches won", "Mean call", "Calls made"
HOUSE_RULES = (
    "standard",
    "min_call=2",
    "trump_to_win",
    "no_spade_opening",
    "overtricks=nothing",
    "big_call_score=16",
    "redeal=either",
)


def on_the_benchmark(deals: int) -> str:
    rows = []
    for bot in ("easy", "normal", "hard-v1", "hard-v2", "hard"):
        with mock.patch.object(suite, "DEALS", deals):
            result = benchmark(bot)
        by_opponent = [
            ", ".join(f"{cell.margin.mean:+.2f}" for cell in result.cells if cell.opponent == opponent)
            for opponent in suite.OPPONENTS
        ]
        rows.append((f"`{bot}`", f"{result.margin:+.3f}", *by_opponent))
    method = (
        f"[`callbreak benchmark`](evaluation.md) plays {4 * deals:,} matches against each opponent under "
        f"each of the rules {', '.join(suite.RULES)}. Its headline is the mean of those nine margins."
    )
    return part(
        "Strength", method, ("Bot", "Headline", *(f"Against `{bot}`" for bot in suite.OPPONENTS)), rows
    )


def beside_hard_v2(matches: int) -> str:
    rows = []
    for others in ("hard-v2", "hard-v1", "normal", "varied:test"):
        result = compare(["hard", "hard-v2"], others, matches=matches, seed=SEED)
        for name, each in zip(("`hard`", "`hard-v2`"), result.standings, strict=True):
            rows.append((f"`{others}`", name, *figures(each)))
        lead = result.differences[0]
        rows.append((f"`{others}`", "The lead", f"{lead.margin:+.3f}", f"{lead.wins:+.1%}", "", ""))
    method = f"`hard` was trained from `hard-v2`. They meet the same deals, in {matches:,} matches a row."
    return part("hard and hard-v2", method, ("Against", "Bot", *FIGURES), rows)


def personalities(matches: int) -> str:
    rows = [
        (f"`{bot}`", *figures(evaluate(bot, "hard", matches=matches, seed=SEED)))
        for bot in ("hard:pasang", "hard:maya", "hard:kiran")
    ]
    method = f"Against three of `hard`, which is `maya`, in {matches:,} matches a row."
    return part("Personalities", method, ("Bot", *FIGURES), rows)


def figures(result) -> tuple[str, ...]:
    return f"{result.margin:+.3f}", f"{result.wins:.1%}", f"{result.call.mean:.2f}", f"{result.made.mean:.0%}"


def house_rules(matches: int) -> str:
    pairs = [
        ("normal", "easy", matches),
        ("search", "normal", max(matches // 25, 4)),
        ("hard", "normal", matches),
    ]
    rows = [
        (
            f"`{rules}`",
            *(f"{evaluate(a, b, matches=n, rules=rules, seed=SEED).margin:+.2f}" for a, b, n in pairs),
        )
        for rules in HOUSE_RULES
    ]
    columns = "Rules", *(f"`{bot}` against `{others}`, {n:,} matches" for bot, others, n in pairs)
    return part("House rules", "Margins, to show whether the bots keep their order.", columns, rows)


def section(brief: bool = False) -> str:
    return (
        on_the_benchmark(2 if brief else suite.DEALS)
        + beside_hard_v2(8 if brief else 20_000)
        + personalities(8 if brief else 4000)
        + house_rules(4 if brief else 2000)
    )
