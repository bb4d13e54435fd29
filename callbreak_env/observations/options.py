"""The position and each option, described so that a small network can score them.

The description uses the game's symmetry. Spades come first and the side suits are sorted, ranks are counted
down among the cards still live, and touching cards are one move.

Most columns follow from two or three small counts. They are `tabulated` on import, so the compiled code only
counts and copies. It seldom branches on the cards, which the processor cannot foresee: hence `&` for `and`.
A mask such as `& 63`, or `np.uint64`, spares an index its check for a sign.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS, OPTIONS
from callbreak_env.kernel.bits import (
    CLUBS,
    SPADE,
    SPADES,
    TWOS,
    highest,
    lowest,
    pick,
    size,
    suit_cards,
    suit_of,
)
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.moves import options_at, seats_behind
from callbreak_env.kernel.table import (
    NEEDS_FACE,
    NEEDS_SPADE,
    Table,
    follow_suit,
    play_trump,
    score,
    seat_after,
    take_lead,
    unseen,
    visible_call,
)
from callbreak_env.kernel.worth import chance_of, expected_tricks
from callbreak_env.observations.option_fields import (
    CALL,
    CALL_START,
    CARD,
    HOLDER,
    OPTION_SIZE,
    RULE,
    RULES_START,
    SEAT,
    SEATS_START,
    SUIT,
    TABLE,
    TABLE_START,
)
from callbreak_env.observations.spread import blank_test, borrowed, put, tabulated

Fields = dict[str, Any]

# Sets of cards, by card, and empty from 52 to 63.
_BIT = np.pad(1 << np.arange(CARDS, dtype=np.int64), (0, 12))
_SUIT = np.pad(np.repeat(CLUBS * _BIT[:CARDS:13], 13), (0, 12))
_ABOVE, _BELOW, _STRONGER = _SUIT & -2 * _BIT, _SUIT & _BIT - 1, (_SUIT | SPADES) & -2 * _BIT
_SHARE = (np.arange(16) / np.arange(16).clip(1)[:, None]).astype(np.float32)  # by the whole, then the part


def _one_hot(index: int, count: int) -> list[bool]:
    return [place == index for place in range(count)]


@inlined
def _clear(out: Array, at: int, count: int) -> None:
    for column in range(count):
        out[at + column] = 0


# What the viewer knows of the cards


class Rival(NamedTuple):
    """Sets of another seat's cards."""

    possible: int
    likely: int
    played: int
    led: int


class Sight(NamedTuple):
    hand: int
    hidden: int
    rivals: tuple[Rival, Rival, Rival]  # in play order
    slots: int  # two bits for each suit: its place in the view
    led: int  # the cards of the suit led; none between tricks
    winners: int  # the cards that would take the lead; none between tricks


@jit
def suit_order(hand: int) -> tuple[int, int, int, int]:
    """Spades, then the side suits from the longest and highest holding down."""
    a = size(hand & suit_cards(0)) << 15 | (hand & 0x1FFF) << 2
    b = size(hand & suit_cards(1)) << 15 | (hand >> 13 & 0x1FFF) << 2 | 1
    c = size(hand & suit_cards(2)) << 15 | (hand >> 26 & 0x1FFF) << 2 | 2
    first, last = max(a, b, c), min(a, b, c)
    return SPADE, first & 3, (a + b + c - first - last) & 3, last & 3


# What the play has shown at a table. Whoever keeps its notes from call to call spares them being read again.
NOTES = np.dtype([("unlikely", "i8", 4), ("leads", "i8"), ("round", "i4"), ("tricks", "i4")])
NO_NOTES = np.zeros(0, NOTES)


@inlined
def _read_the_play(table: Table, notes: Any, afresh: bool) -> None:
    """Bring the notes up to date: the cards that have been led, and those that each seat probably lacks, as
    it would have played them. Reading a card twice changes nothing."""
    count = max(table.step - CALLS, 0)
    if afresh or notes.round != table.round or 4 * notes.tricks > count or not count:
        notes.round, notes.tricks, notes.leads = table.round, 0, 0
        for seat in range(4):
            notes.unlikely[seat] = 0
    leads = notes.leads
    for trick in range(notes.tricks, (count + 3) >> 2):
        first = table.cards[4 * trick & 63] & 63
        suit, winners, leads = _SUIT[first], _STRONGER[first], leads | 1 << first
        for place in range(1, 4):
            n = (4 * trick & 63) + place
            if n >= count:
                break
            card = table.cards[n] & 63
            takes, follows = winners >> card & 1 == 1, suit >> card & 1 == 1
            # Last to play or ruffing, a cheaper winner would have done. A card that is thrown shows no
            # lower one, and no winner that the seat wanted to play.
            if_taken = pick((place == 3) | (not follows), winners & _BELOW[card], 0)
            if_thrown = _BELOW[card] | winners & pick(follows, suit, SPADES)
            notes.unlikely[table.players[n] & 3] |= pick(takes, if_taken, if_thrown)
            winners = pick(takes, _STRONGER[card], winners)
    notes.leads, notes.tricks = leads, count >> 2


