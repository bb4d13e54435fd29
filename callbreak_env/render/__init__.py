"""Pictures of a game, as text or pixels."""

import warnings
from collections.abc import Callable
from typing import Any

from callbreak_env.arrays import Array
from callbreak_env.game.game import Game
from callbreak_env.render.text import as_text

__all__ = ["as_image", "as_text"]


def as_image(game: Game, viewer: int | None) -> Array:
    """The table as `viewer` sees it, in RGB bytes shaped (576, 896, 3). None shows every hand."""
    from callbreak_env.render.picture import draw_table  # Pillow is loaded only for this

    return draw_table(game, viewer)


def in_mode(render_mode: str | None, subject: Callable[[], tuple[Game, int]]) -> Any:
    """What an env's `render` returns. `subject` gives the game and the seat that sees it. With no mode it is
    not called, so an env that has not been reset only warns."""
    if render_mode is None:
        warnings.warn("pass render_mode='ansi', 'human' or 'rgb_array' to render", stacklevel=3)
        return None
    game, seat = subject()
    if render_mode == "rgb_array":
        return as_image(game, seat)
    if render_mode == "ansi":
        return as_text(game, seat)
    print(as_text(game, seat), end="\n\n")
    return None
