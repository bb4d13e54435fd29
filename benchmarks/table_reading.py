"""Whether `hard` reads its table: soft, mixed, strong or deceptive, and with no history to read.

python benchmarks/results.py table_reading
"""

import numpy as np
from parts import part

from callbreak_env import compare, make_bot
from callbreak_env.game.players import Player

SEED = 9002


class Unread(Player):
    """A bot that is given plain observations."""

    def __init__(self, spec):
        self.bot = make_bot(spec)

    def decide(self, views, turn=None):
        return self.bot.decide(views.views(history=False))


class Lulling(Player):
    """Plays two rounds as a soft player, and the rest as `hard-v1`."""

    def __init__(self, soft):
        self.soft, self.strong = make_bot(soft), make_bot("hard-v1")

    def decide(self, views, turn=None):
        actions = self.soft.decide(views)
        late = np.flatnonzero(views.round >= 2)
        actions[late] = self.strong.decide(views.views(late))
        return actions


TABLES = {
    "Three of `easy`": "easy",
    "Three of `varied`": "3xvaried",
    "Three of `normal`": "normal",
    "Two of `normal`, one of `hard-v1`": ["normal", "hard-v1", "normal"],
    "One of `normal`, two of `hard-v1`": ["hard-v1", "normal", "hard-v1"],
    "Three of `hard-v1`": "hard-v1",
    "Three that play two rounds as `normal`, then as `hard-v1`": Lulling("normal"),
}


def section(brief: bool = False) -> str:
    matches, rows = 4 if brief else 6000, []
    for name, others in TABLES.items():
        bots = {"hard": "hard", "unread": Unread("hard"), "hard-v1": "hard-v1"}
        result = compare(bots, others, matches=matches, seed=SEED)
        cells = (
            f"{each.margin:+.3f}, {each.wins.mean:.1%}, {each.call.mean:.2f}" for each in result.standings
        )
        rows.append((name, *cells))
    method = f"Margin, matches won and mean call, over the same {matches:,} matches."
    return part(
        "How hard reads the table", method, ("Against", "`hard`", "With no history", "`hard-v1`"), rows
    )
