"""Deals: those that a user gives, read and checked, and the exact odds of dealing one card at a time."""

import functools
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CARDS, card_name, parse_cards, split_deal
from callbreak_env.kernel.bits import FACES, SPADES
from callbreak_env.kernel.reasons import why_thrown_in
from callbreak_env.kernel.table import NEEDS_FACE, NEEDS_SPADE
from callbreak_env.rules import REDEALS

_DECK = list(range(CARDS))


def card_numbers(hands: Any) -> Any:
    """`hands` with any names turned into numbers."""
    if isinstance(hands, np.ndarray) and hands.dtype.kind in "UO":
        hands = hands.tolist()
    if isinstance(hands, str):
        deal = split_deal(hands)
        return [parse_cards(hand) for hand in deal] if deal else parse_cards(hands)
    if not isinstance(hands, list | tuple):
        return hands
    if len(hands) != 4 and not any(map(_is_several_cards, hands)):
        return parse_cards(hands)
    return [card_numbers(part) for part in hands]


def _is_several_cards(part: object) -> bool:
    return isinstance(part, list | tuple | np.ndarray) or (isinstance(part, str) and len(part.strip()) > 12)


def check_deal(deal: Sequence[Sequence[int]], name: str, table: Any) -> None:
    if len(deal) != 4:
        raise ValueError(f"{name} has {len(deal)} hands: give four, one a seat")
    for seat, hand in enumerate(deal):
        if len(hand) != 13:
            raise ValueError(f"{name} gives seat {seat} {len(hand)} cards: give it 13")
    if (cards := sorted(chain.from_iterable(deal))) != _DECK:
        repeated, missing = max(cards, key=cards.count), min(set(_DECK).difference(cards))
        raise ValueError(
            f"{name} repeats {card_name(repeated)} and lacks {card_name(missing)}: "
            "deal each of the 52 cards once"
        )
    if reason := why_thrown_in(table, (sum(1 << card for card in hand) for hand in deal)):
        raise ValueError(f"{name} {reason}")


def fixed_deals(hands: Any, leading: tuple[int, ...], most: int, rule_sets: Array) -> Array:
    """Bitboards shaped (tables, rounds, 4), from cards shaped `leading` + ([rounds,] 4, 13)."""
    hands, n = card_numbers(hands), "".join(f"{length}, " for length in leading)
    shapes = f"hands must hold cards shaped ({n}4, 13) or ({n}rounds, 4, 13)"
    try:
        cards = np.asarray(hands)
    except ValueError:
        raise ValueError(f"{shapes}, but its parts differ in length") from None
    batch_axes, round_axes = cards.shape[: len(leading)], cards.shape[len(leading) : -2]
    if cards.shape[-2:] != (4, 13) or batch_axes != leading or len(round_axes) > 1 or cards.size == 0:
        raise ValueError(f"{shapes}, not {cards.shape}")
    if cards.dtype.kind not in "iu" or cards.min() < 0 or cards.max() >= CARDS:
        raise ValueError("hands must hold cards as whole numbers from 0 to 51, or by name")
    cards = cards.astype(np.int64).reshape(*(leading or (1,)), -1, 4, 13)
    if cards.shape[1] > most:
        raise ValueError(f"hands holds {cards.shape[1]} deals for a match of at most {most}: give fewer")
    boards: Array = np.bitwise_or.reduce(1 << cards, axis=-1)
    doubtful = (np.bitwise_or.reduce(boards, axis=-1) != (1 << CARDS) - 1) | rule_sets["redeal"].any()
    for row, number in np.argwhere(doubtful):
        for table in rule_sets:
            check_deal(
                cards[row, number].tolist(),
                f"deal {number + 1}{f' of table {row}' if leading else ''}",
                table,
            )
    return boards


def _is_by_table(hands: Any, count: int) -> bool:
    """Whether `hands` has, for each table, a deal, a list of deals or None."""
    listed = isinstance(hands, list) or np.ndim(hands) > 0
    return (
        listed
        and len(hands) == count
        and any(own is None or np.array(own, object).ndim >= 2 for own in hands)
    )


def options_by_table(options: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """`hands` and `dealer` are for every table, unless they have a leading axis of `count`."""
    hands, dealer = card_numbers(options.get("hands")), options.get("dealer")
    each_dealer = np.shape(np.array(dealer, object)) == (count,)
    all_hands: Any = hands if _is_by_table(hands, count) else [hands] * count
    dealers: Any = dealer if each_dealer else [dealer] * count
    positions = positions_by_table(options.get("position"), count)
    return [{"hands": all_hands[n], "dealer": dealers[n], "position": positions[n]} for n in range(count)]


def positions_by_table(position: Any, count: int) -> Sequence[Any]:
    """A list has a position, or None, for each table. Anything else is for them all."""
    if not isinstance(position, list | tuple):
        return [position] * count
    if len(position) != count:
        raise ValueError(f"give one position, or a list of {count}, one a table, not {len(position)}")
    return position


# Under `redeal`, all that matters of a card is its kind: which of a hand's needs it meets.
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
    """In how many orders the other cards can follow `dealt`, thirteen to each seat in turn, so that no hand
    is thrown in. The ratios of these counts are the chances of the next card."""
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
