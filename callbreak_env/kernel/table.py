"""One table's state, and the rules that move it on.

A round is 56 steps: four calls, then 52 cards. Scores are whole tenths, so ties are exact.
"""

from typing import Annotated, Any, Protocol, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS
from callbreak_env.kernel.bits import (
    DECK,
    FACES,
    SPADE,
    SPADES,
    branch,
    draw,
    pick,
    stronger,
    suit_cards,
    suit_of,
    under,
)
from callbreak_env.kernel.compiler import getter, inlined, jit, setter
from callbreak_env.rules import COLUMNS, MAX_EXTRA_ROUNDS, SCORING_RULES, SCORINGS, Rules, codes_of

NEEDS_SPADE, NEEDS_FACE = 1, 2  # the bits of a place in `rules.REDEALS`

_Number: TypeAlias = Annotated[int, "i8", ()]
_Small4: TypeAlias = Annotated[list[int], "i1", 4]
_BySeat: TypeAlias = Annotated[list[int], "i8", 4]
_ByPlay: TypeAlias = Annotated[list[int], "i1", CARDS]
_ByCard: TypeAlias = Annotated[list[int], "i1", CARDS + 4]  # filled out to whole words


class Table(Protocol):
    """One row of a `TABLE` array, as compiled code sees it."""

    hand: _BySeat
    played: _BySeat
    lacks: _BySeat  # cards that the play has proved, to everyone, not to be in this seat's hand
    calls: _BySeat  # 0 until made
    won: _BySeat
    totals: _BySeat  # of finished rounds
    cards: _ByPlay  # this round's cards, in the order played
    players: _ByPlay  # and the seat that played each
    trick_of: _ByCard  # for each card played, the number of its trick, from 1
    step: _Number  # 0 to STEPS; it stays at STEPS only when the match is over
    turn: _Number
    opener: _Number
    trick: _Number  # the cards on the table; the next three mean something only if there are any
    led: _Number
    best: _Number
    winner: _Number
    round: _Number  # from 0
    key: _Number  # the random stream of this match's deals
    match: _Number  # matches finished since the last reset
    last_calls: _Small4  # of the last round that was finished, in this match or the one before
    last_won: _Small4
    last_scores: Annotated[list[int], "i2", 4]  # in tenths, times the score_scale
    rule_set: Annotated[int, "i4", ()]  # which of a list of rules it is under

    def __getattr__(self, column: str) -> int:
        """The row ends with a byte for each of the rules: see `rules.codes_of`."""


_STORED_ORDER = (  # stored runs hold rows, so these keep their places. Any later rule follows them
    *("rounds", "must_beat", "must_win", "must_trump", "trump_to_win", "no_spade_opening", "hidden_calls"),
    *("min_call", "max_call", "overtricks", "big_call_score", "redeal", "score_scale", "extra_rounds"),
    *("direction", "dealer_to_opener"),
)
_RULE_COLUMNS = tuple(dict.fromkeys([*_STORED_ORDER, *COLUMNS.values()]))
TABLE = np.dtype(
    [(name, *hint.__metadata__) for name, hint in Table.__annotations__.items()]
    + [(name, "i1") for name in _RULE_COLUMNS],
    align=True,
)
RULE_FIELDS = ("rule_set", *_RULE_COLUMNS)
get_rules, set_rules = getter(RULE_FIELDS), setter(RULE_FIELDS)

SCORING_COLUMNS = tuple(COLUMNS[name] for name in SCORING_RULES)
scoring_of = getter(SCORING_COLUMNS)


def scoring_under(rules: Rules) -> tuple[int, ...]:
    """What `scoring_of` gives for a row under `rules`: the codes of its scoring rules."""
    return tuple(map(codes_of(rules).__getitem__, SCORING_COLUMNS))


def _every_table_of_scores() -> Array:
    scorings = [scoring_under(rules) for rules in SCORINGS]
    scores = np.zeros((*np.max(scorings, axis=0) + 1, 14, 14), np.int16)
    for scoring, rules in zip(scorings, SCORINGS, strict=True):
        scores[scoring] = rules.scores
    return scores


