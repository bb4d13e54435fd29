"""What a seat remembers of its match: the moves of this round and the last, and the others' habits.

It is kept in an array beside the tables, so that tables which remember nothing pay nothing for it. All of it
is public, since a finished round has shown every hand.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import ACTIONS, CALL_ZERO, CALLS, CARDS, STEPS
from callbreak_env.kernel.compiler import jit, uncounted
from callbreak_env.kernel.table import Table, play, seat_after, visible_call
from callbreak_env.observations.habits import HABIT_SIZE, TALLIES, tally_round, write_habits
from callbreak_env.observations.spread import moves_writer, rows_writer
from callbreak_env.observations.vector import place_of, seats_from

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


_write_round, _write_cards, _write_seats = moves_writer(STEPS), moves_writer(CARDS), rows_writer(HABIT_SIZE)


@uncounted
def _write_habits(table: Table, kept: Any, viewer: int, out: Array) -> None:
    """Fill the last `TABLE_HABITS` columns of `out`."""
    _, second, third, fourth = seats_from(table, viewer)
    _write_seats(out, len(out) - TABLE_HABITS, (kept.habits[second], kept.habits[third], kept.habits[fourth]))


@uncounted
def _write(tables: Array, history: Array, viewers: Array, moves: Array, habits: Array) -> None:
    """`moves` and `habits` have a flat row for each table."""
    for row in range(len(tables)):
        table, kept, viewer, out = tables[row], history[row], viewers[row] & 3, moves[row]
        over = table.step == STEPS  # then the latest finished round is still the one on the table
        before, made = _EARLIER if over else _LATEST, STEPS * (kept.finished > over)
        _write_round(out, 0, (kept.seats[before], kept.actions[before], made, viewer, table.direction))
        for step in range(CALLS):
            seat = seat_after(table, table.opener, step)
            call = visible_call(table, viewer, seat)
            out[2 * (STEPS + step)] = place_of(table, viewer, seat) if step < table.step else -1
            out[2 * (STEPS + step) + 1] = CALL_ZERO + call if call else -1
        cards = table.players, table.cards, table.step - CALLS, viewer, table.direction
        _write_cards(out, 2 * (STEPS + CALLS), cards)
        _write_habits(table, kept, viewer, habits[row])


@uncounted
def write_movers_habits(tables: Array, history: Array, rows: Array, out: Array) -> None:
    """End each row of `out` with `habits`, for the seat in turn at these tables."""
    for n, row in enumerate(rows):
        _write_habits(tables[row], history[row], tables[row].turn, out[n])


def empty_history(count: int) -> Observation:
    moves, habits = ((count, *shape) for shape in SHAPES.values())
    return {"moves": np.empty(moves, np.int8), "habits": np.empty(habits, np.float32)}


def write_history(tables: Array, history: Array | None, viewers: Array, out: Observation) -> None:
    """`moves` and `habits` for one seat at each table. With no `history`, they are as in a first round."""
    history = blank_history(len(tables)) if history is None else history
    moves, habits = out["moves"].reshape(-1, 4 * STEPS), out["habits"].reshape(-1, TABLE_HABITS)
    _write(tables, history, viewers, moves, habits)


def observe_history(tables: Array, history: Array | None, viewers: Array) -> Observation:
    write_history(tables, history, viewers, out := empty_history(len(tables)))
    return out


@uncounted
def _write_latest(history: Array, chosen: Array, moves: Array) -> None:
    for row in range(len(history)):
        kept = history[row]
        for viewer in range(4 * chosen[row]):
            seats, actions = kept.seats[_LATEST], kept.actions[_LATEST]
            _write_round(moves[row, viewer], 0, (seats, actions, STEPS, viewer, kept.direction))


def latest_moves(history: Array, chosen: Array | None = None) -> Array:
    """The latest finished round of each match as each of the four seats sees it, (N, 4, STEPS, 2).
    Those that are not `chosen` get zeros."""
    moves = np.zeros((len(history), 4, 2 * STEPS), np.int8)
    _write_latest(history, np.ones(len(history), np.bool_) if chosen is None else chosen, moves)
    return moves.reshape(-1, 4, STEPS, 2)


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
