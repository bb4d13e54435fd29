"""How widely the styles of `varied` range in strength.

python benchmarks/results.py varied
"""

import numpy as np
from parts import part

from callbreak_env import evaluate

SEED = 9001


def section(brief: bool = False) -> str:
    styles, screening, matches = (5, 8, 8) if brief else (200, 1000, 20_000)
    margins = [
        evaluate(f"varied:{n}", "normal", matches=screening, seed=SEED).margin.mean for n in range(styles)
    ]
    ranked, rows = np.argsort(margins).tolist(), []
    places = {"weakest": 0, "lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75, "strongest": 1}
    seeds = {place: ranked[round(share * (styles - 1))] for place, share in places.items()}
    bots = {f"The {place}, `varied:{seed}`": f"varied:{seed}" for place, seed in seeds.items()}
    bots |= {f"`{name}`": name for name in ("varied:train", "varied:test", "easy")}
    for name, bot in bots.items():
        result = evaluate(bot, "normal", matches=matches, seed=SEED + 1)
        rows.append((name, f"{result.margin:+.2f}", f"{result.wins:.1%}", f"{result.call.mean:.2f}"))
    method = (
        f"The first {styles} styles are ranked by {screening:,} matches against `normal`. "
        f"Those below then play {matches:,} more on fresh deals."
    )
    return part("Varied", method, ("Style", "Margin", "Matches won", "Mean call"), rows)
