"""How other languages' JSON writers spell a value, read back as what they mean."""

import re
from typing import Any

from pydantic import BaseModel, BeforeValidator, model_validator

from callbreak_env.rules import ALL_SWITCHES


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
# For cards that may be one text, which must not be taken for a list's only item.
LIST_OR_TEXT = BeforeValidator(lambda value: value if isinstance(value, str) else _list(value))


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, body: Any) -> Any:
        return _given(body)
