"""Why a move or a deal is illegal, in words: the first of the kernel's rules that shuts it out."""

from collections.abc import Iterable
from typing import Any

from callbreak_env.cards import (
    ACTIONS,
    CALL_ZERO,
    CALLS,
    CARDS,
    STEPS,
    SUIT_NAMES,
    action_name,
    card_name,
    members,
)
from callbreak_env.errors import as_integer
from callbreak_env.kernel.bits import FACES, SPADES
from callbreak_env.kernel.table import follow_suit, is_thrown_in, legal_cards, play_trump
from callbreak_env.rules import REDEALS


def broken_rule(table: Any, action: int) -> str:
    """For an action that is not legal."""
    if table["step"] < CALLS:
        if action < CARDS:
            return "it is time to call"
        low = action - CALL_ZERO < table["min_call"]
        return (
            f"the lowest call is {table['min_call']}" if low else f"the highest call is {table['max_call']}"
        )
    if action >= CARDS:
        return "the calls are over"
    if not (cards := table["hand"][table["turn"]]) >> action & 1:
        return "you do not hold it"
    if not table["trick"]:
        return "the first trick may not be led with a spade"
    if not (cards := follow_suit(table, cards)) >> action & 1:
        return f"you must follow {SUIT_NAMES[table['led']]}"
    if not play_trump(table, cards) >> action & 1:
        return "you must play a spade"
    return f"you must beat {card_name(table['best'])}"


def why_illegal(table: Any, action: object) -> str:
    """Why the seat in turn may not take `action`, and what it may."""
    if table["step"] == STEPS:
        return "the match is over: start a new one"
    cards = members(legal_cards(table))
    legal = "legal cards are " + ", ".join(f"{card_name(card)} ({card})" for card in cards)
    if table["step"] < CALLS:
        low, high = table["min_call"], table["max_call"]
        legal = f"legal actions are {CALL_ZERO + low} to {CALL_ZERO + high}, which call {low} to {high}"
    number = as_integer(action)
    if number is None or not 0 <= number < ACTIONS:
        return f"{action!r:.40} is not an action: give a whole number from 0 to {ACTIONS - 1}; {legal}"
    return f"{action_name(number)} is not legal: {broken_rule(table, number)}; {legal}"


def why_thrown_in(table: Any, hands: Iterable[int]) -> str:
    """Why the table would not play a deal of these four bitboards; empty if it would."""
    for seat, hand in enumerate(hands if table["redeal"] else ()):
        if is_thrown_in(table, hand):
            lack = "spade" if is_thrown_in(table, hand | FACES & ~SPADES) else "jack, queen, king or ace"
            return (
                f"gives seat {seat} no {lack}, so redeal={REDEALS[table['redeal']]} would throw it in: "
                "give another deal, or change that rule"
            )
    return ""
