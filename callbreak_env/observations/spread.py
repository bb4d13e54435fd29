"""The writers that are worth their LLVM: each fills many columns in a few vector instructions.

In plain numba, each makes a whole step of the env 5% to 40% slower. Their plain twins are in
tests/observations/test_spread.py. They name no instruction of any processor: LLVM lowers them to what
there is.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.cards import CARDS

_BYTE, _HALF, _WORD = map(ir.IntType, (8, 32, 64))
_BYTES, _FLOATS = ir.VectorType(_BYTE, 64), ir.VectorType(ir.FloatType(), CARDS)


def _writer(vectors_of: Callable[..., Iterable[Any]], count: int = 0) -> Any:
    """An intrinsic `(out, column, terms)`, for compiled code only. From `out[column]` on, it stores the
    vectors of `vectors_of(builder, *terms)` end to end. There a term is an int64, or a vector of `count`
    items: an array's first, or a record's last bytes. Arrays are flat and contiguous, and NUMBA_BOUNDSCHECK
    covers them."""

    def typed(_context: Any, out: Any, column: Any, terms: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            def items(kind: Any, array: Any, start: Any, length: int) -> Any:
                parts = context.make_array(kind)(context, builder, array)
                if context.enable_boundscheck:
                    for index in (start, builder.add(start, start.type(length - 1))):
                        cgutils.do_boundscheck(context, builder, index, parts.nitems)
                vector = ir.VectorType(context.get_data_type(kind.dtype), length)
                return builder.bitcast(builder.gep(parts.data, [start]), vector.as_pointer())

            def value(kind: Any, term: Any) -> Any:
                if isinstance(kind, types.Array):
                    return builder.load(items(kind, term, _WORD(0), count), align=1)
                if isinstance(kind, types.Record):
                    last = ir.VectorType(_BYTE, count)
                    end = cgutils.get_record_member(builder, term, kind.size - count, last)
                    return builder.load(end, align=1)
                return context.cast(builder, term, kind, types.int64)

            start, values = args[1], map(value, terms, cgutils.unpack_tuple(builder, args[2]))
            for vector in vectors_of(builder, *values):
                builder.store(vector, items(out, args[0], start, vector.type.count), align=1)
                start = builder.add(start, start.type(vector.type.count))

        flat = all((kind.ndim, kind.layout) == (1, "C") for kind in (out, *terms) if hasattr(kind, "ndim"))
        return (types.void(out, types.int64, terms), build) if flat else None

    return intrinsic(typed)


def _lanes(builder: Any, first: Any, second: Any, numbers: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_HALF, len(numbers))(numbers))


def _vector(builder: Any, kind: Any, count: int, numbers: Iterable[Any]) -> Any:
    """`count` lanes of that kind, filled out with zeros."""
    vector = ir.VectorType(kind, count)(None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, builder.trunc(number, kind), _WORD(lane))
    return vector


def _cast(builder: Any, vector: Any, kind: Any) -> Any:
    bits = vector.type.count * vector.type.element.width
    return builder.bitcast(vector, ir.VectorType(kind, bits // kind.width))


def _flags(builder: Any, bits: Any, width: int) -> Any:
    """The 64 bits as a vector of conditions, for choosing among numbers of `width` bits. A plain cast is
    shorter, but without AVX-512 it can be compiled bit by bit."""
    pieces = builder.bitcast(bits, ir.VectorType(ir.IntType(width), 64 // width))
    copies = _lanes(builder, pieces, pieces, [bit // width for bit in range(64)])
    own_bits = copies.type([1 << bit % width for bit in range(64)])
    return builder.icmp_signed("==", builder.and_(copies, own_bits), own_bits)


@_writer
def spread_bits(builder: Any, bits: Any) -> Iterator[Any]:
    """64 int8 columns, of which the nth is bit n."""
    yield builder.zext(_flags(builder, bits, 8), _BYTES)


def rows_writer(count: int) -> Any:
    """Its terms are arrays, and it copies `count` items of each."""
    return _writer(lambda _builder, *rows: rows, count)


def cards_writer(by_card: range, offset: int, scale: int) -> Any:
    """Its terms are `(values, *words)`, and it writes 64 float32 columns a word. Column n is 0 unless bit n
    of the words is set. It is then 1, or within `by_card`, `(values[card] + offset) / scale`.

    Stores that straddle cache lines take twice as long, so the row is cut into words and not into fields."""

    def vectors_of(builder: Any, values: Any, *words: Any) -> Iterator[Any]:
        shifted = builder.fadd(builder.sitofp(values, _FLOATS), _FLOATS([offset] * CARDS))
        scaled = builder.fdiv(shifted, _FLOATS([scale] * CARDS))
        for number, bits in enumerate(words):
            columns = range(64 * number, 64 * number + 64)
            lanes = [(n - by_card.start) % CARDS if n in by_card else CARDS for n in columns]
            numbers = _lanes(builder, scaled, _FLOATS([1] * CARDS), lanes)
            yield builder.select(_flags(builder, bits, 32), numbers, numbers.type(None))

    return _writer(vectors_of, CARDS)


def moves_writer(count: int) -> Any:
    """Its terms are `(seats, actions, made, viewer, direction)`, and it writes `count` pairs of int8: a
    seat's place from the viewer, and its action. Those after the first `made` are -1."""

    def vectors_of(builder: Any, seats: Any, actions: Any, made: Any, viewer: Any, direction: Any) -> Any:
        def everywhere(number: Any) -> Any:
            first = _vector(builder, _BYTE, 1, [number])
            return _lanes(builder, first, first, [0] * 64)

        seats, actions = (_lanes(builder, each, each, list(range(64))) for each in (seats, actions))
        ahead = builder.sub(seats, everywhere(viewer))
        clockwise = builder.icmp_signed("==", direction, direction.type(1))
        places = builder.select(clockwise, ahead, builder.sub(_BYTES(None), ahead))
        to_come = builder.sext(builder.icmp_signed(">=", _BYTES(list(range(64))), everywhere(made)), _BYTES)
        places = builder.or_(builder.and_(places, _BYTES([3] * 64)), to_come)
        actions = builder.or_(actions, to_come)
        yield _lanes(builder, places, actions, [n // 2 + 64 * (n % 2) for n in range(2 * count)])

    return _writer(vectors_of, count)


def packed_writer(rules: list[int]) -> Any:
    """It writes a packed observation. `rules` are the places of their bytes, back from a table's end.

    The terms are the first word; the table; its `trick_of`, from card 0 and from card 24; the cards that are
    gone, as it is stale for any other; the eight sets of cards; and each seat's four bytes."""

    def vectors_of(builder: Any, head: Any, table: Any, low: Any, high: Any, gone: Any, *rest: Any) -> Any:
        by_card = _lanes(builder, low, high, [*range(32), *range(40, 64), *range(8)])
        tricks = builder.select(_flags(builder, gone, 8), by_card, _BYTES(None))
        halves = (_lanes(builder, tricks, tricks, [*range(n, n + 32)]) for n in (0, 32))
        low, high = (_cast(builder, half, _WORD) for half in halves)
        codes = _lanes(builder, table, table.type(None), [32 + at for at in rules] + [32] * (16 - len(rules)))
        body = [
            _cast(builder, codes, _WORD),
            _vector(builder, _WORD, 4, rest[:4]),
            _vector(builder, _WORD, 4, rest[4:8]),
            builder.or_(low, builder.shl(high, high.type([4] * 4))),
            _cast(builder, _vector(builder, _HALF, 4, rest[8:]), _WORD),
        ]
        first = (_vector(builder, _WORD, 1, [word]) for word in (head, _checksum(builder, head, body)))
        return [_cast(builder, words, _BYTE) for words in (*first, *body)]

    return _writer(vectors_of, 32)


def _checksum(builder: Any, head: Any, body: list[Any]) -> Any:
    sums, word = ir.VectorType(_WORD, 4)(None), 2
    for words in body:
        mixed = builder.xor(words, builder.shl(words, words.type([*range(word, word + words.type.count)])))
        sums = builder.add(sums, _lanes(builder, mixed, mixed.type(None), [0, 1, 2, 3]))
        word += words.type.count
    sums = builder.add(_lanes(builder, sums, sums, [0, 1]), _lanes(builder, sums, sums, [2, 3]))
    checksum = builder.add(*(builder.extract_element(sums, _WORD(lane)) for lane in range(2)))
    return builder.add(checksum, builder.xor(head, builder.shl(head, _WORD(1))))
