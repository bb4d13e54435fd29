"""Named columns of a vector."""

from collections import namedtuple
from collections.abc import Mapping
from itertools import accumulate, pairwise
from types import MappingProxyType
from typing import Any, NamedTuple


class Field(NamedTuple):
    name: str
    size: int
    meaning: str
    low: float = 0
    high: float = 1


def columns(**sizes: int) -> Any:
    """Each field's first column by its name, and the whole `size`. Compiled code reads them as constants."""
    kind: Any = namedtuple("Columns", [*sizes, "size"])  # type: ignore[misc]
    return kind(*accumulate(sizes.values(), initial=0))


def columns_of(fields: tuple[Field, ...]) -> Any:
    return columns(**{field.name: field.size for field in fields})


def slices_of(fields: tuple[Field, ...]) -> Mapping[str, slice]:
    starts = accumulate((field.size for field in fields), initial=0)
    return MappingProxyType(
        {field.name: slice(*span) for field, span in zip(fields, pairwise(starts), strict=True)}
    )
