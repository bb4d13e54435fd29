"""Write many columns in a few vector instructions: a bitboard as 52, a number for each seat as four, or
some that were worked out beforehand.

The intrinsics are for compiled code only. They take contiguous rows, and check no bounds. They name no
instruction of any processor: LLVM lowers them to what there is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.arrays import Array
from callbreak_env.cards import CARDS

_FLOATS, _FOUR = ir.VectorType(ir.FloatType(), CARDS), ir.VectorType(ir.FloatType(), 4)


def lanes_of(builder: Any, first: Any, second: Any, numbers: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(numbers))(numbers))


def flags_of(builder: Any, bits: Any, width: int) -> Any:
    """The 64 bits as a vector of conditions, for choosing among numbers of `width` bits. A plain cast is
    shorter, but without AVX-512 it can be compiled bit by bit."""
    pieces = builder.bitcast(bits, ir.VectorType(ir.IntType(width), 64 // width))
    copies = lanes_of(builder, pieces, pieces, [bit // width for bit in range(64)])
    own_bits = copies.type([1 << bit % width for bit in range(64)])
    return builder.icmp_signed("==", builder.and_(copies, own_bits), own_bits)


def _first(builder: Any, vector: Any, count: int) -> Any:
    return lanes_of(builder, vector, vector, list(range(count)))


def columns_at(context: Any, builder: Any, kind: Any, array: Any, place: Any, count: int = CARDS) -> Any:
    """A pointer to `count` items of an array, from `place` on."""
    parts = cgutils.create_struct_proxy(kind)(context, builder, value=array)
    first = cgutils.get_item_pointer(context, builder, kind, parts, place)
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer())


def spreading(count: int) -> Any:
    """An intrinsic `(out, row, column, bits)`: `out[row, column + n]` becomes bit n, for `count` of them."""

    def typed(_context: Any, out: Any, row: Any, column: Any, bits: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            vector = ir.VectorType(context.get_data_type(out.dtype), 64)
            ones = builder.select(
                flags_of(builder, args[3], out.dtype.bitwidth), vector([1] * 64), vector(None)
            )
            target = columns_at(context, builder, out, args[0], args[1:3], count)
            builder.store(_first(builder, ones, count), target, align=1)

        return (types.void(out, *[types.int64] * 3), build) if out.layout == "C" else None

    return intrinsic(typed)


def spreader(size: int, by_card: range, offset: int, scale: int) -> Any:
    """An intrinsic `(out, row, words, values)` that writes a float32 row of `size` columns. Column n is 0
    unless bit n of `words` is set. It is then 1, or within `by_card`, `(values[card] + offset) / scale`.

    Stores that straddle cache lines take twice as long, so the row is cut into words and not into fields."""

    def typed(_context: Any, out: Any, row: Any, words: Any, values: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            whole = builder.load(columns_at(context, builder, values, args[3], [args[1].type(0)]), align=1)
            shifted = builder.fadd(builder.sitofp(whole, _FLOATS), _FLOATS([offset] * CARDS))
            scaled = builder.fdiv(shifted, _FLOATS([scale] * CARDS))
            for start, bits in zip(range(0, size, 64), cgutils.unpack_tuple(builder, args[2]), strict=True):
                columns = range(start, min(start + 64, size))
                lanes = [(n - by_card.start) % CARDS if n in by_card else CARDS for n in columns]
                numbers = lanes_of(builder, scaled, _FLOATS([1] * CARDS), lanes)
                chosen = builder.select(
                    _first(builder, flags_of(builder, bits, 32), len(lanes)), numbers, numbers.type(None)
                )
                place = [args[1], args[1].type(start)]
                builder.store(chosen, columns_at(context, builder, out, args[0], place, len(lanes)), align=1)

        return (types.void(out, types.int64, words, values), build) if out.layout == "C" else None

    return intrinsic(typed)


def _spread_seats(_context: Any, out: Any, row: Any, column: Any, values: Any, seats: Any, scale: Any) -> Any:
    """`out[row, column + place]` becomes `values[seats[place]] / scale`, for four places."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        whole = builder.load(columns_at(context, builder, values, args[3], [args[1].type(0)], 4), align=1)
        numbers, ordered = builder.sitofp(whole, _FOUR), _FOUR(None)
        for place, seat in enumerate(cgutils.unpack_tuple(builder, args[4])):
            ordered = builder.insert_element(
                ordered, builder.extract_element(numbers, seat), seat.type(place)
            )
        scaled = builder.fdiv(ordered, _FOUR([scale.literal_value] * 4))
        builder.store(scaled, columns_at(context, builder, out, args[0], args[1:3], 4), align=1)

    return types.void(out, types.int64, types.int64, values, seats, scale), build


