"""Learning curves, from the `metrics.jsonl` of training runs."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import tostring

import numpy as np

from callbreak_env.arena import charts
from callbreak_env.arena.charts import COLOURS, Axis, Line
from callbreak_env.arena.statistics import NORMAL_QUANTILE
from callbreak_env.errors import choose
from callbreak_env.files import read_text
from callbreak_env.records.storage import PathLike

Metrics: TypeAlias = list[dict[str, float]]
CLOCKS = {"minutes": "Minutes of training", "rounds": "Rounds played"}
LOSSES = {"entropy": "Entropy", "kl": "KL of an update", "value_loss": "Value loss"}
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


def learning_curves(runs: Mapping[str, Metrics], x: str = "minutes") -> str:
    """An SVG of each run's margin against `normal`, with its 95% band, above its losses."""
    clock, top = choose("x", x, CLOCKS), 44 + 20 * len(runs)
    svg = charts.canvas("Learning curves", 900, top + 590)
    for n, name in enumerate(runs):
        charts.add(svg, "rect", x=64, y=16 + 20 * n, width=22, height=4, fill=COLOURS[n % len(COLOURS)])
        charts.add(svg, "text", charts.shortened(name, 100), x=94, y=22 + 20 * n)
    end = max(row[clock] for rows in runs.values() for row in rows) or 1

    def panel(key: str, title: str, left: int, right: int, high: int, low: int) -> None:
        curves = [
            _line(found, clock, key, COLOURS[n % len(COLOURS)])
            for n, rows in enumerate(runs.values())
            if (found := [row for row in rows if key in row])
        ]
        axes = Axis(0, end, left, right), Axis(*_span(curves, key == "margin"), low, high)
        charts.lines(svg, title + ("" if curves else ": none yet"), CLOCKS[clock], curves, *axes)

    panel("margin", "Margin a round against three of normal, with its 95% interval", 64, 880, top, top + 320)
    for n, (key, title) in enumerate(LOSSES.items()):
        panel(key, title, 64 + 294 * n, 292 + 294 * n, top + 400, top + 540)
    return tostring(svg, "unicode") + "\n"


def _line(rows: Metrics, clock: str, key: str, colour: str) -> Line:
    points = np.array([(row[clock], row[key], row.get(f"{key}_error", 0)) for row in rows])
    parts = np.array_split(points, min(len(points), MOST_POINTS))
    x, y, error = np.array([part.mean(axis=0) for part in parts]).T
    return Line(x, y, NORMAL_QUANTILE * error, colour)


def _span(curves: Sequence[Line], margins: bool) -> tuple[float, float]:
    """The range to show. An untrained policy's margin would flatten the rest, so it is cut off."""
    if not curves:
        return 0, 1
    low, high = min((c.y - c.reach).min() for c in curves), max((c.y + c.reach).max() for c in curves)
    if margins:
        settled = min((c.y - c.reach)[c.x >= c.x[-1] / 10].min() for c in curves)
        low, high = min(max(low, min(settled, high - 1.5)), 0), max(high, 0)
    return float(low - (high - low) / 20), float(high + (high - low) / 20)
