"""Names of cards and calls.

A card is `13 * suit + rank`: suits are clubs, diamonds, hearts, spades, and rank 0 is the two.
Actions 0-51 play that card, and 52-64 call 1-13 tricks.
"""

import re
from collections.abc import Iterable

from callbreak_env.errors import as_integer, whole_number

RANKS = "23456789TJQKA"
SUITS = "CDHS"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SUIT_SYMBOLS = "♣♦♥♠"
CARDS = 52
ACTIONS = 65
CALL_ZERO = 51  # calling n tricks is action CALL_ZERO + n
CALLS = 4
STEPS = CALLS + CARDS  # in a round
OPTIONS = 13  # a decision is among at most 13 calls, or 13 cards

_SPELLINGS = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤", SUITS * 2, " \t\ufe0e\ufe0f")
_BY_NAME = {
    name: 13 * suit + rank
    for suit, s in enumerate(SUITS)
    for rank, r in enumerate(RANKS)
    for name in (r + s, s + r)
}
_RUN = f"([{SUITS}])([{RANKS}]+)"  # a suit and its ranks, as in SQT54


def _plain(text: str) -> str:
    return text.strip().upper().translate(_SPELLINGS).replace("10", "T")


def card_name(card: int) -> str:
    """Rank then suit, such as `TH` for the ten of hearts."""
    suit, rank = divmod(whole_number("a card", card, 0, CARDS - 1), 13)
    return RANKS[rank] + SUITS[suit]


def card_names(cards: Iterable[int]) -> str:
    """The cards' names, separated by spaces."""
    return " ".join(map(card_name, cards))


def parse_card(name: str | int) -> int:
    """The number of a card typed as `TH`, `10h`, `♥10` or `h10`. A card's number passes through."""
    if as_integer(name) is not None:
        return whole_number("a card", name, 0, CARDS - 1)
    key = _plain(name) if isinstance(name, str) else ""
    if key not in _BY_NAME:
        raise ValueError(
            f"{name!r:.40} is not a card: give a rank (2-10, T, J, Q, K, A) and a suit (C, D, H, S), as in QS"
        )
    return _BY_NAME[key]


def parse_cards(names: str | Iterable[str | int]) -> list[int]:
    """The numbers of several cards: a list, or one text separated by spaces or commas.

    The text may also go suit by suit: `♠QT54 ♥963`, or `QT54.963.54.AKJ9` from spades down to clubs."""
    if not isinstance(names, str):
        return [parse_card(name) for name in names]
    if "." in names:
        return _parse_dotted(names)
    cards = []
    for word in names.replace(",", " ").split():
        runs = re.findall(_RUN, _plain(word)) if re.fullmatch(f"({_RUN})+", _plain(word)) else []
        cards += [_BY_NAME[suit + rank] for suit, ranks in runs for rank in ranks] or [parse_card(word)]
    return cards


def _parse_dotted(hand: str) -> list[int]:
    suits = _plain(hand).replace("-", "").split(".")
    if len(suits) != 4 or not set("".join(suits)) <= set(RANKS):
        raise ValueError(
            f"{hand!r:.40} is not a hand: with dots, give the ranks of one hand's spades, hearts, diamonds "
            "and clubs, as in QT54.963.54.AKJ9"
        )
    return [_BY_NAME[suit + rank] for suit, ranks in zip(SUITS[::-1], suits, strict=True) for rank in ranks]


def call_action(tricks: int) -> int:
    """The action that calls `tricks`."""
    return CALL_ZERO + whole_number("a call", tricks, 1, 13)


def action_name(action: int) -> str:
    """`QS` for a card, `call 3` for a call."""
    action = whole_number("an action", action, 0, ACTIONS - 1)
    return card_name(action) if action < CARDS else f"call {action - CALL_ZERO}"


def members(bitboard: int) -> tuple[int, ...]:
    """The cards of a bitboard, in rising order."""
    bits = int(bitboard)
    return tuple(card for card in range(CARDS) if bits >> card & 1)
