"""The arrays that every package passes around."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = dict[str, Array]


def is_lone(obs: Mapping[str, Any] | Array) -> bool:
    """Whether this is one observation, and not a batch."""
    return np.ndim(obs["observation"] if isinstance(obs, Mapping) else obs) == 1


def first_of(batch: Observation) -> Observation:
    return {key: rows[0] for key, rows in batch.items()}


def _writable(value: Any) -> Any:
    if type(value) is dict:
        return {key: _writable(part) for key, part in value.items()}
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.writeable else value


class OwnsArrays:
    """A base for classes that write into the arrays among their attributes."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(_writable(attributes))
