"""The tournament protocol of public Call Break bots: its card names, and a seat's view as a request.

Our own server names itself in a header, and is then sent the rest of what the seat knows.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, CALLS, CARDS, card_name
from callbreak_env.game.views import View

ROUND_MS = 1500  # the thinking time for a whole round
ROUNDS = 5
MAX_BODY = 64 * 1024  # bytes
OUR_HEADER, REMEMBERS, FORGETS = "Callbreak-Bot", "remembers", "forgets"  # in the answer to /hi
CARD_NAMES = tuple(card_name(card).replace("A", "1") for card in range(CARDS))
CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}
_SUIT_PLACES = (2, 3, 1, 0)  # a hand is sent as spades, hearts, clubs, diamonds
_PLAYERS = ("P0", "P1", "P2", "P3")


def request_for(view: View, milliseconds: int | None) -> tuple[str, dict[str, Any]]:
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


def add_match(body: dict[str, Any], view: View, number: int, earlier: Sequence[Array], turns: int) -> None:
    """Tell our own server what the protocol cannot. `number` is the round's, from 0. `earlier` has the
    `moves` of the latest rounds, and `turns` counts those that the seat's player has had."""
    number = max(number, len(earlier))  # an observation alone does not say
    body["context"]["round"] = number + 1
    body["callbreak"] = {
        "rules": str(dataclasses.replace(view.rules, rounds=number + 1 + view.rounds_left)),
        "opener": view.opener,
        "earlier": [
            {
                "calls": [call - CALL_ZERO for _, call in sorted(moves[:CALLS].tolist())],
                "played": " ".join(map(card_name, moves[CALLS:, 1])),
            }
            for moves in earlier
        ],
        "habits": view.habits.tolist() if view.habits is not None and view.habits.any() else None,
        "turns": turns,
        "observation_version": view.rows.version,
    }
