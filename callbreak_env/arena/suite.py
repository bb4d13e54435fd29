"""The benchmark: a fixed suite of opponents, rules and deals, so that two studies can be compared."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from itertools import product

import numpy as np

from callbreak_env.arena.duplicate import MARGIN, MAX_WORKERS, WINS, Contest, play_blocks
from callbreak_env.arena.entrants import Entrant
from callbreak_env.arena.statistics import Estimate, Moments
from callbreak_env.bots import BotSpec
from callbreak_env.errors import whole_number
from callbreak_env.reports.report import Grid, Report, Summary
from callbreak_env.rules import as_rules

try:
    PACKAGE_VERSION = version("callbreak-env")
except PackageNotFoundError:  # a copy of the source that was never installed
    PACKAGE_VERSION = "0+unknown"

# Any change to these, or to what they name, makes a new version of the suite.
SUITE_VERSION = 1
OPPONENTS = ("easy", "normal", "hard-v1")
RULES = ("standard", "stars", "tournament")
CELLS = tuple((*cell, seed) for seed, cell in enumerate(product(OPPONENTS, RULES), 731_000_001))
DEALS = 1000  # of each cell


@dataclass(frozen=True)
class Cell:
    """The bot against three of one opponent, under one preset."""

    opponent: str
    rules: str
    seed: int
    margin: Estimate
    wins: Estimate


@dataclass(frozen=True, repr=False)
class Benchmark(Report):
    """A bot's result on the suite. Only one that is `complete` can be compared with another."""

    bot: str
    suite_version: int
    package_version: str
    deals: int  # of each cell
    matches: int  # of each cell
    margin: Estimate  # the headline: the mean of the cells' margins
    cells: tuple[Cell, ...]
    faults: dict[str, int]

    @property
    def title(self) -> str:
        return f"{self.bot} on the Call Break benchmark, version {self.suite_version}"

    def _gist(self) -> str:
        return f"{self.title}, margin {self.margin:+.3f}"

    def _summary(self) -> Summary:
        setting = (
            f"callbreak-env {self.package_version}; {self.matches:,} matches a cell on {self.deals:,} deals; "
            "± is a 95% interval"
        )
        grids = [
            self._grid("Margin a round", lambda cell: f"{cell.margin:+.3f}"),
            self._grid("Matches won", lambda cell: f"{cell.wins:.1%}"),
            Grid("Headline", ("Bot", "Mean margin of the nine cells"), [(self.bot, f"{self.margin:+.3f}")]),
        ]
        if self.faults:
            grids.append(Grid("Faults", ("Fault", "Times"), [(k, f"{n:,}") for k, n in self.faults.items()]))
        return Summary(self.title, setting, grids, ())

    def _grid(self, title: str, show: Callable[[Cell], str]) -> Grid:
        rows = [(name, *(show(cell) for cell in self.cells if cell.opponent == name)) for name in OPPONENTS]
        return Grid(title, ("Against three of", *RULES), rows)


def benchmark(
    bot: BotSpec, *, workers: int = 1, progress: Callable[[Benchmark], object] | None = None
) -> Benchmark:
    """Play `bot` against `easy`, `normal` and `hard-v1` under each preset, on the suite's own deals.

    `progress` is called now and then with the result so far. A bot that fails raises a `BotError`.
    """
    workers, entrant = whole_number("workers", workers, 1, MAX_WORKERS), Entrant(bot)
    contests = [
        Contest([(entrant, *[Entrant(opponent)] * 3)], as_rules(rules), seed, keep_records=False)
        for opponent, rules, seed in CELLS
    ]
    by_cell, overall, faults = Moments(), Moments(), Counter[str]()
    with contextlib.closing(play_blocks(contests, DEALS, workers)) as played:
        for blocks in played:
            values = np.stack([block.values[:, 0] for block in blocks], axis=1)
            by_cell.add(values)
            overall.add(values.mean(axis=1))  # a sample is the mean of each cell's nth deal
            faults = sum((block.faults[0] for block in blocks), faults)
            result = Benchmark(
                bot=entrant.name,
                suite_version=SUITE_VERSION,
                package_version=PACKAGE_VERSION,
                complete=overall.count == DEALS,
                deals=overall.count,
                matches=4 * overall.count,
                margin=overall.estimate(MARGIN),
                cells=tuple(
                    Cell(*cell, by_cell.estimate(n, MARGIN), by_cell.share(n, WINS))
                    for n, cell in enumerate(CELLS)
                ),
                faults=dict(sorted(faults.items())),
            )
            if progress is not None:
                progress(result)
    return result
