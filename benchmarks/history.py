"""What the sequence network and Deep Monte Carlo learn. This takes about 5 core-minutes.

python benchmarks/results.py history
"""

from functools import partial

from kept import example, keeping, kept
from parts import part

from callbreak_env import evaluate


def section(brief: bool = False) -> str:
    budget, matches, rows = {"steps": 1} if brief else {}, 8 if brief else 4000, []
    with keeping("history", brief) as folder:
        for name in ("sequence_network", "deep_monte_carlo"):
            bot, minutes = kept(folder / name, partial(example(name)["train"], seed=0, **budget))
            rows.append((f"`{name}.py`", f"{minutes:.1f}", f"{evaluate(bot, matches=matches).margin:+.3f}"))
    method = f"Each with its default steps on seed 0, against `normal` over {matches:,} matches."
    return part("Other learners", method, ("Example", "CPU minutes", "Margin"), rows)
