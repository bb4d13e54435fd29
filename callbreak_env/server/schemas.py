"""The request of `/v1/advice`, and the small bodies that the routes answer with."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from callbreak_env.core.position import read_position
from callbreak_env.core.rows import Views
from callbreak_env.rules import Rules

_EXAMPLE: dict[str, Any] = {
    "rules": "tournament",
    "seat": 2,
    "opener": 0,
    "hand": "KS 7S 3S QH 9H 4H JC 8C AD 10D 6D 2D",
    "calls": [2, 4, 2, 3],
    "played": "5C AC 2C 7C 10H",
}


def _whole(value: object) -> object:
    """Some languages write every number with a point."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, BeforeValidator(_whole)]
Seat = Annotated[int, Field(ge=0, le=3), BeforeValidator(_whole)]


class AdviceRequest(BaseModel):
    """What the player in turn knows. Seats are 0-3 clockwise. Cards are a list, or one text with spaces."""

    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [_EXAMPLE]})

    hand: list[str] | str = Field(description="The cards still held, such as AS, TH or 10h")
    seat: Seat = Field(0, description="The seat that asks")
    opener: Seat = Field(0, description="The seat that called first this round")
    calls: list[Whole | None] = Field(
        [None] * 4, min_length=4, max_length=4, description="By seat; null until made and visible"
    )
    played: list[str] | str = Field([], description="Every card of this round so far, in the order played")
    totals: list[float] = Field(
        [0] * 4, min_length=4, max_length=4, description="By seat, the points from earlier rounds"
    )
    round: Whole = Field(1, description="From 1")
    rules: str | dict[str, Any] | None = Field(
        None,
        description="A preset, text like `stars,rounds=3`, or the fields of Rules. The server's if absent",
    )
    bot: str = Field("default", description="One of the names that GET /v1/bots lists")

    def view(self, rules: Rules) -> Views:
        asked = rules if self.rules is None else self.rules
        return read_position(
            self.hand, self.seat, self.opener, self.calls, self.played, self.totals, self.round, asked
        )


class Answer(BaseModel):
    value: int | str


class Bots(BaseModel):
    bots: list[str]


class Problem(BaseModel):
    detail: str
