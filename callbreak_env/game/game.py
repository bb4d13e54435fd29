"""One match, in readable form: for people who write their own bots or search."""

import copy
import pkgutil
from typing import Any, NamedTuple, Self

import numpy as np

from callbreak_env.arrays import Array, Observation, first_of
from callbreak_env.cards import ACTIONS, CALLS, STEPS, members
from callbreak_env.errors import IllegalActionError, as_integer, whole_number
from callbreak_env.game.history import history_of
from callbreak_env.game.moves import Moves, moves_at
from callbreak_env.game.positions import Start
from callbreak_env.game.redeal import redeal
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Play, View, Views, stream_of, tricks_of
from callbreak_env.kernel import batch
from callbreak_env.kernel.reasons import broken_rule
from callbreak_env.kernel.table import leaders, score
from callbreak_env.observations.batch import observe_one
from callbreak_env.observations.packed import PACKED_SIZE
from callbreak_env.observations.vector import SIZES
from callbreak_env.rules import Rules, RulesLike, as_rules, most_rounds

NO_REWARDS = (0.0, 0.0, 0.0, 0.0)


class Round(NamedTuple):
    """A finished round. All but `opener` and `tricks` are by seat."""

    opener: int
    hands: tuple[tuple[int, ...], ...]  # as dealt
    calls: tuple[int, ...]
    tricks: tuple[tuple[Play, ...], ...]
    won: tuple[int, ...]
    points: tuple[float, ...]


