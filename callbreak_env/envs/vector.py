"""`CallBreak-v0` natively batched: it gives what `SyncVectorEnv` would, but each bot moves at all its
tables at once."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec
from callbreak_env.core.game import Game
from callbreak_env.core.tables import Tables
from callbreak_env.envs import spaces
from callbreak_env.envs.opponents import Opponents, OpponentSeats
from callbreak_env.envs.single import METADATA, NEEDS_RESET, space_for
from callbreak_env.errors import IllegalActionError, choose, whole_number
from callbreak_env.records import Recorder
from callbreak_env.records.storage import PathLike
from callbreak_env.render import in_mode
from callbreak_env.rules import RulesLike

Info = dict[str, Any]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """A mode by its value, such as "SameStep", or its name, such as "same_step"."""
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = [known.name.lower() for known in AutoresetMode]
        return AutoresetMode[choose("autoreset_mode", mode, names).upper()]


class CallBreakVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` tables, with the arguments of `CallBreakEnv` and any of Gymnasium's autoreset modes."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "normal",
        rules: RulesLike = None,
        reward: str = "score",
        *,
        seat: int | None = None,
        calls: BotSpec | None = None,
        plays: BotSpec | None = None,
        observation: str = "dict",
        on_illegal: str = "replace",
        render_mode: str | None = None,
        record: PathLike | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self._tables = Tables(self.num_envs, rules, reward, on_illegal)
        self._opponents = OpponentSeats(self.num_envs, opponents, seat, calls, plays)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**copy.deepcopy(METADATA), "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode and choose("render_mode", render_mode, METADATA["render_modes"])
        self.single_observation_space = space_for(observation)
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._recorder = None if record is None else Recorder(record, self._tables, self._opponents.names)
        self.rules = self._tables.rules
        self._masks: Array | None = None  # None unless every table waits for the learner, or is over

    def set_opponents(self, opponents: Opponents) -> None:
        """Play against these from each table's next match on."""
        self._opponents.set_opponents(opponents)

    def action_masks(self) -> Array:
        """True for each legal action, (num_envs, 65)."""
        return self._require_match().copy()

    def _require_match(self) -> Array:
        if self._masks is None:
            raise gymnasium.error.ResetNeeded(NEEDS_RESET)
        return self._masks

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Table n gets `seed + n`, or its own from a list. `options["reset_mask"]` resets only some."""
        if not isinstance(options, Mapping | None):
            raise ValueError(f"options must be a dict, not {options!r:.100}")
        options, seeds = options or {}, self._seeds(seed)
        chosen = np.ones(self.num_envs, np.bool_)
        if "reset_mask" in options:
            self._require_match()
            chosen = np.asarray(options["reset_mask"])
            if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
                raise ValueError(f"reset_mask must be {self.num_envs} bools, one a table")
        if seed is None and self._tables.started and not options.keys() & {"hands", "dealer"}:
            self._tables.restart(chosen)
        else:
            self._tables.reset_each(chosen, seeds, options)
        if chosen.all() and seeds[0] is not None:
            super().reset(seed=seeds[0])
        self._opponents.draw(self._tables, chosen)
        self._advance(np.full(self.num_envs, -1))
        return self._observe(np.zeros(self.num_envs, np.bool_), chosen)

    def _seeds(self, seed: Any) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = whole_number("seed", seed, 0)
            return range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"give one seed, or {self.num_envs}, one a table, not {len(seed)}")
        return [None if each is None else whole_number("seed", each, 0) for each in seed]

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        self._require_match()
        over = self._tables.over
        if self.autoreset_mode is AutoresetMode.DISABLED and over.any():
            raise IllegalActionError(
                f"table {over.argmax()}: the match is over: call reset(options={{'reset_mask': terminated}})"
            )
        legal, replaced = self._tables.check(actions, ~over)
        if over.any():
            self._restart(over)
        rewards = self._advance(legal)
        terminated = self._tables.over
        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and terminated.any():
            final = self._final(terminated, replaced)
            replaced &= ~terminated
            self._restart(terminated)
            self._advance(np.full(self.num_envs, -1))
        obs, info = self._observe(replaced, np.ones(self.num_envs, np.bool_))
        return obs, rewards, terminated, np.zeros(self.num_envs, np.bool_), info | final

    def _restart(self, chosen: Array) -> None:
        self._tables.restart(chosen)
        self._opponents.draw(self._tables, chosen)

    def _advance(self, actions: Array) -> Array:
        """Play the learner's actions, -1 for none, then the bots' up to its turn. Returns its rewards."""
        self._masks = None  # if a bot fails, the learner must not move in its place
        rewards = self._play(actions)
        while (numbers := self._opponents.seating.in_turn(self._tables)).max() >= 0:
            actions = np.full(self.num_envs, -1)
            for number, bot in self._opponents.bots.items():
                if (rows := (numbers == number).nonzero()[0]).size:
                    actions[rows] = bot.moves(self._tables, rows, self._tables.views(rows), batched=True)
            rewards += self._play(actions)
        return rewards[np.arange(self.num_envs), self._opponents.seating.seats]

    def _play(self, actions: Array) -> Array:
        if self._recorder is not None:
            self._recorder.note(actions)
        return self._tables.step(actions)

    def _in_form(self, obs: dict[str, Array]) -> Any:
        return obs if isinstance(self.single_observation_space, gymnasium.spaces.Dict) else obs["observation"]

    def _info(self, masks: Array, replaced: Array, rows: Array) -> Info:
        """In Gymnasium's layout: `_key` marks the tables that report `key`, and the rest hold zeros."""
        info = {
            "action_mask": masks.copy() if rows.all() else masks * rows[:, None],
            "illegal_action": replaced & rows,
            "seat": self._opponents.seating.seats * rows,
        }
        return info | {f"_{key}": rows.copy() for key in info}

    def _observe(self, replaced: Array, rows: Array) -> tuple[Any, Info]:
        obs = self._tables.observe(self._opponents.seating.seats)
        self._masks = obs["action_mask"].view(np.bool_).copy()
        if self.render_mode == "human":
            self.render()
        return self._in_form(obs), self._info(obs["action_mask"], replaced, rows)

    def _final(self, ended: Array, replaced: Array) -> Info:
        """What a same-step reset reports of the matches that ended."""
        rows = np.flatnonzero(ended)
        vectors, masks = self._tables.take(rows).observe(self._opponents.seating.seats[rows]).values()
        final_obs = np.full(self.num_envs, None)
        for row, vector, mask in zip(rows.tolist(), vectors, masks, strict=True):
            final_obs[row] = self._in_form({"observation": vector, "action_mask": mask})
        final_info = self._info(np.zeros((self.num_envs, masks.shape[1]), np.int8), replaced, ended)
        return {
            "final_obs": final_obs,
            "_final_obs": ended.copy(),
            "final_info": final_info,
            "_final_info": ended.copy(),
        }

    def render(self) -> tuple[Any, ...]:
        """Each table as its learner sees it."""
        self._require_match()
        return tuple(in_mode(self.render_mode, partial(self._subject, row)) for row in range(self.num_envs))

    def _subject(self, row: int) -> tuple[Game, int]:
        return Game.at(self._tables.take([row])), int(self._opponents.seating.seats[row])
