"""A network's inputs, by the version that its checkpoint names. To change an input, add a version."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.game.views import Views
from callbreak_env.observations.option_fields import CARD, POSITION_SIZE, RULES_START
from callbreak_env.observations.options import NO_NOTES, write_view


class Inputs(NamedTuple):
    """For N decisions, and the M cards among their options."""

    positions: Array  # (N, position_size)
    actions: Array  # (N, OPTIONS) the action of each option, or -1
    moves: Array  # (M, move_size)
    slots: Array  # (M,) where each card's logit goes in the flattened (N, OPTIONS)
    scoring: Array  # (N,) which of `network.call_prices()` the table pays


class Encoder(NamedTuple):
    version: int
    position_size: int
    move_size: int
    encode: Callable[[Views], Inputs]
    guarded: bool  # whether `proofs` rules out moves. Networks of version 1 play as they always have
    reads_habits: bool


def _encode(position_size: int, views: Views) -> Inputs:
    actions, _ = views.options()
    slots = ((actions >= 0) & (actions <= CALL_ZERO)).ravel().nonzero()[0]
    positions = np.empty((len(views), position_size), np.float32)
    moves = np.empty((len(slots), CARD.size), np.float32)
    masks = np.empty(actions.shape, np.int8)
    write_view(views.state, views.turn.copy(), positions, moves, masks, actions, NO_NOTES, False)
    if position_size > POSITION_SIZE:
        views.write_habits(np.arange(len(views)), positions)
    scoring = 2 * views.state["big_call_score"] + views.state["overtricks"]
    return Inputs(positions, actions, moves, slots, scoring)


# Version 2 is the options view's position. Version 1 stops short of its house rules and the hand's worth,
# and version 3 goes on with the other seats' habits.
ENCODERS = {
    version: Encoder(version, size, CARD.size, functools.partial(_encode, size), version > 1, version > 2)
    for version, size in ((1, RULES_START), (2, POSITION_SIZE), (3, POSITION_SIZE + TABLE_HABITS))
}
LATEST = ENCODERS[max(ENCODERS)]  # what new networks read
