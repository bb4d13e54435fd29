"""The habits: how each seat has played in a match's finished rounds, whose hands are all known by then.

A habit is the share of a seat's chances that it took, less the usual share, times `SCALE`. So 0 is usual,
and it is also what a seat shows until there is evidence. Forced plays are no chances, and touching cards are
one move. A trick is likely for a seat that can take the lead by playing last, by trumping, or with the suit's
best card. The columns are frozen: `benchmarks/habits.py` measures what they tell.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS
from callbreak_env.kernel.bits import (
    SPADE,
    SPADES,
    above,
    below,
    highest,
    lowest,
    pick,
    size,
    stronger,
    suit_cards,
    suit_of,
)
from callbreak_env.kernel.careful import careful_lead
from callbreak_env.kernel.compiler import inlined, jit
from callbreak_env.kernel.moves import distinct_cards, seats_behind
from callbreak_env.kernel.table import Table, clear_round, get_rules, legal_cards, play, set_rules, unseen
from callbreak_env.kernel.worth import expected_tricks
from callbreak_env.observations.fields import Field, columns_of

SCALE = 4  # which gives most habits a standard deviation near 0.5 after one round, and near 1 after four
PRIOR = 2  # chances, taken as usual, that every seat starts with
KEPT = 2 / 3  # of a round's weight as each later one ends, so that a change of style soon shows
EARLY = 7  # a play is early while the seat holds more cards than this

# Each habit's name, its usual share among rule-based players and networks alike, and what is counted.
_HABITS = (
    ("bold_calls", 0.5, "A call against the hand's worth: 0 if 1.4 tricks below it, up to 1 if 0.6 above"),
    ("calls_made", 0.9, "Calls that it made"),
    ("careful_leads", 0.55, "Leads that `normal` would have made"),
    ("cashes", 0.55, "Early leads of a side suit's best card, when it held one"),
    ("early_trumps", 0.2, "Early leads of a spade, when it held a side card too"),
    ("late_trumps", 0.25, "Later leads of a spade, likewise"),
    ("underleads", 0.1, "Leads of a lower card from a side suit whose best card it held"),
    ("high_leads", 0.15, "Leads of its highest card in a suit, when that may be beaten and it held a lower"),
    ("middle_cards", 0.05, "Cards from inside a suit: not its highest, its lowest or its cheapest winner"),
    ("overspends", 0.03, "Losing a trick, or trumping one, with a higher card of the suit than it need have"),
    ("high_follows", 0.35, "Following with its highest card, which takes the lead but may yet be beaten"),
    ("risky_ruffs", 0.75, "Trumping when it could have discarded, with seats still to play"),
    ("takes_needed", 0.9, "Taking a likely trick while it still needed tricks"),
    ("takes_extra", 0.8, "Taking a likely trick once its call was made"),
    ("sinks", 0.85, "Taking the lead from a seat whose call was still in the balance"),
    ("robs", 0.75, "Taking the lead from a seat whose call was already made or lost"),
    ("best_discards", 0.2, "Discards of a suit's best card"),
    ("long_discards", 0.5, "Discards from its longest side suit, when it had a shorter one"),
)
HABIT_LAYOUT = (
    *(Field(name, 1, meaning, -SCALE * usual, SCALE * (1 - usual)) for name, usual, meaning in _HABITS),
    Field("evidence", 1, "1 - (2/3) ** n after n rounds"),
)
HABIT = columns_of(HABIT_LAYOUT)
HABIT_SIZE: int = HABIT.size
USUAL = {name: usual for name, usual, _ in _HABITS}
_USUAL = np.array([*USUAL.values()])
TALLIES = 2 * len(_HABITS)  # for each habit the chances, and then those that were taken


@inlined
def _note(tallies: Array, seat: int, habit: int, chance: bool, taken: bool) -> None:
    tallies[seat & 3, 2 * habit] += np.float32(chance)
    tallies[seat & 3, 2 * habit + 1] += np.float32(chance & taken)


@inlined
def _note_lead(table: Table, options: int, card: int, hidden: int, tallies: Array) -> None:
    seat, hand, masters = table.turn, table.hand[table.turn], 0
    for suit in range(SPADE):
        top = highest(options & suit_cards(suit) | 1)
        masters |= pick(above(top) & hidden == 0, options & 1 << top, 0)
    early, is_master = size(hand) > EARLY, masters >> card & 1 == 1
    mixed, in_suit = (options & SPADES != 0) & (options & ~SPADES != 0), options & suit_cards(suit_of(card))
    careful = _option_of(options, careful_lead(table, legal_cards(table), hidden))
    _note(tallies, seat, HABIT.careful_leads, True, card == careful)
    _note(tallies, seat, HABIT.cashes, early & (masters != 0), is_master)
    _note(tallies, seat, HABIT.early_trumps, early & mixed, suit_of(card) == SPADE)
    _note(tallies, seat, HABIT.late_trumps, (not early) & mixed, suit_of(card) == SPADE)
    _note(tallies, seat, HABIT.underleads, (masters & in_suit != 0) & (size(in_suit) > 1), not is_master)
    beatable = above(card) & hidden != 0
    _note(tallies, seat, HABIT.high_leads, beatable & (size(in_suit) > 1), card == highest(in_suit))


@inlined
def _note_follow(table: Table, options: int, card: int, hidden: int, tallies: Array) -> None:
    seat, hand, winners = table.turn, table.hand[table.turn], options & stronger(table.best)
    choice, takes = (winners != 0) & (winners != options), winners >> card & 1 == 1
    needs = table.won[seat] < table.calls[seat]
    short = table.calls[table.winner] - table.won[table.winner]
    at_stake, last = (short > 0) & (short <= size(hand)), seats_behind(table) == 0
    following, beatable = hand & suit_cards(table.led) != 0, above(highest(options)) & hidden != 0
    likely = last | (not following) | (not beatable)
    alike = options & suit_cards(suit_of(card)) & pick(takes, winners, ~winners)
    _note(tallies, seat, pick(needs, HABIT.takes_needed, HABIT.takes_extra), choice & likely, takes)
    _note(
        tallies, seat, HABIT.overspends, (size(alike) > 1) & (not (takes & following)), card != lowest(alike)
    )
    _note(tallies, seat, pick(at_stake, HABIT.sinks, HABIT.robs), choice, takes)
    if following:
        _note(tallies, seat, HABIT.high_follows, (winners != 0) & (not likely), card == highest(options))
        return
    longest, shortest = 0, 13
    for suit in range(SPADE):
        length = size(hand & suit_cards(suit))
        longest, shortest = max(longest, length), min(shortest, pick(length > 0, length, 13))
    from_longest = size(hand & suit_cards(suit_of(card))) == longest
    _note(tallies, seat, HABIT.risky_ruffs, choice & (not last), takes)
    _note(tallies, seat, HABIT.best_discards, suit_of(card) != SPADE, above(card) & hidden == 0)
    _note(tallies, seat, HABIT.long_discards, (suit_of(card) != SPADE) & (shortest < longest), from_longest)


@jit
def _option_of(options: int, card: int) -> int:
    """The lowest of the cards that touch `card`."""
    return highest(options & (2 << card) - 1)


@inlined
def _note_card(table: Table, played: int, tallies: Array) -> None:
    options = distinct_cards(table)
    # A card may be illegal here if it was played under another app's rules.
    if options & (options - 1) == 0 or not legal_cards(table) >> played & 1:
        return
    card, hidden = _option_of(options, played), unseen(table, table.turn)
    inside = (options & above(card) != 0) & (options & below(card) != 0)
    cheapest = (table.trick != 0) & (card == lowest(options & stronger(table.best)))
    three = size(options & suit_cards(suit_of(card))) > 2
    _note(tallies, table.turn, HABIT.middle_cards, three, inside & (not cheapest))
    if table.trick:
        _note_follow(table, options, card, hidden, tallies)
    else:
        _note_lead(table, options, card, hidden, tallies)


@jit
def tally_round(finished: Table, scratch: Table, tallies: Array) -> None:
    """Add a round that has been played out to `tallies`, (4 seats, TALLIES). It is replayed in `scratch`."""
    set_rules(scratch, get_rules(finished))
    scratch.opener = finished.opener
    clear_round(scratch)
    for seat in range(4):
        scratch.hand[seat], call = finished.played[seat], finished.calls[seat]
        for column in range(TALLIES):
            tallies[seat, column] *= np.float32(KEPT)
        boldness = (call - expected_tricks(finished.played[seat]) + 1.4) / 2
        tallies[seat, 2 * HABIT.bold_calls] += 1
        tallies[seat, 2 * HABIT.bold_calls + 1] += min(max(boldness, 0.0), 1.0)
        _note(tallies, seat, HABIT.calls_made, True, finished.won[seat] >= call)
    for _ in range(CALLS):
        play(scratch, CALL_ZERO + finished.calls[scratch.turn])
    for n in range(CARDS - 4):  # the last trick is forced
        _note_card(scratch, np.int64(finished.cards[n]), tallies)  # type: ignore[arg-type]
        play(scratch, np.int64(finished.cards[n]))  # type: ignore[arg-type]


@jit
def write_habits(tallies: Array, habits: Array) -> None:
    """Fill `habits`, (4 seats, HABIT_SIZE)."""
    for seat in range(4):
        for habit in range(len(_USUAL)):
            chances, taken = tallies[seat, 2 * habit], tallies[seat, 2 * habit + 1]
            habits[seat, habit] = SCALE * (taken - _USUAL[habit] * chances) / (chances + PRIOR)
        habits[seat, HABIT.evidence] = min(tallies[seat, 2 * HABIT.calls_made] * (1 - KEPT), 1.0)
