"""Means with 95% intervals, gathered a block of deals at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from callbreak_env.arrays import Array

NORMAL_QUANTILE = 1.959964
_SKEW_WEIGHT = 2.117  # z (z⁴ + 2z² - 3) / 18 at that quantile, from the Edgeworth expansion of t
_FIRST_QUANTILES = (math.inf, 12.7062, 4.3027, 3.1824, 2.7764)


@dataclass(frozen=True)
class Estimate:
    """A mean over deals, its standard error, and its 95% interval. With one deal, the error is infinite."""

    mean: float
    error: float
    low: float
    high: float

    @property
    def half_width(self) -> float:
        """How far the interval goes from the mean."""
        return max(self.high - self.mean, self.mean - self.low)

    @property
    def span(self) -> tuple[float, float, float]:
        return self.low, self.mean, self.high

    def as_share(self) -> "Estimate":
        """With its interval kept from 0 to 1."""
        return Estimate(self.mean, self.error, max(self.low, 0.0), min(self.high, 1.0))

    def __format__(self, spec: str) -> str:
        """The mean ± the half_width of its interval, both in the given format."""
        half_width = format(self.half_width, spec.lstrip("+") or ".3f") if math.isfinite(self.error) else "?"
        return f"{self.mean:{spec or '.3f'}} ± {half_width}"

    def __str__(self) -> str:
        return format(self)


def student(freedom: int) -> float:
    """The 97.5% quantile of Student's t, within 0.002 (Abramowitz and Stegun, 26.7.5)."""
    if freedom < len(_FIRST_QUANTILES):
        return _FIRST_QUANTILES[freedom]
    terms = (NORMAL_QUANTILE, 2.372271, 2.822499, 2.555850, 1.589534)
    return sum(term / freedom**power for power, term in enumerate(terms))


def over_seeds(on_deals: Estimate, groups: Sequence[tuple[Estimate, Sequence[Estimate]]]) -> Estimate:
    """Widen the estimate of a group's mean, or of its lead over another, for the luck of training.

    Each group is the estimate of its mean and those of its seeds, all on the same deals. The spread of its
    seeds already holds the luck that each had with the deals, so only the luck that they share is added.
    Each source has its own quantile (Banerjee's interval): Welch's covers too little with few seeds."""
    groups = [(whole, seeds) for whole, seeds in groups if len(seeds) > 1]
    if not groups or math.isinf(on_deals.error):
        return on_deals
    shared, variance, squared_width = on_deals.error**2, 0.0, 0.0
    for whole, seeds in groups:
        freedom = len(seeds) - 1
        shared -= (np.mean([seed.error**2 for seed in seeds]).item() - whole.error**2) / freedom
        spread = np.var([seed.mean for seed in seeds], ddof=1).item() / len(seeds)
        variance += spread
        squared_width += student(freedom) ** 2 * spread
    if shared > 0 and on_deals.error:
        variance += shared
        squared_width += (on_deals.half_width / on_deals.error) ** 2 * shared
    # Seeds that agree by chance never make it narrower than the deals alone do.
    error, width = (
        max(math.sqrt(variance), on_deals.error),
        max(math.sqrt(squared_width), on_deals.half_width),
    )
    return Estimate(on_deals.mean, error, on_deals.mean - width, on_deals.mean + width)


class Moments:
    """The running mean, spread and skew of an array of measures, in constant memory."""

    def __init__(self) -> None:
        self.count = 0
        self._origin: Array = np.zeros(())  # near the mean, so that the sums lose no digits
        self._sums: Array = np.zeros(())  # of the first three powers of the distance from it

    def add(self, values: Array) -> None:
        """Take in independent samples, one a row."""
        if not self.count:
            self._origin = values.mean(axis=0)
        distances = values - self._origin
        self._sums = self._sums + np.stack([(distances**power).sum(axis=0) for power in (1, 2, 3)], axis=-1)
        self.count += len(values)

    def estimate(self, *index: int) -> Estimate:
        """Student's interval, widened for skew: a short run may lack the rare, large losses."""
        n = self.count
        shift, second, third = (self._sums[index] / n).tolist()
        mean = round(float(self._origin[index]) + shift, 12) + 0.0  # an exact tie reads 0.0
        variance, lean = max(second - shift**2, 0), third - 3 * shift * second + 2 * shift**3
        error = round(math.sqrt(variance / (n - 1)), 12) if n > 1 else math.inf
        skew = lean / variance**1.5 * math.sqrt(n * (n - 1)) / (n - 2) if n > 2 and error else 0
        half_width = (student(n - 1) + _SKEW_WEIGHT * skew**2 / n) * error
        return Estimate(mean, error, mean - half_width, mean + half_width)

    def estimates(self, *index: Any) -> tuple[Estimate, ...]:
        """The same for several measures: the last of `index` is a slice."""
        columns = range(self._origin.shape[-1])[index[-1]]
        return tuple(self.estimate(*index[:-1], column) for column in columns)

    def share(self, *index: int) -> Estimate:
        """For a measure from 0 to 1. If it has always been 0, or 1, the interval is the binomial one."""
        plain = self.estimate(*index)
        half_width = 1 - 0.025 ** (1 / self.count) if plain.mean in (0, 1) else plain.half_width
        return Estimate(plain.mean, plain.error, plain.mean - half_width, plain.mean + half_width).as_share()
