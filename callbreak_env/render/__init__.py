"""Pictures of a game, as text or pixels."""

from callbreak_env.game import Game
from callbreak_env.kernel.table import Array
from callbreak_env.render.text import as_text

__all__ = ["as_image", "as_text"]


def as_image(game: Game, viewer: int | None) -> Array:
    """The table as `viewer` sees it, in RGB bytes shaped (576, 896, 3). None shows every hand."""
    from callbreak_env.render.picture import draw_table  # Pillow is loaded only for this

    return draw_table(game, viewer)
