"""What the arena returns."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import ClassVar

import numpy as np

from callbreak_env.arena.duplicate import MEASURES, ROUNDS
from callbreak_env.arena.statistics import Estimate
from callbreak_env.arrays import Array
from callbreak_env.reports.report import Grid, Report, Summary, as_csv
from callbreak_env.rules import Rules

try:
    PACKAGE_VERSION = version("callbreak-env")
except PackageNotFoundError:  # a copy of the source that was never installed
    PACKAGE_VERSION = "0+unknown"

HIGH_CALL = 7  # calls from here up are rare, and share a column


@dataclass(frozen=True)
class Standing:
    """How one bot did. All but `wins` are a round."""

    name: str
    margin: Estimate  # its points less the mean of the other three
    wins: Estimate  # the share of matches won; a tie is split
    call: Estimate
    made: Estimate  # the share of calls made
    tricks: Estimate
    overtricks: Estimate  # tricks beyond a call that was made
    sunk: Estimate  # how many of the other three missed their calls
    outcomes: tuple[tuple[int, ...], ...] = field(repr=False)  # rounds, by [call][tricks won]
    faults: dict[str, int]  # such as timeouts, for a bot that counts them
    by_round: tuple[Estimate, ...] = field(repr=False)  # the margin in each round, less any extra ones


@dataclass(frozen=True, repr=False)
class Result(Report):
    """What some line-ups did on the same deals, under one set of rules."""

    rules: Rules
    seed: int
    deals: int  # each is the cards of a whole match, and is played four times by every line-up
    matches: int  # of each line-up
    standings: tuple[Standing, ...]
    _: KW_ONLY
    # For each standing, blocks with a row for each deal. A result so far shares the lists, which grow on.
    # It is not a field, so that `==` and `asdict` see plain values.
    _samples: InitVar[Sequence[list[Array]]] = ()
    _EACH: ClassVar[str] = ""  # what `matches` is the number for

    def __post_init__(self, samples: Sequence[list[Array]]) -> None:
        object.__setattr__(self, "_samples", samples)

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def half_width(self) -> float:
        """The widest of the intervals that `precision` is about."""
        raise NotImplementedError

    @functools.cached_property
    def _values(self) -> Array:
        samples = self._samples  # type: ignore[attr-defined]
        values = np.stack([np.concatenate(blocks)[: self.deals] for blocks in samples], axis=1)
        values.flags.writeable = False
        return values

    @property
    def per_deal(self) -> dict[str, Array]:
        """Each measure as a read-only array shaped (deals, standings). Its means are the reported ones.

        A bot of a pool has NaN on the deals for which it was not drawn."""
        return {name: self._values[..., n] for n, name in enumerate(MEASURES)}

    @property
    def per_round(self) -> Array:
        """The margins behind `by_round`, likewise: (deals, standings, rounds)."""
        return self._values[..., ROUNDS]

    def as_csv(self) -> str:
        """`per_deal` and `per_round`, a line for each standing and deal. If unfinished, each says so."""
        mark = {} if self.complete else {"status": "unfinished"}
        rounds = (f"round_{n + 1}" for n in range(self.rules.rounds))
        rows = (
            (standing.name, n, deal, *values.tolist(), *mark.values())
            for n, standing in enumerate(self.standings)
            for deal, values in enumerate(self._values[:, n])
            if not np.isnan(values[0])
        )
        return as_csv(("bot", "standing", "deal", *MEASURES, *rounds, *mark), rows)

    def _summary(self) -> Summary:
        setting = (
            f"{self.matches:,} matches{self._EACH} on {self.deals:,} deals, rules {self.rules}, "
            f"seed {self.seed}; ± is a 95% interval"
        )
        grids = [grid for grid in self._grids() if grid.rows]
        return Summary(self.title, setting, grids, [(s.name, s.outcomes) for s in self.standings])

    def _grids(self) -> list[Grid]:
        strength = Grid(
            "Strength",
            ("Bot", "Margin a round", "Matches won", "Mean call", "Calls made"),
            [
                (s.name, f"{s.margin:+.3f}", f"{s.wins:.1%}", f"{s.call:.2f}", f"{s.made:.1%}")
                for s in self.standings
            ],
            [standing.margin.span for standing in self.standings],
        )
        habits = Grid(
            "Habits, a round",
            ("Bot", "Tricks won", "Overtricks", "Opponents sunk"),
            [(s.name, f"{s.tricks:.2f}", f"{s.overtricks:.2f}", f"{s.sunk:.2f}") for s in self.standings],
        )
        calls = Grid(
            "Mean tricks won, by call",
            ("Bot", *map(str, range(1, HIGH_CALL)), f"{HIGH_CALL} or more"),
            [(s.name, *_tricks_by_call(s.outcomes)) for s in self.standings],
        )
        faults = [(s.name, kind, f"{n:,}") for s in self._everyone() for kind, n in s.faults.items()]
        rounds = grid_by_round("Margin by round", "Bot", [(s.name, s.by_round) for s in self.standings])
        return [strength, rounds, habits, calls, Grid("Faults", ("Bot", "Fault", "Times"), faults)]

    def _everyone(self) -> tuple[Standing, ...]:
        return self.standings


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """One table. The first standing is the evaluated bot's, and the others are its opponents'."""

    players: tuple[str, ...]  # clockwise
    margin: Estimate
    wins: Estimate
    call: Estimate
    made: Estimate
    by_round: tuple[Estimate, ...]

    @property
    def title(self) -> str:
        return f"{self.players[0]} against {_three(self.players[1:])}"

    @property
    def half_width(self) -> float:
        return self.margin.half_width

    def _gist(self) -> str:
        return f"{self.title}, margin {self.margin:+.3f}, {self.matches:,} matches"


@dataclass(frozen=True)
class Difference:
    """The first bot's result less another's, deal by deal."""

    other: str
    margin: Estimate
    wins: Estimate
    margin_on_deals: Estimate  # the lead of these very bots: `margin` without the luck of training
    by_round: tuple[Estimate, ...] = field(repr=False)  # of `margin`


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Several bots, each against the same opponents on the same deals."""

    against: tuple[str, ...]
    differences: tuple[Difference, ...]  # one for each bot after the first
    opponents: tuple[Standing, ...]  # over all the line-ups
    seeds: tuple[tuple[Standing, ...], ...]  # by standing, its training seeds if it has several
    _EACH = " each"

    @property
    def title(self) -> str:
        return f"{', '.join(s.name for s in self.standings)}: each against {_three(self.against)}"

    @property
    def half_width(self) -> float:
        return max(difference.margin_on_deals.half_width for difference in self.differences)

    def _gist(self) -> str:
        leads = ", ".join(f"by {d.margin:+.3f} over {d.other}" for d in self.differences)
        first = self.standings[0].name
        return f"against {_three(self.against)}, {first} leads {leads}, {self.matches:,} matches each"

    def _everyone(self) -> tuple[Standing, ...]:
        return self.standings + self.opponents

    def _grids(self) -> list[Grid]:
        strength, *rest = super()._grids()
        rows = [(d.other, f"{d.margin:+.3f}", f"{d.wins:+.1%}", _verdict(d.margin)) for d in self.differences]
        heads = ("Other bot", "Margin a round", "Matches won", "Verdict")
        title = f"Lead of {self.standings[0].name}, on the same deals"
        leads = Grid(title, heads, rows, [d.margin.span for d in self.differences])
        rounds = grid_by_round(
            f"{title}, by round", "Other bot", [(d.other, d.by_round) for d in self.differences]
        )
        seeds = [
            (f"{group.name}: {seed.name}" if seeds else f"{group.name} (one bot)", f"{seed.margin:+.3f}")
            for group, seeds in zip(self.standings, self.seeds, strict=True)
            for seed in seeds or [group]
        ]
        title = "Training seeds, over deals alone. The other intervals cover the luck of training too"
        by_seed = Grid(title, ("Bot", "Margin a round"), seeds * any(self.seeds))
        return [strength, leads, by_seed, rounds, *rest]


