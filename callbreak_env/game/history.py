"""What a seat remembers of its match: the moves of this round and the last, and the others' habits.

It is kept in an array beside the tables, so that tables which remember nothing pay nothing for it. All of it
is public, since a finished round has shown every hand.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import ACTIONS, CALL_ZERO, CALLS, CARDS, STEPS
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import play, seat_after, visible_call
from callbreak_env.observations.habits import HABIT_SIZE, TALLIES, tally_round, write_habits
from callbreak_env.observations.spread import columns_at, copier, lanes_of
from callbreak_env.observations.vector import place_of

SHAPES = {"moves": (2, STEPS, 2), "habits": (3, HABIT_SIZE)}  # of the keys that history adds
TABLE_HABITS = 3 * HABIT_SIZE  # the key `habits`, as one row
_EARLIER, _LATEST = range(2)  # of the last two finished rounds
HISTORY = np.dtype(
    [
        ("finished", "i4"),  # how many rounds
        ("direction", "i4"),  # of play in those rounds
        ("seats", "i1", (2, STEPS)),
        ("actions", "i1", (2, STEPS)),
        ("habits", "f4", (4, HABIT_SIZE)),
        ("tallies", "f4", (4, TALLIES)),
    ]
)


def blank_history(count: int) -> Array:
    return np.zeros((count, HISTORY.itemsize), np.uint8).view(HISTORY)[:, 0]


@jit
def _add_round(finished: Array, history: Array, row: int) -> None:
    """`finished` is one table whose round has been played out."""
    table, kept, scratch = finished[0], history[row], finished.copy()
    kept.finished, kept.direction = kept.finished + 1, table.direction
    for step in range(STEPS):
        kept.seats[_EARLIER, step] = kept.seats[_LATEST, step]
        kept.actions[_EARLIER, step] = kept.actions[_LATEST, step]
    for step in range(CALLS):
        seat = seat_after(table, table.opener, step)
        kept.seats[_LATEST, step], kept.actions[_LATEST, step] = seat, CALL_ZERO + table.calls[seat]
    for n in range(CARDS):
        kept.seats[_LATEST, CALLS + n], kept.actions[_LATEST, CALLS + n] = table.players[n], table.cards[n]
    tally_round(table, scratch[0], kept.tallies)
    write_habits(kept.tallies, kept.habits)


@jit
def remember(tables: Array, actions: Array, history: Array) -> None:
    """Add each round that `actions` are about to end."""
    for row in range(len(tables)):
        if tables[row].step == STEPS - 1 and actions[row] >= 0:
            finished = tables[row : row + 1].copy()
            play(finished[0], actions[row])
            _add_round(finished, history, row)


def history_of(rounds: Iterable[Array]) -> Array:
    """Of one match, from the table of each finished round as it stood after the last card."""
    history = blank_history(1)
    for finished in rounds:
        _add_round(finished, history, 0)
    return history


def _moves_writer(count: int) -> Any:
    """An intrinsic that fills `count` rows of `moves`, from `place` on, in a few vector instructions. Those
    after the first `made` are -1."""

    def typed(
        _context: Any,
        moves: Any,
        place: Any,
        seats: Any,
        actions: Any,
        made: Any,
        viewer: Any,
        direction: Any,
    ) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            zero, kind = args[4].type(0), ir.VectorType(ir.IntType(8), 64)

            def loaded(array_type: Any, array: Any) -> Any:
                numbers = builder.load(
                    columns_at(context, builder, array_type, array, [zero], count), align=1
                )
                return lanes_of(builder, numbers, numbers.type(None), list(range(64)))

            def everywhere(number: Any) -> Any:
                first = builder.insert_element(kind(None), builder.trunc(number, kind.element), zero)
                return lanes_of(builder, first, first, [0] * 64)

            ahead = builder.sub(loaded(seats, args[2]), everywhere(args[5]))
            clockwise = builder.icmp_signed("==", args[6], args[6].type(1))
            places = builder.and_(
                builder.select(clockwise, ahead, builder.sub(kind(None), ahead)), kind([3] * 64)
            )
            to_come = builder.sext(
                builder.icmp_signed(">=", kind(list(range(64))), everywhere(args[4])), kind
            )
            columns = builder.or_(places, to_come), builder.or_(loaded(actions, args[3]), to_come)
            pairs = lanes_of(builder, *columns, [n // 2 + 64 * (n % 2) for n in range(2 * count)])
            indices = [*cgutils.unpack_tuple(builder, args[1]), zero]
            builder.store(pairs, columns_at(context, builder, moves, args[0], indices, 2 * count), align=1)

        return types.void(moves, place, seats, actions, *[types.int64] * 3), build

    return intrinsic(typed)


_write_round, _write_cards, _copy_habits = _moves_writer(STEPS), _moves_writer(CARDS), copier(HABIT_SIZE)


@jit
def _write(tables: Array, history: Array, viewers: Array, moves: Array, habits: Array) -> None:
    for row in range(len(tables)):
        table, kept, viewer = tables[row], history[row], viewers[row] & 3
        over = table.step == STEPS  # then the latest finished round is still the one on the table
        before, made = _EARLIER if over else _LATEST, STEPS * (kept.finished > over)
        _write_round(
            moves, (row, 0, 0), kept.seats[before], kept.actions[before], made, viewer, table.direction
        )
        _write_cards(
            moves, (row, 1, CALLS), table.players, table.cards, table.step - CALLS, viewer, table.direction
        )
        for step in range(CALLS):
            seat = seat_after(table, table.opener, step)
            call = visible_call(table, viewer, seat)
            moves[row, 1, step, 0] = place_of(table, viewer, seat) if step < table.step else -1
            moves[row, 1, step, 1] = CALL_ZERO + call if call else -1
        for place in range(3):
            _copy_habits(habits, (row, place), kept.habits, seat_after(table, viewer, place + 1))


@jit
def write_movers_habits(tables: Array, history: Array, rows: Array, out: Array) -> None:
    """Fill the last `TABLE_HABITS` columns of `out` with `habits`, for the seat in turn at these tables."""
    for n, row in enumerate(rows):
        table, habits = tables[row], history[row].habits
        for place in range(3):
            seat, at = seat_after(table, table.turn, place + 1), out.shape[1] - (3 - place) * HABIT_SIZE
            for habit in range(HABIT_SIZE):
                out[n, at + habit] = habits[seat, habit]


def empty_history(count: int) -> Observation:
    moves, habits = ((count, *shape) for shape in SHAPES.values())
    return {"moves": np.empty(moves, np.int8), "habits": np.empty(habits, np.float32)}


def write_history(tables: Array, history: Array | None, viewers: Array, out: Observation) -> None:
    """`moves` and `habits` for one seat at each table. With no `history`, they are as in a first round."""
    _write(
        tables,
        blank_history(len(tables)) if history is None else history,
        viewers,
        out["moves"],
        out["habits"],
    )


def observe_history(tables: Array, history: Array | None, viewers: Array) -> Observation:
    write_history(tables, history, viewers, out := empty_history(len(tables)))
    return out


@jit
def _write_latest(history: Array, chosen: Array, moves: Array) -> None:
    for row in range(len(history)):
        kept = history[row]
        for viewer in range(4 * chosen[row]):
            seats, actions = kept.seats[_LATEST], kept.actions[_LATEST]
            _write_round(moves, (row, viewer, 0), seats, actions, STEPS, viewer, kept.direction)


def latest_moves(history: Array, chosen: Array | None = None) -> Array:
    """The latest finished round of each match as each of the four seats sees it, (N, 4, STEPS, 2).
    Those that are not `chosen` get zeros."""
    moves = np.zeros((len(history), 4, STEPS, 2), np.int8)
    _write_latest(history, np.ones(len(history), np.bool_) if chosen is None else chosen, moves)
    return moves


def decode_history(obs: Mapping[str, Any], tables: Array) -> Array | None:
    """What the keys of an observation or a batch show, for the decoded `tables`. None if it has neither."""
    if not any(key in obs for key in SHAPES):
        return None
    history = blank_history(len(tables))
    if "habits" in obs:
        history["habits"][:, 1:] = _batch_of(obs, "habits", len(tables))
    if "moves" in obs:
        before = _batch_of(obs, "moves", len(tables))[:, 0]
        if not -1 <= before.min(initial=0) <= before.max(initial=0) < ACTIONS:
            raise ValueError("moves holds no seats and actions: pass it as the env returned it")
        history["seats"], history["actions"] = before[:, None, :, 0], before[:, None, :, 1]
        history["finished"] = (before[:, 0, 0] >= 0).astype(int) + (tables["step"] == STEPS)
    return history


def _batch_of(obs: Mapping[str, Any], key: str, count: int) -> Array:
    given, shape = np.asarray(obs[key]), SHAPES[key]
    if given.shape[-len(shape) :] != shape or given.size != count * np.prod(shape):
        raise ValueError(
            f"{key} must be shaped {shape} for each of the {count} observations, not {given.shape}: "
            "pass it as the env returned it"
        )
    return given.reshape(count, *shape)
