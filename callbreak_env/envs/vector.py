"""`CallBreak-v0` natively batched: it gives what `SyncVectorEnv` would, but each bot moves at all its
tables at once."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from copy import copy as shallow_copy
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from callbreak_env.arrays import Array, Observation
from callbreak_env.envs import reset_options
from callbreak_env.envs.one_seat import METADATA, NO_LAST_ROUND, OneSeat
from callbreak_env.envs.threads import Threads
from callbreak_env.errors import IllegalActionError, choose, whole_number
from callbreak_env.game.deals import options_by_table
from callbreak_env.game.game import Game
from callbreak_env.game.seating import ALL_BUT_LAST, ALWAYS, NEVER
from callbreak_env.game.tables import ONE_SEAT_OPTIONS, Tables, is_given
from callbreak_env.render import in_mode
from callbreak_env.rules import Rules

Info = dict[str, Any]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """A mode by its value, such as "SameStep", or its name, such as "same_step"."""
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = [known.name.lower() for known in AutoresetMode]
        return AutoresetMode[choose("autoreset_mode", mode, names).upper()]


def _reported(info: Info, rows: Array) -> Info:
    """In Gymnasium's layout: `_key` marks the tables that report `key`, and the rest hold zeros."""
    return info | {f"_{key}": rows.copy() for key in info}


