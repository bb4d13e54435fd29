"""The observation: its layout, frozen under a version, and the way there and back.

Seats are relative: 0 is the observer, then the others in play order. Every scale is a power of
two, so the values are exact in float32.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS, CALLS, CARDS, STEPS
from callbreak_env.kernel.bits import lowest, size, suit_cards, suit_of
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.table import (
    NEEDS_FACE,
    NEEDS_SPADE,
    Table,
    clear_round,
    gone,
    legal_cards,
    play,
    seat_after,
    visible_call,
)
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.spread import spread, spread_values
from callbreak_env.rules import MAX_EXTRA_ROUNDS, MAX_ROUNDS

LAYOUT = (
    Field("hand", 52, "1 for each card held"),
    Field("played", 208, "By seat, then card: (19 + n) / 32 if that seat played it in trick n, from 1"),
    Field("trick", 15, "For seats 1-3, its card in this trick: the suit one-hot, then (rank + 1) / 16"),
    Field("led", 4, "The suit led, one-hot"),
    Field("winning", 4, "The seat now winning the trick, one-hot"),
    Field("voids", 12, "For seats 1-3, by suit: 1 if the play has proved it out of the suit"),
    Field("calls", 4, "Each seat's call / 4; 0 until it is made and visible", 0, 3.25),
    Field("won", 4, "Each seat's tricks / 4", 0, 3.25),
    Field("needed", 4, "Tricks that each seat still needs for its call / 4", 0, 3.25),
    Field("opener", 4, "The seat that called and led first, one-hot"),
    Field("turn", 4, "The seat in turn, one-hot; all 0 once the match is over"),
    Field("calling", 1, "1 until all four have called"),
    Field("step", 1, "Calls and cards so far this round / 64", 0, 0.875),
    Field("totals", 4, "Each seat's total from finished rounds, in tenths of a point / 128", -112, 112),
    Field(
        "rounds_left", 1, "Rounds to come after this one / 8; -n / 8 in the nth extra round", -1.25, 12.375
    ),
    Field("rules", 5, "must_beat or must_win; must_win; must_trump; hidden_calls; ties played off"),
    Field("max_call", 1, "The highest call allowed / 16", 0, 0.8125),
)
VERSION_1_FIELDS = (
    Field("min_call", 1, "(The lowest call allowed - 1) / 16", 0, 0.75),
    Field("more_rules", 3, "trump_to_win; no_spade_opening; overtricks score nothing"),
    Field("big_call_score", 1, "That rule's value / 32", 0, 0.8125),
    Field("redeal", 2, "A hand is dealt again if it has no spade; if it has no face card"),
    Field("spare", 9, "0, kept for later rules"),
)
LAYOUTS = (LAYOUT, LAYOUT + VERSION_1_FIELDS)  # by version
AT = columns_of(LAYOUTS[-1])
SIZES: tuple[int, ...] = tuple(columns_of(layout).size for layout in LAYOUTS)
SIZE = SIZES[0]
MAX_TOTAL = 26 * (MAX_ROUNDS + MAX_EXTRA_ROUNDS)  # points: the most in each round of the longest match


def bounds(version: int) -> tuple[Array, Array]:
    """The lowest and the highest value of each column."""
    sizes = [field.size for field in LAYOUTS[version]]
    low, high = (
        np.repeat([field[-2:] for field in LAYOUTS[version]], sizes, axis=0).astype(np.float32).T.copy()
    )
    if version:  # big_call_score can double a total
        high[AT.totals : AT.totals + 4] *= 2
    return low, high


@jit
def _place(table: Table, viewer: int, seat: int) -> int:
    return (seat - viewer) * table.direction & 3


@jit
def _over(number: int, scale: int) -> np.float32:
    return np.float32(number) / np.float32(scale)


@jit
def _observe_version_1(table: Table, out: Array, row: int) -> None:
    out[row, AT.min_call] = _over(table.min_call - 1, 16)
    out[row, AT.more_rules] = table.trump_to_win
    out[row, AT.more_rules + 1] = table.no_spade_opening
    out[row, AT.more_rules + 2] = not table.overtricks
    out[row, AT.big_call_score] = _over(table.big_call_score, 32)
    out[row, AT.redeal] = table.redeal & NEEDS_SPADE != 0
    out[row, AT.redeal + 1] = table.redeal & NEEDS_FACE != 0
    for column in range(AT.spare, AT.size):
        out[row, column] = 0


@inlined
def observe(table: Table, viewer: int, out: Array, masks: Array, row: int) -> None:
    """Write what `viewer` sees into one row of `out` and `masks`. The row's length tells the version."""
    step, mover = table.step, _place(table, viewer, table.turn)
    cards = legal_cards(table) if mover == 0 and step >= CALLS else 0
    calls = (2 << table.max_call) - (1 << table.min_call) if mover == 0 and step < CALLS else 0
    spread(masks, row, ACTIONS - CARDS, calls << (CARDS - 14))  # the last 13 columns are the calls
    spread(masks, row, 0, cards)

    spread(out, row, AT.hand, table.hand[viewer])
    for place in range(4):
        played = table.played[seat_after(table, viewer, place)]
        spread_values(out, row, AT.played + CARDS * place, played, table.trick_of, 19, 32)
    for column in range(AT.trick, SIZE):
        out[row, column] = 0
    if table.trick:
        out[row, AT.led + table.led] = 1
        out[row, AT.winning + _place(table, viewer, table.winner)] = 1
        for n in range((step - CALLS) & ~3, step - CALLS):
            place, card = _place(table, viewer, table.players[n]), table.cards[n]
            if place:
                out[row, AT.trick + 5 * (place - 1) + suit_of(card)] = 1
                out[row, AT.trick + 5 * place - 1] = _over(card - 13 * suit_of(card) + 1, 16)
    for place in range(4):
        seat = seat_after(table, viewer, place)
        call, won, possible = visible_call(table, viewer, seat), table.won[seat], ~table.lacks[seat]
        out[row, AT.totals + place] = _over(table.totals[seat], 128)
        out[row, AT.calls + place] = _over(call, 4)
        out[row, AT.won + place] = _over(won, 4)
        out[row, AT.needed + place] = _over(max(call - won, 0), 4)
        if place:
            for suit in range(4):
                out[row, AT.voids + 4 * (place - 1) + suit] = suit_cards(suit) & possible == 0
    out[row, AT.opener + _place(table, viewer, table.opener)] = 1
    out[row, AT.turn + mover] = step < STEPS
    out[row, AT.calling] = step < CALLS
    out[row, AT.step] = _over(step, 64)
    out[row, AT.rounds_left] = _over(table.rounds - 1 - table.round, 8)
    out[row, AT.rules] = table.must_beat
    out[row, AT.rules + 1] = table.must_win
    out[row, AT.rules + 2] = table.must_trump
    out[row, AT.rules + 3] = table.hidden_calls
    out[row, AT.rules + 4] = table.extra_rounds
    out[row, AT.max_call] = _over(table.max_call, 16)
    if out.shape[1] > SIZE:
        _observe_version_1(table, out, row)


