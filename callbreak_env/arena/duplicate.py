"""Duplicate matches: each deal is played four times, with the line-up moved on one seat each time."""

import traceback
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from callbreak_env.arena.entrants import BotError, Entrant, faults_of
from callbreak_env.bots import Bot
from callbreak_env.bots.base import TableBot
from callbreak_env.errors import as_integer
from callbreak_env.game import Game
from callbreak_env.kernel import batch
from callbreak_env.kernel.bits import branch
from callbreak_env.kernel.table import STEPS, Array
from callbreak_env.records import Record
from callbreak_env.records.record import first_dealer
from callbreak_env.records.recorder import empty_log, log_rounds, record_of
from callbreak_env.render import as_text
from callbreak_env.rules import Rules
from callbreak_env.tables import Tables, observe, stream_of, why_illegal

Lineup: TypeAlias = tuple[Entrant, ...]  # four places, clockwise
MEASURES = ("margin", "wins", "call", "made", "tricks", "overtricks", "sunk")


class Block(NamedTuple):
    """What one line-up did on some deals, by place."""

    values: Array  # (deals, 4, MEASURES), each the mean of a deal's four matches
    outcomes: Array  # (4, 14, 14) rounds by call and tricks won
    faults: list[Counter[str]]
    records: list[Record]


@dataclass(frozen=True)
class Contest:
    """Line-ups that all play the same deals."""

    lineups: Sequence[Lineup]
    rules: Rules
    seed: int
    keep_records: bool

    @property
    def serial(self) -> bool:
        return any(entrant.serial for lineup in self.lineups for entrant in lineup)

    def play(self, deals: range) -> list[Block]:
        """The result depends on nothing but the contest and `deals`, so any process may play them."""
        return [_Session(self, lineup, deals).play() for lineup in self.lineups]


def _ask(bot: Bot, tables: Array, singly: bool) -> Any:
    if isinstance(bot, TableBot) and type(bot).act is TableBot.act:
        return bot.decide(tables)
    obs = observe(tables, tables["turn"].copy())
    return [bot.act({key: rows[0] for key, rows in obs.items()})] if singly else bot.act(obs)


