"""The routes: the tournament protocol, advice and the browser game's files, and how they refuse."""

import json
import math
import mimetypes
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from callbreak_env.bots import BotError
from callbreak_env.bots.network import check_reads
from callbreak_env.bots.remote.protocol import CARD_NAMES, FORGETS, MAX_BODY, OUR_HEADER, REMEMBERS
from callbreak_env.cards import CALL_ZERO, card_name
from callbreak_env.coach.advice import Advice
from callbreak_env.errors import IllegalActionError, choose, unknown
from callbreak_env.game.views import Views
from callbreak_env.rules import Rules, as_rules
from callbreak_env.search.judgement import OPPONENTS
from callbreak_env.server.bodies import (
    AdviceRequest,
    Answer,
    BidRequest,
    Bots,
    EarlierRound,
    PlayRequest,
    Problem,
)
from callbreak_env.server.players import DEFAULT, MAX_WAITING, Busy, Gone, ServedBot

REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"model": Problem, "description": f"The body is over {MAX_BODY // 1024} KB"},
    422: {"model": Problem, "description": "A malformed request or an impossible position"},
    503: {"model": Problem, "description": "Too many requests are waiting for this bot"},
}
_TOO_LARGE = f"the body is over {MAX_BODY // 1024} KB: send one position at a time"


