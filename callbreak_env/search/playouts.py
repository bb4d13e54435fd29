"""The values of some moves on some deals. Each deal's luck is the same for every move.

`move_values` has the careful player finish each round, all in compiled code. Networks move a whole batch at a
time, so for them `Playouts` plays its rounds in step: for a few tricks, after which a critic judges the rest.
That leaves out the later tricks' luck too.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.game.views import Rows
from callbreak_env.kernel.batch import play_all
from callbreak_env.kernel.careful import play_out
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import play
from callbreak_env.policy.critic import HABITS_SCALE, critic_inputs
from callbreak_env.policy.reward import reward

Move: TypeAlias = Callable[["Playouts"], Array]  # the next action on each line
Critic: TypeAlias = Callable[[Array], Array]  # from `critic_inputs` to the four seats' values


@jit
def move_values(deals: Array, rows: Array, moves: Array, match_weight: float) -> Array:
    """At [n, k], the mover's reward after `moves[n, k]` on `deals[rows[n]]`, or 0 where the move is -1."""
    values, scratch = np.zeros(moves.shape), deals[:1].copy()
    for n, row in enumerate(rows):
        for k in range(moves.shape[1]):
            if moves[n, k] >= 0:
                scratch[0] = deals[row]
                play(scratch[0], moves[n, k])
                play_out(scratch[0])
                values[n, k] = reward(scratch[0], deals[row].turn, match_weight)
    return values


@jit
def margins_of(deals: Array, moves: Array) -> Array:
    """The mover's margin after each of the same `moves` on every deal, (deals, moves)."""
    everywhere = moves.repeat(len(deals)).reshape(len(moves), len(deals)).T.copy()
    return move_values(deals, np.arange(len(deals)), everywhere, 0.0)


@jit
def _rewards(tables: Array, seats: Array, match_weight: float) -> Array:
    return np.array([reward(tables[row], seats[row], match_weight) for row in range(len(tables))])


class Playouts(Rows):
    """Rounds that are played in step, with every hand in sight. `players`, (N, 4), is 0 where the policy
    sits, and `match_weight` says what a round's reward is."""

    def __init__(
        self, state: Array, players: Array, match_weight: float, history: Array | None = None
    ) -> None:
        super().__init__(state, history=history)
        self.players, self.match_weight = players, match_weight

    @property
    def step(self) -> int:
        return int(self.state["step"][0])

    @property
    def movers(self) -> Array:
        """The player in turn on each line."""
        return self.players[np.arange(len(self)), self.turn]

    def copies(self, rows: Array) -> "Playouts":
        as_bytes = self.state.view(np.uint8).reshape(len(self), -1)  # much quicker to copy than records
        state, history = as_bytes[rows].view(self.state.dtype)[:, 0], self.history
        return Playouts(
            state, self.players[rows], self.match_weight, None if history is None else history.take(rows)
        )

    def play(self, actions: Array) -> None:
        """Play legal actions. A finished round stays as it ends."""
        play_all(self.state, actions)

    def seats_from(self, rows: Array, seats: Array) -> Array:
        """All four seats in play order, from each of `seats` on."""
        in_order: Array = seats[:, None] + self.state["direction"][rows, None] * np.arange(4)
        return in_order % 4

    def critic_inputs(self, rows: Array) -> Array:
        inputs = critic_inputs(self.state, rows, self.players, self.match_weight)
        self.write_habits(rows, inputs)
        inputs[:, -TABLE_HABITS:] *= HABITS_SCALE
        return inputs

    def look_ahead(self, cards: Array, tricks: int, move: Move, critic: Critic) -> Array:
        """Play `cards`, and then by `move` until `tricks` tricks have been finished, this one included.
        Gives each line's value to the seat that played its card."""
        seats, stop = self.turn.copy(), (self.step // 4 + tricks) * 4
        self.play(cards)
        if stop >= STEPS - 4:  # the last trick plays itself
            return self.play_out(seats, move)
        while self.step < stop:
            self.play(move(self))
        return self._judged(seats, move, critic)

    def play_out(self, seats: Array, move: Move) -> Array:
        """Play by `move` to the end of the round. Gives the reward of `seats`, one seat on each line."""
        while self.step < STEPS:
            self.play(move(self))
        return _rewards(self.state, seats, self.match_weight)

    def _judged(self, seats: Array, move: Move, critic: Critic) -> Array:
        """The critic has met only the policy's turns, so a line where another player is in turn plays on."""
        values, ready = np.empty(len(self), np.float32), self.movers == 0
        if len(rows := np.flatnonzero(ready)):
            own = self.seats_from(rows, self.turn[rows]) == seats[rows, None]
            values[rows] = critic(self.critic_inputs(rows))[own]
        if len(rows := np.flatnonzero(~ready)):
            rest = self.copies(rows)
            rest.play(move(rest))
            values[rows] = Playouts._judged(rest, seats[rows], move, critic)
        return values
