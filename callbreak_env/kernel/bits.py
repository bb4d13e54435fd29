"""Sets of cards as bitboards (bit n is card n), and a random stream that fits in one integer."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from callbreak_env.kernel.compiler import jit

SPADE = 3
CLUBS = (1 << 13) - 1
SPADES = CLUBS << 13 * SPADE
TWOS = 1 | 1 << 13 | 1 << 26 | 1 << 39
ACES = TWOS << 12
FACES = 0b1111 * TWOS << 9  # the jacks, queens, kings and aces
DECK = (1 << 52) - 1
STRIDE = 0x1E3779B97F4A7C15  # odd, so a stream that adds it visits every state
_FALSE = ir.IntType(1)(0)


def _instruction(build: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    """One machine instruction on an int64, callable from compiled code only."""

    def typed(_context: Any, _value: Any) -> Any:
        return types.int64(types.int64), lambda _c, builder, _s, args: build(builder, args[0])

    return cast(Callable[[int], int], intrinsic(typed))


size = _instruction(lambda builder, cards: builder.ctpop(cards))
lowest = _instruction(lambda builder, cards: builder.cttz(cards, _FALSE))
highest = _instruction(lambda builder, cards: builder.sub(cards.type(63), builder.ctlz(cards, _FALSE)))


def _pick(_context: Any, _condition: Any, _yes: Any, _no: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), build


# `yes if condition else no`, kept free of a branch: one that turns on the cards is often mispredicted.
pick = cast(Callable[[bool, int, int], int], intrinsic(_pick))


@jit
def suit_cards(suit: int) -> int:
    return CLUBS << 13 * suit


@jit
def suit_of(card: int) -> int:
    """`card // 13`, without the division."""
    return card * 5 >> 6


@jit
def above(card: int) -> int:
    """The higher cards of the same suit."""
    return suit_cards(suit_of(card)) & -(2 << card)


@jit
def below(card: int) -> int:
    """The lower cards of the same suit."""
    return suit_cards(suit_of(card)) & ((1 << card) - 1)


@jit
def stronger(card: int) -> int:
    """The cards that take a trick which `card` is winning."""
    return (suit_cards(suit_of(card)) | SPADES) & -(2 << card)


@jit
def scramble(state: int) -> int:
    """SplitMix64's output function: 64 random-looking bits for each state."""
    bits = np.uint64(state)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ bits >> np.uint64(31))  # type: ignore[return-value]


@jit
def branch(stream: int, number: int) -> int:
    """The `number`th stream that comes of `stream`."""
    return scramble(stream + (number + 1) * STRIDE)


@jit
def under(stream: int, limit: int) -> int:
    """A number from 0 to `limit` - 1, for limits up to 2**20."""
    return (stream >> 20 & (1 << 40) - 1) * limit >> 40


@jit
def fraction(stream: int) -> float:
    """A number in [0, 1)."""
    return (stream & (1 << 53) - 1) / (1 << 53)


@jit
def draw(cards: int, count: int, stream: int) -> int:
    """`count` of `cards`, every choice equally likely."""
    drawn, left = 0, size(cards)
    while count:
        card = cards & -cards
        taken = under(branch(stream, left), left) < count
        drawn |= pick(taken, card, 0)
        count -= taken
        cards ^= card
        left -= 1
    return drawn
