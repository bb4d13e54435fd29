"""The parts of a picture: cards, drawn from curves so that no font needs to have the suits."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from callbreak_env.arrays import Array
from callbreak_env.cards import RANKS

CARD_WIDTH, CARD_HEIGHT = 54, 76
_ZOOM = 4  # shapes are drawn large and then shrunk, for smooth edges
_INKS = ("#15181c", "#c81e1e", "#c81e1e", "#15181c")


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _outlines(suit: int) -> list[Array]:
    """A suit's symbol as polygons within the square from -1 to 1, with y downwards."""
    t = np.linspace(0, 2 * np.pi, 90)
    circle = np.stack([np.cos(t), np.sin(t)], axis=1)
    height = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    heart = np.stack([np.sin(t) ** 3, -(height + 2.5) / 14.5], axis=1)
    stem = np.array([(0, -0.1), (0.12, 0.6), (0.36, 1), (-0.36, 1), (-0.12, 0.6)])
    leaves = [0.42 * circle + centre for centre in np.array([(0, -0.58), (-0.53, 0.2), (0.53, 0.2)])]
    return [
        [*leaves, 0.25 * circle, stem],
        [np.array([(0, -1), (0.78, 0), (0, 1), (-0.78, 0)])],
        [0.95 * heart],
        [heart * np.array([0.88, -0.82]) - np.array([0, 0.18]), stem],
    ][suit]


@functools.cache
def card_sprite(card: int | None, dim: bool = False) -> Image.Image:
    """A card's face, or for None its back."""
    width, height = _ZOOM * CARD_WIDTH, _ZOOM * CARD_HEIGHT
    image = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(image)
    paper = "#b9c2bc" if dim else "#ffffff"
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 5 * _ZOOM, paper, "#39424a", _ZOOM)
    if card is None:
        edge = 4 * _ZOOM
        pen.rounded_rectangle((edge, edge, width - edge, height - edge), 3 * _ZOOM, "#27508f")
    else:
        suit, rank = divmod(card, 13)
        name = RANKS[rank].replace("T", "10")
        letters = font(_ZOOM * (14 if len(name) > 1 else 17))
        pen.text((10 * _ZOOM, 12 * _ZOOM), name, _INKS[suit], letters, "mm", stroke_width=1)
        for centre, radius in (((10, 30), 6.5), ((35, 54), 14)):
            for outline in _outlines(suit):
                pen.polygon((_ZOOM * (radius * outline + centre)).ravel().tolist(), _INKS[suit])
    return image.resize((CARD_WIDTH, CARD_HEIGHT), Image.Resampling.LANCZOS)
