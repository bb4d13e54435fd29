"""Names for the arrays that every package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = dict[str, Array]
