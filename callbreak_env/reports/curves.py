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
from callbreak_env.files import read_text
from callbreak_env.records.storage import PathLike
from callbreak_env.reports.charts import STYLE, as_svg, label

Metrics: TypeAlias = list[dict[str, float]]
CLOCKS = {"minutes": "Minutes of training", "rounds": "Rounds played"}
LOSSES = {"entropy": "Entropy", "kl": "KL of an update", "value_loss": "Value loss"}
MARGIN = "Margin a round against three of normal, with its 95% interval"
NORMAL_QUANTILE = 1.96
MOST_POINTS = 400  # of a line; more are averaged


def read_metrics(run: PathLike) -> Metrics:
    """The finite numbers of each line, but for lines that a kill cut off or a resumed run did again."""
    path = Path(run).expanduser()
    path = path / "metrics.jsonl" if path.is_dir() else path
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}: give the folder that `callbreak train --out` wrote")
    rows: Metrics = []
    for row in map(_numbers, read_text(path).splitlines()):
        if row.keys() >= CLOCKS.keys():
            while rows and rows[-1]["rounds"] > row["rounds"]:
                rows.pop()
            rows.append(row)
    if not rows:
        raise ValueError(f"{path} has no metrics yet: it needs JSON lines with {' and '.join(CLOCKS)}")
    return rows


def _numbers(line: str) -> dict[str, float]:
    try:
        row: Any = json.loads(line, parse_int=float)
        return {key: value for key, value in row.items() if type(value) is float and math.isfinite(value)}
    except (ValueError, AttributeError, RecursionError):
        return {}


class Curve(NamedTuple):
    x: Array
    y: Array
    low: Array  # the edges of its band
    high: Array
    colour: str


@matplotlib.style.context(STYLE)
def learning_curves(runs: Mapping[str, Metrics], x: str = "minutes") -> str:
    """An SVG of each run's margin against `normal`, with its 95% band, above its losses."""
    clock, figure = choose("x", x, CLOCKS), Figure((9.5, 6.2 + 0.2 * len(runs)))
    layout: Any = [["margin"] * len(LOSSES), list(LOSSES)]
    panels = figure.subplot_mosaic(layout, height_ratios=(2, 1), sharex=True)
    for key, title in {"margin": MARGIN, **LOSSES}.items():
        curves = [
            _curve(found, clock, key, f"C{n}")
            for n, rows in enumerate(runs.values())
            if (found := [row for row in rows if key in row])
        ]
        axes = panels[key]
        axes.set(title=title if curves else f"{title}: none yet", xlabel=CLOCKS[clock])
        axes.tick_params(labelbottom=True)
        for curve in curves:
            axes.plot(curve.x, curve.y, "o-", color=curve.colour, markevery=[-1], markersize=4)
            axes.fill_between(curve.x, curve.low, curve.high, facecolor=curve.colour, alpha=0.18)
        if curves and key == "margin":
            _frame_margins(axes, curves)
    panels["margin"].set_xlim(left=0)
    if clock != "minutes":
        panels["margin"].xaxis.set_major_formatter(EngFormatter(sep=""))  # 2M, not 2e6
    swatches = [Patch(color=f"C{n}") for n in range(len(runs))]
    figure.legend(swatches, [label(name, 100) for name in runs], loc="outside upper left", frameon=False)
    return as_svg(figure, "Learning curves")


def _curve(rows: Metrics, clock: str, key: str, colour: str) -> Curve:
    points = np.array([(row[clock], row[key], row.get(f"{key}_error", 0)) for row in rows])
    parts = np.array_split(points, min(len(points), MOST_POINTS))
    x, y, error = np.array([part.mean(axis=0) for part in parts]).T
    return Curve(x, y, y - NORMAL_QUANTILE * error, y + NORMAL_QUANTILE * error, colour)


def _frame_margins(axes: Axes, curves: Sequence[Curve]) -> None:
    """Show zero. An untrained policy's margin would flatten the rest, so it is cut off."""
    axes.axhline(0, color="grey", linewidth=1)
    low, high = axes.get_ylim()
    settled = min(curve.low[curve.x >= curve.x[-1] / 10].min() for curve in curves)
    floor = min(settled, max(curve.high.max() for curve in curves) - 1.5, 0)
    axes.set_ylim(bottom=max(low, floor - (high - floor) / 20))
