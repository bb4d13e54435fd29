"""`varied`: a wide family of rule-based players, for networks to meet and to learn to tell apart.

A style comes of one random stream. Its slips come of that stream and the position, so a move never depends
on the batch that it is in.
"""

from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS
from callbreak_env.game.views import Views
from callbreak_env.kernel.bits import (
    ACES,
    DECK,
    SPADE,
    SPADES,
    above,
    branch,
    draw,
    fraction,
    highest,
    lowest,
    size,
    stronger,
    suit_cards,
)
from callbreak_env.kernel.careful import careful_call, careful_discard, careful_follow, careful_lead
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import ruffers_behind, seats_behind
from callbreak_env.kernel.sampler import position_stream
from callbreak_env.kernel.table import Table, legal_cards, seat_after, unseen
from callbreak_env.kernel.worth import expected_tricks

LEADS = CAREFULLY, HIGHEST, LONG_SUIT, SHORT_SUIT = 0, 1, 2, 3
FOLLOWS = CAREFULLY, HIGHEST, CHEAPLY, SECOND_LOW = 0, 1, 2, 3
DISCARDS = CAREFULLY, LOWEST, LONG_SUIT = 0, 1, 2


class Style(NamedTuple):
    """`observations/style_fields.py` says what each trait means."""

    naivety: float
    taste: float
    lean: float
    doubt: float
    chases: bool
    counts: bool
    lead: int
    draws: int
    follow: int
    discard: int
    hoards: bool
    wary: bool
    content: bool
    sinks: bool
    slips: float


@jit
def _trait(stream: int, number: int) -> float:
    return fraction(branch(stream, number))


@jit
def _manner(stream: int, number: int, manners: int, chance: float) -> int:
    """By `chance`, any of the manners but the careful one."""
    luck = _trait(stream, number)
    return 1 + int(luck / chance * (manners - 1)) if luck < chance else CAREFULLY


@jit
def style_of(stream: int) -> Style:
    """One draw makes all the poor ways likelier or rarer together, which widens the range of strength."""
    rough = _trait(stream, 0)
    counts, lead = _trait(stream, 6) > 0.7 * rough, _manner(stream, 7, len(LEADS), rough)
    return Style(
        naivety=min(1.5 * rough * _trait(stream, 1), 1.0),
        taste=_trait(stream, 2),
        lean=(0.1 + 0.7 * rough) * (2 * _trait(stream, 3) - 1),
        doubt=0.6 * rough * _trait(stream, 4),
        chases=_trait(stream, 5) < 0.4 * rough,
        counts=counts,
        lead=LONG_SUIT if lead == CAREFULLY and not counts else lead,  # a careful lead needs the count
        draws=3 + int(5 * _trait(stream, 8)),
        follow=_manner(stream, 9, len(FOLLOWS), 0.8 * rough),
        discard=_manner(stream, 10, len(DISCARDS), rough),
        hoards=_trait(stream, 11) < 0.2 * rough,
        wary=_trait(stream, 12) < 0.6 * (1 - rough),
        content=_trait(stream, 13) < 0.3 * rough,
        sinks=_trait(stream, 14) < 0.5 * (1 - rough),
        slips=0.3 * max(rough * _trait(stream, 15) - 0.25, 0.0),
    )


@jit
def _call(table: Table, style: Style, boldness: float, luck: int) -> int:
    me, hand = table.turn, table.hand[table.turn]
    honours = size(hand & ACES) + (0.3 + 0.5 * style.taste) * (
        size(hand & ACES >> 1) + size(hand & ACES >> 2) / 3
    )
    counted = honours + (0.8 - 0.4 * style.taste) * max(size(hand & SPADES) - 2, 0) + 0.2
    lean = style.naivety * (counted - expected_tricks(hand)) + style.lean + boldness
    lean += style.doubt * (2 * fraction(luck) - 1)
    behind = 0
    for seat in range(4):
        behind = max(behind, table.totals[seat] - table.totals[me])
    if style.chases and table.round >= table.rounds - 1:
        lean += min(behind / 30, 1.0)
    return careful_call(table, hand, lean)


@jit
def _is_at_stake(table: Table, seat: int) -> bool:
    """Whether its call is neither made nor out of reach."""
    return 0 < table.calls[seat] - table.won[seat] <= size(table.hand[table.turn])


@jit
def _is_settled(table: Table, hidden: int) -> bool:
    """Whether the mover's call is lost, or made once it has played the spades that nobody can beat."""
    me, spades = table.turn, table.hand[table.turn] & SPADES
    sure = spades & above(highest(hidden & SPADES)) if hidden & SPADES else spades
    return not _is_at_stake(table, me) or table.calls[me] - table.won[me] <= size(sure)


