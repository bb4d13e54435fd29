"""The moves of `random`, `easy` and `normal`, for a batch of views."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS
from callbreak_env.game.views import Views
from callbreak_env.kernel import worth
from callbreak_env.kernel.bits import SPADE, highest, lowest, size, stronger, suit_cards
from callbreak_env.kernel.careful import careful_action, careful_call
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import action_of, seats_behind
from callbreak_env.kernel.table import Table, legal_actions, legal_cards

# For the browser's copy of these players.
WORTH_TABLES = {
    name: np.asarray(value) for name, value in vars(worth).items() if isinstance(value, np.ndarray | float)
}


@jit
def _at_random(tables: Array, draws: Array, actions: Array) -> None:
    for row in range(len(tables)):
        legal = legal_actions(tables[row])
        actions[row] = action_of(abs(legal), legal < 0, int(draws[row] * size(abs(legal))))


@jit
def easy_card(table: Table) -> int:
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
            value = -(card % 13) if table.trick else card % 13
            if value > best:
                choice, best = card, value
    return choice


@jit
def _by_rules(tables: Array, careful: bool, lean: float, actions: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if table.step < CALLS:
            actions[row] = CALL_ZERO + careful_call(table, table.hand[table.turn], lean)
        else:
            actions[row] = careful_action(table) if careful else easy_card(table)


def random_moves(views: Views, draws: Array) -> Array:
    """The legal action that each number in [0, 1) picks."""
    actions = np.empty(len(views.state), np.int64)
    _at_random(views.state, draws, actions)
    return actions


def rule_moves(views: Views, careful: bool = True, lean: float = 0.0) -> Array:
    """The moves of `normal` if `careful`, or else of `easy`. `lean` is added to a hand's worth."""
    actions = np.empty(len(views.state), np.int64)
    _by_rules(views.state, careful, lean, actions)
    return actions
