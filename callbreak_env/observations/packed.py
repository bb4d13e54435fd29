"""The packed observation: all that the vector holds, in 18 little-endian words. Its layout is frozen.

Seats are relative, as in the vector. A set of cards is a word in which bit n is card n.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.kernel.bits import DECK, lowest, pick
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.table import Table, gone
from callbreak_env.observations.fields import Field, columns_of
from callbreak_env.observations.spread import columns_at, flags_of, lanes_of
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


_RULES = (  # the table's fields, in the layout's order
    *("must_beat", "must_win", "must_trump", "hidden_calls", "extra_rounds", "min_call", "max_call"),
    *("trump_to_win", "no_spade_opening", "overtricks", "big_call_score", "redeal"),
)
_BYTE, _HALF, _WORD = map(ir.IntType, (8, 32, 64))


def _four(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, 4)(None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, _WORD(lane))
    return vector


def _words(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(_WORD, vector.type.count * vector.type.element.width // 64))


def _shifted(builder: Any, words: Any, bits: int | range) -> Any:
    return builder.shl(
        words, words.type(list(bits) if isinstance(bits, range) else [bits] * words.type.count)
    )


def _body(builder: Any, kind: Any, table: Any, seats: list[Any], cards: Any, shown: Any) -> list[Any]:
    """The fields from `switches` on, as vectors of words: that is quicker than a number at a time."""

    def load(name: str, loaded: Any, index: Any = None) -> Any:
        field = builder.gep(builder.bitcast(table, _BYTE.as_pointer()), [_WORD(kind.offset(name))])
        return builder.load(
            builder.gep(builder.bitcast(field, loaded.as_pointer()), [index or _WORD(0)]), align=1
        )

    every_rule = load("rounds", ir.VectorType(_BYTE, 16))
    places = [kind.offset(name) - kind.offset("rounds") for name in _RULES]
    rules = lanes_of(builder, every_rule, every_rule.type(None), places + [16] * (16 - len(places)))
    held = _four(builder, [load("lacks" if n else "hand", _WORD, seat) for n, seat in enumerate(seats)])
    played = _four(builder, [load("played", _WORD, seat) for seat in seats])

    every_trick = load("trick_of", ir.VectorType(_BYTE, 64))  # stale but for `cards`, and with the next field
    tricks = builder.select(flags_of(builder, cards, 8), every_trick, every_trick.type(None))
    low, high = (_words(builder, lanes_of(builder, tricks, tricks, [*range(n, n + 32)])) for n in (0, 32))

    calls, won, totals = (load(name, ir.VectorType(_WORD, 4)) for name in ("calls", "won", "totals"))
    calls = builder.and_(calls, _four(builder, [shown] * 4))
    by_seat = builder.or_(calls, builder.or_(_shifted(builder, won, 8), _shifted(builder, totals, 16)))
    ordered = [builder.trunc(builder.extract_element(by_seat, seat), _HALF) for seat in seats]
    ordered[0] = builder.or_(ordered[0], load("calls", _HALF, builder.shl(seats[0], _WORD(1))))
    tricks, standing = builder.or_(low, _shifted(builder, high, 4)), _words(builder, _four(builder, ordered))
    return [_words(builder, rules), held, played, tricks, standing]


@intrinsic  # type: ignore[untyped-decorator]
def _write(
    _context: Any, out: Any, row: Any, head: Any, table: Any, seats: Any, cards: Any, shown: Any
) -> Any:
    """A whole row, from its first word. `cards` are those played, and `shown` masks the others' calls."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        def store(words: Any, column: int) -> None:
            target = columns_at(context, builder, out, args[0], [args[1], _WORD(column)], 1)
            builder.store(words, builder.bitcast(target, words.type.as_pointer()), align=1)

        sums, word = ir.VectorType(_WORD, 4)(None), BYTE.switches // 8
        for words in _body(builder, table, args[3], cgutils.unpack_tuple(builder, args[4]), *args[5:]):
            store(words, 8 * word)
            mixed = builder.xor(words, _shifted(builder, words, range(word, word + words.type.count)))
            sums = builder.add(sums, lanes_of(builder, mixed, mixed.type(None), [0, 1, 2, 3]))
            word += words.type.count
        sums = builder.add(lanes_of(builder, sums, sums, [0, 1]), lanes_of(builder, sums, sums, [2, 3]))
        checksum = builder.add(*(builder.extract_element(sums, _WORD(lane)) for lane in range(2)))
        store(args[2], 0)
        store(builder.add(checksum, builder.xor(args[2], builder.shl(args[2], _WORD(1)))), BYTE.checksum)

    return types.void(out, types.int64, types.int64, table, seats, types.int64, types.int64), build


@inlined
def pack(table: Table, viewer: int, version: int, out: Array, row: int) -> None:
    """Write what `viewer` sees into one row of `out`."""
    turn = pick(table.step < STEPS, place_of(table, viewer, table.turn), NONE)
    trick = pick(table.trick != 0, table.led | place_of(table, viewer, table.winner) << 8, NONE | NONE << 8)
    head = PACKED_VERSION | version << 8 * BYTE.version | table.step << 8 * BYTE.step
    head |= place_of(table, viewer, table.opener) << 8 * BYTE.opener | turn << 8 * BYTE.turn
    head |= trick << 8 * BYTE.led | table.rounds - 1 - table.round << 8 * BYTE.rounds_left
    shown = 0 if table.step < CALLS and table.hidden_calls else -1
    _write(out, row, head, table, seats_from(table, viewer), gone(table), shown)


@jit
def _decode(row: Array, words: Array, table: Table, order: Array) -> bool:
    """Every number is held within its range, whatever the row."""
    table.must_beat, table.must_win = row[BYTE.switches] & 1, row[BYTE.switches + 1] & 1
    table.must_trump, table.hidden_calls = row[BYTE.switches + 2] & 1, row[BYTE.switches + 3] & 1
    table.trump_to_win, table.no_spade_opening = row[BYTE.more_rules] & 1, row[BYTE.more_rules + 1] & 1
    table.min_call, table.max_call = min(max(row[BYTE.call_range], 1), 13), min(row[BYTE.call_range + 1], 13)
    table.overtricks, table.extra_rounds = row[BYTE.overtricks] & 1, row[BYTE.extra_rounds] & 1
    table.big_call_score = row[BYTE.big_call_score] if 13 <= row[BYTE.big_call_score] <= 26 else 0
    table.redeal, table.opener = row[BYTE.redeal] & 3, row[BYTE.opener] & 3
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
    order, again, words = (
        np.empty((13, 4), np.int64),
        np.empty((1, PACKED_SIZE), np.uint8),
        rows.view(np.int64),
    )
    for n in range(len(views)):
        if not _decode(rows[n], words[n], views[n], order):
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
