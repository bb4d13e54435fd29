"""The three ways to hold duplicate matches: one table, a paired comparison, and a league."""

import contextlib
import dataclasses
import numbers
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, permutations
from typing import Any, TypeVar

import numpy as np

from callbreak_env.arena.duplicate import (
    MARGIN,
    MAX_WORKERS,
    MEASURES,
    ROUNDS,
    WINS,
    Block,
    Contest,
    Lineup,
    play_blocks,
)
from callbreak_env.arena.entrants import Bots, Entrant, Group, Groups, field_of, groups_of
from callbreak_env.arena.results import Comparison, Difference, Evaluation, League, Result, Standing
from callbreak_env.arena.statistics import Estimate, Moments, over_seeds
from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec
from callbreak_env.bots.base import BotError
from callbreak_env.bots.pool import Opponents, Pool
from callbreak_env.errors import whole_number
from callbreak_env.files import PathLike
from callbreak_env.records.storage import NewLines, append_records, prepare_to_append
from callbreak_env.rules import RulesLike, as_rules

# Far from any seed that people train on, with the table's number added or not, and past all of 32 bits.
EVALUATION_SEED = 731_000_000_000
MATCHES = 2000
MATCHES_FOR_PRECISION = 1_000_000  # at most, unless `matches` says otherwise
DEALS_FOR_PRECISION = 224  # at least: a spread that is small by luck must not end the run
MAX_MATCHES = 10**9
SHARES = ("wins", "made")
R = TypeVar("R", bound=Result)


def evaluate(
    bot: BotSpec,
    opponents: Opponents = "normal",
    *,
    matches: int | None = None,
    precision: float | None = None,
    rules: RulesLike = None,
    seed: int | None = None,
    workers: int = 1,
    record: PathLike | None = None,
    progress: Callable[[Evaluation], object] | None = None,
) -> Evaluation:
    """Play `bot` against three of one opponent, three seated clockwise from it, or a pool of them.

    `matches`, 2,000 by default, is rounded up so that every deal is played from all four seats.
    With `precision`, play stops once the margin's 95% interval is within ± that, and `matches` is a limit.
    `seed` is `EVALUATION_SEED` by default. `record` is a file to append the matches to, less any that it
    already has, unless a seed is given. `progress` is called now and then with the result so far.
    A bot that raises or moves illegally ends the run with a `BotError`.
    """
    board = _Board([_alone(Entrant(bot))], Pool(opponents))
    return _hold(board, board.evaluation, matches, precision, rules, seed, workers, record, progress)


def compare(
    bots: Groups,
    against: Opponents = "normal",
    *,
    matches: int | None = None,
    precision: float | None = None,
    rules: RulesLike = None,
    seed: int | None = None,
    workers: int = 1,
    record: PathLike | None = None,
    progress: Callable[[Comparison], object] | None = None,
) -> Comparison:
    """Evaluate several bots on the same deals, and take the first one's lead over each other deal by deal.

    `bots` is a list, or a dict by name. An entry may be a list of the bots that several seeds trained: its
    intervals then cover the luck of training too. `precision` is that of the leads, over deals alone.
    The rest is as in `evaluate`.
    """
    board = _Board(groups_of(bots), Pool(against))
    return _hold(board, board.comparison, matches, precision, rules, seed, workers, record, progress)


def league(
    bots: Bots,
    *,
    matches: int | None = None,
    precision: float | None = None,
    rules: RulesLike = None,
    seed: int | None = None,
    workers: int = 1,
    record: PathLike | None = None,
    progress: Callable[[League], object] | None = None,
) -> League:
    """Play every bot against three of every other, and rate them.

    `matches` is for each pairing, and `precision` is that of the ratings; the rest is as in `compare`.
    """
    groups = groups_of(bots)
    if any(len(group.members) > 1 for group in groups):
        raise ValueError("a league rates single bots: give groups of training seeds to compare")
    board = _Board(groups, None)
    return _hold(board, board.league, matches, precision, rules, seed, workers, record, progress)


