"""A result laid out as titled tables, ready for the terminal or a page."""

from collections.abc import Sequence
from typing import NamedTuple


class Grid(NamedTuple):
    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]  # a name, then figures
    plotted: Sequence[tuple[float, float, float]] = ()  # low, mean and high of each row's first figure


class Summary(NamedTuple):
    title: str
    setting: str
    grids: Sequence[Grid]
    outcomes: Sequence[tuple[str, Sequence[Sequence[int]]]]  # each bot's rounds by call and tricks won
