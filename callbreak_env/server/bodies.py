"""The bodies of requests and answers, and the positions that the requests describe."""

import dataclasses
import math
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from callbreak_env.bots.remote.protocol import CARD_NAMES, CARD_NUMBERS, ROUND_MS
from callbreak_env.game.positions import Position, finished_rounds, read_position
from callbreak_env.game.views import Views, version_for
from callbreak_env.observations.habits import HABIT_SIZE
from callbreak_env.observations.vector import MAX_TOTAL
from callbreak_env.rules import ALL_SWITCHES, MAX_EXTRA_ROUNDS, MAX_ROUNDS, Rules, as_rules

# How other languages' JSON writers spell a value, read back as what they mean.


def _scalar(value: Any) -> Any:
    """R puts every scalar in a list, and many languages write every number with a point."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _number(value: Any) -> Any:
    """Perl, PHP and protobuf may put a number in quotes."""
    quoted = isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]+)?", value)
    return _scalar(float(value) if quoted else value)


def _list(value: Any) -> Any:
    """Lua writes an empty list as an object, and R and PowerShell may write a list of one as its item."""
    return [] if value == {} else [value] if isinstance(value, str) else value


def _given(value: Any) -> Any:
    """Go, Java and C# write null for a field that was never set, and Go for an empty list."""
    return (
        {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value
    )


def _settings(value: Any) -> Any:
    """PHP writes an empty object as a list, and Perl and SQL write 1 for true."""
    if not isinstance(value, dict):
        return {} if value == [] else _scalar(value)
    rules = {name: _number(item) for name, item in _given(value).items()}
    return rules | {name: bool(rules[name]) for name in ALL_SWITCHES if rules.get(name) in (0, 1)}


SCALAR, NUMBER, LIST, SETTINGS = map(BeforeValidator, (_scalar, _number, _list, _settings))
ROUNDS = BeforeValidator(lambda value: [value] if value and isinstance(value, dict) else _list(value))
# For cards that may be one text, which R puts in a list of one.
LIST_OR_TEXT = BeforeValidator(lambda value: [] if value == {} else _scalar(value))


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, body: Any) -> Any:
        return _given(body)


# Advice.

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


class EarlierRound(Body):
    model_config = ConfigDict(extra="forbid", strict=True)

    calls: list[Whole] = Field(min_length=4, max_length=4, description="By seat")
    played: Cards = Field(description="Its 52 cards, in the order played")


class AdviceRequest(Body):
    """What the player in turn knows. Seats are 0-3 clockwise. Cards are a list, or one text with spaces."""

    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [_EXAMPLE]})

    hand: Cards = Field(description="The cards still held, such as `AS TH 10d` or `QT54.963.54.AKJ9`")
    seat: Seat = Field(0, description="The seat that asks")
    opener: Seat = Field(0, description="The seat that called first this round")
    calls: list[Whole | None] = Field(
        [None] * 4, min_length=4, max_length=4, description="By seat; null or 0 until made and visible"
    )
    played: Cards = Field([], description="Every card of this round so far, in the order played")
    earlier: Annotated[list[EarlierRound], ROUNDS] = Field(
        [], description="Every finished round of the match, for a bot that reads history or remembers"
    )
    totals: list[Annotated[float, NUMBER]] | None = Field(
        None, min_length=4, max_length=4, description="By seat. If absent, the points of the earlier rounds"
    )
    round: Whole | None = Field(None, description="From 1. If absent, the one after the earlier rounds")
    rules: Annotated[str | dict[str, Any] | None, SETTINGS] = Field(
        None,
        description="A preset, text like `stars,rounds=3`, or the fields of Rules. The server's if absent",
    )
    bot: Annotated[str, SCALAR] = Field("default", description="One of the names that GET /v1/bots lists")
    costs: Annotated[bool, SCALAR] = Field(False, description="Whether the coach prices each legal action")
    opponents: Annotated[str, SCALAR] = Field(
        "hard", description="The others' level, for the coach and its costs: easy, normal or hard"
    )

    def view(self, rules: Rules) -> Views:
        calls, earlier = [call or None for call in self.calls], [dict(each) for each in self.earlier]
        return read_position(
            self.hand, self.seat, self.opener, calls, self.played, self.totals, self.round, rules, earlier
        )


