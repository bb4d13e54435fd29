"""The kernel's entry points: each runs over an array of tables, and writes into arrays that it is given."""

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, STEPS
from callbreak_env.kernel.bits import branch, lowest, size, under
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import (
    Table,
    deal,
    finish_round,
    get_rules,
    is_legal,
    leaders,
    legal_cards,
    margin,
    play,
    score,
    set_rules,
    start_match,
    visible_call,
)

REWARDS = ("score", "margin", "win")
SCORE, MARGIN, WIN = range(3)
# Branches of a table's key that no deal uses.
SEATING_STREAM, LUCK_STREAM, RULES_STREAM, START_STREAM = -3, -4, -5, -6
REFUSED, ROUND_ENDED = -1, 4  # what `step_one` returns when it is not the next seat


@jit
def _draw_rules(table: Table, rule_sets: Array) -> None:
    """From a blank row for each set of rules. With one set or none, the table keeps its own."""
    if len(rule_sets) > 1:
        rules = rule_sets[under(branch(table.key, RULES_STREAM), len(rule_sets))]
        set_rules(table, get_rules(rules))


@jit
def _use_fixed_deal(table: Table, deals: Array, row: int) -> None:
    if table.match == 0 and table.round < deals.shape[1] and deals[row, table.round, 0]:
        for seat in range(4):
            table.hand[seat] = deals[row, table.round, seat]


@jit
def start(tables: Array, rule_sets: Array, dealers: Array, deals: Array) -> None:
    """Begin a match at each table. `deals` holds bitboards, (tables, rounds, 4), for match 0:
    zeros leave a round's deal to chance."""
    for row in range(len(tables)):
        _draw_rules(tables[row], rule_sets)
        start_match(tables[row], dealers[row])
        _use_fixed_deal(tables[row], deals, row)


@jit
def later_deals(scratch: Array, fixed: Array, deals: Array) -> None:
    """Fill `deals` with the hands of a lone table's later rounds. It spoils the table."""
    table = scratch[0]
    for number in range(table.round + 1, len(deals)):
        table.round = number
        deal(table)
        _use_fixed_deal(table, fixed, 0)
        for seat in range(4):
            deals[number, seat] = table.hand[seat]


@jit
def set_keys(tables: Array, key: int, streams: Array) -> None:
    """Give each table the stream of deals that has its number in `streams`."""
    for row in range(len(tables)):
        tables[row].key = branch(key, streams[row])


@jit
def next_keys(tables: Array) -> None:
    """Move each table on to a fresh stream that follows from its present one."""
    for row in range(len(tables)):
        tables[row].key = branch(tables[row].key, -1)


@jit
def all_legal(legal: Array, actions: Array) -> bool:
    """Check actions against each table's `legal_actions`. It touches no table, so threads keep their own."""
    sound = True
    for row in range(len(legal)):
        bit = actions[row] - CALL_ZERO * (legal[row] < 0)
        sound &= (bit >= 0) & (bit < 64) & (abs(legal[row]) >> (bit & 63) & 1 == 1)
    return sound


@jit
def replace_illegal(tables: Array, actions: Array, replaced: Array) -> None:
    """Put the lowest legal action in place of each illegal one."""
    for row in range(len(tables)):
        table = tables[row]
        replaced[row] = illegal = not is_legal(table, actions[row])
        if illegal:
            actions[row] = CALL_ZERO + table.min_call if table.step < CALLS else lowest(legal_cards(table))


@jit
def pay(table: Table, deals: Array, reward: int, rewards: Array, row: int) -> bool:
    """Close a round that has been played out, and add to `rewards`. True if it ends the match."""
    for seat in range(4):
        if reward == SCORE:
            rewards[row, seat] += table.score_scale * score(table, table.calls[seat], table.won[seat]) / 10
        elif reward == MARGIN:
            rewards[row, seat] += table.score_scale * margin(table, seat)
    if not finish_round(table):
        _use_fixed_deal(table, deals, row)
        return False
    if reward == WIN:
        first = leaders(table)
        for seat in range(4):
            rewards[row, seat] += (first >> seat & 1) / size(first) - 0.25
    return True


@jit
def last_rounds(
    tables: Array, chosen: Array, calls: Array, won: Array, scores: Array, margins: Array
) -> None:
    """The last finished round at the chosen tables, by seat, into zeroed arrays."""
    for row in range(len(tables)):
        if chosen[row]:
            table = tables[row]
            total = table.last_scores[0] + table.last_scores[1] + table.last_scores[2] + table.last_scores[3]
            for seat in range(4):
                calls[row, seat], won[row, seat] = table.last_calls[seat], table.last_won[seat]
                scores[row, seat] = table.last_scores[seat] / 10
                margins[row, seat] = (4 * table.last_scores[seat] - total) / 30


@jit
def step(
    tables: Array, actions: Array, deals: Array, reward: int, rewards: Array, done: Array, rounds: Array
) -> None:
    """Play one checked action at each table; -1 leaves a table alone. `rewards` and `done` come zeroed.
    A round that ends is copied to `rounds`, by table and round, if that has room."""
    for row in range(len(tables)):
        table = tables[row]
        if actions[row] >= 0:
            play(table, actions[row])
            if table.step == STEPS:
                if table.round < rounds.shape[1]:
                    rounds[row, table.round] = table
                done[row] = pay(table, deals, reward, rewards, row)


@jit
def step_one(tables: Array, action: int) -> int:
    """Check and play an action at a lone table, unless it is the round's last: `step` does that one."""
    table = tables[0]
    if not is_legal(table, action):
        return REFUSED
    if table.step == STEPS - 1:
        return ROUND_ENDED
    play(table, action)
    return table.turn  # type: ignore[no-any-return]


@jit
def next_match(table: Table, rule_sets: Array) -> None:
    table.key = branch(table.key, -1)
    table.match += 1
    _draw_rules(table, rule_sets)
    start_match(table, -1)


@jit
def restart(tables: Array, rule_sets: Array, chosen: Array) -> None:
    """Begin the next match at the chosen tables, with the deals that a reset without a seed would give."""
    for row in range(len(tables)):
        if chosen[row]:
            next_match(tables[row], rule_sets)


@jit
def play_all(tables: Array, actions: Array) -> None:
    """Play a checked action at each table, and leave a finished round as it ends."""
    for row in range(len(tables)):
        play(tables[row], actions[row])


@jit
def copy_views(tables: Array, rows: Array, views: Array) -> None:
    """Copy `tables[rows]`, without the hands, calls and later deals that the seat in turn cannot see."""
    for n in range(len(rows)):
        views[n] = tables[rows[n]]
        view = views[n]
        view.key = 0
        for seat in range(4):
            view.hand[seat] *= seat == view.turn
            view.calls[seat] = visible_call(view, view.turn, seat)
