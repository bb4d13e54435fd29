"""`random`, `easy` and `normal`."""

import numpy as np

from callbreak_env.bots.base import TableBot
from callbreak_env.bots.careful import careful_action, careful_call
from callbreak_env.cards import CALL_ZERO
from callbreak_env.kernel.bits import SPADE, highest, lowest, size, stronger, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import seats_behind
from callbreak_env.kernel.table import CALLS, Array, Table, legal_cards

LEAN = 0.2  # tricks that a bold player adds to its hand's worth, and a careful one takes off


@jit
def _random(tables: Array, draws: Array, actions: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if table.step < CALLS:
            actions[row] = CALL_ZERO + 1 + int(draws[row] * table.max_call)
        else:
            cards = legal_cards(table)
            for _ in range(int(draws[row] * size(cards))):
                cards &= cards - 1
            actions[row] = lowest(cards)


@jit
def _easy_card(table: Table) -> int:
    """Win if it can and otherwise throw low, knowing only its hand and the trick."""
    cards = legal_cards(table)
    winners = cards & stronger(table.best) if table.trick else 0
    if winners:
        cheaply = seats_behind(table) == 0 or winners & suit_cards(table.led) == 0
        return lowest(winners) if cheaply else highest(winners)
    choice, best = lowest(cards), -100
    for suit in range(SPADE):
        held = cards & suit_cards(suit)
        if held:
            card = lowest(held) if table.trick else highest(held)
            worth = -(card % 13) if table.trick else card % 13
            if worth > best:
                choice, best = card, worth
    return choice


@jit
def _by_rules(tables: Array, careful: bool, lean: float, actions: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if table.step < CALLS:
            actions[row] = CALL_ZERO + careful_call(table.hand[table.turn], table.max_call, lean)
        else:
            actions[row] = careful_action(table) if careful else _easy_card(table)


class RandomBot(TableBot):
    def __init__(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)

    def decide(self, tables: Array) -> Array:
        actions = np.empty(len(tables), np.int64)
        _random(tables, self._rng.random(len(tables)), actions)
        return actions


class RuleBot(TableBot):
    """`normal` if `careful`, or else `easy`. `boldness` leans its calls."""

    def __init__(self, careful: bool, boldness: float = 0.0) -> None:
        self._careful, self._lean = careful, LEAN * boldness

    def decide(self, tables: Array) -> Array:
        actions = np.empty(len(tables), np.int64)
        _by_rules(tables, self._careful, self._lean, actions)
        return actions
