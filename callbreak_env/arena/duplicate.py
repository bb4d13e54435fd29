"""Duplicate matches: each deal is played four times, with the line-up moved on one seat each time.

Deals are played in fixed blocks, here or in other processes, and always handed back in order."""

import functools
import traceback
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, NoReturn, TypeAlias

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController

from callbreak_env.arena.entrants import Entrant
from callbreak_env.arrays import Array
from callbreak_env.bots.base import BotError, WrongAnswer
from callbreak_env.bots.built_in import VariedBot
from callbreak_env.bots.lookup import style_names
from callbreak_env.bots.pool import Pool
from callbreak_env.cards import STEPS
from callbreak_env.game.memory import ARENA
from callbreak_env.game.moves import moves_at
from callbreak_env.game.players import ONLY_TABLE, Player, Players, Turn
from callbreak_env.game.seating import styles
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Rows
from callbreak_env.processes import map_in_workers
from callbreak_env.records import Record
from callbreak_env.render import as_text
from callbreak_env.rules import Rules

# The entrant in each chair: the lone bot's, and then its opponents'. A deal has four places, clockwise, and
# each takes a chair. With no pool to draw from, there are just the four.
Lineup: TypeAlias = tuple[Entrant, ...]
MEASURES = ("margin", "wins", "call", "made", "tricks", "overtricks", "sunk")
MARGIN, WINS = MEASURES.index("margin"), MEASURES.index("wins")
ROUNDS = slice(len(MEASURES), None)  # after the measures comes the margin in each round, less any extra ones
SMALLEST_BLOCK, LARGEST_BLOCK = 16, 128
MAX_WORKERS = 256


class Block(NamedTuple):
    """What one line-up did on some deals."""

    chairs: Array  # (deals, 4) by place
    values: Array  # (deals, 4, MEASURES and ROUNDS) by place, each the mean of a deal's four matches
    outcomes: Array  # (chairs, 14, 14) rounds by call and tricks won
    faults: list[Counter[str]]  # by chair
    records: list[Record]


@dataclass(frozen=True)
class Contest:
    """Line-ups that all play the same deals."""

    lineups: Sequence[Lineup]
    rules: Rules
    seed: int
    keep_records: bool
    pool: Pool | None = None  # draws each deal's opponents, alike for every line-up
    alike: bool = False  # whether all the seats of a table draw one style

    @property
    def serial(self) -> bool:
        return any(entrant.serial for lineup in self.lineups for entrant in lineup)

    def play(self, deals: range) -> list[Block]:
        """The result depends on nothing but the contest and `deals`, so any process may play them."""
        return [_Session(self, lineup, deals).play() for lineup in self.lineups]


