"""One match as data, and as a line of JSON: written in one way, read as people type it."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

from callbreak_env.cards import ACTIONS, CALL_ZERO, CARDS, call_action, card_name, parse_card, parse_cards
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.game import Game
from callbreak_env.game.moves import Moves, Replay
from callbreak_env.rules import Rules, as_rules

PLAYERS = ("player_0", "player_1", "player_2", "player_3")
VERSION = 1
OPENING = f'{{"version":{VERSION},"rules":'  # of every line that `to_line` writes
IS_A_LIST = "a record is a JSON object, and this is an array: put each match on a line, as jq -c '.[]' does"
_KEYS = ("version", "rules", "dealer", "players", "deals", "actions", "finished")  # the last is not read
_NAMES = [card_name(card) for card in range(CARDS)]
_WRITTEN: list[str | int] = [*_NAMES, *range(1, ACTIONS - CALL_ZERO)]  # by action
_CARDS = {name: card for card, name in enumerate(_NAMES)}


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
        return cls.from_moves(game.rules, game.moves_so_far(), players)

    @classmethod
    def from_moves(cls, rules: Rules, moves: Moves, players: Sequence[str]) -> Self:
        return cls(rules, moves.dealer, _four_names(players), moves.deals, moves.actions)

    def game(self, moves: int | None = None, observation_version: int | None = None) -> Game:
        """The match after `moves` calls and cards, or after all of them. It can be played on."""
        game = Game(
            self.rules, seed=0, hands=self.deals, dealer=self.dealer, observation_version=observation_version
        )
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
        self.replay()

    def replay(self, reward: str = "score") -> Replay:
        return Replay(self.rules, Moves(self.dealer, self.deals, self.actions), reward)


def _four_names(players: Any) -> tuple[str, ...]:
    if not isinstance(players, list | tuple) or [isinstance(name, str) for name in players] != [True] * 4:
        raise ValueError(f"players must be four names, one a seat, not {players!r:.100}")
    return tuple(players)


def to_line(record: Record) -> str:
    """In ASCII, so that names survive a pipe or an editor of any encoding."""
    fields = {
        "version": VERSION,
        "rules": vars(record.rules),
        "dealer": record.dealer,
        "players": record.players,
        "deals": [[" ".join([_NAMES[card] for card in hand]) for hand in deal] for deal in record.deals],
        "actions": [[_WRITTEN[action] for action in actions] for actions in record.actions],
    }
    return json.dumps(fields, separators=(",", ":"))


def from_fields(given: object) -> Record:
    """The checked record that one JSON value spells."""
    if isinstance(given, list):
        raise ValueError(IS_A_LIST)
    if not isinstance(given, dict):
        raise ValueError(f"a record is a JSON object on a line of its own, not {given!r:.40}")
    fields = {name.strip().lower(): _unquoted(value) for name, value in given.items()}
    if "version" in fields and whole_number("version", fields["version"], 1) > VERSION:
        raise ValueError(
            f"this record has version {fields['version']}, and the newest known here is {VERSION}: "
            "upgrade callbreak-env"
        )
    if missing := [key for key in ("version", "dealer", "deals", "actions") if key not in fields]:
        raise ValueError(f"this is not a whole record: it lacks {', '.join(map(repr, missing))}")
    for name in fields:
        choose("key", name, _KEYS)
    record = Record(
        rules=_rules(json.dumps(fields.get("rules"))),
        dealer=whole_number("dealer", fields["dealer"], 0, 3),
        players=PLAYERS if fields.get("players") is None else _four_names(fields["players"]),
        deals=tuple(_deal(deal, n) for n, deal in enumerate(_list(fields["deals"], "deals"), 1)),
        actions=tuple(_actions(moves, n) for n, moves in enumerate(_list(fields["actions"], "actions"), 1)),
    )
    record.check()
    return record


@functools.lru_cache(64)  # a file's matches mostly share their rules
def _rules(text: str) -> Rules:
    given = json.loads(text)
    return as_rules({name: _unquoted(given[name]) for name in given} if isinstance(given, dict) else given)


def _unquoted(value: Any) -> Any:
    """Some tools write every number as text."""
    return int(value) if isinstance(value, str) and value.strip().isdecimal() and len(value) < 9 else value


def _list(value: object, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{name} must be a list, not {value!r:.40}")
    return value


def _deal(deal: object, number: int) -> tuple[tuple[int, ...], ...]:
    hands = []
    for seat, hand in enumerate(_list(deal, f"deal {number}")):
        try:
            hands.append(tuple([_CARDS[name] for name in hand.split()]))
        except (KeyError, AttributeError):
            try:
                hands.append(tuple(parse_cards(hand if isinstance(hand, str) else _list(hand, "a hand"))))
            except ValueError as error:
                raise ValueError(f"deal {number}, seat {seat}: {error}") from None
    return tuple(hands)


def _actions(moves: object, number: int) -> tuple[int, ...]:
    if isinstance(moves, str):
        moves = moves.replace(",", " ").split()
    actions: list[int] = []
    try:
        for move in _list(moves, "a round's actions"):
            actions.append(_CARDS[move] if type(move) is str and move in _CARDS else _action(move))
    except ValueError as error:
        raise ValueError(f"round {number}, move {len(actions) + 1}: {error}") from None
    return tuple(actions)


def _action(move: Any) -> int:
    """A number is a call, and anything else a card."""
    if isinstance(move, str):
        move = _unquoted(move)
    return parse_card(move) if isinstance(move, str) else call_action(move)
