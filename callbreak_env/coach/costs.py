"""What each move costs against the advised one: both are played out on the same guessed deals.

The browser's coach gives the very same numbers, so a change here or in `search.deals` needs one there.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.views import Views, option_of
from callbreak_env.kernel.compiler import jit
from callbreak_env.policy.beliefs import unseen_cards
from callbreak_env.search.deals import call_fit, deal, deal_odds, other_seats
from callbreak_env.search.playouts import margins_of

DEALS = 1000
POOL = 8  # deals drawn for each one kept
# A move is too close to call unless it loses this many points, and this many standard errors.
LEAST_COST, ERRORS = 0.15, 3
# Nor is it questioned if the policy gives it this much probability: the playouts' rules of thumb know less.
PLAUSIBLE = 0.05


@jit
def cost_deals(views: Array, count: int) -> Array:
    """Copies of a lone view with the other hands dealt. Each is one of `POOL` deals that the play allows,
    chosen in proportion to how well it fits the calls.

    Unlike `likely_deals` they are independent, so that their spread gives an honest standard error. They take
    no seed, and their generator is a linear congruential one, whose 32-bit arithmetic the browser has too."""
    deals, drawn, state = np.empty(count, views.dtype), views[:1].copy(), 0
    seats, cards = other_seats(views[0]), unseen_cards(views[0])
    odds, luck = deal_odds(views[0], seats, cards), np.empty(len(cards) + 1)
    for row in range(count):
        total = 0.0
        for _ in range(POOL):
            for n in range(len(luck)):
                state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
                luck[n] = state / 2**32
            deal(drawn[0], seats, cards, odds, luck, None, None)
            fit = 1.0
            for seat in seats:
                fit *= call_fit(drawn[0], seat, drawn[0].hand[seat])
            total += fit
            if luck[-1] * total < fit:
                deals[row] = drawn[0]
    return deals


def costs_of(view: Views, legal: Array, probabilities: Array, advised: int) -> Array:
    """The points that each legal action loses against `advised`, times the rules' `score_scale`. It is 0
    for one that does not clearly lose."""
    options, (count,) = view.options()
    if count == 1:
        return np.zeros(len(legal))
    margins, option = margins_of(cost_deals(view.state, DEALS), options[0, :count]), option_of(options, legal)
    thirtieths = np.rint(30 * margins.T).astype(np.int64)  # of a point, in which margins are whole
    losses = thirtieths[option_of(options, np.array([advised]))] - thirtieths[option]
    sums, squares = losses.sum(axis=1), (losses**2).sum(axis=1)
    hundredths = np.floor(10 * sums / (3 * DEALS) + 0.5)
    clear = (hundredths / 100 >= LEAST_COST) & (sums > ERRORS * np.sqrt(squares - sums**2 / DEALS))
    clear &= np.bincount(option, probabilities)[option] < PLAUSIBLE
    return np.where(clear, hundredths * view.state["score_scale"][0] / 100, 0.0)
