"""What `hard` gains by pricing its last call by the match.

python benchmarks/results.py last_call
"""

import numpy as np
from parts import part

from callbreak_env import Rules, make_bot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.game.tables import Tables
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import deal
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.policy import Policy
from callbreak_env.search.playouts import Playouts

SEED = 9003
DEALS = 10  # of the last round, for each standing that four rounds have left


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


def outcomes(endings, bots):
    """Seat 0's share of the match, and what the last round adds to its margin a round."""
    while not endings.over[0]:
        endings.play(moves(endings, bots))
    scores = Rules().scores[endings.state["calls"], endings.state["won"]]
    totals = endings.state["totals"] + scores
    first = totals == totals.max(axis=1, keepdims=True)
    margin = (scores[:, 0] - scores[:, 1:].mean(axis=1)) / 10
    return np.c_[first[:, 0] / first.sum(axis=1), margin / Rules().rounds]


def gains(bots, baseline, matches, seed=SEED):
    """By match: the share of last calls that are not `baseline`'s, and the gains in wins and in margin."""
    endings, found = last_rounds(bots, matches, seed), np.zeros((matches * DEALS, 3))
    for _ in range(CALLS):
        actions, others = moves(endings, bots), moves(endings, (baseline, bots[1]))
        if len(rows := np.flatnonzero(actions != others)):
            branches = endings.copies(np.tile(rows, 2))
            branches.play(np.r_[actions[rows], others[rows]])
            ours, theirs = np.split(outcomes(branches, bots), 2)
            found[rows] = np.c_[np.ones(len(rows)), ours - theirs]
        endings.play(actions)
    return found.reshape(matches, DEALS, 3).mean(axis=1)


def row(others, baseline, matches):
    found = gains((make_bot("hard"), make_bot(others)), baseline, matches)
    (changed, wins, margin), errors = found.mean(axis=0), 1.96 * found.std(axis=0) / matches**0.5
    return (
        f"`{others}`",
        f"{changed:.0%}",
        f"{wins:+.2%} ± {errors[1]:.2%}",
        f"{margin:+.3f} ± {errors[2]:.3f}",
    )


def section(brief: bool = False) -> str:
    matches, hard = 20 if brief else 8000, Checkpoint.named("hard")
    by_score = NeuralBot(Policy(hard.architecture, hard.weights))
    method = (
        f"After four rounds of {matches:,} matches, the last is dealt {DEALS} times. Each ending is played "
        "with the call of `hard`, and with the one that the same weights make when a call's price is its "
        "score alone. These are the gains of the first over the second, with 95% intervals over matches. "
        "The weights were trained with the first, so weights trained for the second might do better."
    )
    columns = "Against", "Calls changed", "Matches won", "Margin a round"
    return part(
        "The last call", method, columns, [row(others, by_score, matches) for others in ("hard", "normal")]
    )
