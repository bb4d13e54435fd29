"""Saved matches, one a line of JSON. docs/records.md is the manual."""

import pkgutil
from typing import Any

from callbreak_env.records.arrays import to_arrays
from callbreak_env.records.reading import read_records
from callbreak_env.records.record import Record
from callbreak_env.records.storage import write_records

__all__ = ["Record", "read_records", "reference_dataset", "to_arrays", "to_minari", "write_records"]  # noqa: F822
_LATER = {"to_minari": "minari", "reference_dataset": "datasets"}


def __getattr__(name: str) -> Any:
    """Data sets build on the envs and the bots, which build on records, so they are not imported."""
    if name not in _LATER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"callbreak_env.integrations.{_LATER[name]}:{name}")
