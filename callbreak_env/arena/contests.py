"""The three ways to hold duplicate matches: one table, a paired comparison, and a league."""

import contextlib
import dataclasses
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from typing import Any, Generic, TypeVar

import numpy as np

from callbreak_env.arena.duplicate import (
    MARGIN,
    MAX_WORKERS,
    MEASURES,
    WINS,
    Block,
    Contest,
    Lineup,
    play_blocks,
)
from callbreak_env.arena.entrants import Bots, Entrant, entrants_of, field_of
from callbreak_env.arena.results import Comparison, Difference, Evaluation, League, Result, Standing
from callbreak_env.arena.statistics import Moments, Samples
from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec
from callbreak_env.bots.base import BotError
from callbreak_env.errors import whole_number
from callbreak_env.files import PathLike
from callbreak_env.records.storage import append_records, prepare_to_append
from callbreak_env.rules import RulesLike, as_rules

# Far from any seed that people train on, with the table's number added or not, and past all of 32 bits.
EVALUATION_SEED = 731_000_000_000
MATCHES = 2000
MATCHES_FOR_PRECISION = 1_000_000  # at most, unless `matches` says otherwise
DEALS_FOR_PRECISION = 224  # at least: a spread that is small by luck must not end the run
MAX_MATCHES, MAX_BOTS = 10**9, 32
R = TypeVar("R", bound=Result)


def evaluate(
    bot: BotSpec,
    opponents: BotSpec | Sequence[BotSpec] = "normal",
    *,
    matches: int | None = None,
    precision: float | None = None,
    rules: RulesLike = None,
    seed: int = EVALUATION_SEED,
    workers: int = 1,
    record: PathLike | None = None,
    progress: Callable[[Evaluation], object] | None = None,
) -> Evaluation:
    """Play `bot` against three of one opponent, or against three seated clockwise from it.

    `matches`, 2,000 by default, is rounded up so that every deal is played from all four seats.
    With `precision`, play stops once the margin's 95% interval is within ± that, and `matches` is a limit.
    `record` is a file to append the matches to. `progress` is called now and then with the result so far.
    A bot that raises or moves illegally ends the run with a `BotError`.
    """
    board = _Table((Entrant(bot), *field_of(opponents)))
    return _hold(board, matches, precision, rules, seed, workers, record, progress)


def compare(
    bots: Bots,
    against: BotSpec | Sequence[BotSpec] = "normal",
    *,
    matches: int | None = None,
    precision: float | None = None,
    rules: RulesLike = None,
    seed: int = EVALUATION_SEED,
    workers: int = 1,
    record: PathLike | None = None,
    progress: Callable[[Comparison], object] | None = None,
) -> Comparison:
    """Evaluate several bots on the same deals, and take the first one's lead over each other deal by deal.

    `bots` is a list, or a dict by name. `precision` is that of the leads; the rest is as in `evaluate`.
    """
    board = _Paired(entrants_of(bots, MAX_BOTS), field_of(against))
    return _hold(board, matches, precision, rules, seed, workers, record, progress)


def league(
    bots: Bots,
    *,
    matches: int | None = None,
    precision: float | None = None,
    rules: RulesLike = None,
    seed: int = EVALUATION_SEED,
    workers: int = 1,
    record: PathLike | None = None,
    progress: Callable[[League], object] | None = None,
) -> League:
    """Play every bot against three of every other, and rate them.

    `matches` is for each pairing, and `precision` is that of the ratings; the rest is as in `compare`.
    """
    board = _RoundRobin(entrants_of(bots, MAX_BOTS))
    return _hold(board, matches, precision, rules, seed, workers, record, progress)


