"""Positions that a user describes, replayed and checked. Anything that no deal could lead to is refused.

A `Position` is one seat's report, for advice and the server. It is replayed leniently, since house rules
differ between tables. A `Start` has every hand, for an env's reset, and must keep to every rule.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS, SUIT_NAMES, card_name, parse_cards, split_deal
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.deals import check_deal
from callbreak_env.game.history import history_of
from callbreak_env.game.views import Views, blank_rows, version_for
from callbreak_env.kernel.bits import lowest, size, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.reasons import why_illegal, why_thrown_in
from callbreak_env.kernel.table import (
    TABLE,
    Table,
    clear_round,
    deal,
    is_legal,
    leaders,
    play,
    score,
    seat_after,
    unseen,
)
from callbreak_env.observations.vector import MAX_TOTAL
from callbreak_env.rules import Rules, RulesLike, as_rules, most_rounds

_CARD_NAMES = tuple(map(card_name, range(CARDS)))
_ANY_SCORING = Rules(big_call_score=26)
# What `_first_fault` finds. Each comes with a seat and one more number.
_SOUND, _WRONG_WINNER, _OFF_TURN, _WRONG_COUNT, _REVOKE, _NO_DEAL = range(6)


@jit
def replay(tables: Array, actions: Array, strict: bool) -> int:
    """Play `actions` at a lone table, and return how many were played. If `strict`, an illegal one ends the
    replay. If not, the hands need not be known."""
    for made, action in enumerate(actions):
        if strict and not is_legal(tables[0], action):
            return made
        play(tables[0], action)
    return len(actions)


def replay_strictly(tables: Array, actions: Sequence[int], name: str) -> None:
    """Raise a ValueError at an illegal move. `name` has a place for that move's number."""
    if (made := replay(tables, np.array(actions, np.int64), True)) < len(actions):
        table = tables[0]
        raise ValueError(
            f"{name.format(made + 1)}, by seat {table['turn']}: {why_illegal(table, actions[made])}"
        )


@jit
def _begin(tables: Array, number: int, opener: int, step: int, sheet: Array) -> None:
    table = tables[0]
    table.round, table.opener, table.step, table.turn = number, opener, step, seat_after(table, opener, step)
    for seat in range(4):
        table.calls[seat], table.totals[seat] = sheet[0, seat], sheet[1, seat]


@jit
def _fit(table: Table, viewer: int, voids: Array) -> bool:
    """Whether the unseen cards can be shared out so that nobody gets a suit that they failed to follow."""
    for group in range(16):
        cards, room = unseen(table, viewer), 0
        for seat in range(4):
            if seat != viewer and group >> seat & 1:
                room += 13 - size(table.played[seat])
            elif seat != viewer:
                cards &= voids[seat]
        if size(cards) > room:  # more cards that only this group can hold than it has room for
            return False
    return True


@jit
def _first_fault(tables: Array, viewer: int, hand: int, winners: Array) -> tuple[int, int, int]:
    """Give `viewer` its hand at a table that has been replayed leniently, and look for a contradiction."""
    table, voids, revoker, revoked = tables[0], np.zeros(4, np.int64), -1, 0
    count = max(table.step - CALLS, 0)
    for n in range(count):
        seat, card, led = table.players[n] + 0, table.cards[n] + 0, table.cards[n & ~3] // 13
        if voids[seat] >> card & 1:
            revoker, revoked = seat, card
        if card // 13 != led:
            voids[seat] |= suit_cards(led)
        following = table.players[n + 1] if n + 1 < count else table.turn
        if n & 3 == 3 and n >> 2 < len(winners) and winners[n >> 2] != following:
            return _WRONG_WINNER, following, n >> 2
    table.hand[viewer] = hand
    if table.turn != viewer:
        return _OFF_TURN, table.turn, 0
    if size(hand | table.played[viewer]) != 13:
        return _WRONG_COUNT, viewer, size(table.played[viewer])
    if revoker >= 0:
        return _REVOKE, revoker, revoked
    if hand & voids[viewer]:
        return _REVOKE, viewer, lowest(hand & voids[viewer])
    return _SOUND if _fit(table, viewer, voids) else _NO_DEAL, 0, 0


