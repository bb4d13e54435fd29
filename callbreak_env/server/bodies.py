"""Reading a request's JSON within a size limit, and describing it in the OpenAPI spec."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from starlette.requests import ClientDisconnect

from callbreak_env.errors import unknown
from callbreak_env.protocol import MAX_BODY
from callbreak_env.server.schemas import Problem

M = TypeVar("M", bound=BaseModel)
_REFERENCE = "#/components/schemas/{model}"
_TOO_LARGE = f"the body is over {MAX_BODY // 1024} KB: send one position at a time"


async def read(request: Request, model: type[M]) -> M:
    """The body as `model`, whatever its Content-Type says. Raises ValueError if it does not fit."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise HTTPException(413, _TOO_LARGE)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
    except ClientDisconnect:
        raise ValueError("the body was cut off") from None
    try:
        return model.model_validate_json(body.decode(json.detect_encoding(body)))
    except UnicodeDecodeError:
        raise ValueError("the body is not UTF-8: send JSON in UTF-8") from None
    except ValidationError as error:
        raise ValueError("; ".join(_describe(problem, model) for problem in error.errors()[:3])) from None


def _describe(problem: Any, model: type[BaseModel]) -> str:
    place = ".".join(f"{part!s:.40}" for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return str(unknown("field", place, model.model_fields))
    return f"{place or 'the body'}: {problem['msg']}"


def reply(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def takes(model: type[BaseModel]) -> dict[str, Any]:
    """The route options that document a body which the route reads for itself."""
    schema = {"$ref": _REFERENCE.format(model=model.__name__)}
    return {
        "openapi_extra": {
            "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}
        },
        "responses": {
            413: {"model": Problem, "description": f"The body is over {MAX_BODY // 1024} KB"},
            422: {"model": Problem, "description": "A malformed request or an impossible position"},
        },
    }


def document(app: FastAPI, models: Iterable[type[BaseModel]]) -> None:
    """Add the schemas that `takes` refers to."""
    spec = app.openapi()
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    spec["components"]["schemas"] |= schemas["$defs"]
    app.openapi = lambda: spec  # type: ignore[method-assign]
