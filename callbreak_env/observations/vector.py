"""The observation: its layout, frozen under a version, and the way there and back. Then the critic's state.

Seats are relative: 0 is the observer, then the others in play order. Every scale is a power of
two, so the values are exact in float32.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS, CALL_ZERO, CALLS, CARDS, STEPS
from callbreak_env.kernel.bits import ACES, TWOS, lowest, size, suit_of
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.table import (
    NEEDS_FACE,
    NEEDS_SPADE,
    Table,
    clear_round,
    gone,
    legal_actions,
    play,
    seat_after,
)
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.spread import spread, spread_seats, spread_shortfall, spreader, spreading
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
_RANKS = np.pad(np.tile(np.arange(1, 14, dtype=np.float32) / 16, 4), (0, 13))  # by card; 64 is no card
_spread_64 = spreading(64)
_spread_row = spreader(SIZE, range(AT.played, AT.trick), 19, 32)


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
def place_of(table: Table, viewer: int, seat: int) -> int:
    return (seat - viewer) * table.direction & 3


@jit
def seats_from(table: Table, viewer: int) -> tuple[int, int, int, int]:
    """The table's seats, by their place."""
    return viewer & 3, seat_after(table, viewer, 1), viewer + 2 & 3, seat_after(table, viewer, 3)


@jit
def _over(number: int, scale: int) -> np.float32:
    return np.float32(number) / np.float32(scale)


@inlined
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


@jit
def _voids(lacks: int) -> int:
    """Four bits: the suits of which a seat lacks every card."""
    aces = ((lacks & ~ACES) + TWOS) & lacks & ACES  # the carry reaches the ace only through a whole suit
    return aces * 0x1001001001 >> 48 & 15  # the product lays the four aces side by side


@inlined
def _flags(table: Table, viewer: int) -> int:
    """The fields from `trick` to `calling` that are 0 or 1, as one bit a column."""
    flags = 1 << (AT.opener - AT.trick + place_of(table, viewer, table.opener))
    flags |= (table.step < STEPS) << (AT.turn - AT.trick + place_of(table, viewer, table.turn))
    flags |= (table.step < CALLS) << (AT.calling - AT.trick)
    for place in range(1, 4):
        seat = seat_after(table, viewer, place)
        flags |= _voids(table.lacks[seat]) << (AT.voids - AT.trick + 4 * (place - 1))
        card = table.trick & table.played[seat]
        flags |= (card != 0) << (5 * (place - 1) + suit_of(lowest(card)))
    on_table = table.trick != 0
    flags |= on_table << (AT.led - AT.trick + table.led)
    flags |= on_table << (AT.winning - AT.trick + place_of(table, viewer, table.winner))
    return int(flags)


@inlined
def write_mask(table: Table, viewer: int, masks: Array, row: int) -> int:
    """Returns the viewer's `legal_actions`: none off turn."""
    legal = legal_actions(table) if viewer == table.turn else 0
    if legal < 0:  # the one action past 63 calls 13
        _spread_64(masks, row, 0, -legal << CALL_ZERO)
        masks[np.uint64(row), ACTIONS - 1] = -legal >> 13
    else:
        _spread_64(masks, row, 0, legal)
        masks[np.uint64(row), ACTIONS - 1] = 0
    return legal


@inlined
def observe(table: Table, viewer: int, out: Array, masks: Array, row: int) -> int:
    """`write_mask`, and what `viewer` sees into one row of `out`. The row's length tells the version."""
    step, legal, unsigned = table.step, write_mask(table, viewer, masks, row), np.uint64(row)
    seats = seats_from(table, viewer)
    played = table.played[seats[0]], table.played[seats[1]], table.played[seats[2]], table.played[seats[3]]
    flags, rules = _flags(table, viewer), table.must_beat | table.must_win << 1 | table.must_trump << 2
    words = (  # five bitboards of 52 bits and then the flags, end to end
        table.hand[seats[0]] | played[0] << 52,
        played[0] >> 12 | played[1] << 40,
        played[1] >> 24 | played[2] << 28,
        played[2] >> 36 | played[3] << 16,
        played[3] >> 48 | flags << 4,
        (rules | table.hidden_calls << 3 | table.extra_rounds << 4) << (AT.rules - 5 * 64),
    )
    _spread_row(out, row, words, table.trick_of)
    spread_seats(out, row, AT.totals, table.totals, seats, 128)
    spread_seats(out, row, AT.won, table.won, seats, 4)
    spread_seats(out, row, AT.calls, table.calls, seats, 4)
    spread_shortfall(out, row, AT.needed, AT.calls, AT.won)
    for place in range(1, 4):
        out[unsigned, AT.trick + 5 * place - 1] = _RANKS[np.uint64(lowest(table.trick & played[place]))]
    if table.hidden_calls and step < CALLS:
        for place in range(1, 4):
            out[unsigned, AT.calls + place] = out[unsigned, AT.needed + place] = 0
    if out.shape[1] > SIZE:
        _observe_version_1(table, out, row)
    # Last, for if `out` were last used within a branch, numba would count references to it at every row.
    out[unsigned, AT.step] = _over(step, 64)
    out[unsigned, AT.rounds_left] = _over(table.rounds - 1 - table.round, 8)
    out[unsigned, AT.max_call] = _over(table.max_call, 16)
    return legal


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
def replay(table: Table, rounds_left: int, steps: int, order: Array, hand: int) -> bool:
    """Finish decoding a table that has its rules, opener, totals and calls. `order` holds each seat's card
    in each trick, or -1. False if they make no position."""
    table.direction = table.dealer_to_opener = table.score_scale = 1
    table.round, table.rounds = max(-rounds_left, 0), max(rounds_left, 0) + 1
    calls = table.calls[0], table.calls[1], table.calls[2], table.calls[3]
    clear_round(table)
    for step in range(steps):
        if step < CALLS:
            table.calls[table.turn] = calls[table.turn]
            table.turn, table.step = seat_after(table, table.turn, 1), step + 1
            continue
        card = order[(step - CALLS) >> 2, table.turn]
        if card < 0:
            return False
        play(table, card)
    table.hand[0], everyone = hand, gone(table)
    counted = size(everyone) == max(table.step - CALLS, 0) and size(hand | table.played[0]) == 13
    return counted and not hand & everyone and table.max_call >= table.min_call


