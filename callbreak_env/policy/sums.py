"""Small layers that run inside compiled loops, in LLVM's vector instructions.

A plain loop keeps its sums in memory, as it cannot tell that they do not overlap the weights, and a playout
then takes nearly twice as long. The networks' twins in PyTorch test them. Rows are added one by one, in
float32.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.arrays import Array

Layer: TypeAlias = Callable[[Array, Array, Array, Array], None]
_INDEX = ir.IntType(64)


def layer(count: int, width: int, rectified: bool) -> Layer:
    """A function `(out, start, weights, inputs)` of contiguous arrays, for compiled code only. With `count`
    floats, `out = start + inputs @ weights`. Unsigned integers each pick a row of `weights` to add."""
    vector, firsts = ir.VectorType(ir.FloatType(), width), ir.VectorType(ir.IntType(32), width)(None)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, start, weights, inputs = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )

        def row_of(array: Any, row: Any) -> Any:
            first = builder.mul(row, _INDEX(width))
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, builder.add(first, _INDEX(width - 1)), array.nitems)
            return builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer())

        total = builder.load(row_of(start, _INDEX(0)), align=4)
        for n in map(_INDEX, range(count)):
            value = builder.load(builder.gep(inputs.data, [n]))
            if isinstance(value.type, ir.IntType):
                term = builder.load(row_of(weights, builder.zext(value, _INDEX)), align=4)
            else:
                lone = builder.insert_element(vector(None), value, _INDEX(0))
                factors = builder.shuffle_vector(lone, lone, firsts)
                term = builder.fmul(factors, builder.load(row_of(weights, n), align=4))
            total = builder.fadd(total, term)
        if rectified:
            total = builder.select(builder.fcmp_ordered(">", total, vector(None)), total, vector(None))
        builder.store(total, row_of(out, _INDEX(0)), align=4)

    def typed(_context: Any, out: Any, start: Any, weights: Any, inputs: Any) -> Any:
        return types.void(out, start, weights, inputs), build

    return cast(Layer, intrinsic(typed))
