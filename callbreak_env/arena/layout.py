"""A result laid out for people, and its form in the terminal."""

import io
from collections.abc import Sequence
from typing import NamedTuple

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
    """No figure is cut or wrapped, however narrow the terminal, and no name is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    page = io.StringIO()
    console = Console(file=page, width=10_000, color_system=None, force_jupyter=False)
    for grid in report.grids:
        columns = (Column(head, justify="right" if n else "left") for n, head in enumerate(grid.heads))
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in grid.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text("\n" + printable(grid.title)), table)
    tables = map(str.rstrip, page.getvalue().splitlines())
    return "\n".join([printable(report.title), report.setting, *tables])
