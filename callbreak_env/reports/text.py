"""A result as plain text for the terminal."""

import io
import sys

from rich.box import Box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from callbreak_env.render.text import printable
from callbreak_env.reports.layout import Summary

_RULE_UNDER_HEADS = Box("    \n" * 2 + "----\n" + "    \n" * 5, ascii=True)


def as_plain_text(summary: Summary) -> str:
    """No figure is cut or wrapped, however narrow the terminal."""
    written = io.StringIO()
    console = Console(file=written, width=sys.maxsize, color_system=None, force_jupyter=False)
    console.out(printable(summary.title), summary.setting, sep="\n")
    for grid in summary.grids:
        figures = (Column(head, justify="right") for head in grid.heads[1:])
        table = Table(grid.heads[0], *figures, box=_RULE_UNDER_HEADS, show_edge=False, pad_edge=False)
        for row in grid.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.out("\n" + printable(grid.title))
        console.print(table)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())
