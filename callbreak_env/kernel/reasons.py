"""Why a move is illegal, in words: the first of the kernel's rules that shuts it out."""

from typing import Any

from callbreak_env.cards import ACTIONS, CALLS, CARDS, STEPS, SUIT_NAMES, action_name, card_name, members
from callbreak_env.errors import as_integer
from callbreak_env.kernel.table import follow_suit, legal_cards, play_trump


def broken_rule(table: Any, action: int) -> str:
    """For an action that is not legal."""
    if table["step"] < CALLS:
        return "it is time to call" if action < CARDS else f"the highest call is {table['max_call']}"
    if action >= CARDS:
        return "the calls are over"
    if not (cards := table["hand"][table["turn"]]) >> action & 1:
        return "you do not hold it"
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
        legal = f"legal actions are 52 to {51 + table['max_call']}, which call 1 to {table['max_call']}"
    number = as_integer(action)
    if number is None or not 0 <= number < ACTIONS:
        return f"{action!r:.40} is not an action: give a whole number from 0 to {ACTIONS - 1}; {legal}"
    return f"{action_name(number)} is not legal: {broken_rule(table, number)}; {legal}"
