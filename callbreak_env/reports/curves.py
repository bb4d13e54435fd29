"""Learning curves, from the `metrics.jsonl` of training runs. This module needs the extra `plot`."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from callbreak_env.arrays import Array
from callbreak_env.errors import choose
from callbreak_env.files import PathLike, as_path, read_text
from callbreak_env.render.text import printable
from callbreak_env.reports.charts import STYLE, as_svg, label
from callbreak_env.reports.groups import metrics_file

Metrics: TypeAlias = list[dict[str, float]]
CLOCKS = {"minutes": "Minutes of training", "rounds": "Rounds played", "steps": "Steps"}
LOSSES = {"entropy": "Entropy", "kl": "KL of an update", "value_loss": "Value loss"}
NORMAL_QUANTILE = 1.96
MOST_POINTS = 400  # of a line; more are averaged


def read_metrics(run: PathLike) -> Metrics:
    """The finite numbers of each line, but for lines that a kill cut off or a resumed run did again."""
    path = metrics_file(as_path(run))
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}: give the folder that `callbreak train --out` wrote")
    rows: Metrics = []
    for row in map(_numbers, read_text(path).splitlines()):
        if clock := next((key for key in ("rounds", "steps", "minutes") if key in row), None):
            while rows and rows[-1].get(clock, -math.inf) > row[clock]:
                rows.pop()
            rows.append(row)
    if not rows:
        raise ValueError(f"{path} has no metrics yet: it needs JSON lines with minutes, rounds or steps")
    return rows


def _numbers(line: str) -> dict[str, float]:
    try:
        row: Any = json.loads(line, parse_int=float)
        return {key: value for key, value in row.items() if type(value) is float and math.isfinite(value)}
    except (ValueError, AttributeError, RecursionError):
        return {}


def shared_clock(runs: Mapping[Path, Metrics], x: str | None) -> str:
    """`x`, or else the first clock that every run logs."""
    logged = {run: [key for key in CLOCKS if any(key in row for row in rows)] for run, rows in runs.items()}
    for clock in CLOCKS if x is None else [choose("x", x, CLOCKS)]:
        if all(clock in clocks for clocks in logged.values()):
            return clock
    found = "; ".join(f"{run} has {' and '.join(clocks)}" for run, clocks in logged.items())
    raise ValueError(f"not every run logs {x or 'the same clock'} ({found}): --x needs one that all have")


class Curve(NamedTuple):
    x: Array
    y: Array
    low: Array  # the edges of its band
    high: Array


@matplotlib.style.context(STYLE)
def learning_curves(groups: Mapping[str, Sequence[Metrics]], clock: str, title: str) -> str:
    """An SVG of each group's margin, above its losses if any are logged."""
    every_run = [rows for runs in groups.values() for rows in runs]
    losses = LOSSES if any(row.keys() & LOSSES for rows in every_run for row in rows) else {}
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
            _frame_margins(axes, curves)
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
    parts = np.array_split(
        np.array(sorted(points, key=lambda point: point[0])), min(len(points), MOST_POINTS)
    )
    x, y, error = np.array([part.mean(axis=0) for part in parts]).T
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


def _frame_margins(axes: Axes, curves: Sequence[Curve]) -> None:
    """Show zero. An untrained policy's margin would flatten the rest, so it is cut off."""
    axes.axhline(0, color="grey", linewidth=1)
    low, high = axes.get_ylim()
    settled = min(curve.low[curve.x >= curve.x[-1] / 10].min() for curve in curves)
    floor = min(settled, max(curve.high.max() for curve in curves) - 1.5, 0)
    axes.set_ylim(bottom=max(low, floor - (high - floor) / 20))