@dataclass(frozen=True, repr=False)
class League(Result):
    """Every bot against three of every other, best first. A standing is over the bot's lone seats."""

    ratings: tuple[Estimate, ...]  # in points a round, with the league's mean at 0
    pairings: tuple[tuple[Estimate | None, ...], ...]  # [i][j] is the margin of i against three of j
    _EACH = " a pairing"

    @property
    def title(self) -> str:
        return f"League of {len(self.standings)} bots"

    @property
    def half_width(self) -> float:
        return max(rating.half_width for rating in self.ratings)

    def _gist(self) -> str:
        ratings = (f"{s.name} {rating:+.3f}" for s, rating in zip(self.standings, self.ratings, strict=True))
        return f"{', '.join(ratings)}, {self.matches:,} matches a pairing"

    def _grids(self) -> list[Grid]:
        names = [f"{rank}. {standing.name}" for rank, standing in enumerate(self.standings, 1)]
        ratings = [(name, f"{rating:+.3f}") for name, rating in zip(names, self.ratings, strict=True)]
        pairings = [
            (name, *("" if margin is None else f"{margin:+.2f}" for margin in row))
            for name, row in zip(names, self.pairings, strict=True)
        ]
        heads = ("Bot", *(f"{rank}." for rank in range(1, len(names) + 1)))
        return [
            Grid("Ratings", ("Bot", "Points a round"), ratings, [rating.span for rating in self.ratings]),
            Grid("Margin of each row's bot against three of each column's", heads, pairings),
            *super()._grids(),
        ]


