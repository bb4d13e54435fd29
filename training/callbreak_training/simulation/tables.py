"""The tables that a worker trains on, each under rules of its own."""

import zlib
from typing import Any, Self

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO
from callbreak_env.game.history import TABLE_HABITS, blank_history, remember
from callbreak_env.game.players import Players
from callbreak_env.game.seating import NOBODY
from callbreak_env.game.views import blank_rows, version_for
from callbreak_env.kernel import batch
from callbreak_env.kernel.bits import SPADES, branch, draw, fraction, size, under
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, deal, finish_round, seat_after, stands
from callbreak_env.rules import REDEALS, SWITCHES, Rules, as_rules
from callbreak_env.search.playouts import GIVEN, Playouts, move_values
from callbreak_training.config import MIXED, Config
from callbreak_training.simulation import all_hands
from callbreak_training.simulation.critic import HABITS_SCALE, critic_inputs

HOUSE_RULES: dict[str, tuple[Any, ...]] = {
    "min_call": (2, 2, 2, 3),
    "trump_to_win": (True,),
    "no_spade_opening": (True,),
    "overtricks": ("nothing",),
    "big_call_score": (13, 16),
    "redeal": REDEALS[1:],
}
RARE_HANDS = 0.04  # the share of rounds in which one seat is given a long suit of spades
ENDINGS = 0.4  # the chance that a finished match is given another last round, where the last call is trained
CLOSE = 20, 90  # tenths of a point: the least and the most over which such an ending's totals are spread


def mixed_rules(rng: np.random.Generator) -> Rules:
    """The standard game over five rounds is the commonest, and every other table turns up."""
    house = {name: values for name, values in HOUSE_RULES.items() if rng.random() < 0.2}
    switches: dict[str, Any] = {name: rng.random() < 0.3 for name in SWITCHES}
    switches |= {name: values[rng.integers(len(values))] for name, values in house.items()}
    switches = switches if rng.random() < 0.65 else {}
    rounds = 5 if rng.random() < 0.8 else int(rng.choice([1, 2, 3, 4, 7, 10, 20]))
    return Rules(rounds=rounds, max_call=int(rng.choice([8, 13])), **switches)


@jit
def _stack_spades(table: Table, stream: int) -> None:
    """Swap some of one seat's side cards for the other seats' spades, unless `redeal` would then apply."""
    lucky, hands = under(branch(stream, 0), 4), table.hand.copy()
    taken = SPADES & ~hands[lucky]
    taken = draw(taken, min(1 + under(branch(stream, 1), 10), size(taken)), branch(stream, 2))
    for seat in range(4):
        lost = hands[seat] & taken if seat != lucky else 0
        swapped = lost | draw(hands[lucky] & ~SPADES, size(lost), branch(stream, 3 + seat))
        hands[seat] ^= swapped
        hands[lucky] ^= swapped
    if stands(table, hands):
        table.hand[:] = hands


@jit
def _deal_ending(table: Table, stream: int) -> None:
    """One more last round for the same players, with the totals close. Whole matches seldom end so."""
    spread = CLOSE[0] + under(branch(stream, 4), CLOSE[1] - CLOSE[0])
    for seat in range(4):
        total = under(branch(stream, seat), spread)
        table.totals[seat] = total if table.overtricks else total // 10 * 10
    table.round, table.opener = table.round + 1, seat_after(table, table.opener, 1)
    deal(table)


@jit
def _next_round(tables: Array, endings: float) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if finish_round(table):
            stream = branch(table.key, table.played[0])
            if fraction(stream) < endings:
                _deal_ending(table, stream)
            else:
                batch.next_match(table, tables[:0])
        stream = branch(table.key, table.hand[0])
        if fraction(stream) < RARE_HANDS:
            _stack_spades(table, stream)


