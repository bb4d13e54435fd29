"""One step of search: a policy's best few cards, each played out on the same guessed deals.

The policy's logits are the prior on the cards' values, and the more deals are tried, the less it counts.
Deals come in stages, after each of which the cards that have fallen behind are dropped.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.views import Views, option_of
from callbreak_env.search.playouts import Playouts

CANDIDATES = 5  # the cards that are tried: so from the ninth trick on, every one
STAGE = 32  # deals
POINTS_A_LOGIT = 0.014  # what a logit of `hard` is worth, when its cards are played out
PRIOR_DEALS = 24  # as many deals as the logits are worth: the policy errs most where the deals differ most
WINDOW = 18.0  # logits: a card that trails the best by more has the prior of one that trails by this much
UPPER_BOUND, MIN_GAIN = 1.5, 0.04  # a card is dropped unless so many standard errors more would gain this

Guess: TypeAlias = Callable[[Array, int, int], Playouts]  # for each of some views, deals `start` to `stop`


class Verdict(NamedTuple):
    """For N views and their K cards, which are in the policy's order."""

    cards: Array  # (N, K), filled out with -1
    best: Array  # (N,) the place of the best card
    gains: Array  # (N, K) in points, over the best card: 0 or less
    errors: Array  # (N, K) their standard errors

    @property
    def choice(self) -> Array:
        chosen: Array = self.cards[np.arange(len(self.best)), self.best]
        return chosen


def candidates(views: Views, logits: Array, most: int = CANDIDATES) -> tuple[Array, Array]:
    """The `most` options with the highest `logits`, which go by action, filled out with -1; and their prior
    in points. An option is rated as the best of the touching cards that it stands for."""
    options, _ = views.options()
    rows, rated = np.arange(len(views))[:, None], np.full(options.shape, -np.inf)
    offered, actions = np.isfinite(logits).nonzero()
    np.maximum.at(rated, (offered, option_of(options[offered], actions)), logits[offered, actions])
    ranked = np.argsort(-rated, axis=1, kind="stable")[:, :most]
    behind = (rated - rated.max(axis=1, keepdims=True)).clip(-WINDOW)
    return options[rows, ranked], POINTS_A_LOGIT * behind[rows, ranked]


def look_ahead(cards: Array, prior: Array, guess: Guess, deals: int, deadline: float = math.inf) -> Verdict:
    """Judge each row's `cards` on at most `deals` deals. No stage begins after `deadline`, on the monotonic
    clock."""
    tried = cards >= 0
    tally = _Tally(prior)
    for start in range(0, deals, STAGE):
        rows = np.flatnonzero(tried.sum(axis=1) > 1)
        if not len(rows) or time.monotonic() >= deadline:
            break
        guesses = guess(rows, start, min(start + STAGE, deals))
        tally.add(rows, tried[rows], try_cards(guesses, np.where(tried, cards, -1)[rows]))
        gains, errors = tally.gains()
        tried &= gains + UPPER_BOUND * errors > MIN_GAIN
        tried[np.arange(len(cards)), tally.best] = True
    gains, errors = tally.gains()
    return Verdict(cards, tally.best, gains.clip(max=0), errors)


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
        return (sums + PRIOR_DEALS * prior) / weight, np.sqrt(variance / weight)
