"""The reset option `position`: a match that begins anywhere. Unlike advice, it must keep to every rule."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS
from callbreak_env.core.deals import check_deal
from callbreak_env.core.position import by_seat, card_list, read_totals
from callbreak_env.errors import choose, whole_number
from callbreak_env.kernel.reasons import why_illegal
from callbreak_env.kernel.table import TABLE, clear_round, deal, is_legal, leaders, play, seat_after
from callbreak_env.rules import Rules, most_rounds

KEYS = ("hands", "dealer", "calls", "played", "totals", "round")


class Start(NamedTuple):
    rules: Rules
    state: Array  # one row
    deals: Array  # (rounds, 4) bitboards for the rounds to come; zeros, or no row, leave one to chance
    earlier: list[Array] | None  # the row of each finished round, or None if they are not known


def start_at(position: Any, dealt: Array, rule_sets: Sequence[Rules]) -> Start:
    """`dealt` is the lone row as an ordinary reset has left it, which gives whatever `position` does not."""
    if hasattr(position, "as_start"):
        start: Start = position.as_start()
        if start.rules not in rule_sets:
            raise ValueError(
                f"the position is under the rules {start.rules}, and this env plays "
                f"{' or '.join(map(str, rule_sets))}: make the env with the game's rules"
            )
        start.state["rule_set"], start.state["key"] = rule_sets.index(start.rules), dealt["key"]
        start.state["match"] = 0
        return start
    if not isinstance(position, Mapping):
        raise ValueError(
            f"a position is a Game, or a dict with any of {', '.join(KEYS)}, not {position!r:.60}"
        )
    given = {
        choose("key of a position", key, KEYS): value for key, value in position.items() if value is not None
    }
    state, rules = dealt.view(np.uint8).copy().view(TABLE), rule_sets[dealt["rule_set"][0]]
    _lay_out(state[0], given, rules)
    known = not state["round"][0] and not state["totals"].any()
    return Start(rules, state, np.zeros((0, 4), np.int64), [] if known else None)


def _lay_out(table: Any, given: Mapping[str, Any], rules: Rules) -> None:
    table["round"] = whole_number("round", given.get("round", 1), 1, most_rounds(rules)) - 1
    table["totals"] = [round(10 * total) for total in read_totals(given.get("totals", [0] * 4), rules)]
    if table["round"] >= rules.rounds and leaders(table).bit_count() < 2:
        raise ValueError("an extra round is played only when first place is tied: check the totals")
    if "dealer" in given:
        table["opener"] = seat_after(
            table, whole_number("dealer", given["dealer"], 0, 3), int(table["dealer_to_opener"])
        )
    played = card_list("played", given.get("played", ()))
    calls = [
        0 if call is None else whole_number("a call that is not None", call, 1, 13)
        for call in by_seat("calls", given.get("calls", [None] * 4))
    ]
    if (played or 0 < calls.count(0) < 4) and "dealer" not in given:
        raise ValueError("the position needs its dealer, to tell who called and led first")
    if played and "hands" not in given:
        raise ValueError("a position with cards played needs the hands")
    if len(played) >= CARDS:
        raise ValueError(f"{len(played)} cards have been played, so the round is over: give the next round")
    deal(table)
    if "hands" in given:
        _give_hands(table, given["hands"], played)
    order = [seat_after(table, table["opener"], place) for place in range(CALLS)]
    made = [calls[seat] for seat in order if calls[seat]]
    if not all(calls[seat] for seat in order[: CALLS if played else len(made)]):
        waiting = next(seat for seat in order if not calls[seat])
        raise ValueError(
            f"seat {waiting} has not called, but later moves are given: "
            f"calls go by seat, and seat {order[0]} calls first"
        )
    for action in (*(CALL_ZERO + call for call in made), *played):
        if not is_legal(table, action):
            raise ValueError(
                f"move {table['step'] + 1} of the position, by seat {table['turn']}: "
                f"{why_illegal(table, action)}"
            )
        play(table, action)


def _give_hands(table: Any, hands: Any, played: list[int]) -> None:
    """`hands` are as they were dealt, or as they are now: each gets back the cards that its seat played."""
    if isinstance(hands, np.ndarray):
        hands = hands.tolist()
    if not isinstance(hands, list | tuple):
        raise ValueError("a position's hands must be four lists of cards, one a seat")
    dealt = [card_list("a hand", hand) for hand in hands]
    table["step"] = CALLS
    for card in played if len(dealt) == 4 and sum(map(len, dealt)) < CARDS else ():
        dealt[table["turn"]].append(card)
        play(table, card)
    check_deal(dealt, "the position's deal", table)
    clear_round(table)
    table["hand"] = [sum(1 << card for card in hand) for hand in dealt]
