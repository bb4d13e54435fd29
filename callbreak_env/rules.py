"""The house rules of a table, and their presets. docs/rules.md explains each."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.errors import as_integer, choose, unknown, whole_number

MAX_ROUNDS = 100
MAX_EXTRA_ROUNDS = 10
BIG_CALL = 8  # the lowest call that `big_call_score` pays
REDEALS = ("never", "no_spade", "no_face", "either")


class Rule(NamedTuple):
    """How a field of `Rules` is checked, kept in the kernel's rows, and observed."""

    codes: dict[Any, int]  # each value that it may take, and the number that a row keeps for it
    version: int | None  # of the first observation to show it; None if none has a column for it
    scoring: bool = False  # whether `Rules.scores` depends on it
    column: str | None = None  # its name in a row, if that is not its own


def _rule(default: Any, values: Iterable[Any] = (False, True), **how: Any) -> Any:
    """A number or a switch is its own code, and a word's code is its place, unless `values` is a dict."""
    if not isinstance(values, dict):
        values = {value: n if isinstance(value, str) else int(value) for n, value in enumerate(values)}
    return field(default=default, metadata={"rule": Rule(values, **how)})


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The default is the unforced game over five rounds."""

    rounds: int = _rule(5, range(1, MAX_ROUNDS + 1), version=None)
    must_beat: bool = _rule(False, version=0)
    must_win: bool = _rule(False, version=0)
    must_trump: bool = _rule(False, version=0)
    hidden_calls: bool = _rule(False, version=0)
    max_call: int = _rule(13, range(1, 14), version=0)
    # The codes of these two are steps round the table, modulo 4: clockwise, and in the direction of play.
    direction: Literal["clockwise", "anticlockwise"] = _rule(
        "clockwise", {"clockwise": 1, "anticlockwise": 3}, version=None
    )
    opener: Literal["after_dealer", "before_dealer"] = _rule(
        "after_dealer", {"after_dealer": 1, "before_dealer": 3}, version=None, column="dealer_to_opener"
    )
    tiebreak: Literal["shared", "extra_round"] = _rule(
        "shared", ("shared", "extra_round"), version=0, column="extra_rounds"
    )
    score_scale: int = _rule(1, range(1, 101), version=None)
    min_call: int = _rule(1, range(1, 14), version=1)
    trump_to_win: bool = _rule(False, version=1)
    no_spade_opening: bool = _rule(False, version=1)
    overtricks: Literal["tenth", "nothing"] = _rule(
        "tenth", {"tenth": 1, "nothing": 0}, version=1, scoring=True
    )
    big_call_score: int = _rule(0, (0, *range(13, 27)), version=1, scoring=True)
    redeal: Literal["never", "no_spade", "no_face", "either"] = _rule("never", REDEALS, version=1)

    def __new__(cls, /, **settings: Any) -> Self:
        for name in settings:
            if name not in RULES:
                raise unknown("rule", name, list(RULES))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name in RULES:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        if self.min_call > self.max_call:
            raise ValueError(
                f"min_call {self.min_call} is above max_call {self.max_call}, so no call is left: "
                "lower the first or raise the second"
            )

    @property
    def scores(self) -> Array:
        """A round's score in tenths of a point, before any `score_scale`: `scores[call, won]`, (14, 14).
        A call of 0 is one that has not been made."""
        call, won = np.ogrid[:14, :14]
        made = 10 * call + (won - call) * (self.overtricks == "tenth")
        if self.big_call_score:
            made[BIG_CALL:] = 10 * self.big_call_score
        return np.where(won < call, -10 * call, made)

    @property
    def way_round(self) -> int:
        """What to add to a seat, modulo 4, for the next in play order."""
        return 1 if self.direction == "clockwise" else -1

    def __str__(self) -> str:
        """The shortest text that `as_rules` reads back."""
        for name, preset in PRESETS.items():
            if self == preset:
                return name
        return ",".join(f"{name}={value}".lower() for name, value in changes(self).items())


RULES: dict[str, Rule] = {each.name: each.metadata["rule"] for each in fields(Rules)}
COLUMNS = {name: rule.column or name for name, rule in RULES.items()}  # each rule's name in a row
ALL_SWITCHES = tuple(each.name for each in fields(Rules) if each.type is bool)
SWITCHES = tuple(name for name in ALL_SWITCHES if RULES[name].version == 0)
VERSION_1_RULES = tuple(name for name, rule in RULES.items() if rule.version == 1)
SCORING_RULES = tuple(name for name, rule in RULES.items() if rule.scoring)
_BY_CODE = {name: {code: value for value, code in rule.codes.items()} for name, rule in RULES.items()}


def _checked(name: str, value: Any) -> Any:
    """A rule's value as a plain bool, str or int."""
    values = list(RULES[name].codes)
    if name in ALL_SWITCHES:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be true or false, not {value!r:.40}")
        return bool(value)
    if isinstance(values[0], str):
        return choose(name, value, values)
    if values[0] != 0:
        return whole_number(name, value, values[0], values[-1])
    if (number := as_integer(value)) not in values:
        raise ValueError(
            f"{name} must be a whole number from {values[1]} to {values[-1]}, or 0 for none, "
            f"not {value!r:.40}"
        )
    return number


