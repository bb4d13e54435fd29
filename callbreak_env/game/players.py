"""The one type of player, and the one loop that moves players at tables.

Whatever a user brings is adapted to a `Player` once, by `bots.player_for`. From there on, every env, the
arena, the trainer, the terminal, the search and the server treat all players alike.
"""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from callbreak_env.arrays import Array, OwnsArrays, is_lone
from callbreak_env.game.memory import EnvNumber, Follower, Seats
from callbreak_env.game.seating import luck, styles
from callbreak_env.game.views import Rows, Views
from callbreak_env.rules import Rules

Draws: TypeAlias = Literal["luck", "style"]  # a number in [0, 1) for each move, or an int64 for each match
Streams: TypeAlias = Mapping[Draws, Callable[[Any, Array], Array]]  # from tables and rows, to their draws
TABLE_STREAMS: Streams = {"luck": luck, "style": styles}  # so that the batch makes no difference to a match
ONLY_TABLE = np.zeros(1, np.int64)


class Turn(NamedTuple):
    """What a player is told beside its views."""

    seats: Seats | None = None  # where each view is from, if the player remembers
    drawn: Array | None = None  # for each view, what the player draws. If None, it uses its own seed
    deadline: float = math.inf  # on the monotonic clock, for a search
    lone: bool = False  # there is one table, so a user's `act` gets no batch
    steady: bool = False  # one position must get one answer, so nothing is sampled


ANYWHERE = Turn()


class Player:
    """A bot as the package sees it: `decide`, and what a caller must know to seat it."""

    name: str | None = None
    history = False  # whether its views need the earlier rounds
    remembers = False  # whether it keeps something for each seat, from turn to turn
    draws: Draws | None = None  # what it takes from its table's random stream
    pure = False  # whether it is quick, and its moves follow from its views and their draws alone
    searches = False  # whether it fits its work to a deadline
    slow = False  # whether a move takes too long for it to sit in a search's playouts
    one_table_at_a_time = False  # whether it needs an instance for each seat, and its turns in order
    remote = False  # whether another program makes its moves
    usual_rules: Rules | None = None  # those that it assumes, if it cannot be told others
    faults: Mapping[str, int] = MappingProxyType({})  # counts of the moves that were made for it

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        """A legal action for each view."""
        raise NotImplementedError

    def act(self, obs: Mapping[str, Any]) -> Any:
        """If it remembers, each row of a batch must stay with its table from call to call."""
        views = self.views_of(obs)
        actions = self.decide(views, Turn(self._follower.seats(views)) if self.remembers else ANYWHERE)
        return int(actions[0]) if is_lone(obs) else actions

    def act_at(self, obs: Mapping[str, Any], seats: Seats) -> Array:
        return self.decide(self.views_of(obs), Turn(seats))

    def views_of(self, obs: Mapping[str, Any]) -> Views:
        return Views.from_observation(obs)

    @functools.cached_property
    def _follower(self) -> Follower:
        return Follower()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{f' {self.name}' if self.name else ''}>"


class Players(OwnsArrays):
    """The players at `count` tables, by number. None means one table, which is asked about alone.

    What players remember here is kept under `env`, or else under new numbers, which go with this object."""

    def __init__(
        self,
        count: int | None,
        players: Mapping[int, Player] = {},
        streams: Streams = TABLE_STREAMS,
        env: int | None = None,
    ) -> None:
        self.by_number: dict[int, Player] = {}
        self._envs: dict[int, int] = {}
        self._plain_turn, self._streams, self._env = Turn(lone=count is None), streams, env
        self._asked = np.zeros((count or 1, 4), np.bool_)  # in this match, by table and seat
        self._lone_view: Views | None = None
        self.seat(players)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lone_view": None}

    def seat(self, players: Mapping[int, Player], staying: Iterable[int] = ()) -> None:
        """These take the place of all but the numbers `staying`."""
        kept = sorted(self.by_number.keys() & staying)
        env = EnvNumber.new() if self._env is None else self._env
        self.by_number = {number: self.by_number[number] for number in kept} | dict(players)
        self._envs = {number: self._envs[number] for number in kept} | dict.fromkeys(players, env)

    def joined_by(self, players: Mapping[int, Player], count: int) -> "Players":
        """These players and more, at `count` other tables."""
        return Players(count, self.by_number | dict(players), self._streams)

    @property
    def want_history(self) -> bool:
        return any(player.history for player in self.by_number.values())

    @property
    def are_pure(self) -> bool:
        """Whether threads may ask them at once."""
        return all(player.pure for player in self.by_number.values())

    @property
    def usual_rules(self) -> Rules | None:
        return next(filter(None, (player.usual_rules for player in self.by_number.values())), None)

    def new_match(self, chosen: Array) -> None:
        self._asked[chosen] = False

    def close(self) -> None:
        """Free what each `Memory` keeps for these tables."""
        for env in self._envs.values():
            if isinstance(env, EnvNumber):
                env.free()

    def move(self, tables: Rows, movers: Array, actions: Array) -> Array:
        """Fill in `actions` wherever `movers` has the number of one of these players."""
        for number in self.by_number:
            if (rows := (movers == number).nonzero()[0]).size:
                actions[rows] = self.ask(number, tables, rows)
        return actions

    def ask(self, number: int, tables: Rows, rows: Array = ONLY_TABLE, turn: Turn | None = None) -> Array:
        """One player's moves at these tables. It is shown only what the seat in turn knows."""
        player, turn = self.by_number[number], turn or self._plain_turn
        views = tables.views(rows, self._lone_view, player.history)
        self._lone_view = views if self._plain_turn.lone else None  # allocating one would slow a lone table
        if player.draws and player.draws in self._streams:
            turn = turn._replace(drawn=self._streams[player.draws](tables, rows))
        if player.remembers:
            first, self._asked[rows, views.turn] = ~self._asked[rows, views.turn], True
            turn = turn._replace(seats=Seats(self._envs[number], rows.copy(), views.turn.copy(), first))
        try:
            return player.decide(views, turn)
        except Exception as error:
            if player.name:
                error.add_note(f"raised by the bot {player.name}")
            raise
