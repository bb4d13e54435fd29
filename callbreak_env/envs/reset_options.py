"""Reset options that may not be what was meant."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from callbreak_env.game.deals import card_numbers
from callbreak_env.game.positions import KEYS
from callbreak_env.game.tables import RESET_OPTIONS

_ELSEWHERE = {
    **dict.fromkeys(KEYS, "Give it inside 'position'."),
    "seat": "Only the Gymnasium envs have a learner to seat.",
    "reset_mask": "Only the Gymnasium vector env resets some of its tables.",
}
_ALIKE = 0.7  # PettingZoo's checker sends the key "options", which is 0.67 like "position"


def checked(options: object, known: Sequence[str] = RESET_OPTIONS) -> Mapping[str, Any]:
    """`options` as a dict. A key that is nearly one of ours is refused, and any other is passed over."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict with any of {', '.join(known)}, not {options!r:.100}")
    for key in options:
        if key not in known and (hint := _hint(str(key)[:100].lower(), known)):
            raise ValueError(f"reset has no option {key!r:.100}. {hint} It takes {', '.join(known)}")
    return options


def _hint(name: str, known: Sequence[str]) -> str:
    if near := difflib.get_close_matches(name, known, 1, _ALIKE):
        return f"Did you mean {near[0]!r}?"
    return _ELSEWHERE.get(name, "")


def warn_if_ambiguous(hands: Any, count: int, rounds: int) -> None:
    """A list of `count` deals may be one for each table, or one for each round."""
    if hands is None or not 1 < count <= rounds or not np.iterable(parts := card_numbers(hands)):
        return
    if [np.array(part, object).shape for part in parts] == [(4, 13)] * count:
        warnings.warn(
            f"hands shaped ({count}, 4, 13) is read as a first deal for each table, not as {count} rounds "
            f"for them all. To leave no doubt, give ({count}, 1, 4, 13) for the first, "
            f"or ({count}, {count}, 4, 13) for the second",
            stacklevel=3,
        )