@jit
def _whole(value: float, scale: int, low: int, high: int) -> int:
    """The integer that was divided by `scale`, held within its range whatever the input."""
    number = np.rint(value * scale)
    return int(min(number, high)) if number > low else low


@jit
def _decode_version_1(obs: Array, row: int, table: Table) -> None:
    table.min_call = 1 + _whole(obs[row, AT.min_call], 16, 0, 12)
    table.trump_to_win, table.no_spade_opening = obs[row, AT.more_rules] > 0, obs[row, AT.more_rules + 1] > 0
    table.overtricks = not obs[row, AT.more_rules + 2] > 0
    big = _whole(obs[row, AT.big_call_score], 32, 0, 26)
    table.big_call_score = big if big >= 13 else 0
    table.redeal = NEEDS_SPADE * (obs[row, AT.redeal] > 0) | NEEDS_FACE * (obs[row, AT.redeal + 1] > 0)


@jit
def _decode(obs: Array, row: int, table: Table, order: Array) -> bool:
    table.direction, table.dealer_to_opener, table.opener = 1, 1, 0
    table.must_beat, table.must_win = obs[row, AT.rules] > 0, obs[row, AT.rules + 1] > 0
    table.must_trump, table.hidden_calls = obs[row, AT.rules + 2] > 0, obs[row, AT.rules + 3] > 0
    table.extra_rounds = obs[row, AT.rules + 4] > 0
    table.max_call = _whole(obs[row, AT.max_call], 16, 0, 13)
    table.min_call = table.overtricks = table.score_scale = 1
    if obs.shape[1] > SIZE:
        _decode_version_1(obs, row, table)
    left = _whole(obs[row, AT.rounds_left], 8, -10, 99)
    table.round, table.rounds = max(-left, 0), max(left, 0) + 1
    for seat in range(4):
        table.totals[seat] = _whole(obs[row, AT.totals + seat], 128, -10 * MAX_TOTAL, 10 * MAX_TOTAL)
        if obs[row, AT.opener + seat] > 0:
            table.opener = seat
    clear_round(table)

    order[:] = -1
    for seat in range(4):
        cards = 0
        for card in range(CARDS):
            cards |= (obs[row, np.uint64(AT.played + CARDS * seat + card)] > 0) << card
        while cards:
            card = lowest(cards)
            order[_whole(obs[row, AT.played + CARDS * seat + card], 32, 20, 32) - 20, seat] = card
            cards &= cards - 1
    for step in range(_whole(obs[row, AT.step], 64, 0, STEPS)):
        if step < CALLS:
            table.calls[table.turn] = _whole(obs[row, AT.calls + table.turn], 4, 0, 13)
            table.turn, table.step = seat_after(table, table.turn, 1), step + 1
            continue
        card = order[(step - CALLS) >> 2, table.turn]
        if card < 0:
            return False
        play(table, card)

    hand = 0
    for card in range(CARDS):
        hand |= (obs[row, AT.hand + card] > 0) << card
    table.hand[0] = hand
    everyone = gone(table)
    counted = size(everyone) == max(table.step - CALLS, 0) and size(hand | table.played[0]) == 13
    return counted and not hand & everyone and table.max_call >= table.min_call


@jit
def decode(obs: Array, views: Array) -> int:
    """Fill zeroed `views` with the tables that the rows of `obs` show, the observer in seat 0 and the other
    hands empty. Returns the first row that is no observation, or -1."""
    order = np.empty((13, 4), np.int64)
    for row in range(len(views)):
        if not _decode(obs, row, views[row], order):
            return row
    return -1
