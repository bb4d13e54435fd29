"""The house rules of a table, and their presets. docs/rules.md explains each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from callbreak_env.errors import as_integer, choose, unknown, whole_number

MAX_ROUNDS = 100
MAX_EXTRA_ROUNDS = 10
SWITCHES = ("must_beat", "must_win", "must_trump", "hidden_calls")
BIG_CALL = 8  # the lowest call that `big_call_score` pays
# The rules that only version 1 of the observation carries.
VERSION_1_RULES = ("min_call", "trump_to_win", "no_spade_opening", "overtricks", "big_call_score", "redeal")
REDEALS = ("never", "no_spade", "no_face", "either")
ALL_SWITCHES = (*SWITCHES, "trump_to_win", "no_spade_opening")
_LIMITS = {"rounds": MAX_ROUNDS, "min_call": 13, "max_call": 13, "score_scale": 100}
_CHOICES = {
    "direction": ("clockwise", "anticlockwise"),
    "opener": ("after_dealer", "before_dealer"),
    "tiebreak": ("shared", "extra_round"),
    "overtricks": ("tenth", "nothing"),
    "redeal": REDEALS,
}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The default is the unforced game over five rounds."""

    rounds: int = 5
    must_beat: bool = False
    must_win: bool = False
    must_trump: bool = False
    hidden_calls: bool = False
    max_call: int = 13
    direction: Literal["clockwise", "anticlockwise"] = "clockwise"
    opener: Literal["after_dealer", "before_dealer"] = "after_dealer"
    tiebreak: Literal["shared", "extra_round"] = "shared"
    score_scale: int = 1
    min_call: int = 1
    trump_to_win: bool = False
    no_spade_opening: bool = False
    overtricks: Literal["tenth", "nothing"] = "tenth"
    big_call_score: int = 0
    redeal: Literal["never", "no_spade", "no_face", "either"] = "never"

    def __new__(cls, /, **settings: Any) -> Self:
        names = [field.name for field in fields(cls)]
        for name in settings:
            if name not in names:
                raise unknown("rule", name, names)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name in ALL_SWITCHES:
            value = getattr(self, name)
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be true or false, not {value!r:.40}")
            object.__setattr__(self, name, bool(value))
        for name, limit in _LIMITS.items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 1, limit))
        for name, choices in _CHOICES.items():
            object.__setattr__(self, name, choose(name, getattr(self, name), choices))
        if (big := as_integer(self.big_call_score)) not in (0, *range(13, 27)):
            raise ValueError(
                f"big_call_score must be a whole number from 13 to 26, or 0 for none, "
                f"not {self.big_call_score!r:.40}"
            )
        object.__setattr__(self, "big_call_score", big)
        if self.min_call > self.max_call:
            raise ValueError(
                f"min_call {self.min_call} is above max_call {self.max_call}, so no call is left: "
                "lower the first or raise the second"
            )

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