class _Session:
    """One line-up on one block of deals. In match n, place p has seat (p + n) % 4."""

    def __init__(self, contest: Contest, lineup: Lineup, deals: range) -> None:
        self.contest, self.lineup, self.deals = contest, lineup, deals
        self.serial = any(entrant.serial for entrant in lineup)
        # An entrant's seats share one bot, and so one batch, unless it follows its match.
        self.owners = np.array([p if who.serial else lineup.index(who) for p, who in enumerate(lineup)])
        seeds = np.random.SeedSequence([contest.seed, deals.start]).generate_state(4).tolist()
        self.bots: dict[int, Bot] = {}
        for place in np.unique(self.owners).tolist():
            self.bots[place] = lineup[place].bot(seeds[place], self.bots.values())
        self.tables = Tables(4 * len(deals), contest.rules)
        self.state, stream = self.tables.state, stream_of(contest.seed)
        self.state["key"] = np.repeat([branch(stream, deal) for deal in deals], 4)
        batch.start(self.state, np.full(len(self.state), -1), self.tables.deals)
        self.dealt = self.state.copy()
        self.log = empty_log(len(self.state), contest.rules)

    def play(self) -> Block:
        before = {place: faults_of(bot) for place, bot in self.bots.items()}
        matches = np.arange(len(self.state))
        for rows in matches.reshape(-1, 1) if self.serial else [matches]:
            while len(rows):
                self._play_round(rows)
                rows = rows[self.state["step"][rows] < STEPS]
        faults = [faults_of(self.bots[p]) - before[p] if p in self.bots else Counter() for p in range(4)]
        records = [self._record(row) for row in matches.tolist()] if self.contest.keep_records else []
        return Block(*self._measure(), faults, records)

    def _play_round(self, live: Array) -> None:
        actions, flags = np.full(len(self.state), -1), np.empty(len(self.state), np.bool_)
        turns = self.state["turn"]
        for step in range(STEPS):
            owners = self.owners[(turns[live] - live) % 4]
            for place in self.bots:
                if len(rows := live[owners == place]):
                    actions[rows] = self._decide(place, rows)
            batch.replace_illegal(self.state, actions.copy(), flags)
            for row in live[flags[live]][:1].tolist():
                self._blame(row, f"made an illegal move: {why_illegal(self.state[row], int(actions[row]))}")
            if step == STEPS - 1:
                log_rounds(self.state, actions, self.log, flags)
            self.tables.step(actions)

    def _decide(self, place: int, rows: Array) -> Array:
        bot, singly = self.bots[place], self.lineup[place].serial
        try:
            answer = _ask(bot, self.state.take(rows), singly)
            actions = np.asarray(answer)
        except Exception as error:
            self._blame_for_raising(bot, rows, error)
        if actions.shape != rows.shape:
            self._blame(
                rows[0],
                f"answered {len(rows)} observations with {answer!r:.60}: act() must give an action for each. "
                "Pass a plain function to get one observation at a time",
            )
        if actions.dtype.kind not in "iu":
            given = actions.tolist()
            wrong = next((n for n, action in enumerate(given) if as_integer(action) is None), 0)
            self._blame(
                rows[wrong], f"made an illegal move: {why_illegal(self.state[rows[wrong]], given[wrong])}"
            )
        return actions

    def _blame_for_raising(self, bot: Bot, rows: Array, error: Exception) -> NoReturn:
        """Find which position of a batch the bot fails on, by asking about each alone."""
        culprit, where = rows[0], ""
        if len(rows) > 1:
            where = f" (in a batch of {len(rows)} that starts here; no position raises alone)"
            for row in rows:
                try:
                    _ask(bot, self.state.take([row]), singly=False)
                except Exception as alone:
                    culprit, error, where = row, alone, ""
                    break
        frame = traceback.extract_tb(error.__traceback__)[-1]
        deed = (
            f"raised {type(error).__name__} at {frame.filename}, line {frame.lineno}: {error!s:.500}{where}"
        )
        self._blame(culprit, deed, error)

    def _blame(self, row: int, deed: str, cause: Exception | None = None) -> NoReturn:
        game, table = self._game(row), self.state[row]
        seat = int(table["turn"])
        name = self._players(row)[seat]
        raise BotError(
            f"the bot {name!r} {deed}\n"
            f"It repeats with seed {self.contest.seed} and rules {self.contest.rules}: deal "
            f"{self.deals[row // 4] + 1}, seat {seat}, round {game.round + 1}, move {table['step'] + 1}.\n"
            + as_text(game, seat),
            name,
            Record.from_game(game, self._players(row)),
        ) from cause

    def _game(self, row: int) -> Game:
        """The match at a table, as far as it has come."""
        lone = Tables(None, self.contest.rules)
        lone.state[:] = self.dealt[row]
        game = Game._at(lone)
        for action in self.log[row, : self.state[row]["round"]]["actions"].ravel().tolist():
            game.step(action)
        lone.state[:] = self.state[row]
        game._turn = int(self.state[row]["turn"])
        return game

    def _players(self, row: int) -> list[str]:
        return [self.lineup[(seat - row) % 4].name for seat in range(4)]

    def _record(self, row: int) -> Record:
        rounds = self.log[row, : self.state[row]["round"] + 1]
        return record_of(rounds, self.contest.rules, first_dealer(self.state[row]), self._players(row))

    def _measure(self) -> tuple[Array, Array]:
        matches = np.arange(len(self.state))[:, None]
        seats = (matches + np.arange(4)) % 4
        totals, rounds = self.state["totals"][matches, seats], self.state["round"][:, None] + 1
        calls, won = (self.log[name][matches, :, seats].astype(np.int64) for name in ("calls", "won"))
        played = calls > 0  # (matches, places, rounds)
        made, first = played & (won >= calls), totals == totals.max(axis=1, keepdims=True)
        missed = rounds - made.sum(axis=2)
        lead = (4 * totals - totals.sum(axis=1, keepdims=True)) / 30
        values = {
            "margin": self.contest.rules.score_scale * lead / rounds,
            "wins": first / first.sum(axis=1, keepdims=True),
            "call": calls.sum(axis=2) / rounds,
            "made": made.sum(axis=2) / rounds,
            "tricks": won.sum(axis=2) / rounds,
            "overtricks": ((won - calls) * made).sum(axis=2) / rounds,
            "sunk": (missed.sum(axis=1, keepdims=True) - missed) / rounds,
        }
        by_match = np.stack([values[name] for name in MEASURES], axis=-1)
        cells = (np.arange(4)[:, None] * 14 + calls) * 14 + won
        outcomes = np.bincount(cells[played], minlength=4 * 14 * 14).reshape(4, 14, 14)
        return by_match.reshape(-1, 4, *by_match.shape[1:]).mean(axis=1), outcomes
