"""What a player can work out about its own moves, for bots and networks alike."""

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS
from callbreak_env.kernel.bits import SPADE, SPADES, below, highest, lowest, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, legal_cards, seat_after, unseen


@jit
def distinct_cards(table: Table) -> int:
    """The legal cards, keeping only the lowest of each run that no live card separates."""
    cards = legal_cards(table)
    live = unseen(table, table.turn) | table.hand[table.turn] | (1 << table.best if table.trick else 0)
    distinct, rest = 0, cards
    while rest:
        card = lowest(rest)
        under = live & below(card)
        if not (under and cards >> highest(under) & 1):
            distinct |= 1 << card
        rest &= rest - 1
    return distinct


@jit
def seats_behind(table: Table) -> int:
    """How many seats play after this one in the current trick."""
    return 3 - ((table.step - CALLS) & 3)


@jit
def may_hold(table: Table, places: int) -> int:
    """The cards that the seat `places` after the mover may hold, as far as the mover knows."""
    return unseen(table, table.turn) & ~table.lacks[seat_after(table, table.turn, places)]


@jit
def ruffers_behind(table: Table, suit: int) -> int:
    """How many seats still to play are known to be out of `suit`, and may hold a spade."""
    count = 0
    for places in range(1, seats_behind(table) + 1):
        cards = may_hold(table, places)
        count += suit != SPADE and cards & suit_cards(suit) == 0 and cards & SPADES != 0
    return count


@jit
def list_options(tables: Array, actions: Array, counts: Array) -> None:
    """Write the distinct actions at each table, in rising order and then -1, and how many there are."""
    for row in range(len(tables)):
        table, count = tables[row], 0
        if table.step < CALLS:
            for count in range(1, table.max_call + 1):
                actions[row, count - 1] = CALL_ZERO + count
        else:
            cards = distinct_cards(table)
            while cards:
                actions[row, count] = lowest(cards)
                count += 1
                cards &= cards - 1
        counts[row] = count
        for spare in range(count, actions.shape[1]):
            actions[row, spare] = -1
