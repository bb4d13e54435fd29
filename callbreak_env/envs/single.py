"""The Gymnasium environment: one seat against bots. docs/gymnasium.md is its manual."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.envs import reset_options
from callbreak_env.envs.one_seat import HELPER, NO_LAST_ROUND, OneSeat
from callbreak_env.envs.one_seat import METADATA as METADATA
from callbreak_env.errors import IllegalActionError, whole_number
from callbreak_env.game.game import NO_REWARDS, EnvGame, Game
from callbreak_env.game.seating import ALL_BUT_LAST, ALWAYS, FORCED, LEARNER, NEVER
from callbreak_env.game.tables import ONE_SEAT_OPTIONS, is_given
from callbreak_env.render import in_mode


class CallBreakEnv(OneSeat, gymnasium.Env[Any, Any]):
    """One table, with the arguments of `OneSeat`."""

    _game: Game
    _own_seat, _terminated = 0, False

    @property
    def game(self) -> Game:
        """The match in play, with every hand in sight. A move tried on it does not reach the env."""
        return EnvGame(self._match)

    @property
    def _match(self) -> Game:
        self._require_match()
        return self._game

    def _keep_history(self) -> None:
        (self._game if self._waiting else self._tables).keep_history()

    def action_masks(self) -> Array:
        """True for each legal action."""
        game, seat = self._match, self._own_seat
        obs = game.observe_options(seat)[0] if self._tables.by_option else game.observe(seat)
        return obs["action_mask"].astype(np.bool_)

    def state(self) -> Array:
        """Every hand and the public play, from the learner's side: for a critic."""
        state: Array = self._tables.all_hands(self._seating.seats)[0]
        return state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else whole_number("seed", seed, 0)
        given = reset_options.checked(options, ONE_SEAT_OPTIONS)
        self._record.flush()
        plain = seed is None and not is_given(given)
        goes_on = plain and self._terminated and self._waiting and not self._game.over
        game = self._match if goes_on else self._new_match(seed, given)
        super().reset(seed=seed)
        self._let_others_move(game, NO_REWARDS, ALL_BUT_LAST)
        return self._observe(False)

    def _new_match(self, seed: int | None, options: Mapping[str, Any]) -> Game:
        tables = copy.copy(self._tables)  # the last match's `game` stays as it ended
        tables.reset(seed, options)
        self._seat(tables, np.ones(1, np.bool_), [options.get("seat")])
        self._tables, self._own_seat = tables, int(self._seating.seats[0])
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
            self._record.add(self._tables, self._players_at)
        obs, info = self._observe(replaced)
        if round_ended:
            info["round"] = {
                key: rows[0, self._own_seat].item() for key, rows in self._tables.last_round().items()
            }
        return obs, reward, self._terminated, False, info

    def _let_others_move(self, game: Game, paid: tuple[float, ...], skip: int) -> tuple[float, bool]:
        """Play on, from a move that `paid` so much, to the learner's next decision or the episode's end.
        Returns what the learner has earned, and whether a round ended.

        The vector env's loop gives the same moves, but its arrays take several times as long at one table."""
        tables, players, seating = self._tables, self._players, self._seating
        reward, round_ended, numbers = 0.0, False, seating.bots[0].tolist()
        self._waiting = self._terminated = False  # if a bot fails, the learner must not move in its place
        while True:
            if paid is not NO_REWARDS:
                reward, round_ended = reward + paid[self._own_seat], True
                self._terminated = self._by_round or game.over
                if self._terminated:
                    break
            number = numbers[game.turn]
            if number == LEARNER and (tables.by_option or HELPER in seating.phases):
                skips = np.array([skip if tables.by_option else NEVER])
                if due := seating.in_turn(tables, np.array([NO_LAST_ROUND]), skips):
                    number, action = due[0].item(), due[1].item()
            if number == LEARNER:
                break
            if number != FORCED:
                action = players.ask(number, tables).item()
            paid = game.step(action)
        self._game, self._waiting = game, True
        return reward, round_ended

    def _observe(self, replaced: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {"illegal_action": replaced, "seat": self._own_seat}
        info["opponents"] = self._lineups[0]
        if self._tables.by_option:
            obs, info["actions"] = self._match.observe_options(self._own_seat, self._history)
        else:
            obs = self._match.observe(self._own_seat, self._history, self._form == "packed")
        info["action_mask"] = obs["action_mask"].copy()
        return obs["observation"] if self._form == "box" else obs, info

    def render(self) -> Any:
        """The table as the learner sees it."""
        return in_mode(self.render_mode, lambda: (self._match, self._own_seat))
