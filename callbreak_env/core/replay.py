"""Playing a match's moves again: to check them against the rules, or to see what each mover saw."""

from itertools import chain

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import ACTIONS, STEPS
from callbreak_env.core.deals import check_deal
from callbreak_env.core.moves import Moves
from callbreak_env.core.rows import blank_rows
from callbreak_env.errors import whole_number
from callbreak_env.kernel import batch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.reasons import why_illegal
from callbreak_env.kernel.table import finish_round, is_legal, play, start_match
from callbreak_env.observations.vector import SIZES, observe
from callbreak_env.rules import Rules


def check_moves(rules: Rules, moves: Moves) -> None:
    """Raise ValueError, with the round, move and reason, unless the match is legal."""
    if not 0 < len(moves.deals) == len(moves.actions):
        raise ValueError(
            f"there are {len(moves.deals)} deals and {len(moves.actions)} lists of actions: "
            "give one of each for every round begun"
        )
    state = blank_rows(rules)
    _begin(state, whole_number("dealer", moves.dealer, 0, 3))
    for number, (deal, actions) in enumerate(zip(moves.deals, moves.actions, strict=True), 1):
        table = state[0]
        if table["step"] == STEPS:
            raise ValueError(
                f"round {number}: the match ended with round {number - 1}: raise `rounds` in its rules"
            )
        if table["round"] != number - 1:
            raise ValueError(
                f"round {number - 1} stops after {table['step']} of its {STEPS} moves: "
                "only the last round may be unfinished"
            )
        check_deal(deal, f"deal {number}", table)
        if len(actions) > STEPS:
            raise ValueError(f"round {number} has {len(actions)} moves: a round is 4 calls and 52 cards")
        wrong = _replay(state, np.array(deal, np.int64), np.array(actions, np.int64))
        if wrong >= 0:
            reason = why_illegal(table, actions[wrong])
            raise ValueError(f"round {number}, move {wrong + 1}, by seat {table['turn']}: {reason}")


@jit
def _begin(tables: Array, dealer: int) -> None:
    start_match(tables[0], dealer)


@jit
def _replay(tables: Array, deal: Array, actions: Array) -> int:
    """Deal and play a round at a lone table. Returns the first illegal move, or -1."""
    table = tables[0]
    for seat in range(4):
        table.hand[seat] = 0
        for card in deal[seat]:
            table.hand[seat] |= 1 << card
    for move in range(len(actions)):
        if not is_legal(table, actions[move]):
            return move
        play(table, actions[move])
    if table.step == STEPS:
        finish_round(table)
    return -1


def unroll(rules: Rules, moves: Moves, reward: str, version: int) -> tuple[Observation, Array, Array, bool]:
    """For each checked move: what the mover saw, its seat, and its reward until its next move. Then whether
    the match is over."""
    actions, state = np.array([*chain.from_iterable(moves.actions)], np.int64), blank_rows(rules)
    n, mode = len(actions), batch.REWARDS.index(reward)
    deals = np.bitwise_or.reduce(1 << np.array([moves.deals], np.int64), axis=-1)
    obs, masks = np.empty((n, SIZES[version]), np.float32), np.empty((n, ACTIONS), np.int8)
    seats, rewards = np.empty(n, np.int64), np.zeros(n, np.float32)
    batch.start(state, state, np.array([moves.dealer]), deals)
    over = _unroll(state, deals, actions, mode, obs, masks, seats, rewards)
    return {"observation": obs, "action_mask": masks}, seats, rewards, over


@jit
def _unroll(
    tables: Array,
    deals: Array,
    actions: Array,
    mode: int,
    obs: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
) -> bool:
    """Play checked actions at a lone table, and fill a row for each. True if they end the match."""
    paid, done, latest = np.zeros((1, 4)), np.zeros(1, np.bool_), np.zeros(4, np.int64)
    for move in range(len(actions)):
        seats[move] = tables[0].turn
        latest[seats[move]] = move
        observe(tables[0], seats[move], obs, masks, move)
        batch.step(tables, actions[move : move + 1], deals, mode, paid, done)
        for seat in range(4):
            rewards[latest[seat]] += paid[0, seat]
            paid[0, seat] = 0
    return bool(done[0])
