"""Charts as SVG. They are built as XML elements, so every name in them stays text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from callbreak_env.arena.statistics import Estimate
from callbreak_env.kernel.table import Array
from callbreak_env.render.text import printable

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
INK, FAINT, GREY = "#1c2430", "#e3e7ec", "#5f6b7a"


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """Add a child. An underscore in an attribute's name stands for a hyphen."""
    child = SubElement(parent, tag)
    child.text = None if text is None else printable(text)
    for name, value in attributes.items():
        child.set(name.replace("_", "-"), f"{value:.2f}" if isinstance(value, float) else str(value))
    return child


def canvas(title: str, width: int, height: int) -> Element:
    size = {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    style = {"font-family": "system-ui, sans-serif", "font-size": "13", "fill": INK}
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", **size, **style})
    add(svg, "title", title)
    add(svg, "rect", width=width, height=height, fill="white")
    return svg


def shortened(name: str, most: int) -> str:
    """Keeps both ends, as paths differ at their end."""
    return name if len(name) <= most else f"{name[: most // 3]}…{name[most // 3 + 1 - most :]}"


@dataclass
class Axis:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __post_init__(self) -> None:
        if self.high - self.low < 1e-9 * max(abs(self.low), 1):
            self.low, self.high = self.low - 0.5, self.high + 0.5

    def __call__(self, value: float) -> float:
        return float(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Round values, each as a pixel and a label."""
        rough = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(size * unit for size in (1, 2, 5, 10, 20) if size * unit >= rough)
        values = (n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1))
        return [
            (self(value), f"{value / 1e6:g}M" if abs(value) >= 1e6 else f"{value:,g}") for value in values
        ]


def intervals(title: str, rows: Sequence[tuple[str, Estimate]]) -> Element:
    """A dot for each mean, on a bar for its interval."""
    bottom = 30 * len(rows) + 10
    svg = canvas(title, 760, bottom + 26)
    ends = [0.0, *(x for _, e in rows for x in (e.low, e.mean, e.high) if math.isfinite(x))]
    pad = (max(ends) - min(ends)) / 20
    x = Axis(min(ends) - pad, max(ends) + pad, 220, 630)
    for at, label in x.ticks(7):
        add(svg, "line", x1=at, x2=at, y1=0, y2=bottom, stroke=GREY if label == "0" else FAINT)
        add(svg, "text", label, x=at, y=bottom + 18, text_anchor="middle", fill=GREY)
    for n, (name, estimate) in enumerate(rows):
        y, low, high = 20 + 30 * n, max(estimate.low, x.low), min(estimate.high, x.high)
        add(svg, "text", shortened(name, 26), x=210, y=y + 4, text_anchor="end")
        add(svg, "line", x1=x(low), x2=x(high), y1=y, y2=y, stroke=COLOURS[0], stroke_width=8, opacity=0.4)
        add(svg, "circle", cx=x(estimate.mean), cy=y, r=3.5, fill=COLOURS[0])
        add(svg, "text", f"{estimate:+.3f}", x=755, y=y + 4, text_anchor="end")
    return svg


def calls_against_tricks(name: str, outcomes: Sequence[Sequence[int]]) -> Element:
    """A row for each call, with the percentage of its rounds that ended on each number of tricks."""
    rows = [(call, counts, sum(counts)) for call, counts in enumerate(outcomes) if any(counts)]
    svg = canvas(f"Calls against tricks won, for {name}", 440, 70 + 24 * len(rows))
    add(svg, "text", shortened(name, 48), x=0, y=14, font_weight="bold")
    add(svg, "text", "Tricks won", x=204, y=36, text_anchor="middle", fill=GREY)
    add(svg, "text", "Call", x=0, y=54, fill=GREY)
    add(svg, "text", "Rounds", x=438, y=54, text_anchor="end", fill=GREY)
    for won in range(14):
        add(svg, "text", str(won), x=48 + 24 * won, y=54, text_anchor="middle", fill=GREY)
    for n, (call, counts, total) in enumerate(rows):
        y = 62 + 24 * n
        add(svg, "text", str(call), x=22, y=y + 16, text_anchor="end")
        add(svg, "text", f"{total:,}", x=438, y=y + 16, text_anchor="end")
        for won, count in enumerate(counts):
            x, share, colour = 36 + 24 * won, count / total, COLOURS[won < call]
            cell = add(
                svg, "rect", x=x, y=y, width=23, height=23, fill=colour, opacity=0.04 + 0.7 * share**0.7
            )
            add(cell, "title", f"Called {call}, won {won}: {count:,} of {total:,} rounds")
            if share >= 0.005:
                add(svg, "text", f"{100 * share:.0f}", x=x + 12, y=y + 16, text_anchor="middle", font_size=11)
    return svg


class Line(NamedTuple):
    x: Array
    y: Array
    reach: Array  # of the band on each side
    colour: str


def lines(svg: Element, title: str, x_label: str, curves: Sequence[Line], x: Axis, y: Axis) -> None:
    """Draw a panel of curves where the axes say. What lies beyond them is cut off."""
    add(svg, "text", title, x=x.start, y=y.end - 10, font_weight="bold")
    add(svg, "text", x_label, x=(x.start + x.end) / 2, y=y.start + 36, text_anchor="middle", fill=GREY)
    for at, label in y.ticks(int(y.start - y.end) // 28):
        add(svg, "line", x1=x.start, x2=x.end, y1=at, y2=at, stroke=GREY if label == "0" else FAINT)
        add(svg, "text", label, x=x.start - 6, y=at + 4, text_anchor="end", fill=GREY)
    for at, label in x.ticks(min(int(x.end - x.start) // 45, 10)):
        add(svg, "line", x1=at, x2=at, y1=y.start, y2=y.end, stroke=FAINT)
        add(svg, "text", label, x=at, y=y.start + 18, text_anchor="middle", fill=GREY)
    box = {"x": x.start - 4, "y": y.end, "width": x.end - x.start + 8, "height": y.start - y.end}
    window = add(svg, "svg", None, **box, viewBox=" ".join(map(str, box.values())))

    def points(across: Array, up: Array) -> str:
        return " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in zip(across, up, strict=True))

    for line in curves:
        if line.reach.any():
            band = points(
                np.r_[line.x, line.x[::-1]], np.r_[line.y + line.reach, (line.y - line.reach)[::-1]]
            )
            add(window, "polygon", points=band, fill=line.colour, opacity=0.18)
        add(
            window,
            "polyline",
            points=points(line.x, line.y),
            fill="none",
            stroke=line.colour,
            stroke_width=1.8,
        )
        add(window, "circle", cx=x(line.x[-1]), cy=y(line.y[-1]), r=3, fill=line.colour)
