"""Training signals that look at all four hands. The critic and the early guidance use them; the policy
never sees them."""

import math

import numpy as np

from callbreak_env.bots.careful import play_out
from callbreak_env.cards import CALL_ZERO
from callbreak_env.kernel.bits import SPADES, highest, size, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Array, play, score, seat_after
from callbreak_env.policy.inputs import OPTIONS, suit_order
from callbreak_env.policy.reward import reward

_TOP = 6  # live cards of each suit whose holders the critic is told
_SEAT = 32
ALL_HANDS = 4 * _SEAT + 4 * 4 * _TOP + 16


@jit
def critic_inputs(tables: Array, rows: Array, players: Array, match_weight: float) -> Array:
    """Seats in play order from the mover. `players` is 0 where the learner sits."""
    out, scratch = np.zeros((len(rows), ALL_HANDS), np.float32), tables[:1].copy()
    for n, row in enumerate(rows):
        table = tables[row]
        scratch[0] = table
        ending = scratch[0]
        play_out(ending)
        left, rounds = size(table.hand[table.turn]), max(table.rounds - table.round, 1)
        live = table.hand[0] | table.hand[1] | table.hand[2] | table.hand[3]
        mean = (table.totals[0] + table.totals[1] + table.totals[2] + table.totals[3]) / 4
        for place in range(4):
            at, seat = place * _SEAT, seat_after(table, table.turn, place)
            hand, call = table.hand[seat], ending.calls[seat]
            need, spare, outcome = (
                call - table.won[seat],
                ending.won[seat] - call,
                reward(ending, seat, match_weight),
            )
            ending.won[seat] += -spare - (spare >= 0)  # the other side of its call
            stake = abs(outcome - reward(ending, seat, match_weight)) / 6
            ending.won[seat] = spare + call
            open_stake = stake * (0 < need <= left)
            out[n, at] = outcome / 3
            out[n, at + 1] = stake
            out[n, at + 2] = table.calls[seat] == 0
            out[n, at + 3] = (call - 3) / 2
            out[n, at + 4 + min(max(need, 0), 4)] = 1
            out[n, at + 9] = need > left
            out[n, at + 10 + min(max(spare + 3, 0), 6)] = open_stake
            out[n, at + 17] = open_stake * left / 8
            out[n, at + 18] = spare / 2
            out[n, at + 19] = table.trick != 0 and table.winner == seat
            out[n, at + 20] = players[row, seat] != 0
            out[n, at + 21] = math.tanh((table.totals[seat] - mean) / 40 / math.sqrt(rounds))
            out[n, at + 22] = outcome / 3 * left / 13
            out[n, at + 23] = size(hand & SPADES) - size(live & SPADES) / 4
            for slot, suit in enumerate(suit_order(table.hand[table.turn])):
                cards = live & suit_cards(suit)
                out[n, at + 24 + slot] = size(hand & cards) / 3
                out[n, at + 28 + slot] = hand & cards == 0
                for rank in range(min(size(cards), _TOP)):
                    out[n, 4 * _SEAT + (4 * place + slot) * _TOP + rank] = hand >> highest(cards) & 1
                    cards ^= 1 << highest(cards)
        at = ALL_HANDS - 16
        out[n, at + (table.step & 3)] = 1
        for slot, suit in enumerate(suit_order(table.hand[table.turn])):
            out[n, at + 4 + slot] = table.trick != 0 and table.led == suit
        out[n, at + 8] = left / 8
        out[n, at + 9] = table.must_beat
        out[n, at + 10] = table.must_win
        out[n, at + 11] = table.must_trump
        out[n, at + 12] = 1 / rounds
        out[n, at + 13] = rounds == 1
        out[n, at + 14] = table.step < 4
        out[n, at + 15] = table.trick & SPADES != 0
    return out


@jit
def playout_rewards(tables: Array, rows: Array, actions: Array, match_weight: float) -> Array:
    """The mover's reward after each card, less its reward after the first, if the careful player then
    finishes the real deal in every seat."""
    out, scratch = np.zeros((len(rows), OPTIONS), np.float32), tables[:1].copy()
    for n, row in enumerate(rows):
        first = 0.0
        for option in range(OPTIONS):
            if 0 <= actions[n, option] <= CALL_ZERO:
                scratch[0] = tables[row]
                play(scratch[0], actions[n, option])
                play_out(scratch[0])
                outcome = reward(scratch[0], tables[row].turn, match_weight)
                first = first if option else outcome
                out[n, option] = outcome - first
    return out


@jit
def settle(tables: Array, match_weight: float) -> tuple[Array, Array]:
    """Each seat's reward, (N, 4). And by call, (N, 4, 13), what the reward would have been beyond that
    call's own score, had the tricks fallen the same way."""
    rewards, beyond = np.empty((len(tables), 4), np.float32), np.empty((len(tables), 4, 13), np.float32)
    for row in range(len(tables)):
        table = tables[row]
        for seat in range(4):
            rewards[row, seat], made = reward(table, seat, match_weight), table.calls[seat]
            for call in range(1, 14):
                table.calls[seat] = call
                beyond[row, seat, call - 1] = (
                    reward(table, seat, match_weight) - score(call, table.won[seat]) / 10
                )
            table.calls[seat] = made
    return rewards, beyond
