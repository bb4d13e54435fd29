"""What each move costs against the advised one: both are played out on the same guessed deals.

`engine/coach-costs.js` gives the very same numbers in the browser, so a change here needs one there.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.views import Views, option_of
from callbreak_env.kernel.careful import play_out
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import margin, play
from callbreak_env.search.cost_deals import cost_deals

DEALS = 1000
# A move is too close to call unless it loses this many points, and this many standard errors.
LEAST_COST, ERRORS = 0.15, 3
# Nor is it questioned if the policy gives it this much probability: the playouts' rules of thumb know less.
PLAUSIBLE = 0.05


@jit
def _margins(deals: Array, moves: Array) -> Array:
    """The mover's margin after each move on each deal, in thirtieths of a point, which are whole."""
    margins, scratch = np.empty((len(moves), len(deals)), np.int64), deals[:1].copy()
    for n, move in enumerate(moves):
        for row, deal in enumerate(deals):
            scratch[0] = deal
            play(scratch[0], move)
            play_out(scratch[0])
            margins[n, row] = round(30 * margin(scratch[0], deal.turn))
    return margins


def costs_of(view: Views, legal: Array, probabilities: Array, advised: int) -> Array:
    """The points that each legal action loses against `advised`, times the rules' `score_scale`. It is 0
    for one that does not clearly lose."""
    options, (count,) = view.options()
    if count == 1:
        return np.zeros(len(legal))
    margins, option = _margins(cost_deals(view.state, DEALS), options[0, :count]), option_of(options, legal)
    losses = margins[option_of(options, np.array([advised]))] - margins[option]
    sums, squares = losses.sum(axis=1), (losses**2).sum(axis=1)
    hundredths = np.floor(10 * sums / (3 * DEALS) + 0.5)
    clear = (hundredths / 100 >= LEAST_COST) & (sums > ERRORS * np.sqrt(squares - sums**2 / DEALS))
    clear &= np.bincount(option, probabilities)[option] < PLAUSIBLE
    return np.where(clear, hundredths * view.state["score_scale"][0] / 100, 0.0)
