"""The observation: its layout, frozen under the env's version, and the way there and back.

Seats are relative: 0 is the observer, then the others in play order. Every scale is a power of
two, so the values are exact in float32.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS, STEPS
from callbreak_env.kernel.bits import lowest, size, suit_cards, suit_of
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.table import Table, clear_round, gone, legal_cards, play, seat_after, visible_call
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.spread import spread, spread_values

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
AT = columns_of(LAYOUT)
SIZE: int = AT.size
LOW = np.repeat([field.low for field in LAYOUT], np.diff(AT)).astype(np.float32)
HIGH = np.repeat([field.high for field in LAYOUT], np.diff(AT)).astype(np.float32)


@jit
def _place(table: Table, viewer: int, seat: int) -> int:
    return (seat - viewer) * table.direction & 3


@jit
def _over(number: int, scale: int) -> np.float32:
    return np.float32(number) / np.float32(scale)


@inlined
def observe(table: Table, viewer: int, out: Array, masks: Array, row: int) -> None:
    """Write what `viewer` sees into one row of `out` and `masks`."""
    step, mover = table.step, _place(table, viewer, table.turn)
    cards = legal_cards(table) if mover == 0 and step >= CALLS else 0
    most = table.max_call if mover == 0 and step < CALLS else 0
    spread(masks, row, 0, cards)
    for call in range(1, 14):
        masks[row, CALL_ZERO + call] = 0
    for call in range(1, most + 1):
        masks[row, CALL_ZERO + call] = 1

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


@jit
def _whole(value: float, scale: int, low: int, high: int) -> int:
    """The integer that was divided by `scale`, held within its range whatever the input."""
    number = np.rint(value * scale)
    return int(min(number, high)) if number > low else low


@jit
def _decode(obs: Array, row: int, table: Table, order: Array) -> bool:
    table.direction, table.dealer_to_opener, table.opener = 1, 1, 0
    table.must_beat, table.must_win = obs[row, AT.rules] > 0, obs[row, AT.rules + 1] > 0
    table.must_trump, table.hidden_calls = obs[row, AT.rules + 2] > 0, obs[row, AT.rules + 3] > 0
    table.extra_rounds = obs[row, AT.rules + 4] > 0
    table.max_call = _whole(obs[row, AT.max_call], 16, 0, 13)
    left = _whole(obs[row, AT.rounds_left], 8, -10, 99)
    table.round, table.rounds = max(-left, 0), max(left, 0) + 1
    for seat in range(4):
        table.totals[seat] = _whole(obs[row, AT.totals + seat], 128, -14300, 14300)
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
    return counted and not hand & everyone and table.max_call > 0


@jit
def decode(obs: Array, views: Array) -> int:
    """Fill `views` with the tables that the rows of `obs` show, the observer in seat 0 and the other
    hands empty. Returns the first row that is no observation, or -1."""
    order = np.empty((13, 4), np.int64)
    for row in range(len(views)):
        if not _decode(obs, row, views[row], order):
            return row
    return -1
