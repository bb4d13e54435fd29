"""Each writer in LLVM beside its plain twin."""

import numba
import numpy as np
import pytest
from playing import random_actions, random_rules

from callbreak_env import BatchEnv
from callbreak_env.cards import CALLS, CARDS, STEPS
from callbreak_env.observations import spread

EDGE = 77  # what the columns on either side of a writer's hold, before and after


def compiled(writer, **options):
    return numba.njit(lambda out, column, terms: writer(out, column, terms), **options)


def check(writer, twin, cases):
    write = compiled(writer)
    for terms in cases:
        expected = np.pad(twin(*terms), 3, constant_values=EDGE)
        out = np.full_like(expected, EDGE)
        write(out, 3, terms)
        assert out.tobytes() == expected.tobytes()


def words(rng, count):
    return rng.integers(-(2**63), 2**63, count).tolist()


def test_bits():
    def twin(bits):
        return np.int8([bits >> n & 1 for n in range(64)])

    check(spread.spread_bits, twin, [(bits,) for bits in [0, -1, *words(np.random.default_rng(0), 50)]])


def test_rows():
    rows = np.random.default_rng(0).random((3, 25), np.float32)
    check(spread.rows_writer(19), lambda *rows: np.concatenate([row[:19] for row in rows]), [tuple(rows)])


def test_cards():
    def twin(values, *words):
        out = np.float32([word >> n & 1 for word in words for n in range(64)])
        out[CARDS : 5 * CARDS] *= np.tile((values + 19) / 32, 4)
        return out

    rng = np.random.default_rng(0)
    cases = [(rng.integers(14, size=CARDS, dtype=np.int8), *words(rng, 5)) for _ in range(50)]
    check(spread.cards_writer(range(CARDS, 5 * CARDS), 19, 32), twin, cases)


@pytest.mark.parametrize("count", [CARDS, STEPS])
def test_moves(count):
    def twin(seats, actions, made, viewer, direction):
        moves = np.stack([(seats - viewer) * direction % 4, actions], axis=1)
        moves[max(made, 0) :] = -1
        return moves.ravel()

    rng = np.random.default_rng(0)
    cases = [
        (*(rng.integers(limit, size=count, dtype=np.int8) for limit in (4, 65)), made, made % 4, direction)
        for made in range(-CALLS, count + 1)
        for direction in (1, 3)
    ]
    check(spread.moves_writer(count), twin, cases)


def packed_twin(table, viewer, head):
    """From the row's first word on."""
    seats = (viewer + table["direction"] * np.arange(4)) % 4
    rules = ["must_beat", "must_win", "must_trump", "hidden_calls", "extra_rounds", "min_call", "max_call"]
    rules += ["trump_to_win", "no_spade_opening", "overtricks", "big_call_score", "redeal"]
    gone, tricks = int(table["played"].sum()), np.zeros(64, np.uint8)
    tricks[:CARDS] = [table["trick_of"][card] * (gone >> card & 1) for card in range(CARDS)]
    hidden = table["hidden_calls"] and table["step"] < CALLS
    figures = [
        (0 if hidden and seat != viewer else table["calls"][seat], table["won"][seat], table["totals"][seat])
        for seat in seats
    ]
    parts = [
        head,
        np.uint8([table[rule] for rule in rules] + [0] * 4),
        np.int64([table["hand"][viewer], *table["lacks"][seats[1:]], *table["played"][seats]]),
        tricks[:32] | tricks[32:] << 4,
        np.array(figures, "u1,u1,<i2"),
    ]
    words = np.frombuffer(b"".join(map(np.ndarray.tobytes, parts)), "<u8").tolist()
    checksum = sum(word ^ word << n for n, word in enumerate(words, 1)) % 2**64
    return np.array([words[0], checksum, *words[1:]], "<u8").tobytes()


def test_packed():
    env, rng = BatchEnv(8, [random_rules(seed, rounds=2) for seed in range(40)]), np.random.default_rng(0)
    now, tables = env.reset(seed=0), env._tables
    for _ in range(3 * STEPS):
        viewers = rng.integers(4, size=8)
        rows = tables.observe(viewers, packed=True)["observation"]
        for table, viewer, row in zip(tables.state, viewers, rows, strict=True):
            assert row.tobytes() == packed_twin(table, viewer, row[:8])
        now = env.step(random_actions(now.obs, rng))


def test_bounds_are_checked_where_numba_checks_them():
    write, out = compiled(spread.rows_writer(4), boundscheck=True), np.zeros(6, np.int8)
    write(out, 2, (np.ones(4, np.int8),))
    for column, length in [(3, 4), (-1, 4), (0, 3)]:
        with pytest.raises(IndexError):
            write(out, column, (np.full(length, 2, np.int8),))
    assert out.tolist() == [0, 0, 1, 1, 1, 1]
