"""A game as a picture of a card table, with the viewer at the bottom.

The cards are drawn from curves, so that no font needs to have the suits."""

import functools
import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from callbreak_env.arrays import Array
from callbreak_env.cards import RANKS
from callbreak_env.errors import whole_number
from callbreak_env.game.game import Game
from callbreak_env.render.text import call_text, round_text, winners_text

WIDTH, HEIGHT = 896, 576  # multiples of 16, as video codecs want
CARD_WIDTH, CARD_HEIGHT = 54, 76
_ZOOM = 4  # shapes are drawn large and then shrunk, for smooth edges
_INKS = ("#15181c", "#c81e1e", "#c81e1e", "#15181c")
FELT, CENTRE, PLATE, CHALK, GOLD = "#17603f", "#1d714b", "#0d3a26", "#f2f5ee", "#ffd24a"
# Centres, clockwise from the bottom.
_HANDS = ((448, 522), (154, 258), (448, 54), (742, 258))
_PLATES = ((448, 446), (154, 334), (448, 130), (742, 334))
_PLAYED = ((448, 332), (382, 288), (448, 244), (514, 288))
font = functools.cache(ImageFont.load_default)  # by size


def draw_table(game: Game, viewer: int | None) -> Array:
    bottom = 0 if viewer is None else whole_number("viewer", viewer, 0, 3)
    image = Image.new("RGB", (WIDTH, HEIGHT), FELT)
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((318, 174, 578, 402), 60, CENTRE)
    pen.text((16, 14), round_text(game), CHALK, font(18))
    pen.text((16, 38), "Spades are trump", CHALK, font(13))
    for seat in range(4):
        _draw_hand(image, game, seat, viewer in (None, seat), _HANDS[(seat - bottom) % 4])
        _draw_plate(pen, game, seat, viewer, _PLATES[(seat - bottom) % 4])
    trick = game.trick or (game.tricks[-1] if game.tricks else ())
    for seat, card in trick:
        x, y = _PLAYED[(seat - bottom) % 4]
        if seat == game.trick_winner:
            right, down = CARD_WIDTH // 2 + 3, CARD_HEIGHT // 2 + 3
            pen.rounded_rectangle((x - right, y - down, x + right - 1, y + down - 1), 7, GOLD)
        _put(image, card_sprite(card), x, y)
    if len(trick) == 4:
        caption = f"Trick to seat {game.trick_winner}"
        caption = f"Match {winners_text(game).lower()}" if game.over else caption
        pen.text((448, 387), caption, GOLD, font(15), "mm")
    elif game.calling:
        pen.text((448, 288), f"Seat {game.turn} to call", CHALK, font(22), "mm")
    return np.array(image)


def as_png(game: Game) -> bytes:
    Image.fromarray(draw_table(game, None)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def _put(image: Image.Image, sprite: Image.Image, x: int, y: int) -> None:
    image.paste(sprite, (x - CARD_WIDTH // 2, y - CARD_HEIGHT // 2), sprite)


def _draw_hand(image: Image.Image, game: Game, seat: int, shown: bool, centre: tuple[int, int]) -> None:
    """Suits alternate in colour, and cards that may not be played now are dimmed."""
    cards = sorted(game.hands[seat], key=lambda card: ((2, 3, 1, 0)[card // 13], -card))
    legal = game.legal_actions() if shown and seat == game.turn and not game.calling else cards
    gap = 12 if not shown else 34 if centre[0] == WIDTH // 2 else 19
    for place, card in enumerate(cards):
        sprite = card_sprite(card, card not in legal) if shown else card_sprite(None)
        _put(image, sprite, centre[0] + gap * (2 * place + 1 - len(cards)) // 2, centre[1])


def _draw_plate(
    pen: ImageDraw.ImageDraw, game: Game, seat: int, viewer: int | None, centre: tuple[int, int]
) -> None:
    (x, y), lit = centre, seat == game.turn or seat in game.winners
    pen.rounded_rectangle((x - 116, y - 26, x + 116, y + 26), 8, PLATE, GOLD if lit else None, 2)
    name = f"Seat {seat}" + (", dealer" if seat == game.dealer else "")
    pen.text((x, y - 11), name, GOLD if lit else CHALK, font(16), "mm")
    figures = (
        f"call {call_text(game, seat, viewer)}     won {game.won[seat]}     total {game.totals[seat]:.1f}"
    )
    pen.text((x, y + 11), figures, CHALK, font(16), "mm")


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
