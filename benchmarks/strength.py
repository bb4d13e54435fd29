"""The tables of the model card: `hard` against each bot, its personalities, and what `expert` adds.

python benchmarks/strength.py [opponents] [personalities] [expert]
"""

import sys

from threadpoolctl import threadpool_limits

from callbreak_env import evaluate
from callbreak_env.arena import compare

SEED = 9001
PRESETS = ("standard", "stars", "tournament")
OPPONENTS = {"random": 4000, "easy": 4000, "normal": 4000, "search": 200, "hard-v1": 20_000}  # and matches
EXPERTS_OPPONENTS = {"easy": 240, "normal": 240, "hard": 400}


def opponents() -> None:
    for bot, matches in OPPONENTS.items():
        results = [evaluate("hard", bot, matches=matches, rules=rules, seed=SEED) for rules in PRESETS]
        cells = [f"{result.margin:+.3f}, {result.wins:.1%} |" for result in results]
        print(f"| `{bot}` | {matches:,} |", *cells, flush=True)


def personalities() -> None:
    for bot in ("hard:pasang", "hard:maya", "hard:kiran"):
        result = evaluate(bot, "hard", matches=4000, seed=SEED)
        cells = f"{result.margin:+.2f} | {result.wins:.1%} | {result.call.mean:.2f} | {result.made.mean:.0%}"
        print(f"| `{bot}` | {cells} |", flush=True)


def expert() -> None:
    for others, matches in EXPERTS_OPPONENTS.items():
        lead = compare(["expert", "hard"], others, matches=matches, seed=SEED).differences[0].margin
        print(f"| `{others}` | {matches} | {lead:+.2f} |", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (opponents, personalities, expert)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or tables:
            tables[name]()
