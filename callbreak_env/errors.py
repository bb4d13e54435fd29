"""Errors, and the checks on plain values that every entry point shares."""

import difflib
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np


class IllegalActionError(ValueError):
    """An action that the rules forbid, or that is no action at all. The game is as it was."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> ValueError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    choices = list(choices)
    near = difflib.get_close_matches(str(name)[:100].lower(), choices, n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    return ValueError(f"unknown {kind} {name!r:.100}. {hint}Choose from: {', '.join(choices)}")


def choose(kind: str, name: object, choices: Iterable[str]) -> str:
    """The choice that `name` spells, in any case."""
    choices = list(choices)
    if isinstance(name, str) and name.strip().lower() in choices:
        return name.strip().lower()
    raise unknown(kind, name, choices)


def as_integer(value: Any) -> int | None:
    """`value` as an int, or None. NumPy integers and 0-d arrays count; bools and floats do not."""
    if isinstance(value, bool | np.bool_):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`."""
    number = as_integer(value)
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r:.100}")
    return number