class CallBreakVectorEnv(OneSeat, VectorEnv[Any, Any, Any]):
    """`num_envs` tables, with the arguments of `OneSeat` and any of Gymnasium's autoreset modes.
    With `copy=False`, each step overwrites the observations of the last. `threads` shares each step among
    that many cores.

    It also takes two arguments of `gymnasium.make`, which `make_vec` passes on: `max_episode_steps`, and
    `disable_env_checker`, which changes nothing, as a vector env has no checker."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *arguments: Any,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        threads: int = 1,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **settings: Any,
    ) -> None:
        self.num_envs = self._count = whole_number("num_envs", num_envs, 1)
        self._threads = Threads(threads, self.num_envs)
        self.threads = self._threads.count
        super().__init__(*arguments, **settings)
        self.autoreset_mode = self.metadata["autoreset_mode"] = _autoreset_mode(autoreset_mode)
        self.single_observation_space, self.single_action_space = self.observation_space, self.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._tables.keep_rounds()
        self._last_rounds = np.full(self.num_envs, NO_LAST_ROUND)  # of each table's episode
        self._skip = np.full(self.num_envs, NEVER)
        self._steps = np.zeros(self.num_envs, np.int64)  # of each table's episode
        limit = sys.maxsize if max_episode_steps in (None, -1) else max_episode_steps  # -1 as in `make`
        self._most_steps = whole_number("max_episode_steps", limit, 1)
        self._copy = copy
        self._last_seen: Any = None
        self._set_attributes: dict[str, tuple[Any, ...]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_last_seen": None}

    def close(self, **_: Any) -> None:
        super().close()
        self._threads.close()
        self.closed = True

    def action_masks(self) -> Array:
        """True for each legal action or option, by table."""
        self._require_match()
        return self._masks.copy()

    def state(self) -> Array:
        """Every hand and the public play at each table, from its learner's side: for a critic."""
        return self._tables.all_hands(self._seating.seats)

    def rules_at(self, table: int) -> Rules:
        """The rules of the match at one table."""
        return self._tables.rules_at(whole_number("table", table, 0, self.num_envs - 1))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each table, a method's result or an attribute of the single env, as in `SyncVectorEnv`."""
        tables = range(self.num_envs)
        if name in ("action_masks", "state", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        if name in ("opponents_at", "styles_at"):
            return tuple(map(getattr(self, name), tables))
        if name == "game":
            self._require_match()
            return tuple(self._subject(table)[0] for table in tables)
        if name in ("reset", "step"):
            raise ValueError(f"all the tables {name} together: use envs.{name}()")
        if name in self._set_attributes:
            return self._set_attributes[name]
        found = table_attribute(self, name)
        return (found(*args, **kwargs) if callable(found) else found,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep one value, or a list with one for each table, for `get_attr`."""
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"give one value, or {self.num_envs}, one a table, not {len(values)}")
        if hasattr(self, name) or name in ("opponents", "game"):
            raise ValueError(f"{name} cannot be set on a table: make a new env, or use set_opponents")
        self._set_attributes[name] = values

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Table n gets `seed + n`, or its own from a list. `options["reset_mask"]` resets only some."""
        given, chosen = reset_options.checked(options, (*ONE_SEAT_OPTIONS, "reset_mask")), None
        if "reset_mask" in given:
            self._require_match()
            chosen = np.asarray(given["reset_mask"])
            if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
                raise ValueError(f"reset_mask must be {self.num_envs} bools, one a table")
        each = options_by_table(given, self.num_envs) if is_given(given) else [{}] * self.num_envs
        if (seat := given.get("seat")) is not None:
            seats = seat if np.shape(seat) == (self.num_envs,) else [seat] * self.num_envs
            each = [{**rest, "seat": own} for rest, own in zip(each, seats, strict=True)]
        reset_options.warn_if_ambiguous(given.get("hands"), self.num_envs, self._tables.most_rounds)
        return self.reset_each(seed, each, chosen)

    def reset_each(
        self, seed: Any, each: Sequence[Mapping[str, Any]], chosen: Array | None = None
    ) -> tuple[Any, Info]:
        """`reset` for adapters, with a dict of options for each table."""
        self._record.flush()
        seeds = self.seeds_by_table(seed)
        chosen = np.ones(self.num_envs, np.bool_) if chosen is None else chosen
        given = chosen & (not self._tables.started)
        if seed is not None or any(each):
            given |= chosen & [
                own is not None or is_given(rest) for own, rest in zip(seeds, each, strict=True)
            ]
        goes_on = chosen & ~given & self._ended() & ~self._tables.over & self._waiting
        if given.any():
            self._deal(given, seeds, each)
        if chosen.all() and seeds[0] is not None:
            super().reset(seed=seeds[0])
        self._begin_episodes(chosen, chosen & ~given & ~goes_on)
        self._advance(np.full(self.num_envs, -1))
        return self._observe(np.zeros(self.num_envs, np.bool_), chosen)

    def _deal(self, chosen: Array, seeds: Sequence[int | None], options: Sequence[Mapping[str, Any]]) -> None:
        """Nothing changes unless every table's options are good."""
        tables = shallow_copy(self._tables)
        tables.reset_each(chosen, seeds, options)
        self._seat(tables, chosen, [each.get("seat") for each in options])
        self._tables = tables

    def seeds_by_table(self, seed: Any) -> Sequence[int | None]:
        """What `reset` makes of its `seed`."""
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = whole_number("seed", seed, 0)
            return range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"give one seed, or {self.num_envs}, one a table, not {len(seed)}")
        return [None if each is None else whole_number("seed", each, 0) for each in seed]

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        return self._record.step(self._step, actions)

    def _step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        self._require_match()
        tables, waiting = self._tables, self._ended() | (self._steps >= self._most_steps)
        if self.autoreset_mode is AutoresetMode.DISABLED and waiting.any():
            raise IllegalActionError(
                f"table {waiting.argmax()}: the {'round' if self._by_round else 'match'} is over: "
                "call reset(options={'reset_mask': terminated | truncated})"
            )
        legal, replaced = tables.check(actions, ~waiting)
        self._skip[:] = ALWAYS if tables.by_option else NEVER
        self._steps += 1
        if waiting.any():
            self._autoreset(waiting)
        before = tables.round.copy()
        rewards = self._advance(legal)
        self._record.add(tables, self._players_at)
        terminated, truncated = self._ended(), self._steps >= self._most_steps
        scored, final = (tables.round > before) | tables.over, {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (done := terminated | truncated).any():
            final = self._final(done, replaced, scored & done)
            scored, replaced = scored & ~done, replaced & ~done
            self._autoreset(done)
            self._advance(np.full(self.num_envs, -1))
        obs, info = self._observe(replaced, np.ones(self.num_envs, np.bool_))
        return obs, rewards, terminated, truncated, info | self._round_info(scored) | final

    def _autoreset(self, done: Array) -> None:
        """An episode that was cut short takes its match with it."""
        self._begin_episodes(done, self._tables.over | (done & ~self._ended()))

    def _ended(self) -> Array:
        """Whose episodes have been played to their end."""
        over = self._tables.over
        return over | (self._tables.round > self._last_rounds) if self._by_round else over

    def _begin_episodes(self, chosen: Array, new_match: Array) -> None:
        self._steps[chosen] = 0
        if new_match.any():
            self._tables.restart(new_match)
            self._seat(self._tables, new_match)
        if self._by_round:
            self._last_rounds[chosen] = self._tables.round[chosen]
        if self._tables.by_option:
            self._skip[chosen] = ALL_BUT_LAST

    def _advance(self, actions: Array) -> Array:
        """Play the learner's actions, -1 for none, then the others' up to its turn. Returns its rewards."""
        self._waiting = False  # if a bot fails, the learner must not move in its place
        if self.threads == 1 or not self._players.are_pure:
            return self._advance_at(slice(None), self._tables, actions)
        part = self._tables.part
        return np.concatenate(self._threads.share(lambda at: self._advance_at(at, part(at), actions[at])))

    def _advance_at(self, at: slice, tables: Tables, actions: Array) -> Array:
        rewards = self._play_on(tables, actions, self._last_rounds[at], self._skip[at], at)
        return rewards[np.arange(len(tables)), self._seating.seats[at]]

    def _about(self, obs: Observation, actions: Array | None) -> Observation:
        """What `info` says of the actions."""
        return {"action_mask": obs["action_mask"]} | ({} if actions is None else {"actions": actions})

    def _info(self, about: Observation, replaced: Array, rows: Array) -> Info:
        info = {key: values.copy() if rows.all() else values * rows[:, None] for key, values in about.items()}
        info |= {"illegal_action": replaced & rows, "seat": self._seating.seats * rows}
        info["opponents"] = self._lineups.copy()
        info["opponents"][~rows] = None
        return _reported(info, rows)

    def _round_info(self, ended: Array) -> Info:
        if not np.count_nonzero(ended):
            return {}
        own = np.arange(self.num_envs), self._seating.seats
        figures = {key: values[own] for key, values in self._tables.last_round(ended).items()}
        return _reported({"round": _reported(figures, ended)}, ended)

    def _observe(self, replaced: Array, rows: Array) -> tuple[Any, Info]:
        tables, seats, last = self._tables, self._seating.seats, self._last_seen
        seen = obs, actions = last or tables.empty(self._form, self._history)

        def write(rows: slice) -> None:
            part = {key: values[rows] for key, values in obs.items()}
            tables.part(rows).write(seats[rows], part, None if actions is None else actions[rows], bool(last))

        if self.threads == 1:
            tables.write(seats, obs, actions, bool(last))
        else:
            self._threads.share(write)
        self._masks, self._last_seen = obs["action_mask"].view(np.bool_).copy(), None if self._copy else seen
        self._waiting = True
        if self.render_mode == "human":
            self.render()
        info = self._info(self._about(obs, actions), replaced, rows)
        return obs["observation"] if self._form == "box" else dict(obs), info

    def _final(self, ended: Array, replaced: Array, scored: Array) -> Info:
        """What a same-step reset reports of the episodes that ended."""
        rows, final_obs = np.flatnonzero(ended), np.full(self.num_envs, None)
        tables = self._tables.take(rows)
        obs, actions = tables.empty(self._form, self._history)
        tables.write(self._seating.seats[rows], obs, actions)
        for row, *parts in zip(rows.tolist(), *obs.values(), strict=True):
            final_obs[row] = parts[0] if self._form == "box" else dict(zip(obs, parts, strict=True))
        spread = {key: values[ended.cumsum() - 1] for key, values in self._about(obs, actions).items()}
        final_info = self._info(spread, replaced, ended) | self._round_info(scored)
        return _reported({"final_obs": final_obs, "final_info": final_info}, ended)

    def render(self) -> tuple[Any, ...]:
        """Each table as its learner sees it."""
        self._require_match()
        return tuple(in_mode(self.render_mode, partial(self._subject, row)) for row in range(self.num_envs))

    def _subject(self, row: int) -> tuple[Game, int]:
        return Game.at(self._tables.take([row])), int(self._seating.seats[row])


def table_attribute(env: CallBreakVectorEnv, name: str) -> Any:
    """An attribute as one table has it, so a space has no batch axis."""
    return getattr(env, f"single_{name}" if name in ("observation_space", "action_space") else name)
