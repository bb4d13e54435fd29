"""Whether the bots keep their order under each of the house rules below. It prints docs/rules.md's table.

python benchmarks/rules.py
"""

import time

from threadpoolctl import threadpool_limits

from callbreak_env import BatchEnv, evaluate, make_bot
from callbreak_env.cards import call_action

RULES = [
    "standard",
    "min_call=2",
    "trump_to_win",
    "no_spade_opening",
    "overtricks=nothing",
    "big_call_score=16",
    "redeal=either",
]
PAIRS = [("normal", "easy", 2000), ("search", "normal", 60), ("hard", "normal", 1000)]  # and their matches
HANDS = 200_000
SEED = 9001


def main() -> None:
    print("| Rules |", *(f"`{bot}` against `{opponents}` |" for bot, opponents, _ in PAIRS))
    print("|---" * (len(PAIRS) + 1) + "|")
    for rules in RULES:
        results = [evaluate(bot, others, matches=n, rules=rules, seed=SEED) for bot, others, n in PAIRS]
        print(f"| `{rules}` |", *(f"{result.margin:+.2f} |" for result in results), flush=True)
    for rules in ("standard", "big_call_score=16"):
        calls = make_bot("normal").act(BatchEnv(HANDS, rules).reset(seed=SEED).obs)
        print(f"{rules}: normal calls 8 on {(calls == call_action(8)).mean():.2%} of {HANDS:,} hands")
    print(f"{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
