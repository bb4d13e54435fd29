"""The benchmark: fixed suites of opponents, rules and deals, so that two studies can be compared."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from callbreak_env.arena.adaptation import Adaptation, play_adaptation
from callbreak_env.arena.duplicate import MARGIN, MAX_WORKERS, ROUNDS, WINS, Contest, play_blocks
from callbreak_env.arena.entrants import Entrant
from callbreak_env.arena.results import PACKAGE_VERSION, SuiteResult, grid_by_round
from callbreak_env.arena.statistics import Estimate, Moments
from callbreak_env.bots import BotSpec
from callbreak_env.errors import choose, whole_number
from callbreak_env.reports.report import Grid
from callbreak_env.rules import as_rules

SUITES = ("strength", "adaptation")
# Any change to these, or to what they name, makes a new version of the suite for strength.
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
    by_round: tuple[Estimate, ...]


@dataclass(frozen=True, repr=False)
class Benchmark(SuiteResult):
    """A bot's result on the suite for strength."""

    margin: Estimate  # the headline: the mean of the cells' margins
    by_round: tuple[Estimate, ...]
    cells: tuple[Cell, ...]
    _SUITE = "benchmark"

    def _gist(self) -> str:
        return f"{self.title}, margin {self.margin:+.3f}"

    def _grids(self) -> list[Grid]:
        return [
            self._grid("Margin a round", lambda cell: f"{cell.margin:+.3f}"),
            self._grid("Matches won", lambda cell: f"{cell.wins:.1%}"),
            grid_by_round("Margin by round", "Bot", [(self.bot, self.by_round)]),
            Grid("Headline", ("Bot", "Mean margin of the nine cells"), [(self.bot, f"{self.margin:+.3f}")]),
        ]

    def _grid(self, title: str, show: Callable[[Cell], str]) -> Grid:
        rows = [(name, *(show(cell) for cell in self.cells if cell.opponent == name)) for name in OPPONENTS]
        return Grid(title, ("Against three of", *RULES), rows)


def benchmark(
    bot: BotSpec,
    suite: str = "strength",
    *,
    workers: int = 1,
    progress: Callable[[Any], object] | None = None,
) -> Benchmark | Adaptation:
    """Play `bot` on a suite's own deals. That for "strength" gives a `Benchmark`: it is against `easy`,
    `normal` and `hard-v1` under each preset. "adaptation" gives an `Adaptation`.

    `progress` is called now and then with the result so far. A bot that fails raises a `BotError`.
    """
    play = _play_strength if choose("suite", suite, SUITES) == "strength" else play_adaptation
    return play(bot, whole_number("workers", workers, 1, MAX_WORKERS), progress or (lambda _: None))


def _play_strength(bot: BotSpec, workers: int, progress: Callable[[Benchmark], object]) -> Benchmark:
    entrant = Entrant(bot)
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
                by_round=overall.estimates(ROUNDS),
                cells=tuple(
                    Cell(
                        *cell,
                        by_cell.estimate(n, MARGIN),
                        by_cell.share(n, WINS),
                        by_cell.estimates(n, ROUNDS),
                    )
                    for n, cell in enumerate(CELLS)
                ),
                faults=dict(sorted(faults.items())),
            )
            progress(result)
    return result