@inlined
def _sight(table: Table, viewer: int, notes: Any) -> Sight:
    hand, hidden = table.hand[viewer], unseen(table, viewer)

    def rival(places: int) -> Rival:
        seat = seat_after(table, viewer, places)
        possible, played = hidden & ~table.lacks[seat], table.played[seat]
        return Rival(possible, possible & ~notes.unlikely[seat], played, played & notes.leads)

    _, longest, middle, shortest = suit_order(hand)
    slots = 1 << 2 * longest | 2 << 2 * middle | 3 << 2 * shortest
    led = pick(table.trick != 0, suit_cards(table.led), 0)
    winners = pick(table.trick != 0, _STRONGER[table.best & 63], 0)
    return Sight(hand, hidden, (rival(1), rival(2), rival(3)), slots, led, winners)


@inlined
def _slot(sight: Sight, suit: int) -> int:
    return sight.slots >> 2 * suit & 3


# The position


@tabulated(14, 14)
def _suit_lengths(held: int, hidden: int) -> Fields:
    return {
        "length": held / 4,
        "unseen": hidden / 6,
        "short": _one_hot(held, 4),
        "none_unseen": hidden == 0,
        "few_unseen": hidden < 3,
    }


@tabulated(14, 2)
def _holder_top(played: int, likely_top: int) -> Fields:
    return {"likely_top": likely_top, "played": played / 3}


@tabulated(14, 14)
def _holder_possible(hidden: int, possible: int) -> Fields:
    return {"void": possible == 0, "possible": possible / max(hidden, 1)}


@inlined
def _write_holder(rival: Rival, cards: int, others: int, out: Array, at: int) -> None:
    possible, likely = _holder_possible[size(others), size(rival.possible & cards)], rival.likely & cards
    has_top = likely > others ^ likely  # as a number, the top card outweighs the rest
    out[at + HOLDER.void], out[at + HOLDER.possible] = possible.void, possible.possible
    out[at + HOLDER.likely] = _SHARE[size(others), size(likely)]
    put(out, at + HOLDER.likely_top, _holder_top[size(rival.played & cards), int(has_top)])
    out[at + HOLDER.led] = _SHARE[2, size(rival.led & cards)]


@inlined
def _write_suits(sight: Sight, out: Array) -> None:
    for suit in range(4):
        at, cards = _slot(sight, suit) * SUIT.size, suit_cards(suit)
        others, (second, third, fourth) = sight.hidden & cards, sight.rivals
        _clear(out, at + SUIT.held, 16)  # quicker than 13, and the rest are written next
        put(out, at + SUIT.length, _suit_lengths[size(sight.hand & cards), size(others)])
        out[at + SUIT.led] = sight.led == cards
        _write_holder(second, cards, others, out, at + SUIT.holders)
        _write_holder(third, cards, others, out, at + SUIT.holders + HOLDER.size)
        _write_holder(fourth, cards, others, out, at + SUIT.holders + 2 * HOLDER.size)
    rest, live = sight.hand, sight.hand | sight.hidden
    while rest:
        card, rest = lowest(rest) & 63, rest & rest - 1
        out[_slot(sight, suit_of(card)) * SUIT.size + SUIT.held + size(live & _ABOVE[card])] = 1


def _plain_tanh(number: Any) -> Any:
    return np.float32(1 - 2 / (np.exp(2 * np.minimum(number, 20)) + 1))


_tanh = jit(_plain_tanh)
_TANH_OF_TENTHS = _plain_tanh(np.arange(-100, 101) / 10)  # beyond these two, it is 1 or -1 in float32
_TANH_OF_THIRDS = _plain_tanh(np.arange(31) / 3)
_USUAL_LEADS = _plain_tanh(np.arange(-512, 512) / (40 * np.sqrt(np.arange(1, 17)))[:, None])