def planned_matches(matches: int | None, precision: float | None) -> int:
    """How many matches a line-up plays, unless the precision is reached first."""
    if precision is not None and not (isinstance(precision, numbers.Real) and 0 < precision < np.inf):
        raise ValueError(f"precision must be a margin above 0, such as 0.02, not {precision!r:.40}")
    if matches is None:
        return MATCHES if precision is None else MATCHES_FOR_PRECISION
    return -(-whole_number("matches", matches, 1, MAX_MATCHES) // 4) * 4


def _hold(
    board: "_Board",
    report: Callable[..., R],
    matches: int | None,
    precision: float | None,
    rules: RulesLike,
    seed: int | None,
    workers: int,
    record: PathLike | None,
    progress: Callable[[R], object] | None,
) -> R:
    deals = planned_matches(matches, precision) // 4
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    new = NewLines() if seed is None else None  # every run on the default seed has the same deals
    seed = EVALUATION_SEED if seed is None else whole_number("seed", seed, 0)
    if rules is None:
        rules = next(filter(None, (who.usual_rules for who in chain(*board.lineups))), None)
    contest = Contest(board.lineups, as_rules(rules), seed, record is not None, board.pool)
    path = None if record is None else prepare_to_append(record)
    result, repeats = None, 0
    with contextlib.closing(play_blocks([contest], deals, workers)) as played:
        try:
            for blocks in played:
                if path is not None:
                    records = [match for block in blocks for match in block.records]
                    repeats += len(records) - append_records(path, records, new)
                done = board.add(blocks)
                result = report(complete=False, rules=contest.rules, seed=seed, deals=done, matches=4 * done)
                precise = precision and done >= DEALS_FOR_PRECISION and result.half_width <= precision
                if precise or done == deals:
                    result = dataclasses.replace(result, complete=True)
                if progress is not None:
                    progress(result)
                if result.complete:
                    break
        except BotError as error:
            error.partial = result
            raise
    if repeats:
        message = f"{repeats:,} of these matches were already in {record}: for other deals, give a seed"
        warnings.warn(message, stacklevel=3)
    assert result is not None
    return result


def _alone(entrant: Entrant) -> Group:
    return Group(entrant.name, (entrant,))


class _Tally:
    """A group's running totals: as the lone bot, or else as an opponent on the deals where it has a seat."""

    def __init__(self, group: Group, lineups: Sequence[Lineup], lone: bool = True) -> None:
        self.name, self.lone = group.name, lone
        chairs = {n: np.array([who in group.members for who in lineup]) for n, lineup in enumerate(lineups)}
        self.chairs = {n: its for n, its in chairs.items() if its.any()}  # by line-up, which are the group's
        self.moments, self.outcomes, self.faults = Moments(), np.zeros((14, 14), np.int64), Counter[str]()
        self.samples: list[Array] = []  # for each block, (deals, MEASURES and ROUNDS)
        self.seeds = [_Tally(_alone(member), lineups) for member in group.members if group.members[1:]]

    def add(self, blocks: list[Block]) -> None:
        values, seated = [], []
        for n, chairs in self.chairs.items():
            counted = chairs & ((np.arange(len(chairs)) == 0) == self.lone)
            values += list(blocks[n].values.swapaxes(0, 1))
            seated += list(counted[blocks[n].chairs.T, None])
            self.outcomes += blocks[n].outcomes[counted].sum(axis=0)
            self.faults = sum(compress(blocks[n].faults, chairs), self.faults)
        with np.errstate(invalid="ignore"):  # NaN on a deal for which a pool did not draw it
            latest = np.sum(values, axis=0, where=np.array(seated)) / np.sum(seated, axis=0)
        self.samples.append(latest)
        if len(played := latest[~np.isnan(latest[:, 0])]):
            self.moments.add(played)
        for seed in self.seeds:
            seed.add(blocks)

    def on_deals(self, measure: int) -> Estimate:
        is_share = measure in map(MEASURES.index, SHARES)
        return (self.moments.share if is_share else self.moments.estimate)(measure)

    def standing(self) -> Standing:
        every = tuple(_widened(self.on_deals(n), n, self) for n in range(self.samples[0].shape[1]))
        estimates = dict(zip(MEASURES, every, strict=False))
        estimates |= {name: estimates[name].as_share() for name in SHARES}
        outcomes, faults = tuple(map(tuple, self.outcomes.tolist())), dict(sorted(self.faults.items()))
        return Standing(self.name, **estimates, outcomes=outcomes, faults=faults, by_round=every[ROUNDS])


def _widened(on_deals: Estimate, measure: int, *tallies: _Tally) -> Estimate:
    """For the luck of training, in those of the groups that have several seeds."""
    groups = [tally for tally in tallies if tally.seeds]
    return over_seeds(
        on_deals, [(g.on_deals(measure), [s.on_deals(measure) for s in g.seeds]) for g in groups]
    )


def _standings(tallies: Iterable[_Tally]) -> dict[str, Any]:
    """Those of a result. A bot that a pool has not yet drawn has none."""
    drawn = [tally for tally in tallies if tally.moments.count]
    return {"standings": tuple(map(_Tally.standing, drawn)), "_samples": [tally.samples for tally in drawn]}


class _Board:
    """The running totals of a contest, and its result so far. Each member of each group is the lone bot in
    place 0: against the `pool`, or with none, against three of every other."""

    def __init__(self, groups: Sequence[Group], pool: Pool | None) -> None:
        members = [member for group in groups for member in group.members]
        field = field_of(pool, members) if pool else ()
        if pool:
            self.lineups = [(member, *field) for member in members]
        else:
            self.lineups = [(one, other, other, other) for one, other in permutations(members, 2)]
        self.pool = pool if pool and not pool.is_fixed else None
        self.against = (f"the pool {pool}",) * 3 if self.pool else tuple(entrant.name for entrant in field)
        self.tallies = [_Tally(group, self.lineups) for group in groups]
        self.opponents = [_Tally(_alone(who), self.lineups, lone=False) for who in dict.fromkeys(field)]
        self.leads, self.pairings, self.ratings = Moments(), Moments(), Moments()

    def add(self, blocks: list[Block]) -> int:
        """Take in each line-up's block, and return the number of deals so far."""
        for tally in self.tallies + self.opponents:
            tally.add(blocks)
        if self.opponents:
            values = np.stack([tally.samples[-1] for tally in self.tallies], axis=1)
            self.leads.add(values[:, :1] - values)
        else:
            self._rate(np.stack([block.values[:, 0, MARGIN] for block in blocks], axis=1))
        return self.tallies[0].moments.count

    def _rate(self, by_lineup: Array) -> None:
        """Ratings are the least-squares fit of `margin of i against three of j = rating i - rating j`.

        The fit is linear, so each deal gives ratings of its own, and their spread gives the intervals."""
        count = len(self.tallies)
        margins = np.zeros((len(by_lineup), count, count))
        margins[:, ~np.eye(count, dtype=np.bool_)] = by_lineup
        self.pairings.add(margins)
        self.ratings.add((margins.mean(axis=2) - margins.mean(axis=1)) / 2)

    def evaluation(self, **setting: Any) -> Evaluation:
        setting |= _standings(self.tallies + self.opponents)
        first = setting["standings"][0]
        headline = {name: getattr(first, name) for name in ("margin", "wins", "call", "made", "by_round")}
        return Evaluation(**setting, **headline, players=(first.name, *self.against))

    def comparison(self, **setting: Any) -> Comparison:
        return Comparison(
            **setting,
            **_standings(self.tallies),
            against=self.against,
            differences=tuple(map(self._difference, range(1, len(self.tallies)))),
            opponents=_standings(self.opponents)["standings"],
            seeds=tuple(_standings(tally.seeds)["standings"] for tally in self.tallies),
        )

    def _difference(self, n: int) -> Difference:
        pair = self.tallies[0], self.tallies[n]
        on_deals = self.leads.estimates(n, slice(None))
        leads = tuple(_widened(lead, measure, *pair) for measure, lead in enumerate(on_deals))
        return Difference(pair[1].name, leads[MARGIN], leads[WINS], on_deals[MARGIN], leads[ROUNDS])

    def league(self, **setting: Any) -> League:
        order = sorted(range(len(self.tallies)), key=lambda n: -self.ratings.estimate(n).mean)
        return League(
            **setting,
            **_standings(self.tallies[n] for n in order),
            ratings=tuple(self.ratings.estimate(n) for n in order),
            pairings=tuple(
                tuple(None if i == j else self.pairings.estimate(i, j) for j in order) for i in order
            ),
        )
