"""What FastAPI's body parsing lacks: any Content-Type, a size limit, and a refusal in one string."""

import json
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from callbreak_env.bots.remote.protocol import MAX_BODY
from callbreak_env.errors import unknown
from callbreak_env.server.queue import MAX_WAITING
from callbreak_env.server.schemas import AdviceRequest, Problem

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
        return str(unknown("field", place, AdviceRequest.model_fields))
    return f"{place or 'the body'}: {problem['msg']}"


def reply(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")