class Answer(BaseModel):
    value: int | str


class Bots(BaseModel):
    bots: list[str]


class Problem(BaseModel):
    detail: str


# The tournament protocol. Unknown fields are ignored.

RESERVE_MS = 100  # of a round's time, kept back for a stall
TRANSIT_MS = 15  # and for each request still to come
LONGEST_MS = 2000  # for one move, whatever the budget

Card = Annotated[str, Field(json_schema_extra={"enum": list(CARD_NAMES)}), SCALAR]
Name = Annotated[str, Field(coerce_numbers_to_str=True), SCALAR]
Index = Annotated[int, Field(ge=0, le=3), SCALAR]
Tricks = Annotated[int, Field(ge=0, le=13), SCALAR]
Trick = tuple[Index, Annotated[list[Card], Field(min_length=4, max_length=4)], Index]


def _example(cards: str, calls: tuple[int, ...], won: tuple[int, ...], **more: Any) -> ConfigDict:
    names = ["south", "west", "north", "east"]
    players: dict[str, Any] = {
        name: {"totalPoints": 0, "bid": calls[seat], "won": won[seat]} for seat, name in enumerate(names)
    }
    body = {"playerId": "north", "playerIds": names, "cards": cards.split(), **more}
    return ConfigDict(json_schema_extra={"examples": [{**body, "context": {"round": 1, "players": players}}]})


class PlayerState(Body):
    totalPoints: Annotated[
        float, Field(ge=-MAX_TOTAL, le=MAX_TOTAL, description="From earlier rounds"), SCALAR
    ]
    bid: Tricks = Field(0, description="0 until made")
    won: Tricks = 0


class Context(Body):
    round: Annotated[int, Field(ge=1), SCALAR]
    players: dict[str, PlayerState]


Habits = Annotated[
    list[Annotated[float, Field(ge=-100, le=100)]], Field(min_length=HABIT_SIZE, max_length=HABIT_SIZE)
]


class Match(Body):
    """What our own client adds, so that the bot sees all that it would in Python. Seats index `playerIds`."""

    rules: str = Field(description="In place of the server's")
    opener: Index
    earlier: list[EarlierRound] = Field([], description="The latest finished rounds")
    habits: list[Habits] | None = Field(None, min_length=3, max_length=3, description="As in an observation")
    turns: int | None = Field(None, ge=0, description="The seat's turns so far that a bot remembers")
    observation_version: int | None = None