class Recalled(Views):
    """A lone view, and the row at the end of each of the latest rounds before it."""

    earlier: Sequence[Array] = ()
    turns: int | None = None  # how many the seat's player has had, if it sat down in mid-match


def scores_of(finished: Array) -> Array:
    """A finished round's scores by seat, in tenths."""
    table = finished[0]
    return np.array([score(table, table["calls"][seat], table["won"][seat]) for seat in range(4)])


@dataclass(kw_only=True, slots=True)
class Position:
    """What the player in `seat` knows when asked to move. Seats are 0-3 clockwise, and cards are numbers."""

    rules: Rules
    seat: int
    opener: int
    hand: Sequence[int]
    calls: Sequence[int]  # by seat; 0 until made and visible
    played: Sequence[int]  # every card of this round so far, in order
    totals: Sequence[float]  # by seat, in points
    round: int  # from 0
    earlier: Sequence[Array] = ()  # the latest `finished_rounds`
    habits: Sequence[Sequence[float]] | None = None  # as in an observation, if those are not all of them
    winners: Sequence[int] = ()  # who is said to have won each trick, to be checked
    players: Sequence[str] = ("seat 0", "seat 1", "seat 2", "seat 3")  # how messages name the seats
    card_names: Sequence[str] = _CARD_NAMES  # and the cards

    def views(self) -> Recalled:
        """The position as a batch of one, or a ValueError that says why it cannot arise."""
        self._check_cards()
        step, tables = self._calls_made(), blank_rows(self.rules)
        calls = (0, 0, 0, 0) if self.rules.hidden_calls and step < CALLS else self.calls
        sheet = np.array([calls, read_totals(self.totals, _ANY_SCORING)], np.int64)
        _begin(tables, self.round, self.opener, step, sheet)
        hand = sum([1 << card for card in self.hand])
        replay(tables, np.array(self.played, np.int64), False)
        finding, seat, number = _first_fault(tables, self.seat, hand, np.array(self.winners, np.int64))
        if finding != _SOUND:
            raise ValueError(self._explain(finding, self.players[seat], number))
        if self.rules.redeal != "never":
            dealt = [hand | tables["played"][0, seat] if seat == self.seat else -1 for seat in range(4)]
            if reason := why_thrown_in(tables[0], dealt):
                raise ValueError(f"the deal {reason}")
        history = history_of(self.earlier) if self.earlier or self.habits else None
        if history is not None and self.habits:
            history["habits"][0, (self.seat + self.rules.way_round * np.arange(1, 4)) % 4] = self.habits
        view = Recalled(tables, version_for([self.rules]), history)
        view.earlier = self.earlier
        return view

    def _check_cards(self) -> None:
        cards = [*self.hand, *self.played]
        if len(set(cards)) < len(cards):
            twice = next(card for n, card in enumerate(cards) if card in cards[:n])
            raise ValueError(
                f"{self.card_names[twice]} appears twice among the hand and the cards played: "
                "list each card once"
            )
        if len(self.played) == CARDS:
            raise ValueError("the round is over: all 52 cards have been played")

    def _calls_made(self) -> int:
        if all(self.calls):
            return CALLS
        direction = self.rules.way_round
        order = [(self.opener + direction * step) % 4 for step in range(CALLS)]
        waiting = [seat for seat in order if not self.calls[seat]]
        if self.played:
            raise ValueError(
                f"cards have been played, but {self.players[waiting[0]]} has not called: give all four calls"
            )
        turn = self.seat if self.rules.hidden_calls and self.seat in waiting else waiting[0]
        step = order.index(turn)
        for seat in order[step:]:
            if self.calls[seat]:
                raise ValueError(
                    f"{self.players[seat]} has called before {self.players[turn]}, though the calls "
                    f"go round from {self.players[self.opener]}: check the calls and who opened"
                )
        return step

    def _explain(self, finding: int, who: str, number: int) -> str:
        if finding == _WRONG_WINNER:
            return f"trick {number + 1} was won by {who}, not by {self.players[self.winners[number]]}"
        if finding == _OFF_TURN:
            return f"it is not the turn of {self.players[self.seat]}: {who} moves next"
        if finding == _WRONG_COUNT:
            return (
                f"the hand has {len(self.hand)} cards, but {who} has played {number} "
                f"and so holds {13 - number}"
            )
        if finding == _REVOKE:
            return (
                f"the history contradicts itself: {who} did not follow {SUIT_NAMES[number // 13]} "
                f"while holding {self.card_names[number]}"
            )
        return (
            "the history contradicts itself: the unseen cards do not fit the other three hands, "
            "given the suits that they failed to follow"
        )


