"""One step of search: a policy's best few cards, each played out on the same guessed deals.

The policy's logits add a prior to the cards' values. More deals do not outweigh it, as they cannot cure the
playouts' bias. Deals come in stages, after each of which the cards that have fallen behind are dropped.
"""

import math
import time
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.views import Views, option_of
from callbreak_env.search.playouts import Playouts

CANDIDATES = 5  # the cards that are tried: so from the ninth trick on, every one
STAGES = 16, 64  # each stage doubles the deals, but has from so many to so many
PRIOR_DEALS = 32  # a gain counts as though so many more deals had shown none
WINDOW = 30.0  # logits: a card that trails the best by more has the prior of one that trails by this much
UPPER_BOUND = 2.5  # a card is dropped unless so many standard errors more would gain MIN_GAIN
# Both are points for each trick left, since a longer playout strays further from real play, and costs more.
POINTS_A_LOGIT, MIN_GAIN = 0.002, 0.006

Guess: TypeAlias = Callable[[Array, int, int], Playouts]  # for each of some views, deals `start` to `stop`


def look_ahead(views: Views, logits: Array, guess: Guess, deals: int, deadline: float = math.inf) -> Array:
    """The best card in each view, by at most `deals` deals and a policy's `logits`, which go by action. No
    stage begins after `deadline`, on the monotonic clock."""
    cards, behind = _candidates(views, logits)
    left = views.tricks_left[:, None]
    tried, tally, done = cards >= 0, _Tally(POINTS_A_LOGIT * left * behind), 0
    while done < deals and time.monotonic() < deadline and len(rows := np.flatnonzero(tried.sum(axis=1) > 1)):
        start, done = done, min(done + int(np.clip(done, *STAGES)), deals)
        tally.add(rows, tried[rows], try_cards(guess(rows, start, done), np.where(tried, cards, -1)[rows]))
        gains, errors = tally.gains()
        tried &= gains + UPPER_BOUND * errors > MIN_GAIN * left
        tried[np.arange(len(cards)), tally.best] = True
    return cards[np.arange(len(cards)), tally.best]


def _candidates(views: Views, logits: Array) -> tuple[Array, Array]:
    """The options that are rated highest, filled out with -1, and their logits less the first one's. An
    option is rated as the best of the touching cards that it stands for."""
    options, _ = views.options()
    rows, rated = np.arange(len(views))[:, None], np.full(options.shape, -np.inf)
    offered, actions = np.isfinite(logits).nonzero()
    np.maximum.at(rated, (offered, option_of(options[offered], actions)), logits[offered, actions])
    ranked = np.argsort(-rated, axis=1, kind="stable")[:, :CANDIDATES]
    return options[rows, ranked], (rated - rated.max(axis=1, keepdims=True)).clip(-WINDOW)[rows, ranked]


def try_cards(guesses: Playouts, cards: Array) -> Array:
    """The value of each row's `cards` on each of its equal share of `guesses`, (N, K, deals): 0 for a -1."""
    deals, (rows, places) = len(guesses) // len(cards), (cards >= 0).nonzero()
    lines = guesses.copies((deals * rows[:, None] + np.arange(deals)).ravel())
    seats, values = lines.turn.copy(), np.zeros((*cards.shape, deals))
    lines.play(cards[rows, places].repeat(deals))
    values[rows, places] = lines.play_out(seats).reshape(-1, deals)
    return values


class _Tally:
    """For each pair of a view's cards, the gaps in their values on the deals where both were tried."""

    def __init__(self, prior: Array) -> None:
        self.prior, self.best = prior, np.zeros(len(prior), np.int64)
        self.counts, self.sums, self.squares = np.zeros((3, *prior.shape, prior.shape[1]))

    def add(self, rows: Array, tried: Array, values: Array) -> None:
        both = tried[:, None] & tried[:, :, None]
        gaps = both[..., None] * (values[:, None] - values[:, :, None])
        self.counts[rows] += both * values.shape[2]
        self.sums[rows] += gaps.sum(axis=3)
        self.squares[rows] += (gaps**2).sum(axis=3)
        self.best[rows] = np.where(tried, self.gains()[0][rows], -np.inf).argmax(axis=1)

    def gains(self) -> tuple[Array, Array]:
        """Each card's gain over the best one, and its standard error. The noise is taken as though one more
        deal had swung a point, since a few deals may all miss a rare, large swing."""
        best = np.arange(len(self.best)), self.best
        counts, sums, prior = self.counts[best], self.sums[best], self.prior - self.prior[best][:, None]
        variance = (self.squares[best] - sums**2 / counts.clip(1) + 1) / counts.clip(1)
        weight = counts + PRIOR_DEALS
        return sums / weight + prior, np.sqrt(variance / weight)
