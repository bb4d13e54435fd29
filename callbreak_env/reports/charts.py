"""Charts of results, and learning curves, as SVG in which names stay text. This needs the extra `plot`."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from callbreak_env.arrays import Array
from callbreak_env.render.text import printable
from callbreak_env.reports.runs import CLOCKS, LOSSES, Metrics

NORMAL_QUANTILE = 1.96
_SETTINGS = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "figure.constrained_layout.use": True,
    "grid.color": "#e3e7ec",
    "path.simplify": False,  # every point is drawn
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
def intervals(title: str, table: Sequence[Sequence[str]], plotted: Sequence[Sequence[float]]) -> str:
    """For each row of `table`, its name and first figure, and from `plotted` its low, mean and high."""
    low, mean, high = np.array(plotted).T
    rows, known = np.arange(len(mean)), np.isfinite(high - low)
    figure = Figure((8, 0.4 + 0.3 * len(rows)))
    axes = figure.subplots()
    axes.axvline(0, color="grey", linewidth=1)
    axes.hlines(rows[known], low[known], high[known], linewidth=7, alpha=0.4)
    axes.vlines(mean, rows - 0.25, rows + 0.25, linewidth=2)
    axes.set_yticks(rows, [label(row[0], 26) for row in table])
    axes.secondary_yaxis("right").set_yticks(rows, [row[1] for row in table])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return as_svg(figure, title)


@matplotlib.style.context(STYLE)
def by_round(title: str, table: Sequence[Sequence[str]], curves: Sequence[Sequence[Sequence[float]]]) -> str:
    """For each row of `table`, a line through its mean in each round, in the band of its intervals."""
    figure = Figure((8, max(3.2, 0.25 * len(table))))
    axes, lines = figure.subplots(), []
    axes.axhline(0, color="grey", linewidth=1)
    for n, (low, mean, high) in enumerate(np.swapaxes(curves, 1, 2)):
        rounds, mark = np.arange(len(mean)) + 1, "os^D"[n // 10 % 4]  # there are ten colours
        lines += axes.plot(rounds, mean, marker=mark, markersize=4, color=f"C{n}")
        axes.fill_between(rounds, low, high, facecolor=f"C{n}", alpha=0.18)
    axes.set(xlabel="Round", ylabel="Points")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(lines, [label(row[0], 30) for row in table], loc="outside right upper", frameon=False)
    return as_svg(figure, title)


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


class Curve(NamedTuple):
    x: Array
    y: Array
    low: Array  # the edges of its band
    high: Array


@matplotlib.style.context(STYLE)
def learning_curves(groups: Mapping[str, Sequence[Metrics]], clock: str, title: str) -> str:
    """An SVG of each group's margin, above those of its losses that are logged."""
    every_run = [rows for runs in groups.values() for rows in runs]
    losses = {key: LOSSES[key] for key in LOSSES if any(key in row for rows in every_run for row in rows)}
    if any("margin_error" in row for runs in groups.values() if len(runs) == 1 for row in runs[0]):
        whose = "its" if len(every_run) == len(groups) else "a lone run's"
        title += f", with {whose} 95% interval"
    figure = Figure((9.5, (6.2 if losses else 4.4) + 0.2 * len(groups)))
    layout: Any = [["margin"] * len(losses), list(losses)] if losses else [["margin"]]
    panels = figure.subplot_mosaic(layout, height_ratios=(2, 1)[: len(layout)], sharex=True)
    for key, heading in {"margin": printable(title), **losses}.items():
        axes, curves = panels[key], list[Curve]()
        for n, runs in enumerate(groups.values()):
            curves += _draw(axes, [_curve(rows, clock, key) for rows in runs], f"C{n}")
        axes.set(title=heading if curves else f"{heading}: none yet", xlabel=CLOCKS[clock])
        axes.tick_params(labelbottom=True)
        if curves and key == "margin":
            _scale_margins(axes, curves)
    panels["margin"].set_xlim(left=0)
    if clock != "minutes":
        panels["margin"].xaxis.set_major_formatter(EngFormatter(sep=""))  # 2M, not 2e6
    swatches = [Patch(color=f"C{n}") for n in range(len(groups))]
    names = [
        label(name, 100) if len(runs) == 1 else f"{label(name, 80)}: mean and range of {len(runs)} runs"
        for name, runs in groups.items()
    ]
    figure.legend(swatches, names, loc="outside upper left", frameon=False)
    return as_svg(figure, "Learning curves")


def _curve(rows: Metrics, clock: str, key: str) -> Curve | None:
    points = [
        (row[clock], row[key], row.get(f"{key}_error", 0)) for row in rows if row.keys() >= {clock, key}
    ]
    if not points:
        return None
    x, y, error = np.array(points).T
    return Curve(x, y, y - NORMAL_QUANTILE * error, y + NORMAL_QUANTILE * error)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """The mean and range, only where every run has been measured: a run that ends must not move the mean."""
    x = np.unique(np.concatenate([curve.x for curve in curves]))
    x = x[(x >= max(curve.x[0] for curve in curves)) & (x <= min(curve.x[-1] for curve in curves))]
    y = np.array([np.interp(x, curve.x, curve.y) for curve in curves])
    return Curve(x, y.mean(axis=0), y.min(axis=0), y.max(axis=0))


def _draw(axes: Axes, runs: Sequence[Curve | None], colour: str) -> list[Curve]:
    """One run with its interval, or several, each faint, under their mean. Returns the runs' curves."""
    curves = [curve for curve in runs if curve is not None]
    if len(runs) > 1:
        for curve in curves:
            axes.plot(curve.x, curve.y, ".-", color=colour, markevery=[-1], linewidth=0.6, alpha=0.5)
    if len(curves) == len(runs):
        x, y, low, high = mean_curve(curves) if len(runs) > 1 else curves[0]
        if len(x):
            axes.plot(x, y, "o-", color=colour, markevery=[-1], markersize=4)
            axes.fill_between(x, low, high, facecolor=colour, alpha=0.18)
    return curves


def _scale_margins(axes: Axes, curves: Sequence[Curve]) -> None:
    """Show zero. An untrained policy's margin would flatten the rest, so the scale is squeezed out there."""
    axes.axhline(0, color="grey", linewidth=1)
    if min(curve.y.min() for curve in curves) < -1.5:
        axes.set_yscale("symlog", base=2, linthresh=0.5, linscale=1.5)
        axes.yaxis.set_major_formatter("{x:g}")
