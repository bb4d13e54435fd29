"""What a call is worth, read from the options view's position.

A call's logit is the forecast of tricks times a table of prices, plus a learned correction. The price is what
training pays: the score, blended in the last round with the chance of winning the match.

Each function takes NumPy arrays or torch tensors, with `xp` for their module, so bots, training and ONNX
files all run these lines. `engine/calls.js` is their twin in the browser.
"""

from typing import Any

import numpy as np

from callbreak_env.kernel.table import SCORES
from callbreak_env.observations.option_fields import RULE, RULES_START, SEAT, SEATS_START, TABLE, TABLE_START
from callbreak_env.policy.reward import WIN

OUTCOMES = 14  # 0 to 13 tricks
CALL_TEMPERATURE = 0.3  # points a logit
# A call that the forecast gives less chance than this is ruled out. Training hardly tries such calls, so
# after a wild call by another player their logits could be anything.
HOPELESS = 0.01
# The model of a rival, for the chance of winning the match.
ROOM = 5.5  # its chance of making its call is tanh((13 - its call - the mover's tricks) / ROOM)
USUAL_CALL = 2  # stands for a call that has not been heard
SPREADS = 1.2, 14.0  # tenths to within which its score is then known: if its call was heard, and if not

_TENTHS = np.ascontiguousarray(SCORES[..., 1:, :].swapaxes(-1, -2), np.float32)  # by scoring, won and call


def _whole(xp: Any, numbers: Any) -> Any:
    return xp.asarray(numbers.round(), dtype=xp.int64)


def _scores(xp: Any, position: Any) -> Any:
    """The table's scores in tenths, by tricks won and call, (N, OUTCOMES, 13)."""
    rules = position[:, RULES_START:]
    overtricks, big_call_score = 1 - rules[:, RULE.switches + 2], 16 * rules[:, RULE.big_call_score]
    return xp.asarray(_TENTHS, device=position.device)[_whole(xp, overtricks), _whole(xp, big_call_score)]


def chances_to_win(xp: Any, position: Any, scores: Any) -> Any:
    """The mover's chance of ending a last round ahead of all three rivals, for each of its `scores`. A tie
    counts a half, whether it is shared or played off. The arithmetic undoes the scales of the columns."""
    rivals = position[:, SEATS_START + SEAT.size : TABLE_START].reshape(-1, 3, 1, 1, SEAT.size)
    lowest_call = 1 + 4 * position[:, RULES_START + RULE.min_call].reshape(-1, 1, 1, 1)
    unheard = rivals[..., SEAT.no_call]
    calls = xp.where(unheard > 0, lowest_call.clip(min=USUAL_CALL), 2 * rivals[..., SEAT.call] + 3)
    spread = (1 - unheard) * SPREADS[0] + unheard * SPREADS[1]
    lead = 40 * xp.arctanh(rivals[..., SEAT.lead].clip(-0.999999, 0.999999)) + scores[:, None]

    rows, called = xp.arange(scores.shape[0], device=position.device).reshape(-1, 1, 1, 1), _whole(xp, calls)
    if_made = scores[rows, (called + 1).clip(max=13), called - 1]  # with one overtrick, as is usual
    if_missed = scores[rows, 0, called - 1]
    won = xp.arange(OUTCOMES, dtype=scores.dtype, device=position.device)[:, None]
    makes = xp.tanh((13 - won - calls).clip(min=0) / ROOM)
    ahead = makes * xp.tanh((lead - if_made) / spread) + (1 - makes) * xp.tanh((lead - if_missed) / spread)
    return ((1 + ahead) / 2).prod(1)


def match_share(position: Any, last_call_weight: float) -> Any:
    """The share of a call's logit that the match decides, (N, 1). The score and correction have the rest."""
    return last_call_weight * position[:, TABLE_START + TABLE.last_round, None]


def call_prices(xp: Any, position: Any, last_call_weight: float) -> Any:
    """In logits, by tricks won and call, (N, OUTCOMES, 13)."""
    tenths, share = _scores(xp, position), match_share(position, last_call_weight)[..., None]
    if last_call_weight:
        rows = share[:, 0, 0] > 0 if xp is np else slice(None)  # an exported graph works out every row
        winning = 10 * WIN * chances_to_win(xp, position[rows], tenths[rows])
        tenths[rows] = tenths[rows] + share[rows] * (winning - tenths[rows])
    return tenths / (10 * CALL_TEMPERATURE)


def chances_to_make(xp: Any, forecast: Any, calls: Any) -> Any:
    """For each option, (N, OPTIONS). `calls` is in tricks, and is 0 or less for any other option."""
    enough = xp.arange(OUTCOMES, device=forecast.device)[:, None] >= calls[:, None]
    return (forecast[..., None] * enough).sum(1)


def is_hopeless(chances: Any, sound: Any) -> Any:
    """Which of the `sound` options have less than a HOPELESS chance. The lowest of them always stays."""
    return sound & (chances < HOPELESS) & ((1 * sound).cumsum(1) > 1)
