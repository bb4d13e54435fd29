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

_SYMBOLS = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤" + "‐‑‒–—―−", SUITS * 2 + "-" * 7, "\ufe0e\ufe0f\ufeff\u200b")
_BY_NAME = {
    name: 13 * suit + rank
    for suit, s in enumerate(SUITS)
    for rank, r in enumerate(RANKS)
    for name in (r + s, s + r)
}
_WORD = r"""[^\s,;:=.|/()\[\]'"‐-―−-]+"""
_SUIT, _RANK = f"[{SUITS}]", f"[{RANKS}]"
_SUIT_FIRST = f"({_SUIT}{_RANK}+)+"  # a word such as SQT54, or SQT54H963
_SUIT_LAST = f"({_RANK}+{_SUIT})+"


def _plain(text: str) -> str:
    """In capitals, with one letter for each rank and suit, and a dash for a void."""
    text = text.translate(_SYMBOLS).strip().upper().replace("10", "T")
    text = re.sub("CLUBS?|DIAMONDS?|HEARTS?|SPADES?", lambda name: name[0][0], text)
    return re.sub("VOID|NONE", "-", text)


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
    if isinstance(name, str) and name in _BY_NAME:
        return _BY_NAME[name]
    key = "".join(_plain(name).split()) if isinstance(name, str) else ""
    if key not in _BY_NAME:
        raise ValueError(
            f"{name!r:.40} is not a card: give a rank (2-10, T, J, Q, K, A) and a suit (C, D, H, S), as in QS"
        )
    return _BY_NAME[key]


def parse_cards(names: str | Iterable[str | int]) -> list[int]:
    """The numbers of several cards, in the order given: a list, or one text such as `AS 10h`.

    The text may also go suit by suit, with each suit before its ranks or after them: `♠QT54 ♥- ♦963`,
    `S: Q 10 5 4`, `QT54♠`. With no suits, it goes from spades down to clubs: `QT54.963.54.AKJ9`."""
    if not isinstance(names, str):
        return [parse_card(name) for name in names]
    if all(word in _BY_NAME for word in names.split()):
        return [_BY_NAME[word] for word in names.split()]
    hand = re.sub(r"(?i)^\s*[NESW]:(?=[^CDHS♣♦♥♠]*$)", "", names) if names.count(".") == 3 else names  # PBN
    for word in re.findall(_WORD, hand):
        if set(_plain(word)) - {*RANKS, *SUITS, "-"}:
            parse_card(word)  # which names it in an error
    text = _plain(hand)
    suits = _by_suit(text) if re.search(_SUIT, text) else _by_place(text)
    if suits is None:
        raise ValueError(
            f"{names!r:.60} is not a card or a hand, as it is unclear which suit each rank is of. Put every "
            "suit before its ranks or every one after, with a dash for a void, as in ♠AK5 ♥- ♦Q10 ♣2, or "
            "give the ranks of spades, hearts, diamonds and clubs, as in QT54.963.54.AKJ9"
        )
    return [_BY_NAME[suit + rank] for suit, ranks in suits for rank in ranks]


def _by_place(text: str) -> list[tuple[str, str]] | None:
    """Each suit and its ranks, from a text without suits. Only dots can mark off less than a whole hand."""
    if not re.search(_RANK, text):
        return []
    for mark in (".", "\n", "/", "|", ";", ",", None, "-"):
        ranks = ["".join(re.findall(_RANK, part)) for part in text.split(mark)]
        if len(ranks) == 4 and (mark == "." or sum(map(len, ranks)) == 13):
            return list(zip(SUITS[::-1], ranks, strict=True))
    return None


def _by_suit(text: str) -> list[tuple[str, str]] | None:
    """Each suit and its ranks, or None unless there is just one way to tell which go together."""
    words = re.findall(_WORD, text)
    if all(re.fullmatch(f"{_SUIT_FIRST}|{_SUIT_LAST}", word) for word in words):
        return [suit for word in words for suit in _paired(word, suit_first=word[0] in SUITS)]
    lines = [line.strip() for line in re.split(r"[\r\n,;|/]", text) if line.strip()]
    suits = []
    for line in lines if all(re.search(_SUIT, line) for line in lines) else [text]:
        if (suit_first := _has_suits_first(line)) is None:
            return None
        suits += _paired(line, suit_first)
    # A list of single cards that has lost a rank or a suit must not pass for a hand.
    names, counts = [suit for suit, _ in suits], {len(ranks) for _, ranks in suits}
    repeats = len(set(names)) < len(names)
    unmarked_void = 0 in counts and "-" not in text and len(names) < 4
    return None if (repeats and counts != {1}) or unmarked_void else suits


def _has_suits_first(text: str) -> bool | None:
    """Whether the suits come before their ranks. None if both orders fit, or neither."""
    words = re.findall(_WORD, text)
    first = words[0][0] in SUITS and not any(re.fullmatch(_SUIT_LAST, word) for word in words)
    last = words[-1][-1] in SUITS and not any(re.fullmatch(_SUIT_FIRST, word) for word in words)
    if first and last and re.search(_RANK, text):  # the suit at one end is void
        first, last = text.endswith(("-", ":")), text.startswith("-")
        return first if first != last else None
    return first if first or last else None


def _paired(text: str, suit_first: bool) -> list[tuple[str, str]]:
    letters = "".join(re.findall(_WORD, text))
    ranks = re.split(_SUIT, letters)
    return list(zip(re.findall(_SUIT, letters), ranks[1:] if suit_first else ranks[:-1], strict=True))


def split_deal(text: str) -> list[str] | None:
    """The hands by seat, if `text` is four of them with dots. In PBN, North is seat 0 and East seat 1."""
    if len(hands := re.findall(r"""(?:[^\s.,;:"]*\.){3}[^\s.,;:"]*""", text)) != 4:
        return None
    first = "NESW".index(named[1]) if (named := re.search("([NESW]):", text.upper())) else 0
    return hands[-first:] + hands[:-first]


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
