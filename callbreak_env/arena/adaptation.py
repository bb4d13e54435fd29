"""The adaptation suite: how much a bot gains by what it has seen of its table."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from callbreak_env.arena.duplicate import MARGIN, ROUNDS, Contest, play_blocks
from callbreak_env.arena.entrants import Entrant
from callbreak_env.arena.forgetting import ForgetfulEntrant, can_forget
from callbreak_env.arena.results import PACKAGE_VERSION, SuiteResult, grid_by_round
from callbreak_env.arena.statistics import Estimate, Moments
from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec, player_for
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views
from callbreak_env.reports.report import Grid
from callbreak_env.rules import as_rules

# Any change to these, or to what they name, makes a new version of the suite.
SUITE_VERSION = 1
STYLE, NETWORK, RULES = "varied:test", "hard-v1", "standard"
ALIKE = "one style"  # the table whose three seats share their draw
TABLES: dict[str, tuple[str | tuple[str, str], ...]] = {  # clockwise. A pair changes from one to the other
    ALIKE: (STYLE,) * 3,
    "three styles": (STYLE,) * 3,
    "two styles and hard-v1": (STYLE, NETWORK, STYLE),
    "a style and two of hard-v1": (NETWORK, STYLE, NETWORK),
    "styles, then other styles": ((STYLE, STYLE),) * 3,
    "styles, then hard-v1": ((STYLE, NETWORK),) * 3,
    "hard-v1, then styles": ((NETWORK, STYLE),) * 3,
}
CHANGE_AFTER = 2  # rounds
FIRST_SEED = 731_000_101
DEALS = 1000  # of each table
_REMEMBERING, _FORGETTING, _GAIN = range(3)


class Changing(Player):
    """One player for the first rounds, and another for the rest, each with a style of its own."""

    draws = "style"

    def __init__(self, before: str, after: str) -> None:
        self.name, self._players = f"{before}, then {after}", (player_for(before), player_for(after))

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        assert turn.drawn is not None
        late = int(views.round[0] >= CHANGE_AFTER)  # the arena's tables go in step
        return self._players[late].decide(views, turn._replace(drawn=turn.drawn >> 32 * late))


@dataclass(frozen=True)
class Adapting:
    """A bot beside itself on the same deals, when it forgets each finished round but for the totals."""

    gain: Estimate  # `margin` less `margin_forgetting`, deal by deal
    margin: Estimate
    margin_forgetting: Estimate
    gain_by_round: tuple[Estimate, ...]
    by_round: tuple[Estimate, ...]  # of `margin`


@dataclass(frozen=True)
class AdaptationCell(Adapting):
    opponents: str
    seed: int


@dataclass(frozen=True, repr=False)
class Adaptation(Adapting, SuiteResult):
    """A bot's result on the adaptation suite. Its figures are the means of the cells'."""

    cells: tuple[AdaptationCell, ...]
    _SUITE = "adaptation suite"

    __repr__ = SuiteResult.__repr__

    def _gist(self) -> str:
        return f"{self.title}, gain {self.gain:+.3f}, margin {self.margin:+.3f}"

    def _grids(self) -> list[Grid]:
        def grid(title: str, head: str, named: dict[str, Adapting]) -> Grid:
            rows = [
                (name, *(f"{value:+.3f}" for value in (its.gain, its.margin, its.margin_forgetting)))
                for name, its in named.items()
            ]
            heads = (head, "Gain a round", "Margin", "Margin when it forgets")
            return Grid(title, heads, rows, [its.gain.span for its in named.values()])

        cells = {cell.opponents: cell for cell in self.cells}
        gains = [*((name, cell.gain_by_round) for name, cell in cells.items()), ("all", self.gain_by_round)]
        return [
            grid("By table", "Against", dict(cells)),
            grid_by_round("Gain by round", "Against", gains),
            grid_by_round("Margin by round", "Bot", [(self.bot, self.by_round)]),
            grid("Headline", "Bot", {self.bot: self}),
        ]


def _figures(moments: Moments, *cell: int) -> dict[str, Any]:
    return {
        "gain": moments.estimate(*cell, _GAIN, MARGIN),
        "margin": moments.estimate(*cell, _REMEMBERING, MARGIN),
        "margin_forgetting": moments.estimate(*cell, _FORGETTING, MARGIN),
        "gain_by_round": moments.estimates(*cell, _GAIN, ROUNDS),
        "by_round": moments.estimates(*cell, _REMEMBERING, ROUNDS),
    }


def _contests(entrants: list[Entrant]) -> Iterator[Contest]:
    for seed, (name, seats) in enumerate(TABLES.items(), FIRST_SEED):
        seated = {who: Entrant(who if isinstance(who, str) else Changing(*who)) for who in seats}
        lineups = [(entrant, *map(seated.__getitem__, seats)) for entrant in entrants]
        yield Contest(lineups, as_rules(RULES), seed, keep_records=False, alike=name == ALIKE)


def play_adaptation(bot: BotSpec, workers: int, progress: Callable[[Adaptation], object]) -> Adaptation:
    """A bot with nothing to forget is the same bot when it forgets, so its matches are played once."""
    entrants = [Entrant(bot), ForgetfulEntrant(bot)] if can_forget(player_for(bot)) else [Entrant(bot)]
    by_cell, overall, faults = Moments(), Moments(), Counter[str]()
    with contextlib.closing(play_blocks(list(_contests(entrants)), DEALS, workers)) as played:
        for blocks in played:
            values = np.stack([block.values[:, 0] for block in blocks], axis=1)
            remembering, forgetting = (values[:, n :: len(entrants)] for n in (0, len(entrants) - 1))
            values = np.stack([remembering, forgetting, remembering - forgetting], axis=2)
            by_cell.add(values)
            overall.add(values.mean(axis=1))  # a sample is the mean of each table's nth deal
            faults = sum((block.faults[0] for block in blocks), faults)
            result = Adaptation(
                **_figures(overall),
                bot=entrants[0].name,
                suite_version=SUITE_VERSION,
                package_version=PACKAGE_VERSION,
                complete=overall.count == DEALS,
                deals=overall.count,
                matches=4 * overall.count,
                cells=tuple(
                    AdaptationCell(**_figures(by_cell, n), opponents=name, seed=FIRST_SEED + n)
                    for n, name in enumerate(TABLES)
                ),
                faults=dict(sorted(faults.items())),
            )
            progress(result)
    return result
