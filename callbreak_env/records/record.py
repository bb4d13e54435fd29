"""One match as data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

from callbreak_env.errors import whole_number
from callbreak_env.game.game import Game
from callbreak_env.game.moves import Moves, check_moves
from callbreak_env.rules import Rules

PLAYERS = ("player_0", "player_1", "player_2", "player_3")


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
        return cls(rules, moves.dealer, four_names(players), moves.deals, moves.actions)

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
        check_moves(self.rules, Moves(self.dealer, self.deals, self.actions))


def four_names(players: Any) -> tuple[str, ...]:
    if not isinstance(players, list | tuple) or [isinstance(name, str) for name in players] != [True] * 4:
        raise ValueError(f"players must be four names, one a seat, not {players!r:.100}")
    return tuple(players)
