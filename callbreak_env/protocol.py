"""The tournament protocol of public Call Break bots: its card names, and a seat's view as a request."""

from typing import Any

from callbreak_env.cards import CARDS, card_name, members
from callbreak_env.kernel.table import CALLS

ROUND_MS = 1500  # the thinking time for a whole round
ROUNDS = 5
MAX_BODY = 64 * 1024  # bytes
CARD_NAMES = tuple(card_name(card).replace("A", "1") for card in range(CARDS))
CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}
_SUIT_PLACES = (2, 3, 1, 0)  # a hand is sent as spades, hearts, clubs, diamonds
_PLAYERS = ("P0", "P1", "P2", "P3")


def request_for(view: Any, milliseconds: int) -> tuple[str, dict[str, Any]]:
    """The route and body that ask for seat 0's move at one table of `views_of`."""
    hand = sorted(members(view["hand"][0]), key=lambda card: (_SUIT_PLACES[card // 13], -card))
    standings = zip(_PLAYERS, *(view[name].tolist() for name in ("totals", "calls", "won")), strict=True)
    body: dict[str, Any] = {
        "playerId": _PLAYERS[0],
        "playerIds": list(_PLAYERS),
        "cards": [CARD_NAMES[card] for card in hand],
        "timeBudget": milliseconds,
        "context": {
            # A view shows only how many rounds are left, so the last one is always the fifth.
            "round": min(max(ROUNDS + 1 - int(view["rounds"]), 1), ROUNDS),
            "players": {
                name: {"totalPoints": tenths / 10, "bid": call, "won": won}
                for name, tenths, call, won in standings
            },
        },
    }
    count = int(view["step"]) - CALLS
    if count < 0:
        return "/bid", body
    cards = [CARD_NAMES[card] for card in view["cards"][:count].tolist()]
    leaders = [*view["players"][:count:4].tolist(), 0]
    body["played"] = cards[count - count % 4 :]
    body["history"] = [[leaders[n], cards[4 * n : 4 * n + 4], leaders[n + 1]] for n in range(count // 4)]
    return "/play", body