SCORES = _every_table_of_scores()  # `Rules.scores` by scoring, so that no row has to carry its own


@jit
def seat_after(table: Table, seat: int, places: int) -> int:
    return (seat + places * table.direction) & 3


@jit
def gone(table: Table) -> int:
    """Every card played this round, the current trick included."""
    return table.played[0] | table.played[1] | table.played[2] | table.played[3]


@jit
def unseen(table: Table, seat: int) -> int:
    """The cards in the other three hands."""
    return DECK & ~(gone(table) | table.hand[seat])


@jit
def visible_call(table: Table, viewer: int, seat: int) -> int:
    """The call of `seat` as `viewer` knows it: 0 if it is not made, or still hidden."""
    return 0 if table.hidden_calls and table.step < CALLS and seat != viewer else table.calls[seat]


@jit
def follow_suit(table: Table, cards: int) -> int:
    """Each rule of play narrows the cards on offer, unless it would leave none."""
    following = cards & suit_cards(table.led)
    return pick(following != 0, following, cards)


@jit
def play_trump(table: Table, cards: int) -> int:
    trumps = pick(table.must_trump != 0, cards & SPADES, 0)
    return pick(trumps != 0, trumps, cards)


@jit
def take_lead(table: Table, cards: int) -> int:
    forced = pick(cards & suit_cards(table.led) != 0, table.must_beat, table.must_win | table.trump_to_win)
    winners = pick(forced != 0, cards & stronger(table.best), 0)
    return pick(winners != 0, winners, cards)


@jit
def open_trick(table: Table, cards: int) -> int:
    return (cards & ~SPADES or cards) if table.no_spade_opening and table.step == CALLS else cards


@jit
def legal_cards(table: Table) -> int:
    """What the seat in turn may play, once the calls are in."""
    cards = table.hand[table.turn & 3]
    return (
        take_lead(table, play_trump(table, follow_suit(table, cards)))
        if table.trick
        else open_trick(table, cards)
    )


@jit
def legal_calls(table: Table) -> int:
    """A bit for each number of tricks that may be called."""
    return (2 << table.max_call) - (1 << table.min_call)


@jit
def legal_actions(table: Table) -> int:
    """The legal cards, or while calling, minus the legal calls."""
    return -legal_calls(table) if table.step < CALLS else legal_cards(table)


@jit
def is_legal(table: Table, action: int) -> bool:
    if table.step < CALLS:
        return table.min_call <= action - CALL_ZERO <= table.max_call
    return 0 <= action < CARDS and legal_cards(table) >> action & 1 == 1


@jit
def _proved_lacking(table: Table, card: int) -> int:
    """The cards whose presence in the hand would have made `card` illegal on this trick."""
    led, winners = suit_cards(table.led), stronger(table.best)
    passed_over = pick(winners >> card & 1 == 1, 0, winners)
    if_following = led & passed_over if table.must_beat else 0
    if_void = led | (passed_over if table.must_win | table.trump_to_win else 0)
    if table.must_trump:
        if_void |= pick(suit_of(card) == SPADE, 0, SPADES)
    return pick(suit_of(card) == table.led, if_following, if_void)


@inlined
def play(table: Table, action: int) -> None:
    """Make a call or play a card for the seat in turn. The caller has checked it."""
    seat = table.turn & 3  # the mask spares each index a check for being negative
    table.turn = seat_after(table, seat, 1)
    table.step += 1
    if action >= CARDS:
        table.calls[seat] = action - CALL_ZERO
        return
    card = 1 << action
    if table.trick:
        table.lacks[seat] |= _proved_lacking(table, action)
        takes = stronger(table.best) & card != 0
        table.best, table.winner = pick(takes, action, table.best), pick(takes, seat, table.winner)
    else:
        table.led, table.best, table.winner = suit_of(action), action, seat
        if table.no_spade_opening and table.step == CALLS + 1 and table.led == SPADE:
            table.lacks[seat] |= DECK & ~SPADES
    table.cards[(table.step - CALLS - 1) & 63] = action
    table.players[(table.step - CALLS - 1) & 63] = seat
    table.trick_of[action & 63] = (table.step - 1) >> 2
    table.hand[seat] &= ~card
    table.played[seat] |= card
    table.trick |= card
    if table.step & 3 == 0:
        table.won[table.winner & 3] += 1
        table.turn, table.trick = table.winner, 0


