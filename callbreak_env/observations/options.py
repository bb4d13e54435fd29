"""The position and each option, described so that a small network can score them.

The description uses the game's symmetry. Spades come first and the side suits are sorted, ranks are counted
down among the cards still live, and touching cards are one move.

Most columns follow from two or three small counts. They are `tabulated` on import, so the compiled code only
counts and copies. It seldom branches on the cards, which the processor cannot foresee: hence `&` for `and`.
A mask such as `& 63`, or `np.uint64`, spares an index its check for a sign.
"""

import math
from collections.abc import Callable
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
from callbreak_env.kernel.compiler import inlined, jit, uncounted
from callbreak_env.kernel.moves import options_at, seats_behind
from callbreak_env.kernel.table import (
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
from callbreak_env.observations.rule_columns import CODE, rule_columns, write_rules

Fields = dict[str, Any]

# Sets of cards, by card, and empty from 52 to 63.
_BIT = np.pad(1 << np.arange(CARDS, dtype=np.int64), (0, 12))
_SUIT = np.pad(np.repeat(CLUBS * _BIT[:CARDS:13], 13), (0, 12))
_ABOVE, _BELOW, _STRONGER = _SUIT & -2 * _BIT, _SUIT & _BIT - 1, (_SUIT | SPADES) & -2 * _BIT
_SHARE = (np.arange(16) / np.arange(16).clip(1)[:, None]).astype(np.float32)  # by the whole, then the part


def tabulated(*counts: int) -> Callable[[Callable[..., Fields]], Array]:
    """Turn a function of small whole numbers, each below its one of `counts`, into a table for `put`. The
    function gives some neighbouring fields, by name: each a number, or a list of them."""

    def tabulate(function: Callable[..., Fields]) -> Array:
        kind = [(name, np.float32, np.shape(value)) for name, value in function(*[0] * len(counts)).items()]
        entries = np.array([tuple(function(*at).values()) for at in np.ndindex(counts)], kind)
        return entries.view([("numbers", np.float32, (entries.itemsize // 4,))]).reshape(counts)

    return tabulate


@uncounted
def put(out: Array, at: int, entry: Any) -> None:
    """An entry's length is in its type, so the loop is compiled to a few wide copies."""
    for n in range(len(entry.numbers)):
        out[np.uint64(at + n)] = entry.numbers[n]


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


@inlined
def _write_holder(rival: Rival, cards: int, others: int, out: Array, at: int) -> None:
    possible, likely = rival.possible & cards, rival.likely & cards
    has_top = likely > others ^ likely  # as a number, the top card outweighs the rest
    out[at + HOLDER.void] = possible == 0
    out[at + HOLDER.possible] = _SHARE[size(others), size(possible)]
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
def _rules_of_play(bits: int) -> Fields:
    return {"rules": [bits >> place & 1 for place in range(4)]}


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
    switches = table.must_beat | must_win << 1 | table.must_trump << 2 | table.hidden_calls << 3
    put(out, at + TABLE.rules, _rules_of_play[switches & 15])
    out[at + TABLE.trumped] = on_table & (sight.led >> table.best & 1 == 0)
    out[at + TABLE.higher] = _SHARE[3, min(size(_SUIT[table.best & 63] & sight.winners & sight.hidden), 6)]
    out[at + TABLE.can_win] = legal & sight.winners != 0
    out[at + TABLE.void_in_led] = on_table & (sight.hand & sight.led == 0)
    put(out, at + TABLE.round_weight, _rounds_left[rounds])
    out[at + TABLE.gap] = _weighed(gap - 30, rounds)
    if rounds == 1:
        for call in range(1, 11):
            out[at + TABLE.gap_by_call + call - 1] = _TANH_OF_THIRDS[min(max(gap - 10 * call, 0), 30)]


POSITION_RULES, _position_codes = rule_columns(  # from the field `min_call` on
    ("min_call", (CODE - 1) / 4),
    ("max_call", (13 - CODE) / 8),
    ("trump_to_win", CODE),
    ("no_spade_opening", CODE),
    ("overtricks", 1 - CODE),
    ("extra_rounds", CODE),
    ("big_call_score", CODE / 16),
    ("redeal", CODE & 1),
    ("redeal", CODE >> 1),
    room=RULE.size - RULE.min_call,
)


@inlined
def _write_rules(table: Table, worth: float, out: Array) -> None:
    out[RULES_START + RULE.worth] = (worth - 3) / 2
    _clear(out, RULES_START + RULE.reserved, RULE.size - RULE.reserved)
    write_rules(POSITION_RULES, _position_codes(table), out, RULES_START + RULE.min_call)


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


@inlined
def _is_blank(option: Array) -> bool:
    bits = np.int32(0)
    for column in range(len(option)):
        bits = np.int32(bits | np.float32(option[column]).view(np.int32))
    return bool(bits == 0)


@uncounted
def _write_option(table: Table, sight: Sight, option: int, worth: float, options: Array, at: int) -> None:
    out, has_calls = options[np.uint64(at)], options.shape[1] > CALL_START
    if table.step >= CALLS:
        _write_card(sight, option, seats_behind(table), out)
        if has_calls:
            _clear(out, CALL_START, CALL.size)
    else:
        _clear(out, 0, CARD.size)
        _write_call(table, sight.hand, option, worth, out)


@uncounted
def _clear_rows(options: Array, start: int, stop: int, reused: bool) -> None:
    for at in range(start, stop):
        if reused and _is_blank(options[np.uint64(at)]):
            break
        _clear(options[np.uint64(at)], 0, OPTION_SIZE)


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
    networks take only the first columns: narrow `options` have no calls.
    If it is `reused` from an earlier call, a table's rows are cleared only as far as the first blank one.
    `notes` are the tables' own, zeroed whenever a match begins, or else NO_NOTES."""
    afresh, at = len(notes) == 0, 0
    notes = np.zeros(1, NOTES) if afresh else notes
    padded, has_calls = len(options) == OPTIONS * len(tables), options.shape[1] > CALL_START
    for row in range(len(tables)):
        table, viewer = tables[row], seats[row] & 3
        calling, noted = table.step < CALLS, notes[0 if afresh else row]
        _read_the_play(table, noted, afresh)
        offered, sight = pick(viewer == table.turn, options_at(table), 0), _sight(table, viewer, noted)
        worth = expected_tricks(sight.hand) if calling else 3.0
        _write_suits(sight, positions[row])
        _write_standing(table, viewer, sight, positions[row])
        _write_rules(table, worth, positions[row])
        for index in range(OPTIONS):
            masks[row, index], actions[row, index] = 0, -1
        for index in range(size(offered)):
            option, offered = lowest(offered) & 63, offered & offered - 1
            masks[row, index], actions[row, index] = 1, option + CALL_ZERO * calling
            if has_calls or not calling:
                _write_option(table, sight, option, worth, options, at)
                at += 1
        if padded and has_calls:
            _clear_rows(options, at, OPTIONS * (row + 1), reused)
            at = OPTIONS * (row + 1)
