"""A state: pgx's fields, and the kernel's tables as plain numbers. Its picture, and its saved form."""
# ruff: noqa: SLF001  # pgx names a state's own fields with an underscore

import contextlib
import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from pgx._src.visualizer import ColorSet, Visualizer  # noqa: PLC2701

from callbreak_env.arrays import Observation
from callbreak_env.files import PathLike, as_path, write_atomically
from callbreak_env.game.game import Game
from callbreak_env.game.pure import games_in
from callbreak_env.game.tables import Tables
from callbreak_env.render import as_text
from callbreak_env.rules import Rules

ENV_ID = "call_break"
FORMAT = 1  # of a state that Flax has saved
_LINE, _LINES, _WIDTH = 20, 8, 28  # of a table's picture: pixels a line, and its size in lines


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(pgx.State):  # type: ignore[misc]
    _words: dict[str, jax.Array]  # as in `PureTables`
    _actions: jax.Array | None  # pgx's checker allows no further public field
    _rule_sets: tuple[Rules, ...] = dataclasses.field(metadata={"static": True})
    _observation_version: int = dataclasses.field(metadata={"static": True})
    env_id = ENV_ID

    @property
    def actions(self) -> jax.Array | None:
        """In the options view, the action behind each option, or -1."""
        return self._actions

    def games(self) -> list[Game]:
        """A copy of the match at each table, with every hand in sight. Not for use under `jit`."""
        lone = Tables(None, self._rule_sets, observation_version=self._observation_version)
        return games_in(words_of(self), lone)

    def save_svg(self, filename: PathLike, **style: Any) -> None:
        write_atomically(as_path(filename), self.to_svg(**style).encode())


def words_of(state: State) -> Observation:
    """A copy in NumPy, with a row for each table."""
    return {name: np.array(words).reshape(-1, words.shape[-1]) for name, words in state._words.items()}


def _draw(drawing: Any, state: State, config: dict[str, Any]) -> Any:
    """The table in words, with every hand."""
    group = drawing.g(font_family="monospace", font_size=16, fill=config["COLOR_SET"].text_color)
    lines = "\n\n".join(as_text(game, None) for game in state.games()).splitlines()
    for number, line in enumerate(lines, 1):
        group.add(drawing.text(line, (0, _LINE * number - 4), **{"xml:space": "preserve"}))
    return group


def _configure(visualizer: Any, state: Any, otherwise: Any = Visualizer._set_config_by_state) -> None:
    """pgx has no way to register a game's picture, so this goes in front of its list of games."""
    if not isinstance(state, State):
        return otherwise(visualizer, state)  # type: ignore[no-any-return]
    dark, tables = visualizer.config["COLOR_THEME"] == "dark", int(np.prod(state.current_player.shape[1:]))
    colours = ColorSet(background_color="black", text_color="white") if dark else ColorSet()
    height = (_LINES + 1) * tables - 1
    visualizer.config.update(GRID_SIZE=_LINE, BOARD_WIDTH=_WIDTH, BOARD_HEIGHT=height, COLOR_SET=colours)
    visualizer._make_dwg_group = _draw


Visualizer._set_config_by_state = _configure


def _arrays(state: State) -> dict[str, Any]:
    return {each.name: getattr(state, each.name) for each in dataclasses.fields(state) if not each.metadata}


def _saved(state: State) -> dict[str, Any]:
    return {"format": FORMAT, "rules": _rules(state), **serialization.to_state_dict(_arrays(state))}


def _rules(state: State) -> str:
    return " or ".join(map(str, state._rule_sets))


def _restored(like: State, saved: dict[str, Any]) -> State:
    if saved.get("format") != FORMAT:
        raise ValueError(
            f"the saved state has format {saved.get('format')}, and this release reads {FORMAT}: "
            "upgrade callbreak-env"
        )
    if saved["rules"] != _rules(like):
        raise ValueError(
            f"the state was saved under the rules {saved['rules']}, not {_rules(like)}: "
            "restore it into a state of the env that made it"
        )
    arrays = serialization.from_state_dict(_arrays(like), saved)
    return dataclasses.replace(like, **jax.tree.map(jnp.asarray, arrays))


with contextlib.suppress(ImportError):  # the env does without Flax
    from flax import serialization

    serialization.register_serialization_state(State, _saved, _restored)
