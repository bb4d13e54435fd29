"""The game as a pgx env: pure functions that work under `jit`, `vmap` and `scan`. docs/jax.md is its manual.

The state holds the kernel's table as plain numbers, and each step hands a whole batch of them to the kernel,
on the host's processor.
"""
# ruff: noqa: SLF001  # pgx names a state's own fields with an underscore

import dataclasses
import functools
import html
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax.experimental.buffer_callback import buffer_callback

from callbreak_env.arrays import Array, Observation
from callbreak_env.envs.spaces import FORMS
from callbreak_env.errors import choose
from callbreak_env.files import PathLike, as_path, write_atomically
from callbreak_env.game.game import Game
from callbreak_env.game.pure import PureTables
from callbreak_env.game.tables import REWARDS
from callbreak_env.render import as_text
from callbreak_env.rules import MixedRules, Rules

__all__ = ["CallBreak", "State"]
ENV_ID = "call_break"
ROUND_SWING = 39  # points from the worst score of a round, -13, to the best under any rules
_OUTCOME = {"rewards": np.zeros((1, 4), np.float32), "ended": np.zeros(1, bool), "illegal": np.zeros(1, bool)}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(pgx.State):  # type: ignore[misc]
    _table: jax.Array
    actions: jax.Array | None  # in the options view, the action behind each option, or -1
    _rule_sets: tuple[Rules, ...] = dataclasses.field(metadata={"static": True})
    env_id = ENV_ID

    def games(self) -> list[Game]:
        """A copy of the match at each table, with every hand in sight. Not for use under `jit`."""
        tables, words = PureTables(self._rule_sets, "dict", "score", None), np.asarray(self._table)
        return [tables.game(row) for row in words.reshape(-1, words.shape[-1])]

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """Each table in words, with every hand."""
        lines = "\n\n".join(as_text(game, None) for game in self.games()).splitlines()
        width, height = 10 * max(map(len, lines)) + 10, 20 * len(lines) + 10
        ink, paper = ("white", "black") if color_theme == "dark" else ("black", "white")
        text = "".join(
            f'<tspan x="10" y="{20 * n}">{html.escape(line)}</tspan>' for n, line in enumerate(lines, 1)
        )
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width * (scale or 1)}" style="background:{paper}">'
            f'<text xml:space="preserve" font-family="monospace" font-size="16" fill="{ink}">{text}</text>'
            "</svg>"
        )

    def save_svg(self, filename: PathLike, **style: Any) -> None:
        write_atomically(as_path(filename), self.to_svg(**style).encode())


