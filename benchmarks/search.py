"""What the searches gain over the players that they build on, and what a decision costs each bot.

python benchmarks/results.py search
"""

import time

import numpy as np
import torch
from habits import trained_by
from parts import part

from callbreak_env import Game, make_bot
from callbreak_env.arena import compare
from callbreak_env.bots.lookup import hard_policy

SEED = 9001
STRANGER_STEPS = 3_000_000


def leads(brief: bool) -> str:
    hard_policy().layers.last_call_weight = 0.0
    rules, rows = "rounds=1" if brief else "standard", []
    torch.set_num_threads(1)
    stranger = trained_by("plain_ppo", 1 if brief else STRANGER_STEPS, 3)
    for bot, base, others, name, matches in (
        ("search", "normal", "normal", "`normal`", 400),
        ("expert", "hard", "easy", "`easy`", 280),
        ("expert", "hard", stranger, "A stranger", 400),
        ("expert", "hard", "hard", "`hard`", 440),
    ):
        matches = 4 if brief else matches
        result = compare([bot, base], others, matches=matches, rules=rules, seed=SEED)
        rows.append((f"`{bot}`", f"`{base}`", name, result.matches, f"{result.differences[0].margin:+.3f}"))
    method = (
        "A search and the player that it builds on meet the same deals. The stranger is the network of "
        f"`examples/plain_ppo.py` after {STRANGER_STEPS:,} steps, which had no part in any training of ours. "
        "The [price of the last call](bots.md#the-last-call), which both share, is switched off."
    )
    return part("Search", method, ("Bot", "Built on", "Against", "Matches", "Lead in margin"), rows)


def timings(rounds: int) -> str:
    hard, game, positions = make_bot("hard"), Game(f"rounds={rounds}", seed=SEED), []
    while not game.over:
        positions.append(game.observe(game.turn, history=True))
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
    method = (
        f"CPU time of `act` on one core, for each of {len(positions)} positions from `hard`'s own play, "
        "with history."
    )
    return part("Time a decision", method, ("Bot", "Mean, ms", "Slowest, ms", "Times `normal`'s mean"), rows)


def section(brief: bool = False) -> str:
    return leads(brief) + timings(1 if brief else 10)
