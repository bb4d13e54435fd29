"""A TOML file of settings, as people write one."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from callbreak_env.files import as_path, read_text

_HOW = 'Write lines like minutes = 5 or rules = "stars", with plain quotes'
_BACKSLASH = r"Put a path with backslashes in single quotes, as in init = 'runs\first'"


def read_table(path: Path, aliases: Mapping[str, str]) -> dict[str, Any]:
    """Keys may be in any case, with hyphens, or among `aliases`. A whole number may be written as 1e6."""
    table: dict[str, Any] = {}
    for key, value in _parsed(as_path(path)).items():
        name = key.lower().lstrip("-").replace("-", "_")
        name = aliases.get(name, name)
        if name in table:
            raise ValueError(f"{path} sets {name} twice, the second time as {key}: keep one")
        if isinstance(value, dict) and name != "rules":
            raise ValueError(
                f"{path} has a section {key!r}, but settings go at the top: take its heading out"
            )
        if isinstance(value, str) and re.search(r"[\0-\x1f]", value.strip()):  # as "runs\first" gives
            raise ValueError(f"{path} sets {key} to {value!r}, with a control character. {_BACKSLASH}")
        table[name] = int(value) if isinstance(value, float) and value.is_integer() else value
    return table


def _parsed(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        advice = _BACKSLASH if "\\" in line else _HOW
        raise ValueError(f"{path} is not TOML: {error}, in {line!r:.100}. {advice}") from None
