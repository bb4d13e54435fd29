"""The rule-based player, here called careful: it counts cards and plays by rules of thumb. `normal` plays it,
and it is the searches' rollout policy, so it is written for speed."""

from callbreak_env.cards import CALL_ZERO, CALLS, STEPS
from callbreak_env.kernel.bits import SPADE, SPADES, above, highest, lowest, size, stronger, suit_cards
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import may_hold, ruffers_behind, seats_behind
from callbreak_env.kernel.table import Table, legal_cards, play, score, scoring_of, scoring_under, unseen
from callbreak_env.kernel.worth import expected_score, expected_tricks
from callbreak_env.rules import Rules

_USUAL_SCORING = scoring_under(Rules())


@jit
def _best_call(table: Table, scoring: tuple[int, ...], worth: float) -> int:
    best, choice = -1000.0, 0
    for call in range(table.min_call, table.max_call + 1):
        tenths = expected_score(scoring, worth, call)
        if tenths > best:
            best, choice = tenths, call
    return choice


@jit
def careful_call(table: Table, hand: int, lean: float) -> int:
    """The hand's worth, rounded down. It goes higher where the table's scoring pays for that and the usual
    scoring would not, and lower where that scores as much."""
    worth = expected_tricks(hand) + lean
    call = min(max(int(worth + 1e-6), table.min_call), table.max_call)
    if scoring_of(table) != _USUAL_SCORING:
        best = _best_call(table, scoring_of(table), worth)
        if best > _best_call(table, _USUAL_SCORING, worth):
            call = max(call, best)
        while call > table.min_call and score(table, call - 1, call - 1) >= score(table, call, call):
            call -= 1
    return call


@jit
def careful_lead(table: Table, legal: int, hidden: int) -> int:
    spades, spades_out = size(table.hand[table.turn] & SPADES), size(hidden & SPADES)
    best, choice = -1000, 0
    for suit in range(4):
        cards = legal & suit_cards(suit)
        if not cards:
            continue
        top, length, out = highest(cards), size(cards), size(hidden & suit_cards(suit))
        higher = size(above(top) & hidden)
        card = lowest(cards)
        if suit == SPADE:
            if higher == 0 and 2 * spades >= spades_out:  # long enough to draw trumps
                worth, card = 60 if spades_out else 5, top
            else:
                worth = 35 if 2 * spades > spades_out + 1 else 0
        elif spades_out and (out < 3 or ruffers_behind(table, suit)):  # it will be ruffed: lose a small card
            worth = 30 + 12 * (length == 1 and spades > 0)
        elif higher == 0:
            worth, card = 70 + out, top
        else:
            worth = 30 + (24 - 8 * length if spades and length < 3 else 0)
            if higher == 1 and length > 1:
                second = highest(cards ^ 1 << top)
                if above(second) & hidden == above(top) & hidden:  # touching: force the master out
                    worth, card = worth + 15, top
                else:  # leading away from a guarded honour gives it up
                    worth -= 18
        if worth > best:
            best, choice = worth, card
    return choice


@jit
def careful_discard(cards: int, hidden: int) -> int:
    """The card least likely to be missed: from a short side suit, but not a master or an honour's guard."""
    best, choice = -1000, lowest(cards)
    for suit in range(SPADE):
        held = cards & suit_cards(suit)
        if held:
            higher = size(above(highest(held)) & hidden)
            precious = (
                higher < 2 and size(held) == higher + 1 and size(hidden & suit_cards(suit)) > higher + 1
            )
            worth = -size(held) - (20 - 10 * higher) * precious
            if worth > best:
                best, choice = worth, lowest(held)
    return choice


@jit
def careful_follow(table: Table, cards: int, hidden: int) -> int:
    winners = cards & stronger(table.best)
    following = cards & suit_cards(table.led) != 0
    if not winners:
        return lowest(cards) if following else careful_discard(cards, hidden)
    if seats_behind(table) == 0 or not following:
        return lowest(winners)
    if ruffers_behind(table, table.led):
        return lowest(cards)
    threats = 0
    for places in range(1, seats_behind(table) + 1):
        threats |= may_hold(table, places) & suit_cards(table.led)
    safe = winners & (above(highest(threats)) if threats else winners)
    if safe:
        return lowest(safe)
    # Try the highest card that costs nothing, keeping back an honour that may yet be master.
    top = highest(winners)
    spare = winners ^ 1 << top if size(above(top) & hidden) < min(size(cards), 3) else winners
    if spare and table.led != SPADE:
        return highest(spare)
    return lowest(spare if spare and seats_behind(table) == 1 else cards)


@jit
def careful_action(table: Table) -> int:
    hand = table.hand[table.turn]
    if table.step < CALLS:
        return CALL_ZERO + careful_call(table, hand, 0.0)
    cards = legal_cards(table)
    if cards & (cards - 1) == 0:
        return lowest(cards)
    hidden = unseen(table, table.turn)
    return careful_follow(table, cards, hidden) if table.trick else careful_lead(table, cards, hidden)


@jit
def play_out(table: Table) -> None:
    """Finish the round with the careful player in every seat."""
    while table.step < STEPS:
        play(table, careful_action(table))
