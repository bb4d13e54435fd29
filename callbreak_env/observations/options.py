"""The position and each option, described so that a small network can score them.

The description uses the game's symmetry. Spades come first and the side suits are sorted, ranks are counted
down among the cards still live, and touching cards are one move.
"""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, OPTIONS
from callbreak_env.kernel.bits import (
    SPADE,
    SPADES,
    TWOS,
    above,
    below,
    highest,
    lowest,
    pick,
    size,
    stronger,
    suit_cards,
    suit_of,
)
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.moves import may_hold, options_at, ruffers_behind, seats_behind, write_options
from callbreak_env.kernel.table import (
    NEEDS_FACE,
    NEEDS_SPADE,
    Table,
    legal_cards,
    score,
    seat_after,
    unseen,
    visible_call,
)
from callbreak_env.kernel.worth import chance_of, expected_tricks
from callbreak_env.observations.option_fields import (
    CALL,
    CALL_START,
    CARD,
    HOLDER,
    RULE,
    RULES_START,
    SEAT,
    SEATS_START,
    SUIT,
    TABLE,
    TABLE_START,
)


@jit
def suit_order(hand: int) -> tuple[int, int, int, int]:
    """Spades, then the side suits from the longest and highest holding down."""
    a = size(hand & suit_cards(0)) << 15 | (hand & 0x1FFF) << 2
    b = size(hand & suit_cards(1)) << 15 | (hand >> 13 & 0x1FFF) << 2 | 1
    c = size(hand & suit_cards(2)) << 15 | (hand >> 26 & 0x1FFF) << 2 | 2
    first, last = max(a, b, c), min(a, b, c)
    return SPADE, first & 3, (a + b + c - first - last) & 3, last & 3


@jit
def _tanh(number: float) -> float:
    """Several times as quick as the library's, and the same in float32."""
    return 1 - 2 / (math.exp(2 * min(number, 20)) + 1) if number else 0.0


@inlined
def _read_the_play(table: Table, unlikely: Array, led: Array) -> None:
    """By seat: the cards that it probably lacks, as it would have played them, and the cards it led."""
    for seat in range(4):
        unlikely[seat] = led[seat] = 0
    count = table.step - CALLS
    for first in range(0, count, 4):
        best = table.cards[first] + 0  # widened from int8
        led[table.players[first] & 3] |= 1 << best
        suit = suit_cards(suit_of(best))
        for n in range(first + 1, min(first + 4, count)):
            card, winners = table.cards[n] + 0, stronger(best)
            takes, follows = winners >> card & 1 == 1, suit >> card & 1 == 1
            # Last to play or ruffing, a cheaper winner would have done. A card that is thrown shows no
            # lower one, and no winner that the seat wanted to play.
            if_taken = pick((n & 3 == 3) | (not follows), winners & below(card), 0)
            if_thrown = below(card) | winners & pick(follows, suit, SPADES)
            unlikely[table.players[n] & 3] |= pick(takes, if_taken, if_thrown)
            best = pick(takes, card, best)


@inlined
def _write_suits(table: Table, unlikely: Array, led: Array, out: Array, row: int) -> None:
    hand, hidden = table.hand[table.turn], unseen(table, table.turn)
    for slot, suit in enumerate(suit_order(hand)):
        at, cards = slot * SUIT.size, suit_cards(suit)
        mine, others = hand & cards, hidden & cards
        rest = mine
        while rest:
            out[row, at + SUIT.held + size((mine | others) & above(lowest(rest)))] = 1
            rest &= rest - 1
        out[row, at + SUIT.length] = size(mine) / 4
        out[row, at + SUIT.unseen] = size(others) / 6
        for count in range(4):
            out[row, at + SUIT.short + count] = size(mine) == count
        out[row, at + SUIT.none_unseen] = size(others) == 0
        out[row, at + SUIT.few_unseen] = size(others) < 3
        out[row, at + SUIT.led] = table.trick != 0 and table.led == suit
        for places in range(1, 4):
            seat, possible = seat_after(table, table.turn, places), may_hold(table, places) & cards
            likely, column = possible & ~unlikely[seat], at + SUIT.holders + HOLDER.size * (places - 1)
            out[row, column + HOLDER.void] = possible == 0
            out[row, column + HOLDER.likely] = size(likely) / max(size(others), 1)
            out[row, column + HOLDER.likely_top] = others != 0 and likely >> highest(others | 1) & 1
            out[row, column + HOLDER.played] = size(table.played[seat] & cards) / 3
            out[row, column + HOLDER.led] = size(led[seat] & cards) / 2
            out[row, column + HOLDER.possible] = size(possible) / max(size(others), 1)