def read_position(
    hand: Any,
    seat: Any,
    opener: Any,
    calls: Any,
    played: Any,
    totals: Any,
    round: Any,
    rules: RulesLike,
    earlier: Any = None,
) -> Recalled:
    """The position that the arguments of `advise` describe. `totals` and `round` may be None, and then
    follow from the `earlier` rounds."""
    rules, opener = as_rules(rules), whole_number("opener", opener, 0, 3)
    earlier = () if earlier is None else earlier
    if not isinstance(earlier, list | tuple) or len(earlier) >= most_rounds(rules):
        raise ValueError(
            f"earlier must list the finished rounds, at most {most_rounds(rules) - 1}, not {earlier!r:.60}"
        )
    finished = finished_rounds(earlier, len(earlier), opener, rules)
    tenths = sum(map(scores_of, finished), np.zeros(4, np.int64)).tolist()
    number = len(finished) if round is None else whole_number("round", round, 1, most_rounds(rules)) - 1
    given = tenths if totals is None else read_totals(totals, rules)
    if finished and number != len(finished):
        raise ValueError(
            f"this is round {number + 1}, but earlier lists {len(finished)}: give every earlier round of "
            "the match, or leave round out"
        )
    if finished and given != tenths:
        raise ValueError(
            f"the earlier rounds give the totals {[each * rules.score_scale / 10 for each in tenths]}, not "
            f"{list(totals)}: check their calls and cards, which go by seat and in order, or leave totals out"
        )
    _check_first_round(number, given)
    return Position(
        rules=rules,
        seat=whole_number("seat", seat, 0, 3),
        opener=opener,
        hand=card_list("hand", hand),
        calls=[
            0 if call is None else whole_number("a call", call, 1, 13) for call in by_seat("calls", calls)
        ],
        played=read_played(played),
        totals=[each / 10 for each in given],
        round=number,
        earlier=finished,
    ).views()


def _check_first_round(number: int, totals: Sequence[int]) -> None:
    if number == 0 and any(totals):
        raise ValueError(
            "no play gives these totals in round 1, which a position is in unless it says otherwise: "
            "give its round too, counted from 1"
        )


def finished_rounds(rounds: Sequence[Any], following: int, opener: int, rules: Rules) -> list[Array]:
    """The row at the end of each of `rounds`, the latest before the round `following` that `opener` opens."""
    finished = []
    for number, given in enumerate(rounds, following - len(rounds)):
        state = blank_rows(rules)
        state["round"] = number
        state["opener"] = state["turn"] = first = (opener + (number - following) * rules.way_round) % 4
        try:
            _replay_round(state, given, rules)
        except ValueError as error:
            raise ValueError(f"earlier round {number + 1}, opened by seat {first}: {error}") from None
        finished.append(state)
    return finished


def _replay_round(state: Array, given: Any, rules: Rules) -> None:
    """`given` is a dict of `calls` and `played`, or one of `Game.history`."""
    if hasattr(given, "tricks"):
        given = {"calls": given.calls, "played": [card for trick in given.tricks for _, card in trick]}
    if not isinstance(given, Mapping) or set(given) != {"calls", "played"}:
        raise ValueError(f"give its calls by seat, and the cards played in order, not {given!r:.60}")
    calls = [whole_number("a call", call, 1, 13) for call in by_seat("calls", given["calls"])]
    if sorted(played := read_played(given["played"])) != list(range(CARDS)):
        raise ValueError(f"played must have each of the 52 cards once, and has {len(set(played))} of them")
    opener = int(state["opener"][0])
    actions = [CALL_ZERO + calls[seat_after(state[0], opener, place)] for place in range(CALLS)] + played
    replay(state, np.array(actions, np.int64), False)
    unforced = blank_rows(Rules(direction=rules.direction))  # at any table, players follow suit
    unforced["turn"], unforced["hand"] = opener, state["played"]
    replay_strictly(unforced, actions, "move {}")


