"""Deal the cards that one seat has not seen, uniformly over the deals that the play allows.

The play proves only facts of the form "this seat lacks these cards". So each unseen card falls into
one of seven pools, by which of the three other seats may hold it. A split says how the three pools
that two seats share are divided; the hand sizes then fix how the pool that all share is. Splits are
weighted by the number of deals that they stand for, so a draw is rejected only if `redeal` would have
thrown it in.
"""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALLS
from callbreak_env.kernel.bits import DECK, branch, draw, fraction, size, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, gone, seat_after, stands, unseen

MAX_TRIES = 10_000  # draws for one deal that `redeal` would keep: past this, the play is taken to allow none
_WAYS = np.array([[math.comb(n, k) for k in range(40)] for n in range(40)], np.float64)


@jit
def position_stream(stream: int, table: Table) -> int:
    """Randomness that depends only on the seed and what the mover knows, not on the batch or its order."""
    return branch(branch(branch(stream, table.hand[table.turn]), gone(table)), table.step)


@jit
def _shown_voids(table: Table, seat: int) -> int:
    """The suits that `seat` failed to follow."""
    voids = 0
    for n in range(max(table.step - CALLS, 0)):
        led = table.cards[n & ~3] // 13
        if table.players[n] == seat and table.cards[n] // 13 != led:
            voids |= suit_cards(led)
    return voids


@jit
def _deal(table: Table, viewer: int, allowed: Array, stream: int, hands: Array) -> bool:
    """Fill `hands`, if there is a way to give each of the three seats only `allowed` cards."""
    seat_a, seat_b, seat_c = (
        seat_after(table, viewer, 1),
        seat_after(table, viewer, 2),
        seat_after(table, viewer, 3),
    )
    hidden = unseen(table, viewer)
    a, b, c = hidden & allowed[seat_a], hidden & allowed[seat_b], hidden & allowed[seat_c]
    if a | b | c != hidden:
        return False
    only_a, only_b, ab, ac, bc, abc = a & ~b & ~c, b & ~a & ~c, a & b & ~c, a & c & ~b, b & c & ~a, a & b & c
    room_a = 13 - size(table.played[seat_a]) - size(only_a)
    room_b = 13 - size(table.played[seat_b]) - size(only_b)

    most = (size(ab) + 1) * (size(ac) + 1) * (size(bc) + 1)
    splits, ways = np.empty((most, 5), np.int64), np.empty(most)
    count, total = 0, 0.0
    for ab_to_a in range(size(ab) + 1):
        for ac_to_a in range(size(ac) + 1):
            for bc_to_b in range(size(bc) + 1):
                rest_a, rest_b = room_a - ab_to_a - ac_to_a, room_b - (size(ab) - ab_to_a) - bc_to_b
                if rest_a < 0 or rest_b < 0 or rest_a + rest_b > size(abc):
                    continue
                pairs = _WAYS[size(ab), ab_to_a] * _WAYS[size(ac), ac_to_a] * _WAYS[size(bc), bc_to_b]
                total += pairs * _WAYS[size(abc), rest_a] * _WAYS[size(abc) - rest_a, rest_b]
                for column, value in enumerate((ab_to_a, ac_to_a, bc_to_b, rest_a, rest_b)):
                    splits[count, column] = value
                ways[count] = total
                count += 1
    if count == 0:
        return False

    row, tries = 0, 0
    while row < len(hands):
        own = branch(stream, row + (tries << 32))
        n, target = 0, fraction(own) * total
        while n < count - 1 and ways[n] <= target:
            n += 1
        hand_a = only_a | draw(ab, splits[n, 0], branch(own, 0)) | draw(ac, splits[n, 1], branch(own, 1))
        hand_a |= draw(abc, splits[n, 3], branch(own, 2))
        hand_b = only_b | ab & ~hand_a | draw(bc, splits[n, 2], branch(own, 3))
        hand_b |= draw(abc & ~hand_a, splits[n, 4], branch(own, 4))
        hands[row, viewer], hands[row, seat_a], hands[row, seat_b] = table.hand[viewer], hand_a, hand_b
        hands[row, seat_c] = hidden & ~hand_a & ~hand_b
        if tries == MAX_TRIES:  # and stays there
            row += 1
        elif stands(table, hands[row]):
            row, tries = row + 1, 0
        else:
            tries += 1
    return True


@jit
def sample_hands(table: Table, viewer: int, stream: int, hands: Array) -> None:
    """Fill each row of `hands` with four bitboards, reading no hand but the viewer's.

    Play from another app may break our forcing rules, so that no deal fits it. Then only the
    failures to follow suit are believed, and at the last nothing is."""
    allowed = np.empty(4, np.int64)
    for trust in range(3):
        for seat in range(4):
            allowed[seat] = DECK & ~(table.lacks[seat], _shown_voids(table, seat), 0)[trust]
        if _deal(table, viewer, allowed, stream, hands):
            return


@jit
def sample_one(tables: Array, viewer: int, stream: int, hands: Array) -> None:
    sample_hands(tables[0], viewer, stream, hands)
