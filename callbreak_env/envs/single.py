"""The Gymnasium environment: one seat against bots. docs/gymnasium.md is its manual."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec
from callbreak_env.bots.pool import Opponents
from callbreak_env.envs import reset_options, spaces
from callbreak_env.envs.opponents import HELPER, OpponentSeats, seat_number
from callbreak_env.errors import IllegalActionError, choose, whole_number
from callbreak_env.files import PathLike
from callbreak_env.game.game import NO_REWARDS, EnvGame, Game
from callbreak_env.game.seating import ALL_BUT_LAST, ALWAYS, FORCED, LEARNER, NEVER
from callbreak_env.game.tables import ONE_SEAT_OPTIONS, REWARDS, Tables, is_given
from callbreak_env.records.storage import RecordFile
from callbreak_env.render import in_mode
from callbreak_env.rules import MixedRules

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
EPISODES = ("match", "round")
NO_LAST_ROUND = 127  # past any match's end
NEEDS_RESET = "call reset() first: no match has begun, or a bot failed in the last one"


def is_by_round(episode: str, reward: str) -> bool:
    """With "auto", an episode is as short as the reward allows: "win" pays only when a match ends."""
    if choose("episode", episode, (*EPISODES, "auto")) == "auto":
        return choose("reward", reward, REWARDS) != "win"
    return choose("episode", episode, EPISODES) == "round"


class CallBreakEnv(gymnasium.Env[Any, Any]):
    """The learner has `seat`, or one drawn each match. A step is its move and the bots' moves up to its next.

    `opponents` is one bot, three in play order, or a `Pool` of them.
    `calls` or `plays` names a bot that takes over that phase of the learner's seat.
    In the options view, the learner's forced moves are made for it.
    `history` adds `moves` and `habits`, and every match draws its start from any `starts`.
    `record` is a file to which every finished match is appended.
    """

    metadata = METADATA

    def __init__(
        self,
        opponents: Opponents = "normal",
        rules: MixedRules = None,
        reward: str = "score",
        *,
        seat: int | None = None,
        calls: BotSpec | None = None,
        plays: BotSpec | None = None,
        observation: str = "dict",
        episode: str = "match",
        observation_version: int | None = None,
        history: bool = False,
        starts: Sequence[Any] | None = None,
        on_illegal: str = "replace",
        render_mode: str | None = None,
        record: PathLike | None = None,
    ) -> None:
        self.metadata = copy.deepcopy(METADATA)
        self.render_mode = render_mode and choose("render_mode", render_mode, METADATA["render_modes"])
        self._form = choose("observation", observation, spaces.FORMS)
        self._by_round = is_by_round(episode, reward)
        self._opponents = OpponentSeats(None, opponents, seat, calls, plays)
        rules = self._opponents.rules_for(rules)
        self._tables = Tables(
            None, rules, reward, on_illegal, observation_version, self._form == "options", history, starts
        )
        self.observation_space = spaces.observation_space(self._form, self._tables.version, history)
        self.action_space, self.state_space = spaces.action_space(self._form), spaces.state_space()
        self._opponents.check_starts(self._tables)
        self._history = history
        if self._opponents.want_history:
            self._tables.keep_history()
        self._record = RecordFile(record, self._tables)
        self._game: Game | None = None
        self._seat, self._terminated = 0, False
        self.rules = self._tables.rules

    def __repr__(self) -> str:
        shape = {"observation": self._form, "episode": EPISODES[self._by_round]}
        return f"CallBreakEnv({self._tables.describe(**shape, opponents=self._opponents.on_offer)})"

    @property
    def game(self) -> Game:
        """The match in play, with every hand in sight. A move tried on it does not reach the env."""
        return EnvGame(self._match)

    @property
    def _match(self) -> Game:
        if self._game is None:
            raise gymnasium.error.ResetNeeded(NEEDS_RESET)
        return self._game

    def set_opponents(self, opponents: Opponents) -> None:
        """Play against these from the next match on."""
        self._opponents.set_opponents(opponents)
        if self._opponents.want_history:
            (self._game or self._tables).keep_history()

    def opponents_at(self, table: int = 0) -> tuple[str, ...]:
        """The names of this match's opponents, in play order from the learner."""
        if self._game is None:
            raise gymnasium.error.ResetNeeded(NEEDS_RESET)
        names: tuple[str, ...] = self._opponents.lineups[whole_number("table", table, 0, 0)]
        return names

    def close(self) -> None:
        self._opponents.players.close()
        self._record.flush()

    def action_masks(self) -> Array:
        """True for each legal action."""
        game, seat = self._match, self._seat
        obs = game.observe_options(seat)[0] if self._tables.by_option else game.observe(seat)
        return obs["action_mask"].astype(np.bool_)

    def state(self) -> Array:
        """Every hand and the public play, from the learner's side: for a critic."""
        state: Array = self._tables.all_hands(self._opponents.seating.seats)[0]
        return state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else whole_number("seed", seed, 0)
        given = reset_options.checked(options, ONE_SEAT_OPTIONS)
        self._record.flush()
        plain = seed is None and not is_given(given)
        goes_on = plain and self._terminated and self._game is not None and not self._game.over
        game = self._match if goes_on else self._new_match(seed, given)
        super().reset(seed=seed)
        self._let_others_move(game, NO_REWARDS, ALL_BUT_LAST)
        return self._observe(False)

    def _new_match(self, seed: int | None, options: Mapping[str, Any]) -> Game:
        tables = copy.copy(self._tables)  # the last match's `game` stays as it ended
        tables.reset(seed, options)
        asked = seat_number(options.get("seat"))
        self._record.check(tables)
        if tables.placed[0]:
            self._opponents.seating.check(tables, tables.placed, asked)
        self._opponents.draw(tables, np.ones(1, np.bool_), asked)
        self._tables, self._seat = tables, int(self._opponents.seating.seats[0])
        return Game.at(tables)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self._record.step(self._step, action)

    def _step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        game = self._match
        if self._terminated and not game.over:
            raise IllegalActionError("the round is over: call reset() to go on to the next")
        paid, replaced = game.step_or_replace(action)
        reward, round_ended = self._let_others_move(game, paid, ALWAYS)
        if game.over:
            self._record.add(game, self._opponents.names(0))
        obs, info = self._observe(replaced)
        if round_ended:
            info["round"] = {
                key: rows[0, self._seat].item() for key, rows in self._tables.last_round().items()
            }
        return obs, reward, self._terminated, False, info

    def _let_others_move(self, game: Game, paid: tuple[float, ...], skip: int) -> tuple[float, bool]:
        """Play on, from a move that `paid` so much, to the learner's next decision or the episode's end.
        Returns what the learner has earned, and whether a round ended.

        The vector env's loop gives the same moves, but its arrays take several times as long at one table."""
        tables, players, seating = self._tables, self._opponents.players, self._opponents.seating
        reward, round_ended, numbers = 0.0, False, seating.bots[0].tolist()
        self._game, self._terminated = None, False  # if a bot fails, the learner must not move in its place
        while True:
            if paid is not NO_REWARDS:
                reward, round_ended = reward + paid[self._seat], True
                self._terminated = self._by_round or game.over
                if self._terminated:
                    break
            number = numbers[game.turn]
            if number == LEARNER and (tables.by_option or HELPER in seating.phases):
                skips = np.array([skip if tables.by_option else NEVER])
                number, action = map(
                    int, np.concatenate(seating.in_turn(tables, np.array([NO_LAST_ROUND]), skips))
                )
            if number == LEARNER:
                break
            if number != FORCED:
                action = players.ask(number, tables).item()
            paid = game.step(action)
        self._game = game
        return reward, round_ended

    def _observe(self, replaced: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {"illegal_action": replaced, "seat": self._seat}
        info["opponents"] = self._opponents.lineups[0]
        if self._tables.by_option:
            obs, info["actions"] = self._match.observe_options(self._seat, self._history)
        else:
            obs = self._match.observe(self._seat, self._history, self._form == "packed")
        info["action_mask"] = obs["action_mask"].copy()
        return obs["observation"] if self._form == "box" else obs, info

    def render(self) -> Any:
        """The table as the learner sees it."""
        return in_mode(self.render_mode, lambda: (self._match, self._seat))
