"""An outside bot, in any language, that speaks the tournament protocol over HTTP."""

import functools
import json
import re
import time
import warnings
from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.base import BotError, require_history
from callbreak_env.bots.remote.protocol import (
    CARD_NUMBERS,
    OUR_HEADER,
    REMEMBERS,
    ROUND_MS,
    add_match,
    request_for,
)
from callbreak_env.bots.remote.transport import fetch
from callbreak_env.cards import CALL_ZERO
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.memory import Memory
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import View, Views
from callbreak_env.rules import PRESETS

GREETING_SECONDS, UNTIMED_SECONDS = 5, 120  # the second is for a move with no budget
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


def _parse(spec: str) -> tuple[tuple[str, ...], int | None]:
    """The servers and any milliseconds a round in `URL[+URL...][#budget=MS]`."""
    servers, _, option = spec.partition("#")
    urls = tuple(map(_checked_url, re.split(r"(?i)\s*[+,\s]\s*(?=https?://)", servers.strip())))
    if len(set(urls)) < len(urls):
        raise ValueError(f"{servers!r:.200} names a server twice: give one for all seats, or one a seat")
    if not option:
        return urls, None
    name, _, value = (part.strip() for part in option.partition("="))
    choose("option", name, ["budget"])
    milliseconds = int(value) if value.isdecimal() else value
    return urls, whole_number("the budget in milliseconds", milliseconds, 1, MAX_BUDGET_MS)


def _value(content: bytes) -> object:
    try:
        return json.loads(content)["value"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _greet(url: str) -> str | None:
    """What the server says of its bot, if it is one of ours."""
    try:
        status, content, headers = fetch(f"{url}/hi", None, GREETING_SECONDS)
    except (OSError, HTTPException, ValueError) as error:
        raise ValueError(
            f"cannot reach a bot at {url} ({error!s:.100}): start its server, and check the address and port"
        ) from None
    if status != 200 or _value(content) != "hello":
        raise ValueError(
            f"the server at {url} is not a Call Break bot: GET /hi should answer "
            f'{{"value": "hello"}}, not status {status} and {content!r:.60}'
        )
    return headers.get(OUR_HEADER)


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


@dataclass
class _Seen:
    """What one seat has seen of its match."""

    turns: int = 0
    rounds: list[Array] = field(default_factory=list)  # the `moves` of each finished one

    def note(self, view: View) -> None:
        if view.moves is not None and view.moves[0, 0, 0] >= 0:
            is_new = not (self.rounds and np.array_equal(self.rounds[-1], view.moves[0]))
            self.rounds += [view.moves[0]] * is_new


class RemoteBot(Player):
    """The bot at `URL[+URL...][#budget=MS]`: one server for all seats or one a seat, and the time a round.

    A stranger's server has the tournament's budget by default, and our own has none. Under a budget, a move
    that comes late, wrong or not at all is replaced by the lowest legal one, and counted in `faults`.
    """

    slow = True
    remote = True

    def __init__(self, spec: str) -> None:
        self.urls, budget = _parse(spec)
        greetings = list(map(_greet, self.urls))
        self._is_ours = self.history = all(greetings)
        self.remembers, self._memory = self._is_ours and REMEMBERS in greetings, Memory(dtype=object)
        self.budget = budget if self._is_ours else budget or ROUND_MS
        self.usual_rules = None if self._is_ours else PRESETS["tournament"]
        # A stranger may keep state, and a clock should not run while the server answers other tables.
        self.one_table_at_a_time = bool(self.budget or self.urls[1:])
        self.faults: Counter[str] = Counter()
        # By the hand dealt: the cards held after its last move, and the seconds spent.
        self._clocks: dict[frozenset[int], tuple[int, float]] = {}

    def __repr__(self) -> str:
        spec = "+".join(self.urls) + f"#budget={self.budget}" * bool(self.budget)
        return f"RemoteBot({spec!r})"

    def views_of(self, obs: Mapping[str, Any]) -> Views:
        require_history(obs, ["moves"] * self.remembers, repr(self))
        return super().views_of(obs)

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        obs, actions = views.observe(history=self.history), np.empty(len(views), np.int64)
        matches = self._memory.read(turn.seats) if turn.seats else np.zeros(len(views), object)
        for row in range(len(views)):
            view = View.from_observation({key: rows[row] for key, rows in obs.items()})
            matches[row] = matches[row] or _Seen()
            actions[row] = self._move(view, int(views.round[row]), matches[row])
        if turn.seats:
            self._memory.write(turn.seats, matches)
        return actions

    def _move(self, view: View, number: int, seen: _Seen) -> int:
        dealt = frozenset(view.hand).union(card for trick in view.tricks for seat, card in trick if seat == 0)
        url = _seating(self.urls).server_for(view, dealt) if len(self.urls) > 1 else self.urls[0]
        held, spent = self._clocks.pop(dealt, (0, 0.0))
        if view.calling or held < len(view.hand):  # the same hand in another round
            spent = 0.0
        start, left = time.monotonic(), self.budget / 1000 - spent if self.budget else UNTIMED_SECONDS
        route, body = request_for(view, self.budget and int(1000 * left))
        if self._is_ours:
            seen.note(view)
            add_match(body, view, number, seen.rounds, seen.turns)
            seen.turns += 1
        action = self._ask(url, route, body, view, left)
        if len(view.hand) > 1:
            self._clocks[dealt] = len(view.hand) - (not view.calling), spent + time.monotonic() - start
        return view.legal_actions[0] if action is None else action

    def _ask(self, url: str, route: str, body: object, view: View, seconds: float) -> int | None:
        try:
            if seconds <= 0:
                raise TimeoutError
            status, content, _ = fetch(url + route, body, seconds)
        except TimeoutError:
            kind, cause = (
                "timeouts",
                "ran out of time (#budget=MS gives it so many ms a round)",
            )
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
        if not self.budget:
            raise BotError(f"the bot at {url} {cause}")
        self.faults[kind] += 1
        if self.faults[kind] == 1:
            warnings.warn(
                f"the bot at {url} {cause}. The lowest legal move is played instead, "
                f"and counted under {kind!r}.",
                stacklevel=2,
            )
        return None
