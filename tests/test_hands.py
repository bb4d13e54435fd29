"""The ways in which people write a hand."""

import itertools

import pytest

from callbreak_env import advise
from callbreak_env.cards import card_names, parse_cards

HANDS = [
    ("AKT7532", "A94", "", "J82"),
    ("AKT73", "A94", "AT", "J82"),
    ("", "KQJT", "T98765432", ""),
    ("T", "A", "", "AKQJT987654"),
    ("AKQJT98765432", "", "", ""),
]
SUIT_NAMES = ["♠♥♦♣", "♤♡♢♧", "SHDC", "shdc", ("Spades", "Hearts", "Diamonds", "Clubs")]
SUIT_NAMES.append([f"{symbol}\ufe0f" for symbol in "♠♥♦♣"])
LAYOUTS = ["{suit}{ranks}", "{suit} {ranks}", "{suit}:{ranks}", "{suit}: {ranks}", "{suit} - {ranks}"]
LAYOUTS += ["{ranks}{suit}", "{ranks} {suit}"]


def cards_of(hand):
    return " ".join(rank + suit for suit, ranks in zip("SHDC", hand, strict=True) for rank in ranks)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_hand_is_read_suit_by_suit(layout):
    ways = HANDS, SUIT_NAMES, ("T", "10"), ("", " ", ",", "-"), ("-", "—", "void"), (" ", ", ", "\r\n")
    for hand, suits, ten, gap, void, between in itertools.product(*ways):
        ranks = [gap.join(held).replace("T", ten) or void for held in hand]
        text = between.join(layout.format(suit=s, ranks=r) for s, r in zip(suits, ranks, strict=True))
        assert card_names(parse_cards(text)) == cards_of(hand), text


@pytest.mark.parametrize(
    "text",
    [
        "♠AKT7532 ♥A94 ♦ ♣J82",
        "♠AKT7532 ♥A94 ♣J82",
        "♠AKT7532♥A94♦♣J82",
        "\ufeff♠\u00a0A\u00a0K\u00a010 7 5 3 2 | ♥ A 9 4 | ♦ – | ♣ J 8 2\n",
        "♠\nAKT7532\n♥\nA94\n♦\n♣\nJ82",
        "- S. A K 10 7 5 3 2\n- H. A 9 4\n- D. none\n- C. J 8 2.",
        "AKT7532.A94..J82",
        "ak107532 . a94 . - . j82",
        "N:AKT7532.A94..J82",
        "S: AKT7532.A94.—.J82",
        "AKT7532 A94 - J82",
        "AKT7532/A94//J82",
        "AKT7532-A94--J82",
        "A K 10 7 5 3 2\nA 9 4\n—\nJ 8 2\n",
    ],
)
def test_other_ways_to_write_it(text):
    assert card_names(parse_cards(text)) == cards_of(HANDS[0])


@pytest.mark.parametrize("text", ["♠ A K\n♥ Q\n♦ J\n♣", "♠AK ♥Q ♦J ♣", "S: AK H: Q D: J C:", "AK.Q.J."])
def test_a_last_suit_may_be_left_blank_where_that_is_clear(text):
    assert card_names(parse_cards(text)) == "AS KS QH JD"


@pytest.mark.parametrize(
    "text", ["2H AS 10H", "h2, ♠A,10♥", "2 ♥ A ♠ 10 ♥", "♥ 2 ♠ A ♥ T", "2HASTH", "['2H', 'AS', 'TH']"]
)
def test_single_cards_keep_their_order(text):
    assert card_names(parse_cards(text)) == "2H AS TH"


@pytest.mark.parametrize(
    "text",
    [
        "♠ A K ♥ Q ♦ J ♣",
        "A ♠ K",
        "♠A K 5H ♦3",
        "AS K QH 2S",
        "AS H KD",
        "♠",
        "A K Q J",
        "QT54.963.54",
    ],
)
def test_a_text_that_leaves_a_suit_in_doubt_is_refused(text):
    with pytest.raises(ValueError, match="unclear which suit"):
        parse_cards(text)


def test_a_word_that_is_no_card_is_named():
    with pytest.raises(ValueError, match="'Kxx' is not a card"):
        parse_cards("♠ A Kxx")


def test_advice_takes_such_a_hand():
    assert advise("♠AKT7532 ♥A94 ♦- ♣J82", bot="normal") == advise(cards_of(HANDS[0]), bot="normal")
