"""Whether one trick more or fewer than `hard`'s last call would win more matches.

python benchmarks/results.py last_call
"""

import itertools

import numpy as np
from parts import part

from callbreak_env import Rules, make_bot
from callbreak_env.cards import CALL_ZERO, CALLS, STEPS
from callbreak_env.game.tables import Tables
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import deal
from callbreak_env.search.playouts import Playouts

SEED = 9003
DEALS = 10  # of the last round, for each standing that four rounds have left
GAPS = (-30, -20, -10, 0, 10, 20, 30)  # tenths, between which the families lie
LEAST = 1000  # endings in a family that is judged


def moves(tables, bots):
    """The bot under test has seat 0."""
    actions = np.empty(len(tables), np.int64)
    for bot, rows in zip(bots, (tables.turn == 0, tables.turn != 0), strict=True):
        actions[rows] = bot.decide(tables.views(np.flatnonzero(rows)))
    return actions


@jit
def deal_again(tables):
    for row in range(len(tables)):
        tables[row].key += row
        deal(tables[row])


def last_rounds(bots, matches, seed):
    tables = Tables(matches, Rules(), history=True)
    tables.reset(seed)
    for _ in range(4 * STEPS):
        tables.step(moves(tables, bots))
    endings = Playouts(tables.state, np.zeros((matches, 4), np.int64), 0.0, tables.history)
    endings = endings.copies(np.arange(matches).repeat(DEALS))
    deal_again(endings.state)
    return endings


def wins(endings, bots):
    while endings.step < STEPS:
        endings.play(moves(endings, bots))
    calls, won = endings.state["calls"], endings.state["won"]
    totals = endings.state["totals"] + np.where(won >= calls, 9 * calls + won, -10 * calls)
    first = totals == totals.max(axis=1, keepdims=True)
    return first[:, 0] / first.sum(axis=1)


def outcomes(bots, matches, seed):
    """For each close ending: the tenths by which the usual call trails each rival, worst first, if all calls
    are made; its place among the callers; and the wins after a call of one fewer, the same and one more."""
    endings, found = last_rounds(bots, matches, seed), []
    for place in range(CALLS):
        actions, calls = moves(endings, bots), endings.state["calls"].copy()
        calls[:, 0] = actions - CALL_ZERO
        if_made = endings.state["totals"] + 10 * np.where(calls > 0, calls, 3)
        gaps = -np.sort(if_made[:, :1] - if_made[:, 1:])
        rows = np.flatnonzero((endings.turn == 0) & (GAPS[0] < gaps[:, 0]) & (gaps[:, 0] <= GAPS[-1]))
        branches = endings.copies(np.tile(rows, 3))
        branches.play((actions[rows] + np.c_[[-1, 0, 1]]).clip(CALL_ZERO + 1, CALL_ZERO + 13).ravel())
        won = wins(branches, bots).reshape(3, -1).T if len(rows) else np.empty((0, 3))
        found.append((gaps[rows], np.full(len(rows), place), won))
        endings.play(actions)
    return map(np.concatenate, zip(*found, strict=True))


def families(gaps, places):
    """Each family's name, and which endings it has."""
    seconds = {"": True, ", second place safe": gaps[:, 1] < -10, ", with a second rival": gaps[:, 1] >= -10}
    turns = {
        "": True,
        ", calling early": places < 2,
        ", calling late": places >= 2,
        ", calling last": places == 3,
    }
    for (low, high), second, turn in itertools.product(itertools.pairwise(GAPS), seconds, turns):
        name = f"{low // 10} to {high // 10} short" if high > 0 else f"{-high // 10} to {-low // 10} ahead"
        yield name + second + turn, (low < gaps[:, 0]) & (gaps[:, 0] <= high) & seconds[second] & turns[turn]


def judged(bot, others, matches, seed=SEED, least=LEAST):
    """For each family: its name, its size, the usual call's wins, and each other call's gain and interval."""
    gaps, places, won = outcomes((make_bot(bot), make_bot(others)), matches, seed)
    for name, rows in families(gaps, places):
        if (count := rows.sum()) >= least:
            gains = won[rows][:, [0, 2]] - won[rows][:, [1]]
            yield name, count, won[rows, 1].mean(), gains.mean(axis=0), 1.96 * gains.std(axis=0) / count**0.5


def section(brief: bool = False) -> str:
    matches, rows, counts = 20 if brief else 8000, [], []
    for others in ("hard", "normal"):
        found = list(judged("hard", others, matches, least=1 if brief else LEAST))
        worst = {max(found, key=lambda family: family[3][side])[0] for side in (0, 1)}
        counts.append(len(found))
        for name, count, usual, gains, errors in found:
            if name in worst or name == "0 to 1 short, second place safe":
                changes = (f"{gain:+.1%} ± {error:.1%}" for gain, error in zip(gains, errors, strict=True))
                rows.append((f"`{others}`", name, f"{count:,}", f"{usual:.1%}", *changes))
    method = (
        f"After four rounds of {matches:,} matches, the last is dealt {DEALS} times, and played with the "
        "call of `hard`, one fewer and one more. A family is named by the points that this call leaves it "
        "short or ahead if all calls are made, with 3 for those still to come. Second place is safe by over "
        f"a point. Of {sum(counts)} families, these are where each change gains most, and the near miss."
    )
    columns = "Against", "Family", "Endings", "Matches won", "With one fewer", "With one more"
    return part("The last call", method, columns, rows)
