"""Rounds played out to their end with every hand in sight, where each seat plays from its own view.

`move_values` has the careful player in every seat. In `Playouts`, each seat has a kind of player. The
beliefs' kinds all play in compiled code, with the rollout network for a strong player. A line waits only
where any other bot is to choose, and that bot is then asked about all such lines at once.
"""

import copy
from collections.abc import Callable
from typing import Self

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.game.players import Player, Players
from callbreak_env.game.views import Rows
from callbreak_env.heuristics.players import easy_card
from callbreak_env.heuristics.varied import varied_action
from callbreak_env.kernel.batch import play_all
from callbreak_env.kernel.bits import lowest, size
from callbreak_env.kernel.careful import careful_action, play_out
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import distinct_cards
from callbreak_env.kernel.table import play
from callbreak_env.policy.beliefs import EASY, KINDS, NORMAL, STYLES, VARIED
from callbreak_env.policy.reward import reward
from callbreak_env.policy.rollout import Rollout, rollout_card, scratch, shipped_rollout

GIVEN = KINDS  # the kind of a seat where the caller's own bot sits


@jit
def move_values(deals: Array, rows: Array, moves: Array, match_weight: float) -> Array:
    """At [n, k], the mover's reward after `moves[n, k]` on `deals[rows[n]]`, or 0 where the move is -1."""
    values, ending = np.zeros(moves.shape), deals[:1].copy()
    for n, row in enumerate(rows):
        for k in range(moves.shape[1]):
            if moves[n, k] >= 0:
                ending[0] = deals[row]
                play(ending[0], moves[n, k])
                play_out(ending[0])
                values[n, k] = reward(ending[0], deals[row].turn, match_weight)
    return values


@jit
def margins_of(deals: Array, moves: Array) -> Array:
    """The mover's margin after each of the same `moves` on every deal, (deals, moves)."""
    everywhere = moves.repeat(len(deals)).reshape(len(moves), len(deals)).T.copy()
    return move_values(deals, np.arange(len(deals)), everywhere, 0.0)


@jit
def _advance(tables: Array, kinds: Array, rows: Array, moves: Array, network: Rollout) -> Array:
    """In each of `rows`, make its move unless that is -1, and play on. Gives those that wait for GIVEN."""
    room, waiting, count = scratch(), np.empty_like(rows), 0
    for n, row in enumerate(rows):
        table, action = tables[row], moves[n]
        if action >= 0:
            play(table, action)
        while table.step < STEPS:
            kind = kinds[row, table.turn]
            if kind == GIVEN:
                if table.step < CALLS or size(distinct_cards(table)) > 1:
                    waiting[count], count = row, count + 1
                    break
                action = lowest(distinct_cards(table))
            elif kind >= VARIED:
                action = varied_action(table, STYLES[kind - VARIED], 0.0)
            elif kind == NORMAL or table.step < CALLS:
                action = careful_action(table)
            else:
                action = easy_card(table) if kind == EASY else rollout_card(table, network, room)
            play(table, action)
    return waiting[:count]


@jit
def _rewards(tables: Array, seats: Array, match_weight: float) -> Array:
    return np.array([reward(tables[row], seats[row], match_weight) for row in range(len(tables))])


class Playouts(Rows):
    """Rounds with every hand in sight. `players`, (N, 4), has a number for each seat, which for `play_out` is
    its kind, and `given` sits wherever that is GIVEN. `match_weight` says what a round's reward is."""

    def __init__(
        self,
        state: Array,
        players: Array,
        match_weight: float,
        history: Array | None = None,
        given: Player | None = None,
    ) -> None:
        super().__init__(state, history=history)
        self.players, self.match_weight, self.given = players, match_weight, given

    @property
    def movers(self) -> Array:
        """The player in turn on each line."""
        return self.players[np.arange(len(self)), self.turn]

    def copies(self, rows: Array) -> Self:
        lines = copy.copy(self)
        lines.state, lines.players = self.state.take(rows), self.players[rows]  # `take` copies records whole
        lines.history = None if self.history is None else self.history.take(rows)
        return lines

    def play(self, actions: Array) -> None:
        """Play legal actions. A finished round stays as it ends."""
        play_all(self.state, actions)

    def play_out(self, seats: Array) -> Array:
        """Finish every round. Gives the reward of `seats`, one seat on each line. If the `given` bot has a
        memory, that begins here, and it is not asked about a forced move."""
        players = Players(len(self), {} if self.given is None else {GIVEN: self.given})
        self.finish(self.players, lambda rows: players.ask(GIVEN, self, rows))
        return _rewards(self.state, seats, self.match_weight)

    def finish(self, kinds: Array, choose: Callable[[Array], Array]) -> None:
        """Play on by each seat's kind. `choose` gives the moves in the rows that wait for GIVEN."""
        rows, moves = np.arange(len(self)), np.full(len(self), -1)
        while len(rows := _advance(self.state, kinds, rows, moves, shipped_rollout())):
            moves = choose(rows)