class _Session(Players):
    """One line-up on one block of deals. In match n, place p has seat (p + n) % 4."""

    def __init__(self, contest: Contest, lineup: Lineup, deals: range) -> None:
        self.contest, self.lineup, self.deals = contest, lineup, deals
        self.serial = any(entrant.serial for entrant in lineup)
        self.tables = Tables(4 * len(deals), contest.rules, history=any(who.history for who in lineup))
        self.tables.keep_rounds()
        self.tables.reset(contest.seed, streams=np.repeat(deals, 4))
        self.chairs = np.tile(np.arange(4), (len(self.tables), 1))  # by match and place
        if contest.pool:
            self.chairs[:, 1:] += 3 * contest.pool.draw(self.tables)
        # An entrant's chairs share one bot, and so one batch, unless it follows its match.
        owners = np.array([chair if who.serial else lineup.index(who) for chair, who in enumerate(lineup)])
        places = (np.arange(4) - np.arange(len(self.tables))[:, None]) % 4
        self.seated = np.take_along_axis(self.chairs, places, axis=1)  # the chairs by match and seat
        self.owners = owners[self.seated]
        seeds = np.random.SeedSequence([contest.seed, deals.start]).generate_state(len(lineup)).tolist()
        players: dict[int, Player] = {}
        for chair in np.unique(self.owners).tolist():
            players[chair] = lineup[chair].player(seeds[chair], players.values())
        # A deal's four matches share their table's stream, so luck comes from each player's own seed.
        super().__init__(len(self.tables), players, {"style": self._styles}, ARENA)

    def _styles(self, tables: Rows, rows: Array, seats: Array | None = None) -> Array:
        return styles(tables, rows, np.zeros_like(rows) if self.contest.alike else seats)

    def play(self) -> Block:
        before = {chair: Counter(player.faults) for chair, player in self.by_number.items()}
        matches = np.arange(len(self.tables))
        for rows in matches.reshape(-1, 1) if self.serial else [matches]:
            while len(rows):
                self._play_round(rows)
                rows = rows[~self.tables.over[rows]]
        faults = [Counter[str]() for _ in self.lineup]
        for chair, player in self.by_number.items():
            faults[chair] = Counter(player.faults) - before[chair]
        records = [self._record(row) for row in matches.tolist()] if self.contest.keep_records else []
        # One bot with no randomness, in every seat, plays the same match four times. It is kept once.
        return Block(self.chairs[::4], *self._measure(), faults, list(dict.fromkeys(records)))

    def _play_round(self, live: Array) -> None:
        actions, movers = np.full((2, len(self.tables)), -1)
        for _ in range(STEPS):
            movers[live] = self.owners.take(4 * live + self.tables.turn[live])
            self.move(self.tables, movers, actions)
            self.tables.step(actions)

    def ask(self, number: int, tables: Rows, rows: Array = ONLY_TABLE, turn: Turn | None = None) -> Array:
        try:
            return super().ask(number, tables, rows, turn)
        except WrongAnswer as error:
            self._blame(rows[error.row], error.deed)
        except Exception as error:
            self._blame_for_raising(self.by_number[number], rows, error)

    def _blame_for_raising(self, player: Player, rows: Array, error: Exception) -> NoReturn:
        """Find which position of a batch the bot fails on, by asking about each alone."""
        culprit, where = rows[0], ""
        if player.remembers:  # asking again would change what it remembers
            where = f" (in a batch of {len(rows)} that starts here)"
        elif len(rows) > 1:
            where = f" (in a batch of {len(rows)} that starts here; no position raises alone)"
            for row in rows:
                try:
                    player.decide(self.tables.views(np.array([row])))
                except WrongAnswer:
                    continue
                except Exception as alone:
                    culprit, error, where = row, alone, ""
                    break
        frame = traceback.extract_tb(error.__traceback__)[-1]
        deed = (
            f"raised {type(error).__name__} at {frame.filename}, line {frame.lineno}: {error!s:.500}{where}"
        )
        self._blame(culprit, deed, error)

    def _blame(self, row: int, deed: str, cause: Exception | None = None) -> NoReturn:
        record = self._record(row)
        game, seat = record.game(), int(self.tables.turn[row])
        raise BotError(
            f"the bot {record.players[seat]!r} {deed}\n"
            f"It repeats with seed {self.contest.seed} and rules {self.contest.rules}: deal "
            f"{self.deals[row // 4] + 1}, seat {seat}, round {game.round + 1}, "
            f"move {len(record.actions[-1]) + 1}.\n{as_text(game, seat)}",
            record.players[seat],
            record,
        ) from cause

    def _record(self, row: int) -> Record:
        players = [self._name(row, seat) for seat in range(4)]
        return Record.from_moves(self.contest.rules, moves_at(self.tables, row), players)

    def _name(self, row: int, seat: int) -> str:
        """That of any style that it drew, unless the user has named it."""
        name, bot = self.lineup[int(self.seated[row, seat])].name, self.by_number[self.owners[row, seat]]
        if isinstance(bot, VariedBot) and bot.draws and name == bot.name:
            return style_names(bot, self._styles(self.tables, np.array([row]), np.array([seat])))[0]
        return name

    def _measure(self) -> tuple[Array, Array]:
        matches, (totals, *sheets) = np.arange(len(self.tables))[:, None], self.tables.score_sheets()
        seats = (matches + np.arange(4)) % 4
        calls, won = (sheet[matches, :, seats].astype(np.int64) for sheet in sheets)
        totals, played = totals[matches, seats], calls > 0  # (matches, places), and the same by round
        rounds = played.sum(axis=2)
        made, first = played & (won >= calls), totals == totals.max(axis=1, keepdims=True)
        missed = rounds - made.sum(axis=2)
        rules = self.contest.rules
        values = {
            "margin": rules.score_scale * _lead(totals) / rounds,
            "wins": first / first.sum(axis=1, keepdims=True),
            "call": calls.sum(axis=2) / rounds,
            "made": made.sum(axis=2) / rounds,
            "tricks": won.sum(axis=2) / rounds,
            "overtricks": ((won - calls) * made).sum(axis=2) / rounds,
            "sunk": (missed.sum(axis=1, keepdims=True) - missed) / rounds,
        }
        by_round = rules.score_scale * _lead(rules.scores[calls, won][..., : rules.rounds])
        by_match = np.dstack([*(values[name] for name in MEASURES), by_round])
        cells = (self.chairs[..., None] * 14 + calls) * 14 + won
        outcomes = np.bincount(cells[played], minlength=len(self.lineup) * 14 * 14).reshape(-1, 14, 14)
        return by_match.reshape(-1, 4, *by_match.shape[1:]).mean(axis=1), outcomes


def _lead(tenths: Array) -> Array:
    """Each place's points less the mean of the other three's."""
    points: Array = (4 * tenths - tenths.sum(axis=1, keepdims=True)) / 30
    return points


def blocks(deals: int, serial: bool) -> Iterator[range]:
    """Small blocks first, so that slow bots soon show a result; then large ones, which fast bots need."""
    start = 0
    for number in count():
        size = 1 if serial else min(SMALLEST_BLOCK << min(number // 2, 16), LARGEST_BLOCK)
        yield range(start, min(start + size, deals))
        if (start := start + size) >= deals:
            return


def play_blocks(contests: Sequence[Contest], deals: int, workers: int) -> Generator[list[Block], None, None]:
    """For each block of deals, what every line-up of every contest did on it."""
    serial = any(contest.serial for contest in contests)
    ranges = blocks(deals, serial)
    if workers == 1 or serial or deals <= SMALLEST_BLOCK:
        yield from (_play(contests, block) for block in ranges)
        return
    try:
        cloudpickle.dumps(contests)
    except Exception as error:
        raise ValueError(
            f"a bot cannot be sent to other processes ({error}): "
            "give it as package.module:name, or use one worker"
        ) from error
    yield from map_in_workers(functools.partial(_play, contests), ranges, workers)


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController()


def _play(contests: Sequence[Contest], deals: range) -> list[Block]:
    with _libraries().limit(limits=1, user_api="blas"):  # a worker is one core, and sums in one order
        return [block for contest in contests for block in contest.play(deals)]
