"""The styles of `varied` by number, and its two frozen populations.

A number below `RAW` is a seed. From there on it spells out a stream, as plain `varied` may draw any.
"""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.errors import unknown
from callbreak_env.game.views import stream_of
from callbreak_env.heuristics.varied import style_of
from callbreak_env.observations.style_fields import STYLE_LAYOUT

RAW = 2**64
POPULATIONS = ("train", "test")
SEEDS = 1000  # which the populations share out
# The ways to lead, follow and discard that are found together only in `test`. Any two of them are in `train`.
HELD_OUT = (
    *((0, 1, 1), (0, 2, 0), (0, 2, 2), (1, 0, 1), (1, 1, 0), (1, 3, 2)),
    *((2, 0, 2), (2, 1, 1), (2, 3, 0), (3, 0, 1), (3, 1, 0), (3, 2, 2)),
)
_STYLE_NAME = re.compile(r"varied:([0-9]{1,20})(:[a-z]+)?")


def read_style(text: str, others: Iterable[str] = ()) -> int | str:
    """The number or the population that follows `varied:` in a name. An error offers the `others` too."""
    if (text := text.strip().lower()) in POPULATIONS:
        return text
    if not re.fullmatch(r"[0-9]{1,20}", text) or int(text) >= 2 * RAW:
        raise unknown("style", text, [*POPULATIONS, "a whole number from 0 to 2**65 - 1", *others])
    return int(text)


class Population(NamedTuple):
    numbers: Array
    streams: Array


def number_for(stream: int) -> int:
    return RAW + stream % RAW


def population(name: int | str) -> Population:
    """The styles of one of `POPULATIONS`, or the one of this number."""
    if isinstance(name, str):
        return _frozen(name)
    stream = stream_of(name) if name < RAW else (name + RAW // 2) % RAW - RAW // 2
    return Population(np.array([name], object), np.array([stream]))


@functools.cache
def _frozen(name: str) -> Population:
    numbers = [seed for seed in range(SEEDS) if _population_of(seed) == name]
    return Population(np.array(numbers), np.array(list(map(stream_of, numbers))))


@functools.cache
def _population_of(seed: int) -> str:
    style = style_of(stream_of(seed))
    return "test" if (style.lead, style.follow, style.discard) in HELD_OUT else "train"


def drawn_from(name: str) -> list[str]:
    """For a style's name, the names that may have drawn it, narrowest first. For any other, none."""
    if not (found := _STYLE_NAME.fullmatch(name)):
        return []
    number, personality = int(found[1]), found[2] or ""
    own = [f"varied:{_population_of(number)}{personality}"] if number < SEEDS else []
    return [*own, f"varied{personality}"]


def labels_of(stream: int, lean: float = 0.0) -> Array:
    """A style's traits in the columns of `STYLE_FIELDS`. `lean` is what a personality adds."""
    traits = style_of(stream)._asdict()
    traits["lean"] += lean
    parts = [
        [traits[field.name]] if field.size == 1 else np.arange(field.size) == traits[field.name]
        for field in STYLE_LAYOUT
    ]
    return np.concatenate(parts, dtype=np.float32)
