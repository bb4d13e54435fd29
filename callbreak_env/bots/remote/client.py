"""An outside bot, in any language, that speaks the tournament protocol over HTTP."""

import functools
import json
import re
import time
import warnings
from collections import Counter, OrderedDict
from http.client import HTTPException
from urllib.parse import urlsplit

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.remote.protocol import CARD_NUMBERS, ROUND_MS, request_for
from callbreak_env.bots.remote.transport import fetch
from callbreak_env.cards import CALL_ZERO
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import View, Views

GREETING_SECONDS = 5
MAX_BUDGET_MS = 3_600_000
_EXAMPLE = "http://127.0.0.1:7000"


def _checked_url(url: str) -> str:
    try:
        address = urlsplit(url)
        sound = address.hostname and address.port != 0 and not address.query and "@" not in address.netloc
    except ValueError:
        sound = False
    if not sound or not re.fullmatch(r"(?i)https?://[!-~]+", url):
        raise ValueError(f"{url!r:.100} is not a bot's address: give one like {_EXAMPLE}")
    return url.rstrip("/")


def _parse(spec: str) -> tuple[tuple[str, ...], int]:
    """The servers and the milliseconds a round in `URL[+URL...][#budget=MS]`."""
    servers, _, option = spec.partition("#")
    urls = tuple(map(_checked_url, re.split(r"(?i)\s*[+,\s]\s*(?=https?://)", servers.strip())))
    if len(set(urls)) < len(urls):
        raise ValueError(f"{servers!r:.200} names a server twice: give one for all seats, or one a seat")
    if not option:
        return urls, ROUND_MS
    name, _, value = (part.strip() for part in option.partition("="))
    choose("option", name, ["budget"])
    milliseconds = int(value) if value.isdecimal() else value
    return urls, whole_number("the budget in milliseconds", milliseconds, 1, MAX_BUDGET_MS)


def _value(content: bytes) -> object:
    try:
        return json.loads(content)["value"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _greet(url: str) -> None:
    try:
        status, content = fetch(f"{url}/hi", None, GREETING_SECONDS)
    except (OSError, HTTPException, ValueError) as error:
        raise ValueError(
            f"cannot reach a bot at {url} ({error!s:.100}): start its server, and check the address and port"
        ) from None
    if status != 200 or _value(content) != "hello":
        raise ValueError(
            f"the server at {url} is not a Call Break bot: GET /hi should answer "
            f'{{"value": "hello"}}, not status {status} and {content!r:.60}'
        )


class _Seating:
    """Keeps each seat with one server for a whole match."""

    def __init__(self, urls: tuple[str, ...]) -> None:
        self._seats: OrderedDict[str, int | None] = OrderedDict.fromkeys(urls)  # the longest idle first
        self._hands: dict[str, frozenset[int]] = {}

    def server_for(self, view: View, dealt: frozenset[int]) -> str:
        # The opener moves on as the rounds run down, so this tells the seats apart all through a match.
        seat = (view.opener + view.rounds_left) % 4
        url = next((url for url, sitter in self._seats.items() if sitter == seat), next(iter(self._seats)))
        if view.calling:
            self._seats[url], self._hands[url] = seat, dealt
        elif self._hands.get(url) != dealt:
            raise ValueError(
                f"the {len(self._seats)} servers {'+'.join(self._seats)} cannot follow this game: "
                "give one for each seat that the bot plays, and play one table at a time from its first call"
            )
        self._seats.move_to_end(url)
        return url


_seating = functools.cache(_Seating)  # shared, as each seat may have its own RemoteBot of the same spec


class RemoteBot(Player):
    """The bot at `URL[+URL...][#budget=MS]`: one server for all seats or one a seat, and the time a round.

    A move that comes late, wrong or not at all is replaced by the lowest legal one, and counted in `faults`.
    """

    one_table_at_a_time = True  # it may keep state, and its clock should not run while it serves others

    def __init__(self, spec: str) -> None:
        self.urls, self.budget = _parse(spec)
        self.faults: Counter[str] = Counter()
        # By the hand dealt: the cards held after its last move, and the seconds spent.
        self._clocks: dict[frozenset[int], tuple[int, float]] = {}
        for url in self.urls:
            _greet(url)

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        vectors = views.observe()["observation"]
        return np.array([self._move(View.from_observation(vector)) for vector in vectors], np.int64)

    def __repr__(self) -> str:
        spec = f"{'+'.join(self.urls)}#budget={self.budget}"
        return f"RemoteBot({spec!r})"

    def _move(self, view: View) -> int:
        dealt = frozenset(view.hand).union(card for trick in view.tricks for seat, card in trick if seat == 0)
        url = _seating(self.urls).server_for(view, dealt) if len(self.urls) > 1 else self.urls[0]
        held, spent = self._clocks.pop(dealt, (0, 0.0))
        if view.calling or held < len(view.hand):  # the same hand in another round
            spent = 0.0
        start = time.monotonic()
        action = self._ask(url, view, self.budget / 1000 - spent)
        if len(view.hand) > 1:
            self._clocks[dealt] = len(view.hand) - (not view.calling), spent + time.monotonic() - start
        return view.legal_actions[0] if action is None else action

    def _ask(self, url: str, view: View, seconds: float) -> int | None:
        route, body = request_for(view, int(1000 * seconds))
        try:
            if seconds <= 0:
                raise TimeoutError
            status, content = fetch(url + route, body, seconds)
        except TimeoutError:
            kind, cause = "timeouts", f"used up its {self.budget} ms for the round (#budget=MS allows more)"
        except (OSError, HTTPException, ValueError) as error:
            kind, cause = "failed requests", f"failed with {error!r:.100}"
        else:
            value, action = _value(content), -1
            if route == "/play" and isinstance(value, str):
                action = CARD_NUMBERS.get(value, -1)
            elif route == "/bid" and type(value) in (int, float) and value in range(1, 14):
                action = CALL_ZERO + int(value)  # type: ignore[call-overload]
            if status == 200 and action in view.legal_actions:
                return action
            kind = "illegal answers" if status == 200 else "failed requests"
            cause = f"answered {route} with status {status} and {content!r:.200}"
        self.faults[kind] += 1
        if self.faults[kind] == 1:
            warnings.warn(
                f"the bot at {url} {cause}. The lowest legal move is played instead, "
                f"and counted under {kind!r}.",
                stacklevel=2,
            )
        return None
