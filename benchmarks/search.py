"""What the searches gain over the players that they build on, and what a decision costs each bot.

python benchmarks/results.py search
"""

import time

import numpy as np
from parts import part

from callbreak_env import Game, make_bot
from callbreak_env.arena import compare

SEED = 9001


def leads(brief: bool) -> str:
    rules, rows = "rounds=1" if brief else "standard", []
    for bot, base, others, matches in (
        ("search", "normal", "normal", 400),
        ("expert", "hard", "normal", 160),
    ):
        result = compare([bot, base], others, matches=4 if brief else matches, rules=rules, seed=SEED)
        rows.append(
            (f"`{bot}`", f"`{base}`", f"`{others}`", result.matches, f"{result.differences[0].margin:+.2f}")
        )
    method = "A search and the player that it builds on meet the same deals."
    return part("Search", method, ("Bot", "Built on", "Against", "Matches", "Lead in margin"), rows)


def timings(rounds: int) -> str:
    hard, game, positions = make_bot("hard"), Game(f"rounds={rounds}", seed=SEED), []
    while not game.over:
        positions.append(game.observe(game.turn))
        game.step(hard.act(positions[-1]))
    times = {}
    for name in ("normal", "hard", "search", "expert"):
        bot, taken = make_bot(name, seed=0), []
        for obs in positions[:8] + positions:  # the first ones wait for the compiler
            start = time.process_time()
            bot.act(obs)
            taken.append(1000 * (time.process_time() - start))
        times[name] = np.array(taken[8:])
    rows = [
        (
            f"`{name}`",
            f"{each.mean():.2f}",
            f"{each.max():.1f}",
            f"{each.mean() / times['normal'].mean():,.0f}",
        )
        for name, each in times.items()
    ]
    method = f"CPU time of `act` on one core, for each of {len(positions)} positions from `hard`'s own play."
    return part("Time a decision", method, ("Bot", "Mean, ms", "Slowest, ms", "Times `normal`'s mean"), rows)


def section(brief: bool = False) -> str:
    return leads(brief) + timings(1 if brief else 10)