@dataclass(frozen=True, repr=False)
class SuiteResult(Report):
    """A bot's result on a fixed suite. Only one that is `complete` can be compared with another."""

    bot: str
    suite_version: int
    package_version: str
    deals: int  # of each cell
    matches: int  # of each cell
    faults: dict[str, int]
    _SUITE: ClassVar[str]

    @property
    def title(self) -> str:
        return f"{self.bot} on the Call Break {self._SUITE}, version {self.suite_version}"

    def _summary(self) -> Summary:
        setting = (
            f"callbreak-env {self.package_version}; {self.matches:,} matches a cell on {self.deals:,} deals; "
            "± is a 95% interval"
        )
        faults = Grid("Faults", ("Fault", "Times"), [(kind, f"{n:,}") for kind, n in self.faults.items()])
        return Summary(self.title, setting, [grid for grid in (*self._grids(), faults) if grid.rows], ())

    def _grids(self) -> list[Grid]:
        raise NotImplementedError


def grid_by_round(title: str, head: str, named: Sequence[tuple[str, Sequence[Estimate]]]) -> Grid:
    """With no rows if a match is one round."""
    heads = (head, *(f"Round {n + 1}" for n in range(len(named[0][1]))))
    rows = [(name, *(f"{margin:+.3f}" for margin in margins)) for name, margins in named if margins[1:]]
    return Grid(title, heads, rows, curves=[[margin.span for margin in margins] for _, margins in named])


def _three(names: tuple[str, ...]) -> str:
    return f"three of {names[0]}" if len(set(names)) == 1 else f"{names[0]}, {names[1]} and {names[2]}"


def _tricks_by_call(outcomes: tuple[tuple[int, ...], ...]) -> list[str]:
    rows = [*outcomes[1:HIGH_CALL], np.sum(outcomes[HIGH_CALL:], axis=0)]
    return [f"{np.average(np.arange(14), weights=rounds):.1f}" if any(rounds) else "-" for rounds in rows]


def _verdict(lead: Estimate) -> str:
    return "ahead" if lead.low > 0 else "behind" if lead.high < 0 else "too close to tell"
