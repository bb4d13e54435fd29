"""The Gymnasium environment: one seat against bots. docs/gymnasium.md is its manual."""

from __future__ import annotations

import copy
from typing import Any

import gymnasium
import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec
from callbreak_env.core.game import Game
from callbreak_env.core.seating import LEARNER
from callbreak_env.core.tables import Tables
from callbreak_env.envs import spaces
from callbreak_env.envs.opponents import Opponents, OpponentSeats
from callbreak_env.errors import choose, whole_number
from callbreak_env.records import Record, write_records
from callbreak_env.records.storage import PathLike, prepare_to_append
from callbreak_env.render import in_mode
from callbreak_env.rules import RulesLike

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
_LONE = np.zeros(1, np.int64)
NEEDS_RESET = "call reset() first: no match has begun, or a bot failed in the last one"


def space_for(observation: str) -> gymnasium.Space[Any]:
    """The observation space that the `observation` argument names."""
    space = spaces.observation_space()
    return space if choose("observation", observation, ("dict", "box")) == "dict" else space["observation"]


class CallBreakEnv(gymnasium.Env[Any, Any]):
    """The learner has `seat`, or one drawn each match. A step is its move and the bots' moves up to its next.

    `opponents` is one bot, three in play order, or a pool: a dict of weights, or a list of another length.
    `calls` or `plays` names a bot that takes over that phase of the learner's seat.
    `record` is a file to which every finished match is appended.
    """

    metadata = METADATA

    def __init__(
        self,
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
    ) -> None:
        self.metadata = copy.deepcopy(METADATA)
        self.render_mode = render_mode and choose("render_mode", render_mode, METADATA["render_modes"])
        self.observation_space, self.action_space = space_for(observation), spaces.action_space()
        self._tables = Tables(None, rules, reward, on_illegal)
        self._opponents = OpponentSeats(1, opponents, seat, calls, plays)
        self._record = None if record is None else prepare_to_append(record)
        self._game: Game | None = None
        self._seat = 0
        self.rules = self._tables.rules

    @property
    def game(self) -> Game:
        """The match in play, with every hand in sight. Clone it before stepping it yourself."""
        if self._game is None:
            raise gymnasium.error.ResetNeeded(NEEDS_RESET)
        return self._game

    def set_opponents(self, opponents: Opponents) -> None:
        """Play against these from the next match on."""
        self._opponents.set_opponents(opponents)

    def action_masks(self) -> Array:
        """True for each legal action."""
        return self.game.observe(self._seat)["action_mask"].astype(np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else whole_number("seed", seed, 0)
        tables = copy.copy(self._tables)  # the last match's `game` stays as it ended
        tables.reset(seed, options)
        super().reset(seed=seed)
        self._opponents.draw(tables, np.ones(1, np.bool_))
        self._tables, self._seat = tables, int(self._opponents.seating.seats[0])
        self._let_bots_move(Game.at(tables))
        return self._observe(False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        game = self.game
        paid, replaced = game.step_or_replace(action)
        reward = paid[self._seat] + self._let_bots_move(game)
        if game.over and self._record is not None:
            write_records(self._record, [Record.from_game(game, self._opponents.names(0))], append=True)
        obs, info = self._observe(replaced)
        return obs, reward, game.over, False, info

    def _let_bots_move(self, game: Game) -> float:
        """Play on to the learner's turn, and return what it earns meanwhile."""
        reward, view, numbers = 0.0, None, self._opponents.seating.bots[0].tolist()
        self._game = None  # if a bot fails, the learner must not move in its place
        bots, (caller, card_player) = self._opponents.bots, self._opponents.seating.phases
        while (seat := game.turn) is not None:
            number = numbers[seat]
            if number == LEARNER and caller != card_player:
                number = caller if game.calling else card_player
            if number == LEARNER:
                break
            view = self._tables.views(_LONE, view)
            reward += game.step(bots[number].moves(self._tables, _LONE, view, False).item())[self._seat]
        self._game = game
        return reward

    def _observe(self, replaced: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        obs = self.game.observe(self._seat)
        info = {"action_mask": obs["action_mask"].copy(), "illegal_action": replaced, "seat": self._seat}
        return obs if self.observation_space.shape is None else obs["observation"], info

    def render(self) -> Any:
        """The table as the learner sees it."""
        return in_mode(self.render_mode, lambda: (self.game, self._seat))
