"""How strong the bots are: on the benchmark, against each other, with a personality and under house rules.

python benchmarks/results.py strength
"""

from unittest import mock

from parts import part

from callbreak_env import evaluate
from callbreak_env.arena import benchmark, suite

SEED = 9001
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
    for bot in ("easy", "normal", "hard-v1", "hard"):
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


def duels(title: str, method: str, pairs: list[tuple[str, str]], matches: int) -> str:
    rows = []
    for bot, others in pairs:
        result = evaluate(bot, others, matches=matches, seed=SEED)
        figures = f"{result.margin:+.3f}", f"{result.wins:.1%}", f"{result.call.mean:.2f}"
        rows.append((f"`{bot}`", f"`{others}`", *figures, f"{result.made.mean:.0%}"))
    columns = "Bot", "Against", "Margin", "Matches won", "Mean call", "Calls made"
    return part(title, f"{method}, in {matches:,} matches a row.", columns, rows)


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
    networks = [("hard", "hard-v1"), ("hard-v1", "hard"), ("hard", "normal"), ("hard-v1", "normal")]
    leaning = [(f"hard:{name}", "hard") for name in ("pasang", "maya", "kiran")]
    return (
        on_the_benchmark(2 if brief else suite.DEALS)
        + duels(
            "hard and hard-v1",
            "Each against a network and against a rule-based player",
            networks,
            8 if brief else 12_000,
        )
        + duels("Personalities", "`maya` is `hard` itself", leaning, 8 if brief else 4000)
        + house_rules(4 if brief else 2000)
    )