@jit
def _lead(table: Table, style: Style, cards: int, hidden: int) -> int:
    spades, manner = cards & SPADES, style.lead
    if spades == cards or (size(spades) >= style.draws and hidden & SPADES != 0):
        return lowest(spades) if above(highest(spades)) & hidden else highest(spades)
    if manner == CAREFULLY:
        return careful_lead(table, cards, hidden)
    best, choice = -100, 0
    for suit in range(4 if manner == HIGHEST else SPADE):
        held = cards & suit_cards(suit)
        if held:
            top = highest(held)
            higher = size(above(top) & hidden)
            if manner == HIGHEST:
                worth, card = -higher, top
            elif manner == SHORT_SUIT:
                worth, card = -size(held), lowest(held) if higher else top
            else:
                worth, card = (size(held), lowest(held)) if higher else (20 - size(held), top)
            if worth > best:
                best, choice = worth, card
    return choice


@jit
def _discard(manner: int, cards: int, hidden: int) -> int:
    if manner == CAREFULLY:
        return careful_discard(cards, hidden)
    best, choice = -100, lowest(cards)
    for suit in range(SPADE):
        held = cards & suit_cards(suit)
        if held:
            worth = size(held) if manner == LONG_SUIT else 13 * suit - lowest(held)
            if worth > best:
                best, choice = worth, lowest(held)
    return choice


@jit
def _gives_up(table: Table, style: Style, following: bool, hidden: int) -> bool:
    """Whether it lets this trick go, though it could take the lead."""
    me = table.turn
    if style.sinks and _is_settled(table, hidden):
        waiting = needed = False
        for places in range(1, 4):
            seat = seat_after(table, me, places)
            waiting |= _is_at_stake(table, seat)
            needed |= _is_at_stake(table, seat) and (seat == table.winner or places <= seats_behind(table))
        return waiting and not needed
    if style.content and table.won[me] >= table.calls[me]:
        return True
    if following:
        return False
    exposed = (
        size(hidden & suit_cards(table.led)) <= seats_behind(table) or ruffers_behind(table, table.led) > 0
    )
    if style.wary and style.counts and exposed and seats_behind(table) and size(table.hand[me] & SPADES) >= 3:
        return True
    return style.hoards and size(table.hand[me]) > 8


@jit
def _follow(table: Table, style: Style, cards: int, hidden: int) -> int:
    winners, following = cards & stronger(table.best), cards & suit_cards(table.led) != 0
    if not winners or _gives_up(table, style, following, hidden):
        losers = cards & ~winners or cards
        return lowest(losers) if following else _discard(style.discard, losers, hidden)
    if style.follow == CAREFULLY and style.counts:
        return careful_follow(table, cards, hidden)
    if not following or seats_behind(table) == 0 or style.follow == CHEAPLY:
        return lowest(winners)
    is_master = above(highest(winners)) & hidden == 0
    if is_master or style.follow == HIGHEST or (style.follow == SECOND_LOW and seats_behind(table) == 1):
        return highest(winners)
    return lowest(cards if style.follow == SECOND_LOW else winners)


@jit
def varied_action(table: Table, stream: int, boldness: float) -> int:
    """The mover's action in the style of `stream`, which may be any int64."""
    if table.step < CALLS:
        return CALL_ZERO + _call(table, style_of(stream), boldness, position_stream(stream, table))
    cards = legal_cards(table)
    if cards & (cards - 1) == 0:
        return lowest(cards)
    style, luck = style_of(stream), position_stream(stream, table)
    if fraction(luck) < style.slips:
        return lowest(draw(cards, 1, luck))
    hidden = unseen(table, table.turn) if style.counts else DECK & ~table.hand[table.turn] & ~table.trick
    return _follow(table, style, cards, hidden) if table.trick else _lead(table, style, cards, hidden)


@jit
def _actions(tables: Array, styles: Array, lean: float, actions: Array) -> None:
    for row in range(len(tables)):
        actions[row] = varied_action(tables[row], styles[row], lean)


def varied_moves(views: Views, styles: Array, lean: float = 0.0) -> Array:
    """Each view's move in the style of its stream in `styles`. `lean` is added to a hand's worth."""
    actions = np.empty(len(views), np.int64)
    _actions(views.state, np.broadcast_to(styles, len(views)).astype(np.int64), lean, actions)
    return actions
