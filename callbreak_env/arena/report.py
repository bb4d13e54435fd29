"""The forms that every result can take: JSON, tables for a terminal or a notebook, and a page."""

import dataclasses
import json
import math
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from callbreak_env.render.text import printable
from callbreak_env.reports.layout import Summary

VERSION = 1  # of the JSON


@dataclass(frozen=True, repr=False)
class Report:
    """`print` shows it as tables, and so does a notebook."""

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as in the JSON. What one deal cannot tell is None."""
        fields = dataclasses.asdict(self, dict_factory=_finite)
        return {"version": VERSION, "kind": type(self).__name__.lower(), **fields}

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), allow_nan=False)

    def as_html(self) -> str:
        """A page with tables and plots, which needs no other file. The plots need the extra `plot`."""
        from callbreak_env.reports.page import as_html

        return as_html(self._summary())

    def __str__(self) -> str:
        from callbreak_env.reports.text import as_plain_text

        return as_plain_text(self._summary())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {printable(self._gist())}>"

    def _repr_html_(self) -> str:
        from callbreak_env.reports.page import as_fragment

        return as_fragment(self._summary())

    def _summary(self) -> Summary:
        raise NotImplementedError

    def _gist(self) -> str:
        raise NotImplementedError


def _finite(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: None if isinstance(value, float) and math.isinf(value) else value for key, value in items}


try:
    PACKAGE_VERSION = version("callbreak-env")
except PackageNotFoundError:  # a copy of the source that was never installed
    PACKAGE_VERSION = "0+unknown"
