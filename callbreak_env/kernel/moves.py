"""What a player can work out about its own moves, for bots and networks alike."""

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, OPTIONS
from callbreak_env.kernel.bits import DECK, SPADE, SPADES, TWOS, lowest, pick, size, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import Table, legal_calls, legal_cards, seat_after, unseen


@jit
def distinct_cards(table: Table) -> int:
    """The legal cards, keeping only the lowest of each run that no live card separates."""
    cards = legal_cards(table)
    live = unseen(table, table.turn) | table.hand[table.turn] | (1 << table.best if table.trick else 0)
    # Adding one above each card carries through the dead cards, and stops at the next live one or suit.
    dead = DECK & ~live & ~TWOS
    touched = (dead + (cards << 1 & ~TWOS)) & ~TWOS
    return cards & ~touched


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
def options_at(table: Table) -> int:
    """The mover's distinct actions as a set of bits: cards, or while calling, the numbers of tricks."""
    return legal_calls(table) if table.step < CALLS else distinct_cards(table)


@jit
def write_options(table: Table, options: int, actions: Array, row: int) -> None:
    """The action of each of `options` in rising order, and then -1."""
    first = CALL_ZERO * (table.step < CALLS)
    for index in range(OPTIONS):
        actions[row, index] = pick(options != 0, first + lowest(options), -1)
        options &= options - 1


@jit
def list_options(tables: Array, actions: Array, counts: Array) -> None:
    for row in range(len(tables)):
        options = options_at(tables[row])
        write_options(tables[row], options, actions, row)
        counts[row] = size(options)


@jit
def action_of(options: int, calling: bool, index: int) -> int:
    """The action that is `index` places above the lowest of a set of cards, or of numbers of tricks."""
    for passed in range(3):  # most are among the first four, which are found without a branch
        options = pick(index > passed, options & options - 1, options)
    for _ in range(3, index):
        options &= options - 1
    return CALL_ZERO * calling + lowest(options)


@jit
def take_options(tables: Array, choices: Array, replaced: Array) -> None:
    """Turn each option's index into its action. The first option takes the place of one that is not there."""
    for row in range(len(tables)):
        options = options_at(tables[row])
        replaced[row] = not 0 <= choices[row] < size(options)
        choices[row] = action_of(options, tables[row].step < CALLS, 0 if replaced[row] else choices[row])


@jit
def all_options(offered: Array, choices: Array) -> bool:
    """`take_options`, from each table's `options_at`, negated while calling. It stops with False at an
    option that is not there. It touches no table, so threads keep their own."""
    for row in range(len(offered)):
        if not 0 <= choices[row] < size(abs(offered[row])):
            return False
        choices[row] = action_of(abs(offered[row]), offered[row] < 0, choices[row])
    return True
