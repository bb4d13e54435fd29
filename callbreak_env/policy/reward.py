"""What a round is worth: its margin, blended with the change in the chance of winning the match."""

import math

from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, margin, score

# The chance of winning is modelled as a softmax of the totals over SPREAD * sqrt(rounds left).
# benchmarks/blunders.py fits SPREAD, in tenths of a point, to played matches.
SPREAD = 14.0
# Points that a certain win is worth: at the start of five rounds, a point of margin then pays a point.
WIN = SPREAD / 10 * math.sqrt(5) / (0.25 * 0.75)


@jit
def chance_to_win(totals: tuple[int, int, int, int], seat: int, rounds_left: int) -> float:
    spread, odds = max(SPREAD * math.sqrt(rounds_left), 0.01), 0.0
    for total in totals:
        odds += math.exp(min((total - totals[seat]) / spread, 50))
    return 1 / odds


@jit
def _total_after(table: Table, seat: int) -> int:
    return table.totals[seat] + score(table, table.calls[seat], table.won[seat])


@jit
def reward(table: Table, seat: int, match_weight: float) -> float:
    """For a round that has been played out, but not yet added to the totals."""
    if match_weight == 0:
        return margin(table, seat)
    left = max(table.rounds - table.round, 1)
    before = table.totals[0], table.totals[1], table.totals[2], table.totals[3]
    after = _total_after(table, 0), _total_after(table, 1), _total_after(table, 2), _total_after(table, 3)
    gain = chance_to_win(after, seat, left - 1) - chance_to_win(before, seat, left)
    return (1 - match_weight) * margin(table, seat) + match_weight * WIN * gain
