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


def figures(bots, others, matches):
    """The first bot's standing, and its lead over the second."""
    result = compare(dict(zip("ab", bots, strict=True)), others, matches=matches, seed=SEED)
    own, lead = result.standings[0], result.differences[0]
    return f"{own.margin:+.3f}, {own.wins.mean:.1%}, {own.call.mean:.2f}", f"{lead.margin:+.3f}"


def section(brief: bool = False) -> str:
    matches, bots = 4 if brief else 20_000, ("hard", "hard-v2")
    rows = [
        (name, *figures(bots, others, matches), *figures(map(Unread, bots), others, matches))
        for name, others in TABLES.items()
    ]
    method = (
        f"Margin, matches won and mean call, over the same {matches:,} matches. A lead is in margin, over "
        "`hard-v2` with the same observations."
    )
    columns = "Against", "`hard`", "Its lead", "With no history", "Its lead then"
    return part("How hard reads the table", method, columns, rows)
