"""The inputs of the critic, which values a position from all four hands. No policy reads them."""

import math

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.kernel.bits import SPADES, highest, size, suit_cards
from callbreak_env.kernel.careful import play_out
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import seat_after
from callbreak_env.observations.fields import columns
from callbreak_env.observations.options import suit_order
from callbreak_env.policy.reward import reward

HABITS_SCALE = 0.25  # they are many, and mostly luck: at full size they would drown the other inputs
_TOP = 6  # live cards of each suit whose holders the critic is told
SEAT = columns(
    outcome=1,  # its reward if the careful player finishes the round in every seat
    stake=1,  # what its call's being made or missed is worth
    no_call=1,
    call=1,
    needs=5,
    out_of_reach=1,
    stake_by_spare=7,
    stake_by_cards=1,
    spare=1,  # its tricks beyond its call, in that playout
    winning=1,
    opponent=1,
    lead=1,
    outcome_by_cards=1,
    spades=1,
    lengths=4,
    voids=4,
)
TABLE = columns(
    place=4, led=4, cards=1, rules=3, round_weight=1, last_round=1, calling=1, spade_played=1, house_rules=4
)
_HOLDERS: int = 4 * SEAT.size  # where the holders of the top cards begin
_TABLE: int = _HOLDERS + 4 * 4 * _TOP
ALL_HANDS: int = _TABLE + TABLE.size + TABLE_HABITS  # new columns go last, so that old critics can train on


@jit
def critic_inputs(tables: Array, rows: Array, players: Array, match_weight: float) -> Array:
    """Seats in play order from the mover. `players` is above 0 where the policy, or an earlier one, does
    not sit. The habits are left at 0."""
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
            at, seat = place * SEAT.size, seat_after(table, table.turn, place)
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
            out[n, at + SEAT.outcome] = outcome / 3
            out[n, at + SEAT.stake] = stake
            out[n, at + SEAT.no_call] = table.calls[seat] == 0
            out[n, at + SEAT.call] = (call - 3) / 2
            out[n, at + SEAT.needs + min(max(need, 0), 4)] = 1
            out[n, at + SEAT.out_of_reach] = need > left
            out[n, at + SEAT.stake_by_spare + min(max(spare + 3, 0), 6)] = open_stake
            out[n, at + SEAT.stake_by_cards] = open_stake * left / 8
            out[n, at + SEAT.spare] = spare / 2
            out[n, at + SEAT.winning] = table.trick != 0 and table.winner == seat
            out[n, at + SEAT.opponent] = players[row, seat] > 0
            out[n, at + SEAT.lead] = math.tanh((table.totals[seat] - mean) / 40 / math.sqrt(rounds))
            out[n, at + SEAT.outcome_by_cards] = outcome / 3 * left / 13
            out[n, at + SEAT.spades] = size(hand & SPADES) - size(live & SPADES) / 4
            for slot, suit in enumerate(suit_order(table.hand[table.turn])):
                cards = live & suit_cards(suit)
                out[n, at + SEAT.lengths + slot] = size(hand & cards) / 3
                out[n, at + SEAT.voids + slot] = hand & cards == 0
                for rank in range(min(size(cards), _TOP)):
                    out[n, _HOLDERS + (4 * place + slot) * _TOP + rank] = hand >> highest(cards) & 1
                    cards ^= 1 << highest(cards)
        at = _TABLE
        out[n, at + TABLE.place + (table.step & 3)] = 1
        for slot, suit in enumerate(suit_order(table.hand[table.turn])):
            out[n, at + TABLE.led + slot] = table.trick != 0 and table.led == suit
        out[n, at + TABLE.cards] = left / 8
        out[n, at + TABLE.rules] = table.must_beat
        out[n, at + TABLE.rules + 1] = table.must_win | table.must_beat & table.trump_to_win
        out[n, at + TABLE.rules + 2] = table.must_trump
        out[n, at + TABLE.round_weight] = 1 / rounds
        out[n, at + TABLE.last_round] = rounds == 1
        out[n, at + TABLE.calling] = table.step < 4
        out[n, at + TABLE.spade_played] = table.trick & SPADES != 0
        out[n, at + TABLE.house_rules] = table.trump_to_win
        out[n, at + TABLE.house_rules + 1] = not table.overtricks
        out[n, at + TABLE.house_rules + 2] = table.big_call_score / 16
        out[n, at + TABLE.house_rules + 3] = (table.min_call - 1) * (table.step < 4)
    return out
