"""What the searches gain over the players that they build on, and what a decision costs each bot.

python benchmarks/results.py search
"""

import time
from pathlib import Path

import matplotlib.style
import numpy as np
import torch
from habits import trained_by
from matplotlib.figure import Figure
from parts import part

from callbreak_env import Game, compare, make_bot
from callbreak_env.arena import Estimate
from callbreak_env.bots import BotSpec
from callbreak_env.bots.expert import ExpertBot
from callbreak_env.bots.searching import DEALS
from callbreak_env.files import write_atomically
from callbreak_env.reports.charts import STYLE, as_svg

SEED = 9002
STRANGER_STEPS = 1_000_000
BUDGETS = {32: 1200, DEALS: 1280, 2048: 1200}  # deals a decision, and matches
PLOT = Path(__file__).parents[1] / "docs" / "images" / "search.svg"
TITLE = "The lead of expert over hard, against three of hard"


def lead(bot: BotSpec, base: BotSpec, others: BotSpec, matches: int, rules: str) -> tuple[Estimate, float]:
    """In margin, and the CPU milliseconds of the whole comparison for each of the bot's turns."""
    compare([bot, base], others, matches=4, rules="rounds=1")  # this waits for the compiler
    start = time.process_time()
    result = compare([bot, base], others, matches=matches, rules=rules, seed=SEED)
    turns = 14 * result.rules.rounds * result.matches
    return result.differences[0].margin, 1000 * (time.process_time() - start) / turns


@matplotlib.style.context(STYLE)
def plot(leads: dict[int, tuple[Estimate, float]]) -> str:
    figure = Figure((6, 3.4))
    axes, (margins, times) = figure.subplots(), zip(*leads.values(), strict=True)
    axes.errorbar(times, [each.mean for each in margins], [each.half_width for each in margins], marker="o")
    for deals, (margin, taken) in leads.items():
        axes.annotate(
            f"{deals:,} deals", (taken, margin.low), (0, -12), textcoords="offset points", ha="center"
        )
    axes.set(title=TITLE, xlabel="Milliseconds a decision", ylabel="Points a round")
    axes.set(xlim=(0, 1.12 * max(times)), ylim=(0, None))
    return as_svg(figure, TITLE)


def leads(brief: bool) -> str:
    torch.set_num_threads(1)
    stranger, rows, by_budget = trained_by("plain_ppo", 1 if brief else STRANGER_STEPS, 3), [], {}
    for name, bot, base, others, matches in (
        ("`search`, over `normal`", "search", "normal", "normal", 400),
        *(("`expert`", ExpertBot("hard", deals=deals), "hard", "hard", n) for deals, n in BUDGETS.items()),
        ("`expert`", "expert", "hard", "easy", 1600),
        ("`expert`", "expert", "hard", stranger, 1200),
        ("`ExpertBot` of the stranger, over it", ExpertBot(stranger), stranger, "normal", 400),
    ):
        matches, deals = 4 if brief else matches, getattr(make_bot(bot), "deals", 0)
        margin, taken = found = lead(bot, base, others, matches, "rounds=1" if brief else "standard")
        against = "The stranger" if others is stranger else f"`{others}`"
        rows.append((name, f"{deals:,}", against, f"{matches:,}", f"{margin:+.3f}", f"{taken:.1f}"))
        by_budget |= {deals: found} if others == "hard" else {}
    picture = plot(by_budget)
    if not brief:
        write_atomically(PLOT, picture.encode())
    method = (
        "A search and the player that it builds on, which is `hard` unless named, meet the same deals. The "
        f"stranger is the network of `examples/plain_ppo.py` after {STRANGER_STEPS:,} steps, which had no "
        "part in any training of ours. A decision's time is the CPU time of the whole comparison, over all "
        "the search's turns."
    )
    columns = "Bot", "Deals", "Against", "Matches", "Lead in margin", "A decision, ms"
    return part("Search", method, columns, rows) + f"![{TITLE}](images/{PLOT.name})\n\n"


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
