"""The tables that a worker trains on, each under rules of its own."""

import zlib

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.core.rows import Rows, blank_rows, version_for
from callbreak_env.kernel import batch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import finish_round
from callbreak_env.rules import SWITCHES, Rules, as_rules
from callbreak_training.config import MIXED, Config
from callbreak_training.simulation import all_hands


def mixed_rules(rng: np.random.Generator) -> Rules:
    """The standard game over five rounds is the commonest, and every other table turns up."""
    switches = {name: rng.random() < 0.35 for name in SWITCHES} if rng.random() < 0.7 else {}
    rounds = 5 if rng.random() < 0.8 else int(rng.choice([1, 2, 3, 4, 7, 10, 20]))
    return Rules(rounds=rounds, max_call=int(rng.choice([8, 13])), **switches)  # type: ignore[arg-type]


@jit
def _next_round(tables: Array) -> None:
    for row in range(len(tables)):
        if finish_round(tables[row]):
            batch.next_match(tables[row], tables[:0])


class TrainingTables(Rows):
    """They stand at different rounds of their matches, so that every update sees every stage."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        rules = [
            mixed_rules(rng) if config.rules == MIXED else as_rules(config.rules)
            for _ in range(config.tables)
        ]
        super().__init__(np.concatenate([blank_rows(each) for each in rules]), version_for(rules))
        batch.set_keys(self.state, int(rng.integers(2**63)), np.arange(len(self)))
        batch.restart(self.state, self.state[:0], np.ones(len(self), np.bool_))
        self.state["round"] = rng.integers(self.state["rounds"].astype(np.int64))
        self._match_weight = config.match_weight
        self._layout = f"tables.{zlib.crc32(str((len(self), self.state.dtype.descr)).encode()):08x}"

    def saved(self) -> dict[str, Array]:
        """The tables' bytes, compressed, under a name that tells their layout in memory."""
        return {self._layout: np.frombuffer(zlib.compress(self.state.view(np.uint8).data, 1), np.uint8)}

    def restore(self, saved: dict[str, Array]) -> None:
        """Tables that a release with another layout saved are passed over, and new matches begin."""
        if self._layout in saved:
            self.state.view(np.uint8)[:] = np.frombuffer(zlib.decompress(saved[self._layout].data), np.uint8)

    def play(self, actions: Array) -> None:
        """Play legal actions. A finished round stays until `next_round`."""
        batch.play_all(self.state, actions)

    def next_round(self) -> None:
        _next_round(self.state)

    def tricks_won(self, rows: Array, seats: Array) -> Array:
        return self.state["won"][rows, seats]

    def seats_from(self, rows: Array, seats: Array) -> Array:
        """All four seats in play order, from each of `seats` on."""
        in_order: Array = seats[:, None] + self.state["direction"][rows, None] * np.arange(4)
        return in_order % 4

    def critic_inputs(self, rows: Array, players: Array) -> Array:
        return all_hands.critic_inputs(self.state, rows, players, self._match_weight)

    def playout_rewards(self, rows: Array, actions: Array) -> Array:
        return all_hands.playout_rewards(self.state, rows, actions, self._match_weight)

    def settle(self) -> tuple[Array, Array]:
        return all_hands.settle(self.state, self._match_weight)
