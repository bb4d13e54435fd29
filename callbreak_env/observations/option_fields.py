"""The columns of the options view. They are frozen: users' networks and our checkpoints depend on them.

The position is `SUIT_FIELDS` for each suit, `SEAT_FIELDS` for each seat from the viewer on, `TABLE_FIELDS`
and `RULE_FIELDS`. An option is `CARD_FIELDS` and then `CALL_FIELDS`, with zeros in the part that it is not.
A card is live until it is played. A seat is unlikely to hold a card that would have been a better play than
one that it made.
"""

from callbreak_env.observations.fields import Field, columns_of

HOLDER_FIELDS = (
    Field("void", 1, "1 if it can hold no card of the suit"),
    Field("likely", 1, "The share of the suit's unseen cards that it is not unlikely to hold"),
    Field("likely_top", 1, "1 if the highest unseen card is among those"),
    Field("played", 1, "Cards of the suit that it has played / 3"),
    Field("led", 1, "Times that it has led the suit / 2"),
    Field("possible", 1, "The share of the suit's unseen cards that it can hold"),
)
HOLDER = columns_of(HOLDER_FIELDS)
SUIT_FIELDS = (
    Field("held", 13, "1 for each card held, by its rank among the live cards from the top"),
    Field("length", 1, "Cards held / 4"),
    Field("unseen", 1, "Cards in the other hands / 6"),
    Field("short", 4, "0 to 3 cards held, one-hot"),
    Field("none_unseen", 1, "1 if the other hands have none"),
    Field("few_unseen", 1, "1 if they have fewer than three"),
    Field("led", 1, "1 if it is the suit led"),
    Field("holders", 3 * HOLDER.size, "The holder fields, for seats 1-3"),
)
SEAT_FIELDS = (
    Field("call", 1, "(Its call - 3) / 2; 0 until it is made and visible"),
    Field("called_one", 1, "1 if it called 1"),
    Field("needed", 1, "Tricks that it still needs / 3"),
    Field("needs", 6, "The same, one-hot: 0 to 3, more, or more than are left"),
    Field("needed_share", 1, "The same as a share of the mover's cards; 0 if out of reach"),
    Field("no_call", 1, "1 until its call is made and visible"),
    Field("won", 1, "Its tricks / 4"),
    Field("winning", 1, "1 if it is winning the trick"),
    Field(
        "lead", 1, "tanh of the mover's lead over it, in units of 4 points times the root of the rounds left"
    ),
    Field("final_lead", 1, "In the last round, tanh of that lead in points if both make their calls"),
)
TABLE_FIELDS = (
    Field("calling", 1, "1 until all four have called"),
    Field("place", 4, "Calls made, or cards in the trick, one-hot"),
    Field("cards", 1, "Cards held / 8"),
    Field("stage", 7, "The same in pairs, one-hot"),
    Field("called", 1, "The sum of (call - 3) over the visible calls / 3"),
    Field("spare", 1, "Tricks left, less those that the seats need and can still win / 3"),
    Field("rules", 4, "must_beat or must_win; must_win; must_trump; hidden_calls"),
    Field("trumped", 1, "1 if the trick has been trumped"),
    Field("higher", 1, "Unseen cards above the winning one in its suit, up to 6 / 3"),
    Field("can_win", 1, "1 if a legal card takes the lead"),
    Field("void_in_led", 1, "1 if no card of the suit led is held"),
    Field("round_weight", 1, "1 / the rounds left, this one included"),
    Field("last_round", 1, "1 in the last round"),
    Field("gap", 1, "Like `lead`, for how far a call of 3 would leave the mover behind its best rival"),
    Field(
        "gap_by_call", 10, "In the last round, tanh of the gap in tenths / 3 that calls 1 to 10 would leave"
    ),
)
CARD_FIELDS = (
    Field("suit", 4, "Its suit's place among the position's suits, one-hot"),
    Field("standing", 5, "Unseen cards above it in its suit, one-hot: 0 to 3, or more"),
    Field("unseen_above", 1, "The same / 5"),
    Field("unseen_below", 1, "Unseen cards below it / 5"),
    Field("held_above", 1, "Cards held above it / 2"),
    Field("held_below", 1, "Cards held below it / 2"),
    Field("lowest", 1, "1 if it is the lowest held in its suit"),
    Field("in_run", 1, "1 if it touches a higher card held"),
    Field("highest", 1, "1 if it is or touches the highest held"),
    Field("lengths", 5, "Cards held in its suit, one-hot: 1 to 4, or more"),
    Field("length", 1, "The same / 4"),
    Field("unseen", 1, "Cards of its suit in the other hands / 6"),
    Field("few_unseen", 1, "1 if they have fewer than three"),
    Field("leads", 1, "1 if it opens the trick"),
    Field("beats", 1, "1 if it beats the winning card"),
    Field("cheapest", 1, "1 if no lower card of its suit would"),
    Field("holds", 1, "A rough chance that it wins the trick"),
    Field("ruff", 1, "1 if it is a spade on another suit"),
    Field("discard", 1, "1 if it is any other card off the suit led"),
    Field("ruffers", 1, "Seats still to play that are out of the suit led and may hold a spade"),
    Field(
        "kept", 9, "For the 3 best cards kept in its suit: 1 / (1 + unseen cards above), is top, is guarded"
    ),
    Field("threats", 6, "For seats 1-3: 1 if out of its suit, then the likely cards above it, up to 3 / 3"),
    Field("shortens", 1, "Spades held / 4, if it is from a side suit of one or two cards"),
    Field("rank", 1, "-1 for a two to 1 for an ace"),
)
RULE_FIELDS = (
    Field("worth", 1, "While calling, (the hand's worth in tricks - 3) / 2"),
    Field("min_call", 1, "(The lowest call allowed - 1) / 4"),
    Field("max_call", 1, "(13 - the highest call allowed) / 8"),
    Field("switches", 4, "trump_to_win; no_spade_opening; overtricks score nothing; ties played off"),
    Field("big_call_score", 1, "That rule's value / 16"),
    Field("redeal", 2, "A hand is dealt again if it has no spade; if it has no face card"),
    Field("reserved", 6, "0, kept for later rules"),
)
CALL_FIELDS = (
    Field("is_call", 1, "1 for a call"),
    Field("tricks", 1, "(The call - 3) / 2"),
    Field("over_worth", 1, "The call less the hand's worth, from -3 to 3"),
    Field("off_worth", 1, "How far the call is from the worth less a half, up to 3"),
    Field("chance", 1, "A rough chance to make it, from the worth"),
    Field("points", 1, "Its score if it is just made, by the table's scoring / 8"),
    Field("expected", 1, "Its expected score at that chance, overtricks aside / 4"),
    Field("over_count", 1, "The call less the aces, the kings and the spades past three, from -3 to 3"),
)
SUIT, SEAT, TABLE, RULE = map(columns_of, (SUIT_FIELDS, SEAT_FIELDS, TABLE_FIELDS, RULE_FIELDS))
CARD, CALL = map(columns_of, (CARD_FIELDS, CALL_FIELDS))
POSITION_LAYOUT = (
    Field(
        "suits",
        4 * SUIT.size,
        "The suit fields: spades, then the side suits from the longest and highest held",
    ),
    Field("seats", 4 * SEAT.size, "The seat fields: the viewer, then the others in play order"),
    *TABLE_FIELDS,
    *RULE_FIELDS,
)
OPTION_LAYOUT = CARD_FIELDS + CALL_FIELDS
COLUMNS = {"holder": HOLDER, "suit": SUIT, "seat": SEAT, "table": TABLE, "rule": RULE, "card": CARD}
SEATS_START: int = 4 * SUIT.size
TABLE_START: int = SEATS_START + 4 * SEAT.size
RULES_START: int = TABLE_START + TABLE.size
POSITION_SIZE: int = RULES_START + RULE.size
CALL_START: int = CARD.size
OPTION_SIZE: int = CALL_START + CALL.size
LIMIT = 16  # no column lies further from 0
