"""Charts as SVG, in which names stay text. This module needs the extra `plot`."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from callbreak_env.render.text import printable
from callbreak_env.reports.layout import Grid

_SETTINGS = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "figure.constrained_layout.use": True,
    "grid.color": "#e3e7ec",
    "svg.fonttype": "none",
    "svg.hashsalt": "callbreak",  # in place of random ids
    "text.parse_math": False,  # a name may hold dollar signs
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
STYLE: list[Any] = ["default", "petroff10", _SETTINGS]  # "default" overrides the user's matplotlibrc


def as_svg(figure: Figure, title: str) -> str:
    """The `svg` element alone, with no date, so that the same figure gives the same text."""
    svg, metadata = io.StringIO(), {"Title": printable(title), "Date": None, "Creator": None, "Type": None}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the viewer's fonts draw the text
        figure.savefig(svg, format="svg", metadata=metadata)
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def label(name: str, most: int) -> str:
    """A long name keeps both ends, as paths differ at their end."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 3]}…{name[most // 3 + 1 - most :]}"


@matplotlib.style.context(STYLE)
def intervals(grid: Grid) -> str:
    """A mark for each mean, on a bar for its interval."""
    low, mean, high = np.array(grid.plotted).T
    rows, known = np.arange(len(mean)), np.isfinite(high - low)
    figure = Figure((8, 0.4 + 0.3 * len(rows)))
    axes = figure.subplots()
    axes.axvline(0, color="grey", linewidth=1)
    axes.hlines(rows[known], low[known], high[known], linewidth=7, alpha=0.4)
    axes.vlines(mean, rows - 0.25, rows + 0.25, linewidth=2)
    axes.set_yticks(rows, [label(row[0], 26) for row in grid.rows])
    axes.secondary_yaxis("right").set_yticks(rows, [row[1] for row in grid.rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return as_svg(figure, f"{grid.title}: {grid.heads[1].lower()}")


@matplotlib.style.context(STYLE)
def calls_against_tricks(name: str, outcomes: Sequence[Sequence[int]]) -> str:
    """A row for each call, with the percentage of its rounds that ended on each number of tricks."""
    calls = np.flatnonzero(np.any(outcomes, axis=1))
    counts, tricks, rows = np.array(outcomes)[calls], np.arange(14), np.arange(len(calls))
    shares = counts / counts.sum(axis=1, keepdims=True)
    shades = np.where(tricks < calls[:, None], -1, 1) * shares**0.7
    figure = Figure((4.6, 0.8 + 0.25 * len(rows)))
    axes = figure.subplots()
    axes.pcolor(np.arange(15) - 0.5, np.arange(len(rows) + 1) - 0.5, shades, cmap="PuOr", vmin=-1.5, vmax=1.5)
    for row, won in np.argwhere(shares >= 0.005):
        axes.text(won, row, f"{100 * shares[row, won]:.0f}", ha="center", va="center", size=8)
    axes.set(title=label(name, 40), xlabel="Tricks won", xticks=tricks, ylim=(len(rows) - 0.5, -0.5))
    axes.set(ylabel="Call", yticks=rows, yticklabels=calls)
    totals = [f"{total:,}" for total in counts.sum(axis=1)]
    axes.secondary_yaxis("right").set(ylabel="Rounds", yticks=rows, yticklabels=totals)
    return as_svg(figure, f"Calls against tricks won, for {name}")
