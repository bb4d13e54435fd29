"""The packed observation: all that the vector holds, in 18 little-endian words. Its layout is frozen.

Seats are relative, as in the vector. A set of cards is a word in which bit n is card n.
"""

from typing import Any

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.kernel.bits import DECK, lowest, pick
from callbreak_env.kernel.compiler import jit, uncounted
from callbreak_env.kernel.table import RULE_FIELDS, TABLE, Table, gone
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.rule_columns import CODE, read_rules, rule_columns
from callbreak_env.observations.spread import packed_writer
from callbreak_env.observations.vector import LAYOUTS, MAX_TOTAL, place_of, replay, seats_from
from callbreak_env.rules import MAX_EXTRA_ROUNDS, MAX_ROUNDS

PACKED_VERSION = 1
NONE = 4  # in place of a seat or a suit
PACKED_LAYOUT = (  # in bytes
    Field("layout", 1, f"{PACKED_VERSION}, the version of this layout"),
    Field("version", 1, "The version of the vector that it unpacks to"),
    Field("step", 1, "Calls and cards so far this round"),
    Field("opener", 1, "The seat that called and led first"),
    Field("turn", 1, "The seat in turn; 4 once the match is over"),
    Field("led", 1, "The suit led; 4 between tricks"),
    Field("winning", 1, "The seat now winning the trick; 4 between tricks"),
    Field("rounds_left", 1, "int8: rounds to come after this one; -n in the nth extra round"),
    Field(
        "checksum", 8, "The sum, modulo 2**64, of `word ^ word << n` for the nth of the other words, from 1"
    ),
    Field("switches", 4, "must_beat or must_win; must_win; must_trump; hidden_calls"),
    Field("extra_rounds", 1, "1 if ties are played off"),
    Field("call_range", 2, "The lowest call allowed, and the highest"),
    Field("more_rules", 2, "trump_to_win; no_spade_opening"),
    Field("overtricks", 1, "Tenths of a point for each"),
    Field("big_call_score", 1, "That rule's value"),
    Field("redeal", 1, "1 if a hand with no spade is dealt again, plus 2 if one with no face card is"),
    Field("spare", 4, "0, kept for later rules"),
    Field("hand", 8, "The set of cards held"),
    Field("lacks", 24, "For seats 1-3, the set of cards that the play has proved it not to hold"),
    Field("played", 32, "For each seat, the set of cards that it has played"),
    Field("tricks", 32, "A played card's trick, from 1: byte n has card n in its low half, and n + 32 above"),
    Field(
        "seats", 16, "For each seat: its call, or 0 until visible; its tricks; its total in tenths, as int16"
    ),
)
BYTE = columns_of(PACKED_LAYOUT)
PACKED_SIZE: int = BYTE.size
_VERSIONS = len(LAYOUTS)
_RULES = (  # from the field `switches` on
    *("must_beat", "must_win", "must_trump", "hidden_calls", "extra_rounds", "min_call", "max_call"),
    *("trump_to_win", "no_spade_opening", "overtricks", "big_call_score", "redeal"),
)
PACKED_RULES = rule_columns(*((rule, CODE) for rule in _RULES), room=BYTE.hand - BYTE.switches, scale=1)[0]
_FIELDS: Any = TABLE.fields
_write = packed_writer([_FIELDS[RULE_FIELDS[place]][1] - TABLE.itemsize for place in PACKED_RULES.places])


@uncounted
def pack(table: Table, viewer: int, version: int, out: Array, row: int) -> None:
    """Write what `viewer` sees into one row of `out`."""
    turn = pick(table.step < STEPS, place_of(table, viewer, table.turn), NONE)
    trick = pick(table.trick != 0, table.led | place_of(table, viewer, table.winner) << 8, NONE | NONE << 8)
    head = PACKED_VERSION | version << 8 * BYTE.version | table.step << 8 * BYTE.step
    head |= place_of(table, viewer, table.opener) << 8 * BYTE.opener | turn << 8 * BYTE.turn
    head |= trick << 8 * BYTE.led | table.rounds - 1 - table.round << 8 * BYTE.rounds_left
    shown = 0 if table.step < CALLS and table.hidden_calls else -1

    def figures(seat: int, call: int) -> int:
        return table.calls[seat] & call | table.won[seat] << 8 | table.totals[seat] << 16

    own, second, third, fourth = seats_from(table, viewer)
    held = table.hand[own], table.lacks[second], table.lacks[third], table.lacks[fourth]
    played = table.played[own], table.played[second], table.played[third], table.played[fourth]
    seats = figures(own, -1), figures(second, shown), figures(third, shown), figures(fourth, shown)
    tricks = table.trick_of, table.trick_of[24:], gone(table)
    _write(out[np.uint64(row)], 0, (head, table, *tricks, *held, *played, *seats))


@uncounted
def _decode(row: Array, words: Array, table: Table, order: Array, codes: Array) -> bool:
    """Every number is held within its range, whatever the row."""
    read_rules(PACKED_RULES, row[BYTE.switches :], table, codes)
    table.opener = row[BYTE.opener] & 3
    order[:] = -1
    for seat in range(4):
        table.calls[seat] = min(row[BYTE.seats + 4 * seat], 13)
        total: Any = np.int16(row[BYTE.seats + 4 * seat + 2] | row[BYTE.seats + 4 * seat + 3] << 8)
        table.totals[seat] = min(max(total, -10 * MAX_TOTAL), 10 * MAX_TOTAL)
        cards = words[BYTE.played // 8 + seat] & DECK
        while cards:
            card, cards = lowest(cards), cards & cards - 1
            trick = row[BYTE.tricks + (card & 31)] >> 4 * (card >> 5) & 15
            order[min(max(trick, 1), 13) - 1, seat] = card
    left = min(max(int(np.int8(row[BYTE.rounds_left])), -MAX_EXTRA_ROUNDS), MAX_ROUNDS - 1)
    return replay(table, left, min(row[BYTE.step], STEPS), order, words[BYTE.hand // 8] & DECK)


@jit
def decode_packed(rows: Array, views: Array) -> int:
    """`vector.decode`, for rows of bytes. A row is sound if its table packs to the same row again."""
    order, codes = np.empty((13, 4), np.int64), np.empty(len(RULE_FIELDS), np.int8)
    again, words = np.empty((1, PACKED_SIZE), np.uint8), rows.view(np.int64)
    for n in range(len(views)):
        if not _decode(rows[n], words[n], views[n], order, codes):
            return n
        pack(views[n], 0, min(rows[n, BYTE.version], _VERSIONS - 1), again, 0)
        changes = 0
        for column in range(PACKED_SIZE):
            changes |= again[0, column] ^ rows[n, column]
        if changes:
            return n
    return -1


def why_misshapen(shape: tuple[int, ...]) -> str:
    return (
        f"a packed observation of layout version {PACKED_VERSION} has {PACKED_SIZE} bytes on its last axis, "
        f"and this is shaped {shape}: make the env with observation='packed', and keep its rows whole"
    )


def why_refused(number: int, layout: int = PACKED_VERSION) -> str:
    """For a row that is not sound, whose first byte is `layout`."""
    if layout != PACKED_VERSION:
        return (
            f"packed observation {number} has layout version {layout}, and this release reads version "
            f"{PACKED_VERSION}: read it with the release that wrote it. If that is this one, it is damaged"
        )
    return (
        f"packed observation {number} is damaged: keep the {PACKED_SIZE} bytes as the env returned them, "
        "and unpack them before any scaling"
    )
