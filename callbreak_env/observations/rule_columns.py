"""The columns in which a form of observation shows the rules: one list drives its writer and its reader.

Each form lists the rules that it was frozen with. Any later rule takes the form's next spare column by
itself, so it must show as 0 by default.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.kernel.compiler import getter, inlined, jit
from callbreak_env.kernel.table import RULE_FIELDS, Table, set_rules
from callbreak_env.rules import COLUMNS, RULES, VERSION_1_RULES, Rules, codes_of

CODE = np.arange(256)  # all that a rule's byte can hold, so `CODE / 16` shows a rule as its code over 16
_CODES = {COLUMNS[name]: np.sort([*rule.codes.values()]) for name, rule in RULES.items()}
_DEFAULTS = np.array([codes_of(Rules()).get(name, 0) for name in RULE_FIELDS])


class RuleColumns(NamedTuple):
    """Neighbouring columns. Every array has a row for each."""

    places: Array  # of its rule in RULE_FIELDS
    numbers: Array  # what it shows, by the rule's code
    changes: Array  # the way back: what to add to the default code, by the number shown times `scale`
    scale: int


def rule_columns(
    *shown: tuple[str, Array], room: int, scale: int = 128
) -> tuple[RuleColumns, Callable[[Table], tuple[int, ...]]]:
    """From each column's rule and its numbers by `CODE`: the columns, and a compiled function from a table
    to the code behind each. A later rule is shown as its code, over a power of two if `scale` allows one."""
    for rule in (COLUMNS[name] for name in VERSION_1_RULES if COLUMNS[name] not in dict(shown)):
        shown += ((rule, CODE / min(2 ** int(_CODES[rule][-1] - 1).bit_length(), scale)),)
    if len(shown) > room:
        raise ValueError(f"no spare column is left for {shown[room][0]}: the observation needs a new version")
    rules, numbers = zip(*shown, strict=True)
    places = np.array([RULE_FIELDS.index(rule) for rule in rules])
    nearest = [
        _CODES[rule][abs(by_code[_CODES[rule]] * scale - CODE[:, None]).argmin(axis=1)]
        for rule, by_code in shown
    ]
    changes = (nearest - _DEFAULTS[places, None]).astype(np.int8)
    return RuleColumns(places, np.array(numbers, np.float32), changes, scale), getter(rules)


@inlined
def write_rules(columns: RuleColumns, codes: tuple[int, ...], out: Array, start: int) -> None:
    """Fill as many of the columns as there are `codes`, from `out[start]` on."""
    for n in range(len(codes)):
        out[np.uint64(start + n)] = columns.numbers[n, codes[n] & 255]


@jit
def whole(value: float, scale: int, low: int, high: int) -> int:
    """The integer that was divided by `scale`, held within its range whatever the input."""
    number = np.rint(value * scale)
    return int(min(number, high)) if number > low else low


@inlined
def read_rules(columns: RuleColumns, shown: Array, table: Table, codes: Array) -> None:
    """Give `table` the rules that come nearest to `shown`, and the default for any that it stops short of.
    `codes` is room for one number for each of RULE_FIELDS."""
    for place, default in enumerate(_DEFAULTS):
        codes[place] = default
    for n in range(min(len(columns.places), len(shown))):
        codes[columns.places[n]] += columns.changes[n, whole(shown[n], columns.scale, 0, 255)]
    set_rules(table, codes)
