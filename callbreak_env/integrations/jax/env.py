"""The game as a pgx env: pure functions that work under `jit`, `vmap` and `scan`."""
# ruff: noqa: SLF001  # pgx names a state's own fields with an underscore

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx

from callbreak_env.bots.pool import Opponents
from callbreak_env.envs.one_seat import is_by_round
from callbreak_env.envs.pure import PureSeat
from callbreak_env.envs.spaces import FORMS
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.pure import PureTables, as_bytes
from callbreak_env.game.tables import REWARDS, Tables
from callbreak_env.integrations.jax.host import on_host
from callbreak_env.integrations.jax.state import ENV_ID, State, words_of
from callbreak_env.rules import MixedRules

ROUND_SWING = 39  # points from the worst score of a round, -13, to the best under any rules
_OBSERVATION_KEYS = ("observation", "position", "options", "moves", "habits")


def _jitted(method: Callable[..., Any]) -> Any:
    """Compiled once for each env, even in a plain loop, and freed with it."""
    return functools.cached_property(lambda env: jax.jit(functools.partial(method, env)))


def _bits(key: Any) -> jax.Array:
    """A key as `PureTables` takes it."""
    return jax.random.bits(key, (2,), jnp.uint32)


class CallBreak(pgx.Env):  # type: ignore[misc]
    """Four seats play a match. With `opponents`, a step is the learner's move and the bots' replies, as in
    the Gymnasium envs, whose other arguments these are. `observation` is "vector", "options" or "packed".

    With `auto_reset`, the step that ends an episode returns the next one's first state, as pgx's wrapper of
    that name does, but deals only when it must."""

    id = ENV_ID
    version = "v1"
    num_players = 4

    def __init__(
        self,
        rules: MixedRules = None,
        observation: str = "vector",
        reward: str = "score",
        *,
        observation_version: int | None = None,
        auto_reset: bool = False,
        history: bool = False,
        opponents: Opponents | None = None,
        seat: int | None = None,
        episode: str = "match",
        starts: Sequence[Any] | None = None,
    ) -> None:
        # The mask has its own place in the state, so the other envs' "dict" and "box" are both the vector.
        self._form = choose("observation", observation, ("vector", *FORMS))
        form = self._form if self._form in ("options", "packed") else "dict"
        shared: Any = {"observation_version": observation_version, "history": history, "starts": starts}
        if opponents is not None:
            self._tables: PureTables = PureSeat(
                opponents, rules, reward, seat=seat, observation=form, episode=episode, **shared
            )
        elif seat is None:
            lone = Tables(None, rules, reward, **shared)
            self._tables = PureTables(lone, form, history, is_by_round(episode, reward))
        else:
            raise ValueError("seat= is the learner's among bots: give opponents= too, or leave it out")
        self.rules, self.auto_reset = self._tables.lone.rules, auto_reset

    def __repr__(self) -> str:
        episode = "round" if self._tables.by_round else "match"
        return f"CallBreak({self._tables.describe(observation=self._form, episode=episode)})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy compiles its own functions."""
        return {name: value for name, value in vars(self).items() if not callable(value)}

    @property
    def observation_shape(self) -> Any:
        """In the options view, or with history, a dict of shapes."""
        return jax.tree.map(lambda rows: rows.shape[1:], self._observation(self._tables.shown))

    @property
    def _illegal_action_penalty(self) -> float:
        """Below any legal episode's return, even when it is added to the best start to one."""
        lone = self._tables.lone
        if (reward := REWARDS[lone.reward]) == "win":
            return -1.0
        rounds, swing = 1 if self._tables.by_round else lone.most_rounds, 2 if reward == "margin" else 1
        return -float(rounds * swing * ROUND_SWING * max(rules.score_scale for rules in lone.rule_sets))

    def init(self, key: Any) -> State:
        """A new match. The key fixes every deal, and all else that is drawn. A whole number in its place
        gives the match that the other envs play on that seed."""
        return self.init_from(None, key)

    def init_from(self, position: Any, key: Any) -> State:
        """A match that starts at a `Game` or a dict, as by the other envs' reset option `position`."""
        if position is not None:
            self._tables.check(position)
        if isinstance(key, int | np.integer):
            key = np.uint32(whole_number("seed", key, 0, 2**32 - 1))
        state: State = self._start(key, None if position is None else as_bytes(position))
        return state

    @_jitted
    def _start(self, key: jax.Array, position: jax.Array | None) -> State:
        is_seed = not key.ndim and jnp.issubdtype(key.dtype, jnp.integer)
        key = key.astype(jnp.uint32) if is_seed else _bits(key)
        words, shown, outcome = on_host(self._tables.start, self._tables.sample, key, position)
        no = outcome["ended"]  # a constant would not be sharded like the key
        return self._state(words, shown, outcome["rewards"], no, outcome["idle"], no.astype(jnp.int32))

    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """Act for `state.current_player`. No key is needed, as the state holds all that is to be drawn."""
        after: State = self._step(state, jnp.asarray(action))
        return after

    @_jitted
    def _step(self, state: State, action: jax.Array) -> State:
        tables, mover, words = self._tables, state.current_player, self._words(state)
        if not jnp.issubdtype(action.dtype, jnp.integer) or action.ndim:
            raise TypeError(
                f"step takes one whole number, not {action.dtype} shaped {action.shape}: "
                "for a batch, use jax.vmap"
            )
        play = functools.partial(tables.step, restart=self.auto_reset)
        done = state.terminated | state.truncated
        words, shown, outcome = on_host(play, tables.sample, words, mover, action, done, reused=len(words))
        ended, idle = outcome["ended"], outcome["idle"]
        # pgx's own games pay the penalty to the other seats, which here would dwarf what they can earn.
        punished = outcome["illegal"] & (jnp.arange(4, dtype=mover.dtype) == mover)
        rewards = jnp.where(punished, self._illegal_action_penalty, outcome["rewards"])
        steps = jnp.where(ended & self.auto_reset, 0, state._step_count + (~idle).astype(jnp.int32))
        terminated, truncated = ended | state.terminated & idle, state.truncated & idle
        return self._state(words, shown, rewards, terminated, truncated, steps)

    def redeal(self, state: State, key: jax.Array) -> State:
        """A state that `current_player` cannot tell from this one, with all that it has not seen drawn anew:
        the other hands, any calls still hidden, the later deals, and what is drawn for the opponents."""
        return state.replace(_words=self._redeal(state, key))  # type: ignore[no-any-return]

    @_jitted
    def _redeal(self, state: State, key: jax.Array) -> Any:
        tables = self._tables
        return on_host(tables.redeal, tables.words, self._words(state), state.current_player, _bits(key))

    @_jitted
    def _observe(self, state: State, player_id: Any) -> Any:
        shown = on_host(self._tables.observe, self._tables.shown, self._words(state), jnp.int32(player_id))
        return self._observation(shown)

    _init = init  # it is abstract in pgx, whose own `init` and `step` would call the host twice

    def opponents_at(self, state: State) -> list[tuple[str, ...]]:
        """For each table, its opponents' names in play order from the learner. Not for use under `jit`."""
        if not isinstance(self._tables, PureSeat):
            raise ValueError("in self-play there are no opponents: make the env with opponents=")
        return self._tables.lineups(words_of(state), np.array(state.current_player).reshape(-1))

    def _words(self, state: State) -> dict[str, jax.Array]:
        """Those of one table, which this env can play."""
        if batch := state.current_player.shape:
            raise TypeError(f"give one table's state, not tables shaped {batch}: for a batch, use jax.vmap")
        ours = {name: rows.shape[1:] for name, rows in self._tables.words.items()}
        theirs = {name: words.shape for name, words in state._words.items()}
        if state._rule_sets != self._tables.lone.rule_sets or theirs != ours:
            raise ValueError(
                "the state comes from an env with other rules, or another history: give both envs the same "
                "rules, and history=True if either has it or seats a bot that reads it"
            )
        return state._words

    def _observation(self, shown: dict[str, Any]) -> Any:
        parts = {key: shown[key] for key in _OBSERVATION_KEYS if key in shown}
        return parts if len(parts) > 1 else parts["observation"]

    def _state(
        self, words: Any, shown: Any, rewards: Any, terminated: Any, truncated: Any, steps: Any
    ) -> State:
        return State(
            current_player=shown["seat"],
            observation=self._observation(shown),
            rewards=rewards,
            terminated=terminated,
            truncated=truncated,
            legal_action_mask=(shown["action_mask"] != 0) | terminated & (not self.auto_reset),
            _step_count=steps,
            _words=words,
            _actions=shown.get("actions"),
            _rule_sets=self._tables.lone.rule_sets,
            _observation_version=self._tables.lone.version,
        )