class CallBreak(pgx.Env):  # type: ignore[misc]
    """Four seats play a match. `observation` is "vector", "options" or "packed".

    With `auto_reset`, the step that ends a match returns the next one's first state, as pgx's wrapper of that
    name does, but deals only when it must."""

    id = ENV_ID
    version = "v0"
    num_players = 4

    def __init__(
        self,
        rules: MixedRules = None,
        observation: str = "vector",
        reward: str = "score",
        *,
        observation_version: int | None = None,
        auto_reset: bool = False,
    ) -> None:
        # The mask has its own place in the state, so the other envs' "dict" and "box" are both the vector.
        form = choose("observation", observation, ("vector", *FORMS))
        self._tables = PureTables(rules, form, reward, observation_version)
        self._reward, self.auto_reset = choose("reward", reward, REWARDS), auto_reset
        self._sample = self._tables.sample()
        self.rules = self._tables.lone.rules

    def __repr__(self) -> str:
        return f"CallBreak({self._tables.lone.describe(observation=self._tables.form)})"

    @property
    def observation_shape(self) -> Any:
        """In the options view, a dict of shapes."""
        return jax.tree.map(lambda part: part.shape, jax.eval_shape(self.init, jax.random.key(0)).observation)

    @property
    def _illegal_action_penalty(self) -> float:
        """Below any legal match's return, even when it is added to the best start to a match."""
        if self._reward == "win":
            return -1.0
        lone, swing = self._tables.lone, ROUND_SWING * (2 if self._reward == "margin" else 1)
        return -float(swing * lone.most_rounds * max(rules.score_scale for rules in lone.rule_sets))

    def init(self, key: jax.Array) -> State:
        """A new match. The key fixes every deal."""
        shown = _on_host(self._tables.start, self._sample, jax.random.bits(key, (2,), jnp.uint32))
        return self._state(shown, jnp.zeros(4, jnp.float32), jnp.bool_(False), jnp.bool_(False), jnp.int32(0))

    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """Act for `state.current_player`. No key is needed, as the state holds the deals to come."""
        action = jnp.asarray(action)
        if not jnp.issubdtype(action.dtype, jnp.integer) or action.ndim or state.current_player.ndim:
            raise TypeError(
                f"step takes one table's state and one whole number, not {action.dtype} shaped "
                f"{action.shape} for tables shaped {state.current_player.shape}: for a batch, use jax.vmap"
            )
        active = ~(state.terminated | state.truncated) | self.auto_reset
        play = functools.partial(self._tables.step, restart=self.auto_reset)
        shown = _on_host(play, self._sample | _OUTCOME, state._table, action, active)
        ended, punished = shown["ended"], self._step_with_illegal_action(state, state.current_player)
        rewards = jnp.where(shown["illegal"], punished.rewards, shown["rewards"])
        terminated, truncated = ended | state.terminated & ~active, state.truncated & ~active
        steps = jnp.where(ended & self.auto_reset, 0, state._step_count + active)
        return self._state(shown, rewards, terminated, truncated, steps)

    def _observe(self, state: State, player_id: Any) -> Any:
        return self._observation(
            _on_host(self._tables.observe, self._sample, state._table, jnp.int32(player_id))
        )

    _init, _step = init, step  # pgx's abstract methods: its own `init` and `step` would call the host twice

    def _observation(self, shown: dict[str, jax.Array]) -> Any:
        return shown.get("observation", {key: shown.get(key) for key in ("position", "options")})

    def _state(
        self, shown: dict[str, jax.Array], rewards: Any, terminated: Any, truncated: Any, steps: Any
    ) -> State:
        return State(
            current_player=shown["seat"],
            observation=self._observation(shown),
            rewards=rewards,
            terminated=terminated,
            truncated=truncated,
            legal_action_mask=(shown["action_mask"] != 0) | terminated & (not self.auto_reset),
            _step_count=steps,
            _table=shown["words"],
            actions=shown.get("actions"),
            _rule_sets=self._tables.lone.rule_sets,
        )


def _on_host(fill: Callable[..., None], sample: Observation, *arguments: jax.Array) -> Any:
    """Call a method of `PureTables` for one table, or once for all the tables of any `vmap`s. `sample` is its
    `out` for a batch of one. The first argument has one axis of its own."""
    shapes = {key: jax.ShapeDtypeStruct(rows.shape[1:], rows.dtype) for key, rows in sample.items()}

    def in_place(_context: object, out: Any, *given: Any) -> None:
        def batch(buffer: Any) -> Array:
            return np.asarray(buffer).reshape(-1, *buffer.shape[len(given[0].shape) - 1 :])

        fill({key: batch(buffer) for key, buffer in out.items()}, *map(batch, given))

    def by_copy(*given: Any) -> Observation:
        out = {key: np.empty(given[0].shape[:-1] + each.shape, each.dtype) for key, each in shapes.items()}
        in_place(None, out, *given)
        return out

    # On a CPU the kernel writes straight into XLA's buffers. Any other device's arrays travel to the host.
    return jax.lax.platform_dependent(
        *arguments,
        cpu=buffer_callback(in_place, shapes, vmap_method="broadcast_all"),
        default=functools.partial(jax.pure_callback, by_copy, shapes, vmap_method="broadcast_all"),
    )
