"""The forms that a result can take: JSON, CSV, tables for a terminal or a notebook, and a page.

The libraries for tables and pages are imported on demand, as most programs never print a result."""

import csv
import dataclasses
import io
import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

from callbreak_env.render.text import printable

VERSION = 1  # of the JSON
# What a spreadsheet would read as a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[\t\r\n]|[\s\0]*([=+\-@']|[.,$(]?\d|(true|false)\s*$)", re.IGNORECASE)


class Grid(NamedTuple):
    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]  # a name, then figures
    plotted: Sequence[tuple[float, float, float]] = ()  # low, mean and high of each row's first figure
    curves: Sequence[Sequence[tuple[float, float, float]]] = ()  # the same of all its figures, one a round


class Summary(NamedTuple):
    title: str
    setting: str
    grids: Sequence[Grid]
    outcomes: Sequence[tuple[str, Sequence[Sequence[int]]]]  # each bot's rounds by call and tricks won


@dataclass(frozen=True, repr=False)
class Report:
    """`print` shows it as tables, and so does a notebook. Every form of an unfinished one says so."""

    complete: bool  # False for the result so far of a contest that goes on, or was stopped

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as in the JSON. What one deal cannot tell is None."""
        fields = dataclasses.asdict(self, dict_factory=_finite)
        return {"version": VERSION, "kind": type(self).__name__.lower(), **fields}

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), allow_nan=False)

    def as_html(self) -> str:
        """A page with tables and plots, which needs no other file. The plots need the extra `plot`."""
        if not find_spec("matplotlib"):
            return _render("page.html", summary=self._marked_summary()) + "\n"
        from callbreak_env.reports import charts

        return _render("page.html", summary=self._marked_summary(), charts=charts) + "\n"

    def __str__(self) -> str:
        return _as_plain_text(self._marked_summary())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {printable(self._gist())}{self._mark()}>"

    def _repr_html_(self) -> str:
        """The tables alone, which take the notebook's own style."""
        return _render("fragment.html", summary=self._marked_summary())

    def _mark(self) -> str:
        return "" if self.complete else " (unfinished)"

    def _marked_summary(self) -> Summary:
        summary = self._summary()
        return summary._replace(title=summary.title + self._mark())

    def _summary(self) -> Summary:
        raise NotImplementedError

    def _gist(self) -> str:
        raise NotImplementedError


def _finite(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: None if isinstance(value, float) and math.isinf(value) else value for key, value in items}


def _render(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    templates.filters["printable"] = printable
    return templates.get_template(template).render(**values)


def _as_plain_text(summary: Summary) -> str:
    """No figure is cut or wrapped, however narrow the terminal."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    written, rule_under_heads = io.StringIO(), Box("    \n" * 2 + "----\n" + "    \n" * 5, ascii=True)
    console = Console(file=written, width=sys.maxsize, color_system=None, force_jupyter=False)
    console.out(printable(summary.title), summary.setting, sep="\n")
    for grid in summary.grids:
        figures = (Column(head, justify="right") for head in grid.heads[1:])
        table = Table(grid.heads[0], *figures, box=rule_under_heads, show_edge=False, pad_edge=False)
        for row in grid.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.out("\n" + printable(grid.title))
        console.print(table)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())


def as_csv(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Names stay text, and numbers stay numbers.

    Put a name first in its row: its quotes then hold where the separator is taken to be a semicolon."""
    written = io.StringIO()
    written.write(",".join(heads) + "\n")
    writer = csv.writer(written, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return written.getvalue()


def _as_text(name: str) -> str:
    return f"'{name}" if _NOT_TEXT.match(unicodedata.normalize("NFKC", name)) else name
