"""Moves that can be proved foolish, however the unseen cards lie and whoever plays them.

They are a mask on a network's options, in training and in play. `engine/proofs.js` is their twin.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS, OPTIONS
from callbreak_env.game.views import Views
from callbreak_env.kernel.bits import SPADE, SPADES, above, highest, size, stronger, suit_cards, suit_of
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import may_hold, seats_behind
from callbreak_env.kernel.table import Table, unseen


@jit
def sure_spades(hand: int, others: int) -> int:
    """The tricks that the hand's spades win in any play: each spade among `others` can beat only one."""
    sure = threats = 0
    for card in range(CARDS - 1, 13 * SPADE - 1, -1):
        held = hand >> card & 1
        sure += held and not threats
        threats = max(threats + (others >> card & 1) - held, 0)
    return sure


@jit
def forced_tricks(hand: int) -> int:
    """The tricks that a whole hand wins by force. With the top spades, it may spend one to gain the lead,
    and draw trumps with the rest."""
    missing = SPADES & ~hand
    top = size(hand & above(highest(missing))) if missing else 0
    by_drawing = size(hand & SPADES) - max(size(missing) - top + 1, 0) if top else 0
    return max(sure_spades(hand, missing), by_drawing)


@jit
def _sure_tricks(table: Table, card: int) -> int:
    """The tricks that the mover is sure of if it plays `card`, this one included."""
    hand, hidden, beaters = table.hand[table.turn], unseen(table, table.turn), 0
    later = sure_spades(hand ^ 1 << card, hidden)
    if table.trick and not stronger(table.best) >> card & 1:
        return later
    suits = (suit_cards(suit_of(card)) if hidden & above(card) else 0) | SPADES * (suit_of(card) != SPADE)
    for places in range(1, seats_behind(table) + 1):
        beaters |= may_hold(table, places) & suits
    if not beaters:
        return later + 1
    return sure_spades(hand, hidden) if suit_of(card) == SPADE else later


def sound_options(views: Views, actions: Array) -> Array:
    """Which options are left without a call below the tricks won by force, and without a card that puts the
    mover's call at risk when another is sure to make it."""
    return _sound(views.state, actions)


@jit
def _sound(views: Array, actions: Array) -> Array:
    sound = actions >= 0
    for row in range(len(views)):
        table, safe = views[row], 0
        if table.step < CALLS:
            floor = CALL_ZERO + min(forced_tricks(table.hand[table.turn]), table.max_call)
            for option in range(OPTIONS):
                sound[row, option] = actions[row, option] >= max(floor, CALL_ZERO)
            continue
        need = table.calls[table.turn] - table.won[table.turn]
        if 0 < need <= size(table.hand[table.turn] & SPADES) + 1:
            for option in range(np.count_nonzero(sound[row])):
                safe |= (_sure_tricks(table, actions[row, option]) >= need) << option
        for option in range(OPTIONS if safe else 0):
            sound[row, option] = safe >> option & 1
    return sound
