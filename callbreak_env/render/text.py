"""A game as plain text."""

import unicodedata
from collections.abc import Iterable

from callbreak_env.cards import RANKS, SUIT_SYMBOLS, card_name
from callbreak_env.game.game import Game
from callbreak_env.game.views import Play


def printable(text: str) -> str:
    """Someone's text with its control characters spelled out, so that it cannot steer a terminal."""
    unsafe = ("Cc", "Cs", "Zl", "Zp")
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in unsafe else char for char in text)


def hand_text(cards: Iterable[int]) -> str:
    ordered = sorted(cards, reverse=True)
    suits = {
        suit: "".join(RANKS[card % 13] for card in ordered if card // 13 == suit) for suit in (3, 2, 1, 0)
    }
    return " ".join(SUIT_SYMBOLS[suit] + ranks for suit, ranks in suits.items() if ranks)


def trick_text(plays: Iterable[Play]) -> str:
    return ", ".join(f"{card_name(card)} by {seat}" for seat, card in plays) or "-"


def round_text(game: Game) -> str:
    extra = game.round + 1 - game.rules.rounds
    return f"Extra round {extra}" if extra > 0 else f"Round {game.round + 1} of {game.rules.rounds}"


def call_text(game: Game, seat: int, viewer: int | None) -> str:
    """A seat's call as `viewer` knows it."""
    call, secret = game.calls[seat], game.rules.hidden_calls and game.calling and viewer not in (None, seat)
    return "-" if call is None else "?" if secret else str(call)


def winners_text(game: Game) -> str:
    return f"Won by seat {' and '.join(map(str, game.winners))}"


def as_text(game: Game, viewer: int | None) -> str:
    """The table as `viewer` sees it. None shows every hand."""
    lines = [f"{round_text(game)}, dealt by seat {game.dealer}"]
    lines.append("  seat  call  won   total  hand")
    for seat, hand in enumerate(game.hands):
        cards = hand_text(hand) if viewer in (None, seat) else f"{len(hand)} cards"
        lines.append(
            f"{'>' if seat == game.turn else ' '} {seat:4}  {call_text(game, seat, viewer):>4}  "
            f"{game.won[seat]:3}  {game.totals[seat]:6.1f}  {cards}"
        )
    lines.append(f"Last trick: {trick_text(game.tricks[-1] if game.tricks else ())}")
    if game.over:
        lines.append(winners_text(game))
    else:
        lines.append(f"On the table: {trick_text(game.trick)}")
    return "\n".join(line.rstrip() for line in lines)
