"""One match as data, and the check that it keeps to its rules."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from callbreak_env.cards import CALL_ZERO, CARDS, card_name, members
from callbreak_env.errors import whole_number
from callbreak_env.game import Game
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import STEPS, TABLE, Array, finish_round, is_legal, play, start_match
from callbreak_env.rules import Rules
from callbreak_env.tables import set_rules, why_illegal

PLAYERS = ("player_0", "player_1", "player_2", "player_3")
_DECK = list(range(CARDS))


@dataclass(frozen=True)
class Record:
    """A match, whose last round may be unfinished. Seats are 0-3 clockwise; cards and actions are numbers."""

    rules: Rules
    dealer: int  # of the first round
    players: tuple[str, ...]  # by seat
    deals: tuple[tuple[tuple[int, ...], ...], ...]  # by round and seat
    actions: tuple[tuple[int, ...], ...]  # by round, in the order made

    @classmethod
    def from_game(cls, game: Game, players: Sequence[str] = PLAYERS) -> Self:
        """The match so far."""
        tables = [state[0] for state in game._finished] + ([] if game.over else [game._table])
        deals = tuple(tuple(members(cards)[::-1] for cards in t["hand"] | t["played"]) for t in tables)
        actions = tuple(map(_actions_of, tables))
        return cls(game.rules, first_dealer(tables[0]), four_names(players), deals, actions)

    def game(self, moves: int | None = None) -> Game:
        """The match after `moves` calls and cards, or after all of them. It can be played on."""
        game = Game(self.rules, seed=0, hands=self.deals, dealer=self.dealer)
        made = self.moves
        for action in made if moves is None else made[: whole_number("moves", moves, 0, len(made))]:
            game.step(action)
        return game

    @property
    def moves(self) -> tuple[int, ...]:
        """Every action of the match, in order."""
        return tuple(chain.from_iterable(self.actions))

    def check(self) -> None:
        """Raise ValueError, with the round, move and reason, unless the match is legal."""
        if not 0 < len(self.deals) == len(self.actions):
            raise ValueError(
                f"there are {len(self.deals)} deals and {len(self.actions)} lists of actions: "
                "give one of each for every round begun"
            )
        state = fresh_table(self.rules).copy()
        _begin(state, whole_number("dealer", self.dealer, 0, 3))
        for number, (deal, actions) in enumerate(zip(self.deals, self.actions, strict=True), 1):
            table = state[0]
            if table["step"] == STEPS:
                raise ValueError(
                    f"round {number}: the match ended with round {number - 1}: raise `rounds` in its rules"
                )
            if table["round"] != number - 1:
                raise ValueError(
                    f"round {number - 1} stops after {table['step']} of its {STEPS} moves: "
                    "only the last round may be unfinished"
                )
            _check_deal(deal, number)
            if len(actions) > STEPS:
                raise ValueError(f"round {number} has {len(actions)} moves: a round is 4 calls and 52 cards")
            wrong = _replay(state, np.array(deal, np.int64), np.array(actions, np.int64))
            if wrong >= 0:
                reason = why_illegal(table, actions[wrong])
                raise ValueError(f"round {number}, move {wrong + 1}, by seat {table['turn']}: {reason}")


def four_names(players: Any) -> tuple[str, ...]:
    if not isinstance(players, list | tuple) or [isinstance(name, str) for name in players] != [True] * 4:
        raise ValueError(f"players must be four names, one a seat, not {players!r:.100}")
    return tuple(players)


def first_dealer(table: Any) -> int:
    return int(table["opener"] - (table["round"] + table["dealer_to_opener"]) * table["direction"]) % 4


@functools.lru_cache(64)
def fresh_table(rules: Rules) -> Array:
    """A lone table under `rules`, not yet dealt. Copy it before use."""
    state = np.zeros(1, TABLE)
    set_rules(state, rules)
    return state


def _actions_of(table: Any) -> tuple[int, ...]:
    callers = (table["opener"] + np.arange(4) * table["direction"]) % 4
    return (*(CALL_ZERO + table["calls"][callers]).tolist(), *table["cards"].tolist())[: table["step"]]


def _check_deal(deal: Sequence[Sequence[int]], number: int) -> None:
    if len(deal) != 4:
        raise ValueError(f"deal {number} has {len(deal)} hands: give four, one a seat")
    for seat, hand in enumerate(deal):
        if len(hand) != 13:
            raise ValueError(f"deal {number} gives seat {seat} {len(hand)} cards: give it 13")
    if (cards := sorted(chain.from_iterable(deal))) != _DECK:
        repeated, missing = max(cards, key=cards.count), min(set(_DECK).difference(cards))
        raise ValueError(
            f"deal {number} repeats {card_name(repeated)} and lacks {card_name(missing)}: "
            "deal each of the 52 cards once"
        )


@jit
def _begin(tables: Array, dealer: int) -> None:
    start_match(tables[0], dealer)


@jit
def _replay(tables: Array, deal: Array, actions: Array) -> int:
    """Deal and play a round at a lone table. Returns the first illegal move, or -1."""
    table = tables[0]
    for seat in range(4):
        table.hand[seat] = 0
        for card in deal[seat]:
            table.hand[seat] |= 1 << card
    for move in range(len(actions)):
        if not is_legal(table, actions[move]):
            return move
        play(table, actions[move])
    if table.step == STEPS:
        finish_round(table)
    return -1