@functools.lru_cache(64)
def _least_tenths(rules: Rules) -> int:
    return int(np.gcd.reduce(rules.scores, axis=None))


def read_totals(totals: Any, rules: Rules) -> list[int]:
    """In tenths of a point, from totals as the rules' `score_scale` shows them."""
    limit = (MAX_TOTAL if rules.big_call_score else MAX_TOTAL // 2) * rules.score_scale
    least_score = rules.score_scale * _least_tenths(rules) / 10
    tenths = []
    for total in by_seat("totals", totals):
        if (
            isinstance(total, bool)
            or not isinstance(total, Real)
            or not -limit <= cast(float, total) <= limit
        ):
            raise ValueError(
                f"a total must be a number of points from {-limit} to {limit}, not {total!r:.40}"
            )
        if abs(math.remainder(total, least_score)) > 0.002 * least_score:  # beyond the rounding of float32
            raise ValueError(
                f"no play gives a total of {float(total):g}: with score_scale={rules.score_scale} and "
                f"overtricks={rules.overtricks}, every score is a multiple of {least_score:g}. "
                "Give the totals as these rules show them"
            )
        tenths.append(round(10 * float(total) / rules.score_scale))
    return tenths


def read_played(cards: Any) -> list[int]:
    if isinstance(cards, str) and "." in cards:
        raise ValueError(f"played must list cards in the order played, as in 'AS 10h', not {cards!r:.60}")
    return card_list("played", cards)


def by_seat(name: str, values: Any) -> list[Any]:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if isinstance(values, str) or not isinstance(values, Sequence) or len(values) != 4:
        raise ValueError(f"{name} must list four values, one a seat, not {values!r:.60}")
    return list(values)


def card_list(name: str, cards: Any) -> list[int]:
    if not np.iterable(cards):
        raise ValueError(f"{name} must list cards, as in 'AS 10h', not {cards!r:.60}")
    return parse_cards(cards)


KEYS = ("hands", "dealer", "calls", "played", "totals", "round")


class Start(NamedTuple):
    rules: Rules
    state: Array  # one row
    deals: Array  # (rounds, 4) bitboards for the rounds to come; zeros, or no row, leave one to chance
    finished: Array  # the row of each earlier round that is known
    history: Array | None = None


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
    _lay_out(state, given, rules)
    return Start(rules, state, np.zeros((0, 4), np.int64), state[:0])


def _lay_out(state: Array, given: Mapping[str, Any], rules: Rules) -> None:
    table = state[0]
    table["round"] = whole_number("round", given.get("round", 1), 1, most_rounds(rules)) - 1
    table["totals"] = read_totals(given.get("totals", [0] * 4), rules)
    _check_first_round(table["round"], table["totals"])
    if table["round"] >= rules.rounds and leaders(table).bit_count() < 2:
        raise ValueError("an extra round is played only when first place is tied: check the totals")
    if "dealer" in given:
        table["opener"] = seat_after(
            table, whole_number("dealer", given["dealer"], 0, 3), int(table["dealer_to_opener"])
        )
    played = read_played(given.get("played", ()))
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
    replay_strictly(state, [*(CALL_ZERO + call for call in made), *played], "move {} of the position")


def _give_hands(table: Any, hands: Any, played: list[int]) -> None:
    """`hands` are as they were dealt, or as they are now: each gets back the cards that its seat played."""
    if isinstance(hands, np.ndarray):
        hands = hands.tolist()
    elif isinstance(hands, str) and "." in hands:
        hands = split_deal(hands) or hands.split()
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