class Game:
    """A match, with every hand in sight. Seats are 0-3 clockwise; cards and actions are numbers.

    `hands` fixes the first deals, and `dealer` the first dealer, as in an env's reset options.
    """

    def __init__(
        self,
        rules: RulesLike = None,
        *,
        seed: int | None = None,
        hands: Any = None,
        dealer: int | None = None,
        observation_version: int | None = None,
    ) -> None:
        tables = Tables(None, as_rules(rules), observation_version=observation_version)
        tables.reset(seed, {"hands": hands, "dealer": dealer})
        self._sit_at(tables)

    @classmethod
    def at(cls, tables: Tables) -> Self:
        """The match at a lone table, which it shares with the caller."""
        game = cls.__new__(cls)
        game._sit_at(tables)
        return game

    def _sit_at(self, tables: Tables) -> None:
        self._tables = tables
        self._turn = None if tables.state["step"][0] == STEPS else int(tables.turn[0])

    def __repr__(self) -> str:
        doing = "call" if self.calling else f"play to trick {sum(self.won) + 1}"
        stage = "over" if self.over else f"round {self.round + 1}, seat {self.turn} to {doing}"
        return f"<Game under {self.rules}: {stage}, totals {self.totals}>"

    def _repr_png_(self) -> bytes:
        """A notebook shows the table with every hand. `render` builds on this, so it is not imported."""
        picture: bytes = pkgutil.resolve_name("callbreak_env.render.picture:as_png")(self)
        return picture

    @property
    def _table(self) -> Any:
        return self._tables.state[0]

    @property
    def rules(self) -> Rules:
        return self._tables.rules_at(0)

    @property
    def turn(self) -> int | None:
        """The seat in turn; None once the match is over."""
        return self._turn

    @property
    def over(self) -> bool:
        return self._turn is None

    @property
    def calling(self) -> bool:
        return bool(self._table["step"] < CALLS)

    @property
    def round(self) -> int:
        """The number of this round, from 0."""
        return int(self._table["round"])

    @property
    def opener(self) -> int:
        return int(self._table["opener"])

    @property
    def dealer(self) -> int:
        return int(self.opener - self._table["dealer_to_opener"] * self._table["direction"]) % 4

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """The cards that each seat still holds."""
        return tuple(map(members, self._table["hand"]))

    @property
    def calls(self) -> tuple[int | None, ...]:
        return tuple(call or None for call in self._table["calls"].tolist())

    @property
    def won(self) -> tuple[int, ...]:
        return tuple(self._table["won"].tolist())

    @property
    def tricks(self) -> tuple[tuple[Play, ...], ...]:
        """This round's finished tricks."""
        return tricks_of(self._table)[:-1]

    @property
    def trick(self) -> tuple[Play, ...]:
        """The cards on the table."""
        return tricks_of(self._table)[-1]

    @property
    def trick_winner(self) -> int:
        """The seat that is winning the trick on the table, or else that won the last one."""
        return int(self._table["winner"])

    def moves_so_far(self) -> Moves:
        """The first dealer, and the deal and the actions of each round begun."""
        return moves_at(self._tables, 0)

    @property
    def history(self) -> tuple[Round, ...]:
        """The finished rounds: the score sheet."""
        return tuple(map(self._read_round, self._tables.finished(0)))

    def _read_round(self, table: Any) -> Round:
        calls, won = tuple(table["calls"].tolist()), tuple(table["won"].tolist())
        points = tuple(self.rules.score_scale * tenths / 10 for tenths in map(score, [table] * 4, calls, won))
        hands = tuple(map(members, table["played"]))
        return Round(int(table["opener"]), hands, calls, tricks_of(table)[:-1], won, points)

    @property
    def totals(self) -> tuple[float, ...]:
        return tuple((self._table["totals"] * self.rules.score_scale / 10).tolist())

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that share first place; empty until the match is over."""
        return members(leaders(self._table)) if self.over else ()

    def legal_actions(self) -> tuple[int, ...]:
        if self._turn is None:
            return ()
        return tuple(self.observe(self._turn)["action_mask"].nonzero()[0].tolist())

    def step(self, action: int) -> tuple[float, ...]:
        """Act for the seat in turn. Returns each seat's points, which are 0 until the round ends."""
        number = action if type(action) is int else as_integer(action)
        outcome = batch.REFUSED
        if number is not None and 0 <= number < ACTIONS:
            outcome = batch.step_one(self._tables.state, number)
        if outcome == batch.REFUSED:
            raise IllegalActionError(self._tables.why_illegal(0, action))
        if outcome != batch.ROUND_ENDED:
            self._turn = outcome
            return NO_REWARDS
        rewards = self._tables.step(np.array([number]))
        self._turn = None if self._table["step"] == STEPS else int(self._table["turn"])
        return tuple(rewards[0].tolist())

    def step_or_replace(self, action: Any) -> tuple[tuple[float, ...], bool]:
        """`step` with an env's action, under its `on_illegal`. Also returns whether it was replaced."""
        if self._tables.by_option:
            action, replaced = self._option(action)
            return self.step(action), replaced
        try:
            return self.step(action), False
        except IllegalActionError:
            if self._tables.on_illegal == "raise" or self.over or as_integer(action) is None:
                raise
        self._tables.object_to(0, action)
        return self.step(self.legal_actions()[0]), True

    def _option(self, index: Any) -> tuple[int, bool]:
        (actions,), (count,) = self._tables.options()
        if self.over or (number := as_integer(index)) is None:
            raise IllegalActionError(self._tables.why_no_option(0, index))
        if 0 <= number < count:
            return int(actions[number]), False
        self._tables.object_to(0, number, stacklevel=5)
        return int(actions[0]), True

    def as_start(self) -> Start:
        """This position, with the deals still to come, for a reset."""
        if self.over:
            raise ValueError("the position's match is over: give a Game that is still in play")
        state, deals = self._tables.state.copy(), np.zeros((most_rounds(self.rules), 4), np.int64)
        batch.later_deals(state.copy(), self._tables.deals, deals)
        return Start(self.rules, state, deals, self._tables.finished(0), self.keep_history().copy())

    def broken_rule(self, action: int) -> str:
        """The rule that forbids an illegal action, in words."""
        return broken_rule(self._table, action)

    def deal(self, hands: Any) -> None:
        """Put these cards, shaped (4, 13), in place of a round's deal, before its first call."""
        self._table["hand"] = (1 << np.asarray(hands)).sum(axis=1)

    def keep_history(self) -> Array:
        """The table's history. It is worked out when it is first wanted, and kept up from then on."""
        if self._tables.history is None:
            self._tables.history = history_of(self._tables.finished(0)[:, None].copy())
        return self._tables.history

    def _history_of(self, seat: int) -> Observation:
        self.keep_history()
        return first_of(self._tables.observe_history(np.array([seat])))

    def observe(self, seat: int, history: bool = False, packed: bool = False) -> Observation:
        """What `seat` sees, as every env gives it. `history` adds `moves` and `habits`."""
        if type(seat) is not int or not 0 <= seat < 4:
            seat = whole_number("seat", seat, 0, 3)
        version, mask = self._tables.version, np.empty(ACTIONS, np.int8)
        obs = np.empty(PACKED_SIZE, np.uint8) if packed else np.empty(SIZES[version], np.float32)
        observe_one(self._tables.state, seat, version, obs, mask)
        seen: Observation = {"observation": obs, "action_mask": mask}
        return seen | self._history_of(seat) if history else seen

    def observe_options(self, seat: int, history: bool = False) -> tuple[Observation, Array]:
        """The options view of `seat`, and the action behind each option."""
        view, actions = self._tables.observe_options(np.array([whole_number("seat", seat, 0, 3)]))
        return first_of(view) | (self._history_of(seat) if history else {}), actions[0]

    def mover_view(self) -> Views:
        """What the seat in turn knows, as `bots.ask` takes it."""
        self.keep_history()
        return self._tables.views()

    def view(self, seat: int, history: bool = False) -> View:
        return View.from_observation(self.observe(seat, history))

    def clone(self) -> Self:
        """A copy that plays on apart from this one, with the same later deals."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _tables=copy.copy(self._tables))
        return twin

    __copy__ = clone

    def redeal(self, seat: int, seed: int | None = None) -> Self:
        """A copy that `seat` cannot tell from this game, with all that it has not seen drawn anew:
        the other hands, any calls still hidden, and the later deals."""
        seat, stream = whole_number("seat", seat, 0, 3), stream_of(seed)
        twin = self.clone()
        redeal(twin._tables, np.array([seat]), np.array([stream]))
        return twin

    @classmethod
    def from_view(cls, view: View, seed: int | None = None) -> Self:
        """A game that fits `view`, with the viewer in seat 0 and the rest drawn as in `redeal`.
        It has the view's history, whose habits start afresh when this round ends."""
        game = cls(view.rules, seed=0, observation_version=view.rows.version)
        state = game._tables.state = view.rows.state.copy()
        made = (np.arange(4) - view.opener) % 4 < state["step"]
        state["calls"][0, made] = np.maximum(state["calls"][0, made], 1)  # `redeal` draws the hidden ones
        game._turn, game._tables.history = view.turn, view.rows.history
        return game.redeal(0, seed)


class EnvGame(Game):
    """What `env.game` gives. It follows the env's match until it is changed, and from then on it is a copy,
    so trying a move never disturbs the env."""

    def __init__(self, game: Game) -> None:
        self.__dict__ = vars(game)

    def step(self, action: int) -> tuple[float, ...]:
        twin: Game = self.clone()
        self.__dict__ = vars(twin)
        return twin.step(action)

    def deal(self, hands: Any) -> None:
        self.__dict__ = vars(twin := self.clone())
        twin.deal(hands)

    def clone(self) -> Any:
        """A plain `Game`, which follows no env."""
        game = object.__new__(Game)
        game.__dict__ = vars(self)
        return game.clone()

    def __copy__(self) -> Any:
        return self.clone()