@inlined
def _weighed(lead: int, rounds: int) -> Any:
    """tanh of a lead in tenths, in units of 4 points times the root of the rounds left."""
    if rounds <= 16 and -512 <= lead < 512:
        return _USUAL_LEADS[rounds - 1 & 15, lead + 512 & 1023]
    return _tanh(lead / (40 * math.sqrt(rounds)))


@tabulated(14)
def _seat_call(call: int) -> Fields:
    return {"call": (call - 3) / 2 if call else 0, "called_one": call == 1}


@tabulated(14, 14, 2)
def _seat_need(left: int, need: int, has_called: int) -> Fields:
    return {
        "needed": need / 3,
        "needs": _one_hot(5 if need > left else min(need, 4), 6) if has_called else [0] * 6,
        "needed_share": need / max(left, 1) if need <= left else 0,
        "no_call": not has_called,
    }


@tabulated(14, 2)
def _seat_tricks(won: int, winning: int) -> Fields:
    return {"won": won / 4, "winning": winning, "lead": 0, "final_lead": 0}


@tabulated(14, 2, 4)
def _stage(left: int, calling: int, place: int) -> Fields:
    return {
        "calling": calling,
        "place": _one_hot(place, 4),
        "cards": left / 8,
        "stage": _one_hot(max(left - 1, 0) // 2, 7),
    }


@tabulated(101)
def _rounds_left(rounds: int) -> Fields:
    return {"round_weight": 1 / max(rounds, 1), "last_round": rounds == 1, "gap": 0, "gap_by_call": [0] * 10}


@tabulated(16)
def _switches(bits: int) -> Fields:
    return {"switches": [bits >> place & 1 for place in range(4)]}


@inlined
def _write_switches(out: Array, at: int, first: int, second: int, third: int, fourth: int) -> None:
    put(out, at, _switches[(first | second << 1 | third << 2 | fourth << 3) & 15])


@inlined
def _write_standing(table: Table, viewer: int, sight: Sight, out: Array) -> None:
    left, calling, on_table = size(sight.hand), table.step < CALLS, sight.led != 0
    rounds = max(table.rounds - table.round, 1)  # this one included
    called, needed, gap = 0, 0, -100_000  # the gap is the score that would pass the best rival
    for places in range(4):
        at, seat = SEATS_START + places * SEAT.size, seat_after(table, viewer, places)
        call, won = visible_call(table, viewer, seat) & 15, table.won[seat] & 15
        need, lead = max(call - won, 0), table.totals[viewer] - table.totals[seat]
        put(out, at + SEAT.call, _seat_call[call])
        put(out, at + SEAT.needed, _seat_need[left, need, int(call != 0)])
        put(out, at + SEAT.won, _seat_tricks[won, int(on_table & (table.winner == seat))])
        called += pick(call != 0, call - 3, 0)
        needed += pick(need <= left, need, 0)
        if places:
            out[at + SEAT.lead] = _weighed(lead, rounds)
            gap = max(gap, 10 * pick(call != 0, call, 3) - lead)
        if places and rounds == 1:
            if_made = lead + pick(calling, 0, 10 * (table.calls[viewer] - call))
            out[at + SEAT.final_lead] = _TANH_OF_TENTHS[100 + min(max(if_made, -100), 100)]

    at, legal = TABLE_START, take_lead(table, play_trump(table, follow_suit(table, sight.hand)))
    put(out, at + TABLE.calling, _stage[left, int(calling), table.step & 3])
    out[at + TABLE.called] = called / 3
    out[at + TABLE.spare] = pick(calling, 0, left - needed) / 3
    must_win = table.must_win | table.must_beat & table.trump_to_win
    _write_switches(out, at + TABLE.rules, table.must_beat, must_win, table.must_trump, table.hidden_calls)
    out[at + TABLE.trumped] = on_table & (sight.led >> table.best & 1 == 0)
    out[at + TABLE.higher] = _SHARE[3, min(size(_SUIT[table.best & 63] & sight.winners & sight.hidden), 6)]
    out[at + TABLE.can_win] = legal & sight.winners != 0
    out[at + TABLE.void_in_led] = on_table & (sight.hand & sight.led == 0)
    put(out, at + TABLE.round_weight, _rounds_left[rounds])
    out[at + TABLE.gap] = _weighed(gap - 30, rounds)
    if rounds == 1:
        for call in range(1, 11):
            out[at + TABLE.gap_by_call + call - 1] = _TANH_OF_THIRDS[min(max(gap - 10 * call, 0), 30)]


@tabulated(27, 4)
def _last_rules(big_call_score: int, redeal: int) -> Fields:
    needs = [redeal & NEEDS_SPADE != 0, redeal & NEEDS_FACE != 0]
    return {"big_call_score": big_call_score / 16, "redeal": needs, "reserved": [0] * 6}


@inlined
def _write_rules(table: Table, worth: float, out: Array) -> None:
    at = RULES_START
    out[at + RULE.worth] = (worth - 3) / 2
    out[at + RULE.min_call] = _SHARE[4, table.min_call - 1 & 15]
    out[at + RULE.max_call] = _SHARE[8, 13 - table.max_call & 15]
    switches = table.trump_to_win, table.no_spade_opening, table.overtricks ^ 1, table.extra_rounds
    _write_switches(out, at + RULE.switches, *switches)
    put(out, at + RULE.big_call_score, _last_rules[table.big_call_score & 31, table.redeal & 3])


# The options

_NONE_OF = (2 / 3) ** np.arange(14.0)  # the chance that one of three hands has none of so many cards


@inlined
def _risks(sight: Sight, card: int, behind: int) -> tuple[float, int]:
    """A rough chance that none of the seats still `behind` beats `card`, and how many are known to ruff."""
    led = pick(sight.led != 0, sight.led, _SUIT[card])
    trumps, chance, ruffers = pick(led == SPADES, 0, SPADES), 1.0, 0
    for place in range(3):
        if place < behind:
            rival = sight.rivals[place]
            threats, void = rival.likely & _STRONGER[card], _NONE_OF[size(rival.possible & led)]
            chance *= _NONE_OF[size(threats & led)] - void * (1 - _NONE_OF[size(threats & trumps)])
            ruffers += (rival.possible & led == 0) & (rival.possible & trumps != 0)
    return chance, ruffers


@tabulated(4)
def _card_suit(slot: int) -> Fields:
    return {"suit": _one_hot(slot, 4)}


@tabulated(13, 13)
def _among_unseen(above: int, below: int) -> Fields:
    return {"standing": _one_hot(min(above, 4), 5), "unseen_above": above / 5, "unseen_below": below / 5}


@tabulated(13, 13)
def _among_held(above: int, below: int) -> Fields:
    return {"held_above": above / 2, "held_below": below / 2, "lowest": below == 0}


@tabulated(13, 13)
def _card_run(above: int, touching: int) -> Fields:
    return {"in_run": touching > 0, "highest": touching == above}


@tabulated(14, 14)
def _card_lengths(held: int, hidden: int) -> Fields:
    return {
        "lengths": _one_hot(min(held, 5) - 1, 5),
        "length": held / 4,
        "unseen": hidden / 6,
        "few_unseen": hidden < 3,
    }


@tabulated(2, 2, 2)
def _on_the_trick(leads: int, beats: int, first_to_beat: int) -> Fields:
    return {"leads": leads, "beats": beats, "cheapest": beats and first_to_beat}


@tabulated(4, 2, 4)
def _off_the_suit(suit: int, off_suit: int, ruffers: int) -> Fields:
    return {"ruff": off_suit and suit == SPADE, "discard": off_suit and suit != SPADE, "ruffers": ruffers}


@tabulated(13, 13)
def _best_kept(kept: int, unseen_above: int) -> Fields:
    stands = [1 / (1 + unseen_above), unseen_above == 0, 0 < unseen_above < kept]
    return {"kept": stands if kept else [0, 0, 0]}


@tabulated(13, 2)
def _threat(likely_above: int, void: int) -> Fields:
    return {"threats": [void, min(likely_above, 3) / 3]}


_is_blank = blank_test(OPTION_SIZE)
_RANK = ((np.arange(64) % 13 - 6) / 6).astype(np.float32)


@inlined
def _write_card(sight: Sight, card: int, behind: int, out: Array) -> None:
    cards, above, suit = _SUIT[card], _ABOVE[card], suit_of(card)
    mine, others = sight.hand & cards, sight.hidden & cards
    higher, mine_above, mine_below = others & above, mine & above, mine & _BELOW[card]
    put(out, CARD.suit, _card_suit[_slot(sight, suit)])
    put(out, CARD.standing, _among_unseen[size(higher), size(others ^ higher)])
    put(out, CARD.held_above, _among_held[size(mine_above), size(mine_below)])
    put(out, CARD.in_run, _card_run[size(mine_above), size(mine_above & (higher - 1) & ~higher)])
    put(out, CARD.lengths, _card_lengths[size(mine), size(others)])
    leads, beats = int(sight.led == 0), sight.winners >> card & 1
    put(out, CARD.leads, _on_the_trick[leads, beats, int(mine_below & sight.winners == 0)])
    chance, ruffers = _risks(sight, card, behind)
    out[CARD.holds] = chance * (leads | beats)
    put(out, CARD.ruff, _off_the_suit[suit, int(sight.led & ~cards != 0), ruffers & 3])
    kept = mine_above | mine_below
    for n in range(3):  # how the best cards that stay in the suit stand, and whether each has its guards
        best = highest(kept) & 63
        put(out, CARD.kept + 3 * n, _best_kept[size(kept), size(others & _ABOVE[best])])
        kept ^= _BIT[best]
    for n in range(3):
        rival = sight.rivals[n]
        put(out, CARD.threats + 2 * n, _threat[size(rival.likely & above), int(rival.possible & cards == 0)])
    is_short = (size(mine) < 3) & (suit != SPADE)
    out[CARD.shortens] = _SHARE[4, size(pick(is_short, sight.hand & SPADES, 0))]
    out[CARD.rank] = _RANK[card]


@inlined
def _write_call(table: Table, hand: int, call: int, worth: float, out: Array) -> None:
    at, chance, made = CALL_START, chance_of(worth, call), score(table, call, call)
    count = size(hand & 3 * TWOS << 11) + max(size(hand & SPADES) - 3, 0)
    out[at + CALL.is_call] = 1
    out[at + CALL.tricks] = (call - 3) / 2
    out[at + CALL.over_worth] = min(max(call - worth, -3), 3)
    out[at + CALL.off_worth] = min(abs(call - worth + 0.5), 3)
    out[at + CALL.chance] = chance
    out[at + CALL.points] = made / 80
    out[at + CALL.expected] = (chance * made + (1 - chance) * score(table, call, 0)) / 40
    out[at + CALL.over_count] = min(max(call - count, -3), 3)


@jit
def write_view(
    tables: Array,
    seats: Array,
    positions: Array,
    options: Array,
    masks: Array,
    actions: Array,
    notes: Array,
    reused: bool,
) -> None:
    """What each of `seats` sees. Off turn, there are no options.

    `options` has OPTIONS rows for each table, or else just the rows that are used, with no gaps. Our own
    networks take only the first columns: narrow `positions` have no rules, and narrow `options` no calls.
    If it is `reused` from an earlier call, a table's rows are cleared only as far as the first blank one.
    `notes` are the tables' own, zeroed whenever a match begins, or else NO_NOTES."""
    afresh, at, options = len(notes) == 0, 0, borrowed(options)
    notes = np.zeros(1, NOTES) if afresh else notes
    padded, has_calls = len(options) == OPTIONS * len(tables), options.shape[1] > CALL_START
    for row in range(len(tables)):
        table, viewer = tables[row], seats[row] & 3
        calling, behind = table.step < CALLS, seats_behind(table)
        noted = notes[0 if afresh else row]
        _read_the_play(table, noted, afresh)
        offered, sight = pick(viewer == table.turn, options_at(table), 0), _sight(table, viewer, noted)
        worth = expected_tricks(sight.hand) if calling else 3.0
        _write_suits(sight, positions[row])
        _write_standing(table, viewer, sight, positions[row])
        if positions.shape[1] > RULES_START:
            _write_rules(table, worth, positions[row])
        for index in range(OPTIONS):
            masks[row, index], actions[row, index] = 0, -1
        for index in range(size(offered)):
            option, offered = lowest(offered) & 63, offered & offered - 1
            masks[row, index], actions[row, index] = 1, option + CALL_ZERO * calling
            if not calling:
                _write_card(sight, option, behind, options[np.uint64(at)])
                if has_calls:
                    _clear(options[np.uint64(at)], CALL_START, CALL.size)
            elif has_calls:
                _clear(options[at], 0, CARD.size)
                _write_call(table, sight.hand, option, worth, options[at])
            at += has_calls or not calling
        if padded and has_calls:
            for unused in range(at, OPTIONS * (row + 1)):
                if reused and _is_blank(options[np.uint64(unused)]):
                    break
                _clear(options[np.uint64(unused)], 0, OPTION_SIZE)
            at = OPTIONS * (row + 1)
