"""The request of `/v1/advice`, and the small bodies that the routes answer with."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from callbreak_env.game.positions import read_position
from callbreak_env.game.views import Views
from callbreak_env.rules import Rules
from callbreak_env.server.spellings import LIST_OR_TEXT, NUMBER, SCALAR, SETTINGS, Body

_EXAMPLE: dict[str, Any] = {
    "rules": "tournament",
    "seat": 2,
    "opener": 0,
    "hand": "KS 7S 3S QH 9H 4H JC 8C AD 10D 6D 2D",
    "calls": [2, 4, 2, 3],
    "played": "5C AC 2C 7C 10H",
}

Whole = Annotated[int, NUMBER]
Seat = Annotated[int, Field(ge=0, le=3), NUMBER]
Cards = Annotated[list[Annotated[str, SCALAR]] | str, LIST_OR_TEXT]


class AdviceRequest(Body):
    """What the player in turn knows. Seats are 0-3 clockwise. Cards are a list, or one text with spaces."""

    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [_EXAMPLE]})

    hand: Cards = Field(description="The cards still held, such as AS, TH or 10h")
    seat: Seat = Field(0, description="The seat that asks")
    opener: Seat = Field(0, description="The seat that called first this round")
    calls: list[Whole | None] = Field(
        [None] * 4, min_length=4, max_length=4, description="By seat; null or 0 until made and visible"
    )
    played: Cards = Field([], description="Every card of this round so far, in the order played")
    totals: list[Annotated[float, NUMBER]] = Field(
        [0] * 4, min_length=4, max_length=4, description="By seat, the points from earlier rounds"
    )
    round: Whole = Field(1, description="From 1")
    rules: Annotated[str | dict[str, Any] | None, SETTINGS] = Field(
        None,
        description="A preset, text like `stars,rounds=3`, or the fields of Rules. The server's if absent",
    )
    bot: Annotated[str, SCALAR] = Field("default", description="One of the names that GET /v1/bots lists")
    costs: Annotated[bool, SCALAR] = Field(False, description="Whether to play each legal action out")

    def view(self, rules: Rules) -> Views:
        asked = rules if self.rules is None else self.rules
        calls = [call or None for call in self.calls]
        return read_position(
            self.hand, self.seat, self.opener, calls, self.played, self.totals, self.round, asked
        )


class Answer(BaseModel):
    value: int | str


class Bots(BaseModel):
    bots: list[str]


class Problem(BaseModel):
    detail: str
