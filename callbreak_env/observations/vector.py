"""The observation: its layout, frozen under a version, and the way there and back. Then the critic's state.

Seats are relative: 0 is the observer, then the others in play order. Every scale is a power of
two, so the values are exact in float32.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS, CALL_ZERO, CALLS, CARDS, STEPS
from callbreak_env.kernel.bits import ACES, TWOS, lowest, size, suit_of
from callbreak_env.kernel.compiler import inlined, jit, uncounted
from callbreak_env.kernel.table import RULE_FIELDS, Table, clear_round, gone, legal_actions, play, seat_after
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.rule_columns import CODE, read_rules, rule_columns, whole, write_rules
from callbreak_env.observations.spread import cards_writer, spread_bits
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
_write_cards = cards_writer(range(AT.played, AT.trick), 19, 32)
SHOWN_RULES, _shown_codes = rule_columns(  # from the field `rules` on
    *((rule, CODE) for rule in ("must_beat", "must_win", "must_trump", "hidden_calls", "extra_rounds")),
    ("max_call", CODE / 16),
    ("min_call", (CODE - 1) / 16),
    ("trump_to_win", CODE),
    ("no_spade_opening", CODE),
    ("overtricks", 1 - CODE),
    ("big_call_score", CODE / 32),
    ("redeal", CODE & 1),
    ("redeal", CODE >> 1),
    room=AT.size - AT.rules,
)
_RULES_IN_VERSION_0 = SIZE - AT.rules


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


@uncounted
def write_mask(table: Table, viewer: int, masks: Array, row: int) -> int:
    """Returns the viewer's `legal_actions`: none off turn."""
    legal, mask = legal_actions(table) if viewer == table.turn else 0, masks[np.uint64(row)]
    if legal < 0:  # the one action past 63 calls 13
        spread_bits(mask, 0, (-legal << CALL_ZERO,))
        mask[ACTIONS - 1] = -legal >> 13
    else:
        spread_bits(mask, 0, (legal,))
        mask[ACTIONS - 1] = 0
    return legal


@uncounted
def observe(table: Table, viewer: int, rows: Array, masks: Array, row: int) -> int:
    """`write_mask`, and what `viewer` sees into one of `rows`, whose length tells the version."""
    out, legal = rows[np.uint64(row)], write_mask(table, viewer, masks, row)
    seats = seats_from(table, viewer)
    played = table.played[seats[0]], table.played[seats[1]], table.played[seats[2]], table.played[seats[3]]
    words = (  # five bitboards of 52 bits and then the flags, end to end
        table.hand[seats[0]] | played[0] << 52,
        played[0] >> 12 | played[1] << 40,
        played[1] >> 24 | played[2] << 28,
        played[2] >> 36 | played[3] << 16,
        played[3] >> 48 | _flags(table, viewer) << 4,
    )
    _write_cards(out, 0, (table.trick_of, *words))
    for place in range(4):
        call, won = _over(table.calls[seats[place]], 4), _over(table.won[seats[place]], 4)
        out[AT.calls + place], out[AT.won + place] = call, won
        out[AT.needed + place] = max(call - won, np.float32(0))
        out[AT.totals + place] = _over(table.totals[seats[place]], 128)
    for place in range(1, 4):
        out[AT.trick + 5 * place - 1] = _RANKS[np.uint64(lowest(table.trick & played[place]))]
    if table.hidden_calls and table.step < CALLS:
        for place in range(1, 4):
            out[AT.calls + place] = out[AT.needed + place] = 0
    out[AT.step] = _over(table.step, 64)
    out[AT.rounds_left] = _over(table.rounds - 1 - table.round, 8)
    if len(out) == SIZE:
        write_rules(SHOWN_RULES, _shown_codes(table)[:_RULES_IN_VERSION_0], out, AT.rules)
    else:
        for column in range(AT.spare, AT.size):
            out[column] = 0
        write_rules(SHOWN_RULES, _shown_codes(table), out, AT.rules)
    return legal


@jit
def replay(table: Table, rounds_left: int, steps: int, order: Array, hand: int) -> bool:
    """Finish decoding a table that has its rules, opener, totals and calls. `order` holds each seat's card
    in each trick, or -1. False if they make no position."""
    table.round, table.rounds = max(-rounds_left, 0), max(rounds_left, 0) + 1  # type: ignore[attr-defined]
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


@inlined
def _cards_in(obs: Array, start: int) -> int:
    cards = 0
    for card in range(CARDS):
        cards |= (obs[np.uint64(start + card)] > 0) << card
    return cards


@uncounted
def _decode(obs: Array, table: Table, order: Array, codes: Array) -> bool:
    read_rules(SHOWN_RULES, obs[AT.rules :], table, codes)
    order[:] = -1
    for seat in range(4):
        table.calls[seat] = whole(obs[AT.calls + seat], 4, 0, 13)
        table.totals[seat] = whole(obs[AT.totals + seat], 128, -10 * MAX_TOTAL, 10 * MAX_TOTAL)
        if obs[AT.opener + seat] > 0:
            table.opener = seat
        cards = _cards_in(obs, AT.played + CARDS * seat)
        while cards:
            card, cards = lowest(cards), cards & cards - 1
            order[whole(obs[AT.played + CARDS * seat + card], 32, 20, 32) - 20, seat] = card
    left, steps = whole(obs[AT.rounds_left], 8, -10, 99), whole(obs[AT.step], 64, 0, STEPS)
    return replay(table, left, steps, order, _cards_in(obs, AT.hand))


@jit
def decode(obs: Array, views: Array) -> int:
    """Fill zeroed `views` with the tables that the rows of `obs` show, the observer in seat 0 and the other
    hands empty. Returns the first row that is no observation, or -1."""
    order, codes = np.empty((13, 4), np.int64), np.empty(len(RULE_FIELDS), np.int8)
    for row in range(len(views)):
        if not _decode(obs[row], views[row], order, codes):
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
            hand = table.hand[seat]
            out[row, STATE.calls + place] = table.calls[seat] / 4
            out[row, STATE.needed + place] = max(table.calls[seat] - table.won[seat], 0) / 4
            for card in range(CARDS if place else 0):
                out[row, np.uint64(STATE.other_hands + CARDS * (place - 1) + card)] = hand >> card & 1
        out[row, STATE.seat + seats[row]] = 1
