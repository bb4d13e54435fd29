"""The tables that a worker trains on, each under rules of its own."""

import zlib
from typing import Any

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.history import blank_history, remember
from callbreak_env.game.views import blank_rows, version_for
from callbreak_env.kernel import batch
from callbreak_env.kernel.bits import SPADES, branch, draw, fraction, size, under
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, finish_round, stands
from callbreak_env.rules import REDEALS, SWITCHES, Rules, as_rules
from callbreak_env.search.playouts import Playouts
from callbreak_training.config import MIXED, Config
from callbreak_training.simulation import all_hands

HOUSE_RULES: dict[str, tuple[Any, ...]] = {
    "min_call": (2, 2, 2, 3),
    "trump_to_win": (True,),
    "no_spade_opening": (True,),
    "overtricks": ("nothing",),
    "big_call_score": (13, 16),
    "redeal": REDEALS[1:],
}
RARE_HANDS = 0.04  # the share of rounds in which one seat is given a long suit of spades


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
def _next_round(tables: Array) -> None:
    for row in range(len(tables)):
        if finish_round(tables[row]):
            batch.next_match(tables[row], tables[:0])
        stream = branch(tables[row].key, tables[row].hand[0])
        if fraction(stream) < RARE_HANDS:
            _stack_spades(tables[row], stream)


class TrainingTables(Playouts):
    """They stand at different rounds of their matches, so that every update sees every stage."""

    def __init__(self, config: Config, rng: np.random.Generator, history: bool = False) -> None:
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
        self.history = blank_history(len(self)) if history else None

    def _arrays(self) -> dict[str, Array]:
        """What lasts from round to round, under names that tell its layout in memory."""
        arrays = {"tables": self.state}
        if self.history is not None:
            arrays |= {"history": self.history, "players": self.players}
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
        """Tables that a release with another layout saved are passed over, and new matches begin."""
        if (arrays := self._arrays()).keys() <= saved.keys():
            for name, array in arrays.items():
                array.view(np.uint8).data.cast("B")[:] = zlib.decompress(saved[name].data)

    def play(self, actions: Array) -> None:
        if self.history is not None:
            remember(self.state, actions, self.history)
        super().play(actions)

    def next_round(self) -> None:
        _next_round(self.state)
        if self.history is not None:
            self.history[self.round == 0] = blank_history(1)

    def tricks_won(self, rows: Array, seats: Array) -> Array:
        return self.state["won"][rows, seats]

    def playout_rewards(self, rows: Array, actions: Array) -> Array:
        return all_hands.playout_rewards(self.state, rows, actions, self.match_weight)

    def settle(self) -> tuple[Array, Array]:
        return all_hands.settle(self.state, self.match_weight)
