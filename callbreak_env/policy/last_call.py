"""A last call that can win, worked out from the forecast and the score sheet.

Training alone leaves a weak hand with its safe call, even where that is sure to finish just behind. It uses
only the options view's columns, so that `networks.pretrained` can repeat it.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.observations.option_fields import TABLE, TABLE_START
from callbreak_env.policy.network import NO_OPTION

# A call that falls short wins only if the leader stumbles. One more does better, unless its chance of being
# made is below this share of the usual call's.
LONG_SHOT = 0.2
GAPS = slice(TABLE_START + TABLE.gap_by_call, TABLE_START + TABLE.gap_by_call + 10)  # for calls of 1 to 10
LATE = slice(TABLE_START + TABLE.place + 2, TABLE_START + TABLE.place + 4)
HIDDEN_CALLS = TABLE_START + TABLE.rules + 3


def chase(positions: Array, actions: Array, logits: Array, at_least: Array) -> None:
    """Swap the logits of the usual call and the next, where a seat that has heard two calls or more falls
    short with the one and not with the other. `at_least` is the chance of each number of tricks."""
    rows, usual = np.arange(len(actions)), logits.argmax(axis=1)
    call, higher = actions[rows, usual] - CALL_ZERO, np.minimum(usual + 1, OPTIONS - 1)
    heard = positions[:, LATE].any(axis=1) & (positions[:, HIDDEN_CALLS] == 0)
    needed = 1 + np.count_nonzero(positions[:, GAPS], axis=1)  # the least call that does not fall short
    chases = heard & (call > 0) & (call + 1 == needed) & (needed <= 10) & (logits[rows, higher] > NO_OPTION)
    chases &= at_least[rows, needed] > LONG_SHOT * at_least[rows, needed - 1]
    rows, usual, higher = rows[chases], usual[chases], higher[chases]
    logits[rows, usual], logits[rows, higher] = logits[rows, higher], logits[rows, usual]