@jit
def score_by(scoring: tuple[int, ...], call: int, won: int) -> int:
    """A round's score in tenths."""
    return np.int64(SCORES[(*scoring, call & 15, won & 15)])  # type: ignore[return-value]


@jit
def score(table: Table, call: int, won: int) -> int:
    return score_by(scoring_of(table), call, won)


@jit
def margin(table: Table, seat: int) -> float:
    """A finished round's points for `seat`, less the mean of the other three."""
    total = 0
    for other in range(4):
        total += score(table, table.calls[other], table.won[other])
    return (4 * score(table, table.calls[seat], table.won[seat]) - total) / 30


@jit
def leaders(table: Table) -> int:
    """One bit for each seat that has the highest total."""
    top = max(table.totals[0], table.totals[1], table.totals[2], table.totals[3])
    seats = 0
    for seat in range(4):
        seats |= (table.totals[seat] == top) << seat
    return seats


@jit
def clear_round(table: Table) -> None:
    """Back to before the first call, with empty hands."""
    for seat in range(4):
        table.hand[seat] = table.played[seat] = table.lacks[seat] = table.calls[seat] = table.won[seat] = 0
    table.step = table.trick = 0
    table.turn = table.opener


@jit
def is_thrown_in(table: Table, hand: int) -> bool:
    """Whether being dealt `hand` forces a new deal."""
    lacking = NEEDS_SPADE * (hand & SPADES == 0) | NEEDS_FACE * (hand & FACES == 0)
    return table.redeal & lacking != 0


@jit
def stands(table: Table, hands: Any) -> bool:
    """Whether the deal that leaves the four seats `hands`, after this round's play, would have been kept."""
    for seat in range(4 if table.redeal else 0):
        if is_thrown_in(table, hands[seat] | table.played[seat]):
            return False
    return True


@jit
def deal(table: Table) -> None:
    clear_round(table)
    stream = branch(table.key, table.round)
    while True:
        deck = DECK
        for seat in range(3):
            table.hand[seat] = draw(deck, 13, branch(stream, seat))
            deck ^= table.hand[seat]
        table.hand[3] = deck
        if stands(table, (table.hand[0], table.hand[1], table.hand[2], deck)):
            return
        stream = branch(stream, 3)


@jit
def start_match(table: Table, dealer: int) -> None:
    """Begin a match. A `dealer` of -1 is drawn at random."""
    if dealer < 0:
        dealer = under(branch(table.key, -2), 4)
    table.opener = seat_after(table, dealer, table.dealer_to_opener)
    table.round = 0
    for seat in range(4):
        table.totals[seat] = 0
    deal(table)


@jit
def finish_round(table: Table) -> bool:
    """Add up a round that has been played out. Deal the next, or return True if the match is over."""
    for seat in range(4):
        tenths = score(table, table.calls[seat], table.won[seat])
        table.totals[seat] += tenths
        table.last_calls[seat], table.last_won[seat] = table.calls[seat], table.won[seat]
        table.last_scores[seat] = tenths * table.score_scale
    extra = table.round + 1 - table.rounds
    first = leaders(table)
    play_off = table.extra_rounds != 0 and first & (first - 1) != 0 and extra < MAX_EXTRA_ROUNDS
    if extra >= 0 and not play_off:
        return True
    table.round += 1
    table.opener = seat_after(table, table.opener, 1)
    deal(table)
    return False
