"""A network's inputs, by the version that its checkpoint names. To change an input, add a version."""

from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.game.views import Views
from callbreak_env.observations.option_fields import CARD, POSITION_SIZE, RULES_START
from callbreak_env.observations.options import NO_NOTES, write_view
from callbreak_env.policy.proofs import sound_options


class Inputs(NamedTuple):
    """For N decisions, and the M cards among their options."""

    positions: Array  # (N, POSITION_SIZE), and then any habits
    actions: Array  # (N, OPTIONS) the action of each option, or -1
    moves: Array  # (M, CARD.size)
    slots: Array  # (M,) where each card's logit goes in the flattened (N, OPTIONS)
    sound: Array  # (N, OPTIONS) the options that no proof rules out


class Encoder(NamedTuple):
    version: int
    position_size: int  # the position's first columns, which the trunk reads
    guarded: bool = False  # whether `proofs` rules out moves
    reads_habits: bool = False

    def encode(self, views: Views) -> Inputs:
        actions, _ = views.options()
        slots = ((actions >= 0) & (actions <= CALL_ZERO)).ravel().nonzero()[0]
        positions = np.empty((len(views), POSITION_SIZE + TABLE_HABITS * self.reads_habits), np.float32)
        moves = np.empty((len(slots), CARD.size), np.float32)
        masks = np.empty(actions.shape, np.int8)
        write_view(views.state, views.turn.copy(), positions, moves, masks, actions, NO_NOTES, False)
        if self.reads_habits:
            views.write_habits(np.arange(len(views)), positions)
        sound = sound_options(views, actions) if self.guarded else actions >= 0
        return Inputs(positions, actions, moves, slots, sound)


LATEST = Encoder(3, POSITION_SIZE, guarded=True, reads_habits=True)  # what new networks read
ENCODERS = {1: Encoder(1, RULES_START), 2: Encoder(2, POSITION_SIZE, guarded=True), 3: LATEST}
