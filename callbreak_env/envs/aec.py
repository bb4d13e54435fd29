"""The PettingZoo AEC environment. docs/environment.md is its manual."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from pettingzoo import AECEnv

from callbreak_env.arrays import Array
from callbreak_env.cards import OPTIONS
from callbreak_env.envs import reset_options, spaces
from callbreak_env.errors import IllegalActionError, choose, unknown, whole_number
from callbreak_env.files import PathLike
from callbreak_env.game.game import NO_REWARDS, EnvGame, Game
from callbreak_env.game.tables import Tables
from callbreak_env.records.storage import RecordFile
from callbreak_env.render import in_mode
from callbreak_env.rules import MixedRules

AGENTS = ("player_0", "player_1", "player_2", "player_3")
_SEATS = {agent: seat for seat, agent in enumerate(AGENTS)}


class CallBreakAEC(AECEnv):  # type: ignore[misc]
    """`player_0` to `player_3` play one match. `record` is a file to which every finished one is appended.
    `max_cycles` truncates a match after so many moves of each seat.

    It makes its own checks, so it needs none of PettingZoo's wrappers."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": "callbreak_v0",
        "render_modes": ["ansi", "human", "rgb_array"],
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: MixedRules = None,
        reward: str = "score",
        render_mode: str | None = None,
        on_illegal: str = "raise",
        record: PathLike | None = None,
        *,
        observation: str = "dict",
        observation_version: int | None = None,
        history: bool = False,
        max_cycles: int | None = None,
    ) -> None:
        super().__init__()
        self.metadata = copy.deepcopy(self.metadata)
        self.render_mode = render_mode and choose("render_mode", render_mode, self.metadata["render_modes"])
        self._form = form = choose("observation", observation, spaces.FORMS)
        self._tables = Tables(
            None, rules, reward, on_illegal, observation_version, form == "options", history
        )
        self._history = history
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1)
        self._record = RecordFile(record)
        self._game: Game | None = None
        self.rules = self._tables.rules
        self.possible_agents = list(AGENTS)
        self.observation_spaces = {
            agent: spaces.observation_space(form, self._tables.version, history) for agent in AGENTS
        }
        self.action_spaces = {agent: spaces.action_space(form) for agent in AGENTS}
        self.state_space = spaces.state_space()

    def __getattr__(self, name: str) -> Any:
        if name in ("agents", "agent_selection", "rewards", "terminations", "truncations", "infos"):
            raise AttributeError(f"call reset() before using {name}")
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"CallBreakAEC({self._tables.describe(observation=self._form)})"

    @property
    def game(self) -> Game:
        """The match in play, with every hand in sight. A move tried on it does not reach the env."""
        return EnvGame(self._match)

    @property
    def _match(self) -> Game:
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        tables = copy.copy(self._tables)  # the last match's `game` stays as it ended
        tables.reset(seed, reset_options.checked(options))
        self._record.check(tables)
        self._tables, self._game = tables, Game.at(tables)
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos = {agent: self._info(agent, False) for agent in AGENTS}
        self.agent_selection = AGENTS[self._game.turn or 0]
        self._skip_agent_selection = None
        self._paid, self._moves = False, 0
        if self.render_mode == "human":
            self.render()

    def _info(self, agent: str, replaced: bool) -> dict[str, Any]:
        info: dict[str, Any] = {"illegal_action": replaced} if self._tables.on_illegal == "replace" else {}
        if self._form == "box":
            info["action_mask"] = self._match.observe(_SEATS[agent])["action_mask"]
        elif self._form == "options":
            in_turn = self._match.turn == _SEATS[agent]
            info["actions"] = self._tables.options()[0][0] if in_turn else np.full(OPTIONS, -1)
        return info

    def observe(self, agent: str) -> Any:
        if agent not in _SEATS:
            raise unknown("agent", agent, AGENTS)
        game, form = self._game or self._match, self._form  # quicker than the property alone
        if form == "options":
            return game.observe_options(_SEATS[agent], self._history)[0]
        obs = game.observe(_SEATS[agent], self._history, form == "packed")
        return obs["observation"] if form == "box" else obs

    def state(self) -> Array:
        """Every hand and the public play, from the side of the seat in turn: for a critic."""
        state: Array = self._tables.all_hands()[0]
        return state

    def step(self, action: int | None) -> None:
        game = self._game or self._match
        agent = self.agent_selection
        if game.turn is None or self.truncations[agent] or self.terminations[agent]:
            if not self.agents:
                raise IllegalActionError("the match is over: call reset() to start a new one")
            if action is not None:
                raise IllegalActionError(f"the match is over for {agent}: step with None")
            self._was_dead_step(None)
            return
        if self._record.path and sum(game.won) == 12:  # saved first, so that a failed write can be retried
            Game.at(ending := copy.copy(self._tables)).step_or_replace(action)
            self._record.add(ending)
        paid, replaced = game.step_or_replace(action)
        self.infos[agent] = self._info(agent, replaced)
        self._cumulative_rewards[agent] = 0.0
        if self._paid or paid is not NO_REWARDS:
            self._paid = paid is not NO_REWARDS
            self.rewards = dict(zip(AGENTS, paid, strict=True))
            self._accumulate_rewards()
        turn = game.turn
        if turn is None:
            self.terminations = dict.fromkeys(AGENTS, True)
        elif self.max_cycles:
            self._moves += 1
            if self._moves == 4 * self.max_cycles:
                self.truncations = dict.fromkeys(AGENTS, True)
        self.agent_selection = mover = AGENTS[turn or 0]
        if self._form in ("box", "options"):
            self.infos[mover] = self._info(mover, self.infos[mover].get("illegal_action", False))
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """The table as the selected agent sees it."""
        return in_mode(self.render_mode, lambda: (self._match, _SEATS[self.agent_selection]))

    def close(self) -> None:
        """There is nothing to release."""


env = raw_env = CallBreakAEC
