"""Dealing a card at a time under `redeal`: how many orders of the deck end in a deal that stands.

Thirteen cards go to seat 0, then to seat 1, and so on. All that matters of a card is its kind: which of
a hand's needs it meets. The counts are exact, and their ratios are the chances of the next card.
"""

import functools
from collections.abc import Sequence

from callbreak_env.cards import CARDS
from callbreak_env.kernel.bits import FACES, SPADES
from callbreak_env.kernel.table import NEEDS_FACE, NEEDS_SPADE
from callbreak_env.rules import REDEALS

_MEETS = [NEEDS_SPADE * (SPADES >> card & 1) | NEEDS_FACE * (FACES >> card & 1) for card in range(CARDS)]


@functools.cache
def _orders(rule: int, needs: int, left: tuple[int, ...]) -> int:
    """`needs` is what the latest hand still lacks, and `left` counts the undealt cards of each kind."""
    if sum(left) % 13 == 0:
        if needs or not any(left):
            return int(not needs)
        needs = rule
    return sum(
        count * _orders(rule, needs & ~kind, (*left[:kind], count - 1, *left[kind + 1 :]))
        for kind, count in enumerate(left)
        if count
    )


def orders_after(redeal: str, dealt: Sequence[int]) -> int:
    """In how many orders the other cards can follow `dealt`, so that no hand is thrown in."""
    rule, needs, left = REDEALS.index(redeal), 0, [0] * 4
    for number, card in enumerate(dealt):
        if number % 13 == 0:
            if needs:
                return 0
            needs = rule
        needs &= ~_MEETS[card]
    for card in set(range(CARDS)).difference(dealt):
        left[_MEETS[card] & rule] += 1
    return _orders(rule, needs, tuple(left))