class JsonRoute(APIRoute):
    """Takes a body for JSON whatever its Content-Type says, and refuses a large one before it ends."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, size = MutableHeaders(scope=scope), 0
        del headers["content-type"]  # without `strict_content_type`, FastAPI then parses JSON

        async def within_limit() -> Message:
            nonlocal size
            if int(headers.get("content-length", 0)) <= MAX_BODY:
                message = await receive()
                if (size := size + len(message.get("body", b""))) <= MAX_BODY:
                    return message
            raise HTTPException(413, _TOO_LARGE)

        await super().handle(scope, within_limit, send)


async def refuse_invalid(_request: Request, error: Any) -> Response:
    in_json_terms = ValidationError.from_exception_data("", error.errors()[:3], input_type="json")
    return reply({"detail": "; ".join(map(_describe, in_json_terms.errors()))}, 422)


async def refuse_unreadable(_request: Request, error: Exception) -> Response:
    return reply({"detail": f"the body cannot be read ({error.__cause__}): send JSON in UTF-8"}, 422)


async def refuse_busy(_request: Request, _error: Exception) -> Response:
    refusal = reply(
        {"detail": f"{MAX_WAITING} requests are already waiting for this bot: ask again soon"}, 503
    )
    refusal.headers["Retry-After"] = "1"
    return refusal


def _describe(problem: Any) -> str:
    place = ".".join(f"{part!s:.40}" for part in problem["loc"][1:])
    if problem["type"] == "json_invalid":
        return f"the body: {problem['msg']} (character {place})"
    if not place and isinstance(problem["input"], str):
        return "the body is one JSON string, as if it was encoded twice: send the object itself"
    if problem["type"] == "extra_forbidden":
        body = EarlierRound if problem["loc"][1:-1] else AdviceRequest
        return str(unknown("field", place, body.model_fields))
    return f"{place or 'the body'}: {problem['msg']}"


def reply(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


# These differ between systems and Python versions, and browsers refuse a module of the wrong type.
_MEDIA_TYPES = {"js": "text/javascript", "mjs": "text/javascript", "webmanifest": "application/manifest+json"}


def create_app(
    players: Mapping[str, ServedBot],
    rules: Rules,
    origins: Sequence[str],
    site: Mapping[str, bytes],
    seated: str | None = None,
) -> FastAPI:
    """`seated` is the name under which the site asks for the default bot's moves."""
    app = FastAPI(
        title="Call Break bots", version=version("callbreak-env"), redoc_url=None, strict_content_type=False
    )
    app.router.route_class = JsonRoute
    app.add_exception_handler(RequestValidationError, refuse_invalid)
    app.add_exception_handler(400, refuse_unreadable)
    app.add_exception_handler(Busy, refuse_busy)
    app.add_exception_handler(Gone, refuse_busy)  # which nobody hears

    # Once a body has been read, all that a request can still receive is that its client has gone.
    async def move(asked: BidRequest, request: Request) -> Response:
        try:
            view = asked.view(asked.rules(rules))
            if asked.callbreak:
                check_reads(players[DEFAULT].bot, asked.rules(rules))
        except ValueError as error:
            return reply({"detail": str(error)}, 422)
        action = await players[DEFAULT].move(view, asked.seconds(), request.receive)
        return reply({"value": action - CALL_ZERO if action > CALL_ZERO else CARD_NAMES[action]})

    def read(asked: AdviceRequest, player: ServedBot) -> Views:
        in_force = as_rules(rules if asked.rules is None else asked.rules)
        check_reads(player.bot, in_force)
        return asked.view(in_force)

    @app.get("/hi", response_model=Answer, tags=["tournament"])
    async def hi() -> Response:
        """Answers `hello`."""
        greeting = reply({"value": "hello"})
        greeting.headers[OUR_HEADER] = REMEMBERS if players[DEFAULT].bot.remembers else FORGETS
        return greeting

    @app.post("/play", response_model=Answer, tags=["tournament"], responses=REFUSALS)
    async def play(asked: PlayRequest, request: Request) -> Response:
        """The card that the server's bot plays."""
        return await move(asked, request)

    @app.post("/bid", response_model=Answer, tags=["tournament"], responses=REFUSALS)
    async def bid(asked: BidRequest, request: Request) -> Response:
        """The number of tricks that the server's bot calls."""
        return await move(asked, request)

    @app.post("/v1/advice", response_model=Advice, tags=["advice"], responses=REFUSALS)
    async def advice(asked: AdviceRequest, request: Request) -> Response:
        """A bot's action, the legal actions, the policy's probability for each, the chances of ending
        the round with 0 to 13 tricks, and on request the points that each action costs."""
        try:
            player = players[choose("bot", asked.bot, players)]
            view, opponents = read(asked, player), choose("level of opponents", asked.opponents, OPPONENTS)
        except (ValueError, RecursionError) as error:  # `rules` may be nested too deeply to quote
            return reply({"detail": str(error)}, 422)
        return reply(vars(await player.advice(view, asked.costs, opponents, request.receive)))

    @app.get("/v1/move", include_in_schema=False)
    async def who_moves() -> Response:
        """For the page's menu."""
        return reply({"bot": seated})

    @app.post("/v1/move", include_in_schema=False)
    async def move_at_the_table(asked: AdviceRequest, request: Request) -> Response:
        """For the page alone. It names the bot that its match began with, so that no other plays on.
        The matches that earlier releases stored have the name without its mark."""
        if not seated or asked.bot not in (seated, seated.rpartition(" #")[0]):
            return reply({"detail": f"the server now runs {seated or 'hard'}"}, 409)
        player = players[DEFAULT]
        try:
            view = read(asked, player)
        except (ValueError, RecursionError) as error:
            return reply({"detail": str(error)}, 422)
        action = await player.move(view, math.inf, request.receive)
        return reply({"value": action - CALL_ZERO if action > CALL_ZERO else card_name(action)})

    @app.get("/v1/bots", tags=["advice"])
    async def bots() -> Bots:
        """The bots that `/v1/advice` can ask."""
        return Bots(bots=list(players))

    @app.exception_handler(BotError)
    @app.exception_handler(IllegalActionError)
    async def broken_bot(_request: Request, error: Exception) -> Response:
        return reply({"detail": str(error)}, 500)

    for name, content in site.items():
        _add_file(app, name, content)
    if origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"]
        )
    return app


def _add_file(app: FastAPI, name: str, content: bytes) -> None:
    known = _MEDIA_TYPES.get(name.rpartition(".")[2]) or mimetypes.guess_type(name)[0]

    async def send(_request: Request) -> Response:
        return Response(content, media_type=known or "application/octet-stream")

    for path in {name, name.removesuffix("index.html")}:
        app.add_route(f"/{path}", send, include_in_schema=False)
