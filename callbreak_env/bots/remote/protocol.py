"""The tournament protocol of public Call Break bots: its card names, and a seat's view as a request."""

from typing import Any

from callbreak_env.cards import CARDS, card_name
from callbreak_env.game.views import View

ROUND_MS = 1500  # the thinking time for a whole round
ROUNDS = 5
MAX_BODY = 64 * 1024  # bytes
CARD_NAMES = tuple(card_name(card).replace("A", "1") for card in range(CARDS))
CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}
_SUIT_PLACES = (2, 3, 1, 0)  # a hand is sent as spades, hearts, clubs, diamonds
_PLAYERS = ("P0", "P1", "P2", "P3")


def request_for(view: View, milliseconds: int) -> tuple[str, dict[str, Any]]:
    """The route and body that ask for the viewer's move."""
    hand = sorted(view.hand, key=lambda card: (_SUIT_PLACES[card // 13], -card))
    standings = zip(_PLAYERS, view.totals, view.calls, view.won, strict=True)
    body: dict[str, Any] = {
        "playerId": _PLAYERS[0],
        "playerIds": list(_PLAYERS),
        "cards": [CARD_NAMES[card] for card in hand],
        "timeBudget": milliseconds,
        "context": {
            # A view shows only how many rounds are left, so the last one is always the fifth.
            "round": min(max(ROUNDS + 1 - view.rules.rounds, 1), ROUNDS),
            "players": {
                name: {"totalPoints": total, "bid": call or 0, "won": won}
                for name, total, call, won in standings
            },
        },
    }
    if view.calling:
        return "/bid", body
    cards = [[CARD_NAMES[play.card] for play in trick] for trick in (*view.tricks, view.trick)]
    leaders = [trick[0].seat if trick else 0 for trick in (*view.tricks, view.trick)]
    body["played"] = cards.pop()
    body["history"] = [[leaders[n], trick, leaders[n + 1]] for n, trick in enumerate(cards)]
    return "/play", body
