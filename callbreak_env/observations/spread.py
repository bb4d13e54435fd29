"""Write a bitboard as 52 columns, or a number for each seat as four, in a few vector instructions.

These functions are for compiled code only. They take contiguous rows, and check no bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.cards import CARDS

_FLOATS, _FOUR = ir.VectorType(ir.FloatType(), CARDS), ir.VectorType(ir.FloatType(), 4)


def _lanes(builder: Any, first: Any, second: Any, numbers: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(numbers))(numbers))


def _flags(builder: Any, bits: Any, count: int) -> Any:
    flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 64))
    return _lanes(builder, flags, flags, list(range(count)))


def _columns(context: Any, builder: Any, kind: Any, array: Any, place: Any, count: int = CARDS) -> Any:
    """A pointer to `count` items of an array, from `place` on."""
    parts = cgutils.create_struct_proxy(kind)(context, builder, value=array)
    first = cgutils.get_item_pointer(context, builder, kind, parts, place)
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer())


def _spread(_context: Any, out: Any, row: Any, column: Any, cards: Any) -> Any:
    """`out[row, column + card]` becomes 1 for each of `cards`, and 0 for the rest."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        vector = ir.VectorType(context.get_data_type(out.dtype), CARDS)
        ones = builder.select(_flags(builder, args[3], CARDS), vector([1] * CARDS), vector(None))
        builder.store(ones, _columns(context, builder, out, args[0], args[1:3]), align=1)

    return (types.void(out, *[types.int64] * 3), build) if out.layout == "C" else None


def spreader(size: int, by_card: range, offset: int, scale: int) -> Any:
    """An intrinsic `(out, row, words, values)` that writes a float32 row of `size` columns. Column n is 0
    unless bit n of `words` is set. It is then 1, or within `by_card`, `(values[card] + offset) / scale`.

    Stores that straddle cache lines take twice as long, so the row is cut into words and not into fields."""

    def typed(_context: Any, out: Any, row: Any, words: Any, values: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            whole = builder.load(_columns(context, builder, values, args[3], [args[1].type(0)]), align=1)
            shifted = builder.fadd(builder.sitofp(whole, _FLOATS), _FLOATS([offset] * CARDS))
            scaled = builder.fdiv(shifted, _FLOATS([scale] * CARDS))
            for start, bits in zip(range(0, size, 64), cgutils.unpack_tuple(builder, args[2]), strict=True):
                columns = range(start, min(start + 64, size))
                lanes = [(n - by_card.start) % CARDS if n in by_card else CARDS for n in columns]
                numbers = _lanes(builder, scaled, _FLOATS([1] * CARDS), lanes)
                chosen = builder.select(_flags(builder, bits, len(lanes)), numbers, numbers.type(None))
                place = [args[1], args[1].type(start)]
                builder.store(chosen, _columns(context, builder, out, args[0], place, len(lanes)), align=1)

        return (types.void(out, types.int64, words, values), build) if out.layout == "C" else None

    return intrinsic(typed)


def _spread_seats(_context: Any, out: Any, row: Any, column: Any, values: Any, seats: Any, scale: Any) -> Any:
    """`out[row, column + place]` becomes `values[seats[place]] / scale`, for four places."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        whole = builder.load(_columns(context, builder, values, args[3], [args[1].type(0)], 4), align=1)
        numbers, ordered = builder.sitofp(whole, _FOUR), _FOUR(None)
        for place, seat in enumerate(cgutils.unpack_tuple(builder, args[4])):
            ordered = builder.insert_element(
                ordered, builder.extract_element(numbers, seat), seat.type(place)
            )
        scaled = builder.fdiv(ordered, _FOUR([scale.literal_value] * 4))
        builder.store(scaled, _columns(context, builder, out, args[0], args[1:3], 4), align=1)

    return types.void(out, types.int64, types.int64, values, seats, scale), build


def _spread_shortfall(_context: Any, out: Any, row: Any, column: Any, wanted: Any, had: Any) -> Any:
    """Four columns become those from `wanted` on, less those from `had` on, or else 0."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target, *terms = (_columns(context, builder, out, args[0], [args[1], start], 4) for start in args[2:])
        gap = builder.fsub(*(builder.load(term, align=1) for term in terms))
        builder.store(
            builder.select(builder.fcmp_ordered(">", gap, _FOUR(None)), gap, _FOUR(None)), target, align=1
        )

    return types.void(out, *[types.int64] * 4), build


spread, spread_shortfall = intrinsic(_spread), intrinsic(_spread_shortfall)
spread_seats = intrinsic(prefer_literal=True)(_spread_seats)
