"""Does a bot play the match? It meets three copies of itself that are always shown level scores.

    python benchmarks/match_sense.py [BOT] [MATCHES]

This also fits the spread of the trainer's model of the chance to win, on the bot's own matches.
"""

import sys

import numpy as np

from callbreak_env import BatchEnv, evaluate, make_bot
from callbreak_env.observations.vector import AT
from callbreak_env.policy.reward import SPREAD


class ShownLevelScores:
    def __init__(self, spec: str) -> None:
        self.bot = make_bot(spec, 0)

    def act(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        level = obs["observation"].copy()
        level[..., AT.totals : AT.totals + 4] = 0
        return self.bot.act({**obs, "observation": level})


def fitted_spread(spec: str, tables: int = 2000) -> float:
    env, bot, points = BatchEnv(tables), make_bot(spec, 0), []
    now = env.reset(seed=0)
    for _ in range(280):
        now = env.step(bot.act(now.obs))
        points.append(now.rewards)
    totals = 10 * np.cumsum(points, axis=0, dtype=np.float64)[55::56]
    scaled = totals[:4] / np.sqrt([4, 3, 2, 1])[:, None, None]
    winners = scaled[:, np.arange(tables), totals[4].argmax(axis=1)]
    return max(
        np.arange(5, 30, 0.5), key=lambda s: (winners / s - np.log(np.exp(scaled / s).sum(axis=2))).mean()
    )


if __name__ == "__main__":
    spec, matches = (sys.argv[1:] or ["hard"])[0], int((sys.argv[2:] or [20_000])[0])
    result = evaluate(spec, ShownLevelScores(spec), matches=matches, seed=9001)
    wins, margin = result.wins, result.margin
    print(f"wins {wins.mean:.1%} ({wins.low:.1%} to {wins.high:.1%}), margin {margin.mean:+.3f}")
    print(f"spread: {fitted_spread(spec)} fits best; the trainer uses {SPREAD}")