@jit
def _decode(obs: Array, row: int, table: Table, order: Array) -> bool:
    table.must_beat, table.must_win = obs[row, AT.rules] > 0, obs[row, AT.rules + 1] > 0
    table.must_trump, table.hidden_calls = obs[row, AT.rules + 2] > 0, obs[row, AT.rules + 3] > 0
    table.extra_rounds = obs[row, AT.rules + 4] > 0
    table.max_call = _whole(obs[row, AT.max_call], 16, 0, 13)
    table.min_call = table.overtricks = 1
    if obs.shape[1] > SIZE:
        _decode_version_1(obs, row, table)
    order[:] = -1
    for seat in range(4):
        table.calls[seat] = _whole(obs[row, AT.calls + seat], 4, 0, 13)
        table.totals[seat] = _whole(obs[row, AT.totals + seat], 128, -10 * MAX_TOTAL, 10 * MAX_TOTAL)
        if obs[row, AT.opener + seat] > 0:
            table.opener = seat
        cards = 0
        for card in range(CARDS):
            cards |= (obs[row, np.uint64(AT.played + CARDS * seat + card)] > 0) << card
        while cards:
            card = lowest(cards)
            order[_whole(obs[row, AT.played + CARDS * seat + card], 32, 20, 32) - 20, seat] = card
            cards &= cards - 1
    hand = 0
    for card in range(CARDS):
        hand |= (obs[row, AT.hand + card] > 0) << card
    left, steps = _whole(obs[row, AT.rounds_left], 8, -10, 99), _whole(obs[row, AT.step], 64, 0, STEPS)
    return replay(table, left, steps, order, hand)


@jit
def decode(obs: Array, views: Array) -> int:
    """Fill zeroed `views` with the tables that the rows of `obs` show, the observer in seat 0 and the other
    hands empty. Returns the first row that is no observation, or -1."""
    order = np.empty((13, 4), np.int64)
    for row in range(len(views)):
        if not _decode(obs, row, views[row], order):
            return row
    return -1


# The state: all four hands and the public play, for a critic. It is never part of an observation.
STATE_LAYOUT = (
    *LAYOUTS[1],
    Field("other_hands", 3 * CARDS, "For seats 1-3, 1 for each card held"),
    Field("seat", 4, "Which of the table's seats is seat 0 here, one-hot"),
)
STATE = columns_of(STATE_LAYOUT)


def state_bounds() -> tuple[Array, Array]:
    low, high = bounds(1)
    more = (0, STATE.size - len(low))
    return np.pad(low, more), np.pad(high, more, constant_values=1)


@jit
def write_states(tables: Array, seats: Array, out: Array) -> None:
    """Fill zeroed rows with the observation of each of `seats`, with no call hidden, and the other hands."""
    masks = np.empty((len(tables), ACTIONS), np.int8)
    for row in range(len(tables)):
        table = tables[row]
        observe(table, seats[row], out, masks, row)
        for place in range(4):
            seat = seat_after(table, seats[row], place)
            out[row, STATE.calls + place] = table.calls[seat] / 4
            out[row, STATE.needed + place] = max(table.calls[seat] - table.won[seat], 0) / 4
            if place:
                spread(out, row, STATE.other_hands + CARDS * (place - 1), table.hand[seat])
        out[row, STATE.seat + seats[row]] = 1
