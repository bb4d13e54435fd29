"""A move for a caller that keeps nothing between moves, such as advice and the server.

A player that remembers lives through its earlier turns again. A finished round has shown every hand, so what
the seat saw at each of them can be made anew.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, STEPS
from callbreak_env.game.history import history_of
from callbreak_env.game.players import Player, Players, Turn
from callbreak_env.game.positions import Recalled, scores_of
from callbreak_env.game.views import Rows, Views
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import clear_round, play


@jit
def _rewind(rounds: Array, seat: int, turns: Array) -> int:
    """Fill `turns` with a lone round as it stood before each move that `seat` has made. Returns how many."""
    played, table, count = rounds[0], rounds.copy(), 0
    clear_round(table[0])
    table[0].hand[seat] = played.hand[seat] | played.played[seat]
    for step in range(played.step if played.calls[seat] else 0):
        if table[0].turn == seat:
            turns[count], count = table[0], count + 1
        play(
            table[0], CALL_ZERO + played.calls[table[0].turn] if step < CALLS else played.cards[step - CALLS]
        )
    return count


def _earlier_turns(view: Views) -> list[Views]:
    """What the seat saw at each, as a lone view."""
    earlier, limit = (view.earlier, view.turns) if isinstance(view, Recalled) else ((), None)
    totals, found = view.state["totals"] - sum(map(scores_of, earlier)), []
    for number, state in enumerate([*earlier, view.state]):
        turns = np.empty(STEPS // 4, state.dtype)
        count = _rewind(state, int(view.turn[0]), turns)
        turns["totals"], totals = totals, totals + scores_of(state)
        history = view.history if state is view.state else history_of(earlier[:number])
        rows = Rows(turns, view.version, None if history is None else history.repeat(count))
        found += [rows.views(np.array([row])) for row in range(count)]
    return found if limit is None else found[max(len(found) - limit, 0) :]


def move_in(view: Views, player: Player, turn: Turn) -> int:
    """The player's move in a lone view."""
    turn = turn._replace(lone=True)
    if not player.remembers:
        return int(player.decide(view, turn)[0])
    players = Players(None, {0: player}, streams={})
    for earlier in _earlier_turns(view):
        players.ask(0, earlier, turn=turn._replace(deadline=0.0))  # its move is made, so it need not search
    return int(players.ask(0, view, turn=turn)[0])