class TrainingTables(Playouts):
    """They stand at different rounds of their matches, so that every update sees every stage.

    By seat, `styles` has a random stream for its player's ways, and `unread` keeps its habits at 0."""

    history: Array

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        rules = [
            mixed_rules(rng) if config.rules == MIXED else as_rules(config.rules)
            for _ in range(config.tables)
        ]
        state = np.concatenate([blank_rows(each) for each in rules])
        super().__init__(state, np.zeros((len(state), 4), np.int64), config.match_weight)
        self.version = version_for(rules)
        batch.set_keys(self.state, int(rng.integers(2**63)), np.arange(len(self)))
        batch.restart(self.state, self.state[:0], np.ones(len(self), np.bool_))
        self.state["round"] = rng.integers(self.state["rounds"].astype(np.int64))
        self.history = blank_history(len(self))
        self.styles, self.unread = np.zeros_like(self.players), np.zeros(self.players.shape, np.bool_)
        self._stakes = all_hands.Stakes(config.match_weight, config.last_call_weight)
        self._self_play = not config.against
        self._endings = ENDINGS * (config.last_call_weight > 0 and self._self_play)

    def _arrays(self) -> dict[str, Array]:
        """What lasts from round to round, under names that tell its layout in memory."""
        arrays = {"tables": self.state, "history": self.history}
        arrays |= {"seated": self.players, "styles": self.styles, "unread": self.unread}
        return {
            f"{name}.{zlib.crc32(str((len(self), array.dtype.descr)).encode()):08x}": array
            for name, array in arrays.items()
        }

    def saved(self) -> dict[str, Array]:
        return {
            name: np.frombuffer(zlib.compress(array.view(np.uint8).data, 1), np.uint8)
            for name, array in self._arrays().items()
        }

    def restore(self, saved: dict[str, Array]) -> None:
        """What a release with another layout saved is passed over, and begins anew."""
        for name, array in self._arrays().items():
            if name in saved:
                array.view(np.uint8).data.cast("B")[:] = zlib.decompress(saved[name].data)

    def copies(self, rows: Array) -> Self:
        lines = super().copies(rows)
        lines.styles, lines.unread = self.styles[rows], self.unread[rows]
        return lines

    def positions(self, rows: Array) -> Array:
        """These tables as they stand, each as a row of bytes."""
        return self.state.take(rows).view(np.uint8).reshape(-1, self.state.itemsize)

    def copies_at(self, rows: Array, positions: Array) -> Self:
        """These tables' players and history, at later `positions` of the same round."""
        lines = self.copies(rows)
        lines.state = positions.view(self.state.dtype)[:, 0]
        return lines

    def play(self, actions: Array) -> None:
        remember(self.state, actions, self.history)
        super().play(actions)

    def next_round(self) -> None:
        _next_round(self.state, self._endings)
        self.history[self.round == 0] = blank_history(1)
        self.history["habits"][self.unread] = 0

    def seats_from(self, rows: Array, seats: Array) -> Array:
        """All four seats in play order, from each of `seats` on."""
        in_order: Array = seats[:, None] + self.state["direction"][rows, None] * np.arange(4)
        return in_order % 4

    def critic_inputs(self, rows: Array) -> Array:
        inputs = critic_inputs(self.state, rows, self.players, self.match_weight)
        self.write_habits(rows, inputs)
        inputs[:, -TABLE_HABITS:] *= HABITS_SCALE
        return inputs

    def tricks_won(self, rows: Array, seats: Array) -> Array:
        return self.state["won"][rows, seats]

    def traits(self) -> Array:
        """`network.TRAITS` by seat, (N, 4, 3), once the round is played. A pool's bots may be of any kind."""
        by_rules = np.where(self._self_play, self.players > 0, -1)
        margins = all_hands.rewards(self.state, all_hands.Stakes())
        no_more, outscores = self.state["won"] <= self.state["calls"], margins > 0
        return np.stack([by_rules, no_more, outscores], axis=2).astype(np.float32)

    def playout_rewards(self, rows: Array, actions: Array) -> Array:
        """The mover's reward after each card, less its reward after the first, if the rollout policy then
        finishes the real deal in every seat."""
        cards = np.where(actions <= CALL_ZERO, actions, -1)
        values = move_values(self.state, rows, cards, self.match_weight)
        return np.where(cards >= 0, values - values[:, :1], 0.0).astype(np.float32)

    def rewards_after(self, actions: Array, players: Players) -> Array:
        """Play these actions, and finish the round with each seat's own player. Gives the movers' rewards."""
        seats, calling, moves = self.turn.copy(), self.calling, np.empty_like(actions)

        def choose(rows: Array) -> Array:
            return players.move(self, np.where(self.over, NOBODY, self.movers), moves)[rows]

        self.play(actions)
        self.finish(np.full_like(self.players, GIVEN), choose)
        return self.paid(np.arange(len(self)), seats, calling)

    def paid(self, rows: Array, seats: Array, for_calls: Array) -> Array:
        return all_hands.paid(self.state, rows, seats, for_calls, self._stakes)

    def rewards(self) -> Array:
        return all_hands.rewards(self.state, self._stakes)

    def hindsight(self) -> Array:
        return all_hands.hindsight(self.state, self._stakes)
