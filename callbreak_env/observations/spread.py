"""Write a bitboard out as 52 columns in a few vector instructions, where a loop would branch on each card.

Both functions are for compiled code only. They take contiguous rows, and check no bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.cards import CARDS

_FLOATS = ir.VectorType(ir.FloatType(), CARDS)


def _lanes(builder: Any, vector: Any, numbers: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), CARDS)(numbers))


def _flags(builder: Any, cards: Any) -> Any:
    return _lanes(builder, builder.bitcast(cards, ir.VectorType(ir.IntType(1), 64)), list(range(CARDS)))


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), builder.sitofp(number, ir.FloatType()), ir.IntType(32)(0))
    return _lanes(builder, first, [0] * CARDS)


def _columns(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    """A pointer to 52 items of an array, from `place` on."""
    parts = cgutils.create_struct_proxy(kind)(context, builder, value=array)
    first = cgutils.get_item_pointer(context, builder, kind, parts, place)
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), CARDS).as_pointer())


def _spread(_context: Any, out: Any, row: Any, column: Any, cards: Any) -> Any:
    """`out[row, column + card]` becomes 1 for each of `cards`, and 0 for the rest."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        vector = ir.VectorType(context.get_data_type(out.dtype), CARDS)
        ones = builder.select(_flags(builder, args[3]), vector([1] * CARDS), vector(None))
        builder.store(ones, _columns(context, builder, out, args[0], args[1:3]), align=1)

    return (types.void(out, *[types.int64] * 3), build) if out.layout == "C" else None


def _spread_values(
    _context: Any, out: Any, row: Any, column: Any, cards: Any, values: Any, offset: Any, scale: Any
) -> Any:
    """Likewise in float32, with `(values[card] + offset) / scale` in place of 1."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        whole = builder.load(_columns(context, builder, values, args[4], [args[1].type(0)]), align=1)
        shifted = builder.fadd(builder.sitofp(whole, _FLOATS), _repeat(builder, args[5]))
        scaled = builder.fdiv(shifted, _repeat(builder, args[6]))
        chosen = builder.select(_flags(builder, args[3]), scaled, _FLOATS(None))
        builder.store(chosen, _columns(context, builder, out, args[0], args[1:3]), align=1)

    signature = types.void(out, *[types.int64] * 3, values, types.int64, types.int64)
    return (signature, build) if out.layout == "C" else None


spread, spread_values = intrinsic(_spread), intrinsic(_spread_values)