SCORINGS = tuple(  # the standard game under each way to score it
    Rules(**dict(zip(SCORING_RULES, values, strict=True)))
    for values in itertools.product(*(RULES[name].codes for name in SCORING_RULES))
)
PRESETS = {
    "standard": Rules(),
    "stars": Rules(must_beat=True, opener="before_dealer"),
    "tournament": Rules(must_win=True, max_call=8),
}

RulesLike: TypeAlias = Rules | str | Mapping[str, Any] | None
MixedRules: TypeAlias = RulesLike | Sequence[RulesLike]


def changes(rules: Rules) -> dict[str, Any]:
    """The fields that differ from the default."""
    return {f.name: getattr(rules, f.name) for f in fields(rules) if getattr(rules, f.name) != f.default}


def codes_of(rules: Rules) -> dict[str, int]:
    """What a row of the kernel keeps for each rule, by its column. There `must_win` sets `must_beat` too."""
    codes = {COLUMNS[name]: rule.codes[getattr(rules, name)] for name, rule in RULES.items()}
    return codes | {"must_beat": codes["must_beat"] | codes["must_win"]}


def rules_of(row: Any) -> Rules:
    """The way back from `codes_of`, or from a row."""
    settings = {name: _BY_CODE[name][int(row[column])] for name, column in COLUMNS.items()}
    settings["must_beat"] &= not settings["must_win"]
    return Rules(**settings)


def as_rule_sets(rules: MixedRules) -> tuple[Rules, ...]:
    """One set of rules, or each of a list."""
    if not isinstance(rules, list | tuple):
        return (as_rules(rules),)  # type: ignore[arg-type]
    if not rules:
        raise ValueError("rules is an empty list: give at least one set of rules")
    return tuple(map(as_rules, rules))


def most_rounds(rules: Rules) -> int:
    """The longest that a match can be, with any rounds that play off a tie."""
    return rules.rounds + MAX_EXTRA_ROUNDS * (rules.tiebreak == "extra_round")


def as_rules(rules: RulesLike) -> Rules:
    """Rules from a `Rules`, a dict of its fields, a preset's name, or text like `stars,rounds=3`."""
    if rules is None:
        return PRESETS["standard"]
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, Mapping):
        return Rules(**{str(name): value for name, value in rules.items()})
    if not isinstance(rules, str):
        raise ValueError(f"rules must be a Rules or the name of a preset, not {rules!r:.100}")
    presets, settings = list[str](), dict[str, Any]()
    for part in re.sub(r"(?<=\w)-", "_", rules.lower()).split(","):
        name, equals, value = (word.strip() for word in part.partition("="))
        if equals:
            number = re.fullmatch(r"-?\d{1,100}", value)
            settings[name] = int(value) if number else {"true": True, "false": False}.get(value, value)
        elif name in ALL_SWITCHES:
            settings[name] = True
        else:
            presets.append(choose("rules", name, [*PRESETS, *ALL_SWITCHES]))
    if len(presets) > 1:
        raise ValueError(f"give one preset and any changes to it, not both {presets[0]} and {presets[1]}")
    preset = PRESETS[presets[0] if presets else "standard"]
    return Rules(**{**vars(preset), **settings})
