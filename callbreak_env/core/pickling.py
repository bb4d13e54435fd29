"""Unpickled arrays may be read-only, as those from Ray's object store are."""

from typing import Any

import numpy as np


def _writable(value: Any) -> Any:
    if type(value) is dict:
        return {key: _writable(part) for key, part in value.items()}
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.writeable else value


class OwnsArrays:
    """A base for classes that write into the arrays among their attributes."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(_writable(attributes))