class BidRequest(Body):
    model_config = _example("KS 7S 3S QH 9H 4H JC 8C 2C 1D TD 6D 2D", (2, 4, 0, 0), (0, 0, 0, 0))

    playerId: Name
    playerIds: list[Name] = Field(min_length=4, max_length=4, description="In turn order")
    cards: Annotated[list[Card], LIST] = Field(description="The remaining hand. The ace is 1")
    context: Context
    timeBudget: Annotated[FiniteFloat | None, SCALAR] = Field(
        None, description="Milliseconds left for the round"
    )

    callbreak: Match | None = None

    def rules(self, usual: Rules) -> Rules:
        """They run clockwise, as `playerIds` is in turn order."""
        rules = as_rules(self.callbreak.rules) if self.callbreak else usual
        return rules if rules.direction == "clockwise" else dataclasses.replace(rules, direction="clockwise")

    def view(self, rules: Rules) -> Views:
        names = [f"{name!r:.40}" for name in self.playerIds]
        if len(set(self.playerIds)) < 4:
            raise ValueError(
                f"playerIds must be four different names, not {', '.join(names)}: context.players is keyed "
                "by name, so two players of one name would share a bid and a score. Rename one of them"
            )
        if self.playerId not in self.playerIds:
            raise ValueError(f"playerId {self.playerId!r:.40} is not among playerIds")
        try:
            states = [self.context.players[name] for name in self.playerIds]
        except KeyError as missing:
            raise ValueError(f"context.players has no entry for {missing!s:.40}") from None
        seat, calls = self.playerIds.index(self.playerId), [state.bid for state in states]
        opener, played, winners = self._so_far(seat, calls, names)
        position = Position(
            rules=rules,
            seat=seat,
            opener=opener,
            hand=_numbers(self.cards),
            calls=calls,
            played=_numbers(played),
            totals=[state.totalPoints for state in states],
            round=min(self.context.round, rules.rounds) - 1,  # any later round may end the match as well
            winners=winners,
            players=names,
            card_names=CARD_NAMES,
        )
        view = self._in_match(position, self.callbreak) if self.callbreak else position.views()
        for seat, state in enumerate(states):
            if state.won != winners.count(seat) and "won" in state.model_fields_set:
                raise ValueError(
                    f"context says that {names[seat]} has won {state.won}, "
                    f"but the history gives them {winners.count(seat)}"
                )
        return view

    def _in_match(self, position: Position, match: Match) -> Views:
        number, rules = self.context.round - 1, position.rules
        if not len(match.earlier) <= number <= MAX_ROUNDS + MAX_EXTRA_ROUNDS:
            raise ValueError(f"no match has round {number + 1} after {len(match.earlier)} earlier ones")
        earlier = finished_rounds(list(map(dict, match.earlier)), number, match.opener, rules)
        view = dataclasses.replace(
            position, opener=match.opener, round=number, earlier=earlier, habits=match.habits
        ).views()
        view.turns, view.version = match.turns, version_for([rules], match.observation_version)
        return view

    def _so_far(self, seat: int, calls: list[int], names: list[str]) -> tuple[int, list[str], list[int]]:
        """The opener, the cards played, and the winner of each trick."""
        if calls[seat]:
            raise ValueError(f"it is not the turn of {names[seat]} to bid: they have bid {calls[seat]}")
        return (seat - 4 + calls.count(0)) % 4, [], []

    def seconds(self) -> float:
        """The time to think about this move. Early moves get most, as they have most to search."""
        if self.callbreak and self.timeBudget is None:
            return math.inf
        moves = len(self.cards) + (not isinstance(self, PlayRequest))
        if self.timeBudget is None:  # keep to a schedule that fits a whole round
            share = (ROUND_MS - RESERVE_MS - 14 * TRANSIT_MS) * moves / sum(range(15))
        else:
            share = (self.timeBudget - RESERVE_MS - moves * TRANSIT_MS) * 2 / (moves + 1)
        return min(max(share, 0), LONGEST_MS) / 1000


class PlayRequest(BidRequest):
    model_config = _example(
        "KS 7S 3S QH 9H 4H JC 8C 1D TD 6D 2D",
        (2, 4, 2, 3),
        (0, 1, 0, 0),
        played=["TH"],
        history=[[0, ["5C", "1C", "2C", "7C"], 1]],
        timeBudget=1320,
    )

    played: Annotated[list[Card], Field(max_length=3), LIST] = Field(
        [], description="This trick's cards so far"
    )
    history: Annotated[list[Trick], Field(max_length=12), LIST] = Field(
        [], description="Finished tricks: leader, four cards, winner"
    )

    def _so_far(self, seat: int, calls: list[int], names: list[str]) -> tuple[int, list[str], list[int]]:
        if 0 in calls:
            raise ValueError(
                f"it is not the turn of {names[seat]} to play: {names[calls.index(0)]} has no bid"
            )
        played: list[str] = []
        winners: list[int] = []
        for leader, cards, winner in self.history:
            if winners and leader != winners[-1]:
                raise ValueError(
                    f"the history contradicts itself: {names[winners[-1]]} won trick {len(winners)}, "
                    f"but {names[leader]} led the next"
                )
            played += cards
            winners.append(winner)
        return self.history[0][0] if winners else (seat - len(self.played)) % 4, played + self.played, winners


def _numbers(cards: list[str]) -> list[int]:
    try:
        return [CARD_NUMBERS[name] for name in cards]
    except KeyError as name:
        raise ValueError(
            f"{name!s:.40} is not a card: give a rank (2-9, T, J, Q, K, or 1 for the ace) "
            "and a suit (S, H, C, D), as in QS"
        ) from None