def _spread_shortfall(_context: Any, out: Any, row: Any, column: Any, wanted: Any, had: Any) -> Any:
    """Four columns become those from `wanted` on, less those from `had` on, or else 0."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target, *terms = (
            columns_at(context, builder, out, args[0], [args[1], start], 4) for start in args[2:]
        )
        gap = builder.fsub(*(builder.load(term, align=1) for term in terms))
        builder.store(
            builder.select(builder.fcmp_ordered(">", gap, _FOUR(None)), gap, _FOUR(None)), target, align=1
        )

    return types.void(out, *[types.int64] * 4), build


def tabulated(*counts: int) -> Callable[[Callable[..., dict[str, Any]]], Array]:
    """Turn a function of small whole numbers, each below its one of `counts`, into a table for `put`. The
    function gives some neighbouring fields, by name: each a number, or a list of them."""

    def tabulate(function: Callable[..., dict[str, Any]]) -> Array:
        kind = [(name, np.float32, np.shape(value)) for name, value in function(*[0] * len(counts)).items()]
        return np.array([tuple(function(*at).values()) for at in np.ndindex(counts)], kind).reshape(counts)

    return tabulate


def _put(_context: Any, out: Any, column: Any, entry: Any) -> Any:
    """Copy an entry of a `tabulated` table to `out[column]` and on."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target = columns_at(context, builder, out, args[0], args[1:2], 1)
        cgutils.raw_memcpy(builder, target, args[2], args[1].type(entry.size), 1)

    return (types.void(out, types.int64, entry), build) if out.layout == "C" else None


def copier(count: int) -> Any:
    """An intrinsic `(out, place, source, row)` to copy `count` items of `source[row]` to `out[place]`."""

    def typed(_context: Any, out: Any, place: Any, source: Any, row: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            start, indices = args[3].type(0), cgutils.unpack_tuple(builder, args[1])
            items = builder.load(
                columns_at(context, builder, source, args[2], [args[3], start], count), align=1
            )
            builder.store(
                items, columns_at(context, builder, out, args[0], [*indices, start], count), align=1
            )

        return (types.void(out, place, source, types.int64), build) if out.layout == "C" else None

    return intrinsic(typed)


def blank_test(size: int) -> Any:
    """An intrinsic that tells whether a float32 row of `size` columns, in eights, is all zeros."""

    def typed(_context: Any, out: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            bits = ir.VectorType(ir.IntType(32), 8)(None)
            for start in range(0, size, 8):
                eight = builder.load(
                    columns_at(context, builder, out, args[0], [ir.IntType(64)(start)], 8), align=1
                )
                bits = builder.or_(bits, builder.bitcast(eight, bits.type))
            return builder.icmp_signed("==", builder.bitcast(bits, ir.IntType(256)), ir.IntType(256)(0))

        return (types.boolean(out), build) if out.layout == "C" else None

    return intrinsic(typed)


def _borrowed(_context: Any, array: Any) -> Any:
    """An argument that Python keeps alive, with no owner: so a view of a row costs no atomic count."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = cgutils.create_struct_proxy(array)(context, builder, value=args[0])
        parts.meminfo = parts.meminfo.type(None)
        return parts._getvalue()  # noqa: SLF001

    return array(array), build


borrowed, put, spread_shortfall = map(intrinsic, (_borrowed, _put, _spread_shortfall))
spread = spreading(CARDS)
spread_seats = intrinsic(prefer_literal=True)(_spread_seats)
