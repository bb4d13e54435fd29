"""A game as plain text."""

from collections.abc import Iterable

from callbreak_env.cards import RANKS, SUIT_SYMBOLS, card_name
from callbreak_env.game import Game
from callbreak_env.view import Play


def _hand(cards: Iterable[int]) -> str:
    ordered = sorted(cards, reverse=True)
    suits = {
        suit: "".join(RANKS[card % 13] for card in ordered if card // 13 == suit) for suit in (3, 2, 1, 0)
    }
    return " ".join(SUIT_SYMBOLS[suit] + ranks for suit, ranks in suits.items() if ranks)


def _trick(plays: Iterable[Play]) -> str:
    return ", ".join(f"{card_name(card)} by {seat}" for seat, card in plays) or "-"


def as_text(game: Game, viewer: int | None) -> str:
    """The table as `viewer` sees it. None shows every hand."""
    lines = [f"Round {game.round + 1} of {game.rules.rounds}, dealt by seat {game.dealer}"]
    lines.append("  seat  call  won   total  hand")
    for seat, (hand, call) in enumerate(zip(game.hands, game.calls, strict=True)):
        shown = viewer in (None, seat)
        secret = call and game.rules.hidden_calls and game.calling and not shown
        lines.append(
            f"{'>' if seat == game.turn else ' '} {seat:4}  {'?' if secret else call or '-':>4}  "
            f"{game.won[seat]:3}  {game.totals[seat]:6.1f}  {_hand(hand) if shown else f'{len(hand)} cards'}"
        )
    lines.append(f"Last trick: {_trick(game.tricks[-1] if game.tricks else ())}")
    if game.over:
        lines.append(f"Won by seat {' and '.join(map(str, game.winners))}")
    else:
        lines.append(f"On the table: {_trick(game.trick)}")
    return "\n".join(line.rstrip() for line in lines)
