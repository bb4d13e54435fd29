"""A result laid out for people, and its form in the terminal."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from callbreak_env.arena.statistics import Estimate
from callbreak_env.render.text import printable


class Grid(NamedTuple):
    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]  # a name, then figures
    plotted: Sequence[Estimate] = ()  # the first figure of each row, where a page should plot it


class Report(NamedTuple):
    title: str
    setting: str
    grids: Sequence[Grid]
    outcomes: Sequence[tuple[str, Sequence[Sequence[int]]]]  # each bot's rounds by call and tricks won


def as_plain_text(report: Report) -> str:
    """No figure is cut or wrapped, however narrow the terminal."""
    lines = [printable(report.title), report.setting]
    for grid in report.grids:
        rows = [list(map(printable, row)) for row in (grid.heads, *grid.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        heads, *body = (_row(row, widths) for row in rows)
        lines += ["", printable(grid.title), heads, "-" * len(heads), *body]
    return "\n".join(lines)


def _row(cells: Sequence[str], widths: Sequence[int]) -> str:
    name, *figures = cells
    padded = (figure.rjust(width + 3) for figure, width in zip(figures, widths[1:], strict=True))
    return (name + " " * (widths[0] - cell_len(name)) + "".join(padded)).rstrip()