@inlined
def _write_standing(table: Table, out: Array, row: int) -> None:
    me, left = table.turn, size(table.hand[table.turn])
    rounds = max(table.rounds - table.round, 1)  # this one included
    spread, called, needed, rival = 40 * math.sqrt(rounds), 0, 0, -100_000
    for places in range(4):
        at, seat = SEATS_START + places * SEAT.size, seat_after(table, me, places)
        call = visible_call(table, me, seat)
        need = call - table.won[seat]
        if call:
            out[row, at + SEAT.call] = (call - 3) / 2
            out[row, at + SEAT.called_one] = call == 1
            out[row, at + SEAT.needed] = max(need, 0) / 3
            out[row, at + SEAT.needs + (5 if need > left else min(max(need, 0), 4))] = 1
            out[row, at + SEAT.needed_share] = max(need, 0) / max(left, 1) if need <= left else 0
            called += call - 3
            needed += max(need, 0) if need <= left else 0
        out[row, at + SEAT.no_call] = call == 0
        out[row, at + SEAT.won] = table.won[seat] / 4
        out[row, at + SEAT.winning] = table.trick != 0 and table.winner == seat
        if places:
            lead = table.totals[me] - table.totals[seat]
            if_made = lead + 10 * (visible_call(table, me, me) - call) * (table.step >= CALLS)
            out[row, at + SEAT.lead] = _tanh(lead / spread)
            out[row, at + SEAT.final_lead] = _tanh(if_made / 10) if rounds == 1 else 0
            rival = max(rival, table.totals[seat] + 10 * (call if call else 3))

    at = TABLE_START
    out[row, at + TABLE.calling] = table.step < CALLS
    out[row, at + TABLE.place + (table.step & 3)] = 1
    out[row, at + TABLE.cards] = left / 8
    out[row, at + TABLE.stage + max(left - 1, 0) // 2] = 1
    out[row, at + TABLE.called] = called / 3
    out[row, at + TABLE.spare] = (left - needed) / 3 if table.step >= CALLS else 0
    out[row, at + TABLE.rules] = table.must_beat
    out[row, at + TABLE.rules + 1] = table.must_win | table.must_beat & table.trump_to_win
    out[row, at + TABLE.rules + 2] = table.must_trump
    out[row, at + TABLE.rules + 3] = table.hidden_calls
    if table.trick:
        out[row, at + TABLE.trumped] = suit_of(table.best) != table.led
        out[row, at + TABLE.higher] = min(size(above(table.best) & unseen(table, me)), 6) / 3
        out[row, at + TABLE.can_win] = table.hand[me] & stronger(table.best) & legal_cards(table) != 0
        out[row, at + TABLE.void_in_led] = table.hand[me] & suit_cards(table.led) == 0
    out[row, at + TABLE.round_weight] = 1 / rounds
    out[row, at + TABLE.last_round] = rounds == 1
    gap = rival - table.totals[me]  # the score that would pass the best rival, if it makes its call
    out[row, at + TABLE.gap] = _tanh((gap - 30) / spread)
    if rounds == 1:
        for call in range(1, 11):
            out[row, at + TABLE.gap_by_call + call - 1] = _tanh(max(gap - 10 * call, 0) / 3)


@inlined
def _chance_to_hold(table: Table, card: int, unlikely: Array) -> float:
    """A rough chance that no seat still to play beats `card`, once it has taken the lead."""
    suit = table.led if table.trick else suit_of(card)
    following, chance = unseen(table, table.turn) & suit_cards(suit), 1.0
    for places in range(1, seats_behind(table) + 1):
        possible = may_hold(table, places)
        likely = possible & ~unlikely[seat_after(table, table.turn, places)]
        void = _NONE_OF[size(possible & following)]
        chance *= _NONE_OF[size(likely & following & stronger(card))] - (
            void * (1 - _NONE_OF[size(likely & SPADES & stronger(card))]) if suit != SPADE else 0
        )
    return chance


_NONE_OF = (2 / 3) ** np.arange(14.0)  # the chance that one of three hands has none of so many cards


@inlined
def _write_card(table: Table, card: int, unlikely: Array, out: Array, row: int) -> None:
    hand, hidden, suit = table.hand[table.turn], unseen(table, table.turn), suit_of(card)
    mine, others = hand & suit_cards(suit), hidden & suit_cards(suit)
    higher, lower = others & above(card), others & below(card)
    takes = table.trick == 0 or stronger(table.best) >> card & 1 == 1
    for slot, sorted_suit in enumerate(suit_order(hand)):
        out[row, CARD.suit + slot] = sorted_suit == suit
    out[row, CARD.standing + min(size(higher), 4)] = 1
    out[row, CARD.unseen_above] = size(higher) / 5
    out[row, CARD.unseen_below] = size(lower) / 5
    out[row, CARD.held_above] = size(mine & above(card)) / 2
    out[row, CARD.held_below] = size(mine & below(card)) / 2
    out[row, CARD.lowest] = mine & below(card) == 0
    run = mine & above(card) & (below(lowest(higher)) if higher else mine)
    out[row, CARD.in_run] = run != 0
    out[row, CARD.highest] = mine & above(card) == run
    out[row, CARD.lengths + min(size(mine), 5) - 1] = 1
    out[row, CARD.length] = size(mine) / 4
    out[row, CARD.unseen] = size(others) / 6
    out[row, CARD.few_unseen] = size(others) < 3
    out[row, CARD.leads] = table.trick == 0
    if takes:
        out[row, CARD.beats] = table.trick != 0
        out[row, CARD.cheapest] = table.trick != 0 and mine & below(card) & stronger(table.best) == 0
        out[row, CARD.holds] = _chance_to_hold(table, card, unlikely)
    out[row, CARD.ruff] = table.trick != 0 and suit != table.led and suit == SPADE
    out[row, CARD.discard] = table.trick != 0 and suit != table.led and suit != SPADE
    out[row, CARD.ruffers] = ruffers_behind(table, table.led if table.trick else suit)
    kept = mine ^ 1 << card
    for n in range(3):  # how the best cards that stay in the suit stand, and whether each has its guards
        if kept:
            over = size(others & above(highest(kept)))
            out[row, CARD.kept + 3 * n] = 1 / (1 + over)
            out[row, CARD.kept + 1 + 3 * n] = over == 0
            out[row, CARD.kept + 2 + 3 * n] = 0 < over < size(kept)
            kept ^= 1 << highest(kept)
    for places in range(1, 4):
        possible = may_hold(table, places) & others
        likely = possible & ~unlikely[seat_after(table, table.turn, places)]
        out[row, CARD.threats + 2 * (places - 1)] = possible == 0
        out[row, CARD.threats + 1 + 2 * (places - 1)] = min(size(likely & higher), 3) / 3
    out[row, CARD.shortens] = size(hand & SPADES) / 4 * (size(mine) < 3 and suit != SPADE)
    out[row, CARD.rank] = (card % 13 - 6) / 6


@jit
def _worth_of(table: Table) -> float:
    return expected_tricks(table.hand[table.turn]) if table.step < CALLS else 3.0


@jit
def _write_rules(table: Table, worth: float, out: Array, row: int) -> None:
    at = RULES_START
    out[row, at + RULE.worth] = (worth - 3) / 2
    out[row, at + RULE.min_call] = (table.min_call - 1) / 4
    out[row, at + RULE.max_call] = (13 - table.max_call) / 8
    out[row, at + RULE.switches] = table.trump_to_win
    out[row, at + RULE.switches + 1] = table.no_spade_opening
    out[row, at + RULE.switches + 2] = not table.overtricks
    out[row, at + RULE.switches + 3] = table.extra_rounds
    out[row, at + RULE.big_call_score] = table.big_call_score / 16
    out[row, at + RULE.redeal] = table.redeal & NEEDS_SPADE != 0
    out[row, at + RULE.redeal + 1] = table.redeal & NEEDS_FACE != 0


@inlined
def _write_call(table: Table, call: int, worth: float, out: Array, row: int) -> None:
    at, hand, chance, made = (
        CALL_START,
        table.hand[table.turn],
        chance_of(worth, call),
        score(table, call, call),
    )
    count = size(hand & 3 * TWOS << 11) + max(size(hand & SPADES) - 3, 0)
    out[row, at + CALL.is_call] = 1
    out[row, at + CALL.tricks] = (call - 3) / 2
    out[row, at + CALL.over_worth] = min(max(call - worth, -3), 3)
    out[row, at + CALL.off_worth] = min(abs(call - worth + 0.5), 3)
    out[row, at + CALL.chance] = chance
    out[row, at + CALL.points] = made / 80
    out[row, at + CALL.expected] = (chance * made + (1 - chance) * score(table, call, 0)) / 40
    out[row, at + CALL.over_count] = min(max(call - count, -3), 3)


@jit
def write_view(
    tables: Array, seats: Array, positions: Array, options: Array, masks: Array, actions: Array
) -> None:
    """What each of `seats` sees. Off turn, there are no options.

    `options` has OPTIONS rows for each table, or else just the rows that are used, with no gaps. Our own
    networks take only the first columns: narrow `positions` have no rules, and narrow `options` no calls."""
    unlikely, led = np.empty(4, np.int64), np.empty(4, np.int64)
    padded, first = len(options) == OPTIONS * len(tables), 0
    for row in range(len(tables)):
        table = tables[row]
        offered, turn = options_at(table) if seats[row] == table.turn else 0, table.turn
        write_options(table, offered, actions, row)
        for index in range(OPTIONS):
            masks[row, index] = index < size(offered)
        count = 0 if table.step < CALLS and options.shape[1] == CALL_START else size(offered)
        end = first + (OPTIONS if padded else count)
        positions[row], options[first:end] = 0, 0
        table.turn = seats[row]  # the writers take the mover's side
        worth = _worth_of(table)
        _read_the_play(table, unlikely, led)
        _write_suits(table, unlikely, led, positions, row)
        _write_standing(table, positions, row)
        if positions.shape[1] > RULES_START:
            _write_rules(table, worth, positions, row)
        for index in range(count):
            if table.step < CALLS:
                _write_call(table, actions[row, index] - CALL_ZERO, worth, options, first + index)
            else:
                _write_card(table, actions[row, index], unlikely, options, first + index)
        table.turn, first = turn, end
