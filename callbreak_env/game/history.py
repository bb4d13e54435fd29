"""What a seat remembers of its match: the moves of this round and the last, and the others' habits.

It is kept in an array beside the tables, so that tables which remember nothing pay nothing for it. All of it
is public, since a finished round has shown every hand.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import ACTIONS, CALL_ZERO, CALLS, CARDS, STEPS
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.table import Table, play, seat_after, visible_call
from callbreak_env.observations.habits import HABIT_SIZE, TALLIES, tally_round, write_habits

SHAPES = {"moves": (2, STEPS, 2), "habits": (3, HABIT_SIZE)}  # of the keys that history adds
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


@inlined
def _write_this_round(table: Table, viewer: int, moves: Array) -> None:
    direction, cards = table.direction, table.step - CALLS
    for step in range(CALLS):
        seat = seat_after(table, table.opener, step)
        call = visible_call(table, viewer, seat)
        moves[step, 0] = (seat - viewer) * direction & 3 if step < table.step else -1
        moves[step, 1] = CALL_ZERO + call if call else -1
    for n in range(CARDS):
        to_come = -np.int8(n >= cards)  # all ones, which makes -1 of any number
        moves[CALLS + n, 0] = (table.players[n] - viewer) * direction & 3 | to_come
        moves[CALLS + n, 1] = table.cards[n] | to_come


@jit
def _write(tables: Array, history: Array, viewers: Array, moves: Array, habits: Array) -> None:
    for row in range(len(tables)):
        table, kept, viewer = tables[row], history[row], viewers[row]
        over = table.step == STEPS  # then the latest finished round is still the one on the table
        before, unknown = _EARLIER if over else _LATEST, -np.int8(kept.finished <= over)
        seats, actions, direction = kept.seats[before], kept.actions[before], table.direction
        for step in range(STEPS):
            moves[row, 0, step, 0] = (seats[step] - viewer) * direction & 3 | unknown
            moves[row, 0, step, 1] = actions[step] | unknown
        _write_this_round(table, viewer, moves[row, 1])
        for place in range(3):
            seat = seat_after(table, viewer, place + 1)
            for column in range(HABIT_SIZE):
                habits[row, place, column] = kept.habits[seat, column]


def observe_history(tables: Array, history: Array | None, viewers: Array) -> Observation:
    """`moves` and `habits` for one seat at each table. With no `history`, they are as in a first round."""
    count = len(tables)
    moves, habits = (
        np.empty((count, *SHAPES["moves"]), np.int8),
        np.empty((count, *SHAPES["habits"]), np.float32),
    )
    _write(tables, blank_history(count) if history is None else history, viewers, moves, habits)
    return {"moves": moves, "habits": habits}


def latest_moves(history: Array) -> Array:
    """The latest finished round of each match as each of the four seats sees it, (N, 4, STEPS, 2)."""
    viewers, direction = np.arange(4, dtype=np.int8)[:, None], history["direction"].astype(np.int8)
    places = (history["seats"][:, None, _LATEST] - viewers) * direction[:, None, None] & 3
    return np.stack(np.broadcast_arrays(places, history["actions"][:, None, _LATEST]), axis=-1)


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