def planned_matches(matches: int | None, precision: float | None) -> int:
    """How many matches a line-up plays, unless the precision is reached first."""
    if precision is not None and not (isinstance(precision, numbers.Real) and 0 < precision < np.inf):
        raise ValueError(f"precision must be a margin above 0, such as 0.02, not {precision!r:.40}")
    if matches is None:
        return MATCHES if precision is None else MATCHES_FOR_PRECISION
    return -(-whole_number("matches", matches, 1, MAX_MATCHES) // 4) * 4


def _hold(
    board: "_Board[R]",
    matches: int | None,
    precision: float | None,
    rules: RulesLike,
    seed: int,
    workers: int,
    record: PathLike | None,
    progress: Callable[[R], object] | None,
) -> R:
    deals = planned_matches(matches, precision) // 4
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    contest = Contest(board.lineups, as_rules(rules), whole_number("seed", seed, 0), record is not None)
    path = None if record is None else prepare_to_append(record)
    result = None
    with contextlib.closing(play_blocks([contest], deals, workers)) as played:
        try:
            for blocks in played:
                if path is not None:
                    append_records(path, (match for block in blocks for match in block.records))
                result = board.add(contest, blocks)
                precise = precision and result.deals >= DEALS_FOR_PRECISION and result.half_width <= precision
                if precise or result.deals == deals:
                    result = dataclasses.replace(result, complete=True)
                if progress is not None:
                    progress(result)
                if result.complete:
                    break
        except BotError as error:
            error.partial = result
            raise
    assert result is not None
    return result


class _Tally:
    """One entrant's running totals over some of its seats, each a line-up and a place in it."""

    def __init__(self, entrant: Entrant, lineups: Sequence[Lineup], places: Sequence[int]) -> None:
        self.name = entrant.name
        self.all_seats = [
            (n, p) for n, lineup in enumerate(lineups) for p in range(4) if lineup[p] is entrant
        ]
        self.seats = [(n, place) for n, place in self.all_seats if place in places]
        self.moments, self.outcomes, self.faults = Moments(), np.zeros((14, 14), np.int64), Counter[str]()
        self.samples = Samples(len(MEASURES))

    def add(self, blocks: list[Block]) -> Standing:
        values = np.mean([blocks[n].values[:, place] for n, place in self.seats], axis=0)
        self.moments.add(values)
        self.samples.add(values)
        self.outcomes += sum(blocks[n].outcomes[place] for n, place in self.seats)
        for n, place in self.all_seats:
            self.faults += blocks[n].faults[place]
        estimates = {
            name: (self.moments.share if name in ("wins", "made") else self.moments.estimate)(column)
            for column, name in enumerate(MEASURES)
        }
        outcomes = tuple(map(tuple, self.outcomes.tolist()))
        return Standing(self.name, **estimates, outcomes=outcomes, faults=dict(sorted(self.faults.items())))


class _Board(Generic[R]):
    """The running result of line-ups that each have a lone bot in place 0."""

    def __init__(self, lineups: Sequence[Lineup], lone: Sequence[Entrant], field: Lineup = ()) -> None:
        self.lineups = lineups
        self.tallies = [_Tally(entrant, lineups, [0]) for entrant in lone]
        self.tallies += [_Tally(entrant, lineups, [1, 2, 3]) for entrant in dict.fromkeys(field)]

    def add(self, contest: Contest, blocks: list[Block]) -> R:
        standings = tuple(tally.add(blocks) for tally in self.tallies)
        deals = self.tallies[0].moments.count
        lone = np.stack([block.values[:, 0] for block in blocks], axis=1)
        return self.result(
            standings,
            lone,
            rules=contest.rules,
            seed=contest.seed,
            complete=False,
            deals=deals,
            matches=4 * deals,
        )

    def result(self, standings: tuple[Standing, ...], lone: Array, **setting: Any) -> R:
        """Take in the lone bots' measures on the latest block, shaped (deals, line-ups, MEASURES)."""
        raise NotImplementedError

    def samples(self, order: Iterable[int]) -> list[Array]:
        return [self.tallies[n].samples.so_far() for n in order]


class _Table(_Board[Evaluation]):
    def __init__(self, lineup: Lineup) -> None:
        super().__init__([lineup], lineup[:1], lineup[1:])

    def result(self, standings: tuple[Standing, ...], lone: Array, **setting: Any) -> Evaluation:
        headline = {name: getattr(standings[0], name) for name in ("margin", "wins", "call", "made")}
        players = tuple(entrant.name for entrant in self.lineups[0])
        samples = self.samples(range(len(standings)))
        return Evaluation(**setting, **headline, standings=standings, _samples=samples, players=players)


class _Paired(_Board[Comparison]):
    def __init__(self, entrants: list[Entrant], field: Lineup) -> None:
        super().__init__([(entrant, *field) for entrant in entrants], entrants, field)
        self.leads = Moments()

    def result(self, standings: tuple[Standing, ...], lone: Array, **setting: Any) -> Comparison:
        self.leads.add(lone[:, :1] - lone)
        count = len(self.lineups)
        differences = tuple(
            Difference(standings[n].name, self.leads.estimate(n, MARGIN), self.leads.estimate(n, WINS))
            for n in range(1, count)
        )
        return Comparison(
            **setting,
            standings=standings[:count],
            _samples=self.samples(range(count)),
            against=tuple(entrant.name for entrant in self.lineups[0][1:]),
            differences=differences,
            opponents=standings[count:],
        )


class _RoundRobin(_Board[League]):
    """Ratings are the least-squares fit of `margin of i against three of j = rating i - rating j`.

    The fit is linear, so each deal gives ratings of its own, and their spread gives the intervals.
    """

    def __init__(self, entrants: list[Entrant]) -> None:
        super().__init__([(one, other, other, other) for one, other in permutations(entrants, 2)], entrants)
        self.margins, self.ratings = Moments(), Moments()

    def result(self, standings: tuple[Standing, ...], lone: Array, **setting: Any) -> League:
        count = len(standings)
        margins = np.zeros((len(lone), count, count))
        margins[:, ~np.eye(count, dtype=np.bool_)] = lone[..., MARGIN]
        self.margins.add(margins)
        self.ratings.add((margins.mean(axis=2) - margins.mean(axis=1)) / 2)
        order = sorted(range(count), key=lambda n: -self.ratings.estimate(n).mean)
        return League(
            **setting,
            standings=tuple(standings[n] for n in order),
            _samples=self.samples(order),
            ratings=tuple(self.ratings.estimate(n) for n in order),
            pairings=tuple(
                tuple(None if i == j else self.margins.estimate(i, j) for j in order) for i in order
            ),
        )
