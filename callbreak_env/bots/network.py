"""A user's network as a bot, whatever runs it: its view, its state, and checks on its output."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots.base import BotError, require_history
from callbreak_env.bots.neural import RatingBot
from callbreak_env.cards import ACTIONS
from callbreak_env.game.game import Game
from callbreak_env.game.history import SHAPES
from callbreak_env.game.memory import Memory, Seats
from callbreak_env.game.views import Views
from callbreak_env.observations.vector import SIZES
from callbreak_env.policy.proofs import sound_options
from callbreak_env.rules import Rules

HIDDEN, NEXT_HIDDEN = "hidden", "next_hidden"  # a recurrent network's further input and output
FLAGS = ("history_optional", "guarded", "forced_moves")  # of a `NetworkBot`, which its ONNX file remembers


class NetworkBot(RatingBot):
    """`inputs` are the keys of the view that the network takes, in order, and `size` is the length of the
    vector that it was built for, if that is known.

    With a `hidden_size`, it also takes a state, which is zeros when a match begins. That steps at a move with
    only one option if `forced_moves`: by default as in the one-seat envs, where the options view skips them.
    """

    title = "the network"  # in messages
    history_optional = False  # whether it was trained to play with none, too
    guarded = False  # whether it was trained under the mask of `policy.proofs`

    def __init__(
        self, inputs: tuple[str, ...], size: int | None, hidden_size: int, forced_moves: bool | None
    ) -> None:
        self.inputs, self.size, self.hidden_size = inputs, size, hidden_size
        self.remembers, self._memory = hidden_size > 0, Memory(hidden_size)
        self.forced_moves = "options" not in inputs if forced_moves is None else forced_moves

    @property
    def history(self) -> bool:  # type: ignore[override]
        return any(key in SHAPES for key in self.inputs)

    def run(self, view: Observation) -> tuple[Array, Array | None]:
        """The network's ratings for a batch of its view, shaped like the mask, and any next state."""
        raise NotImplementedError

    def views_of(self, obs: Mapping[str, Any]) -> Views:
        views = super().views_of(obs)
        require_history(obs, self.inputs, self.title, self)
        return views

    def view_of(self, views: Views) -> tuple[Observation, Array]:
        """What the network reads as a match begins, and the action behind each of its ratings, or -1."""
        if "options" in self.inputs:
            view, actions = views.observe_options(history=self.history)
        else:
            view = views.observe(history=self.history)
            view["observation"] = vectors_for(view["observation"], self.size)
            actions = np.where(view["action_mask"], np.arange(ACTIONS), -1)
        return view | {HIDDEN: np.zeros((len(views), self.hidden_size), np.float32)}, actions

    def rate(self, views: Views, seats: Seats | None = None) -> tuple[Array, Array]:
        view, actions = self.view_of(views)
        if seats is None or not self.remembers:
            ratings, _ = self.run(view)
        else:
            view[HIDDEN] = self._memory.read(seats)
            ratings, following = self.run(view)
            steps = (views.options()[1] > 1) | self.forced_moves
            self._memory.write(seats, np.where(steps[:, None], cast(Array, following), view[HIDDEN]))
        allowed = sound_options(views, actions) if self.guarded and "options" in self.inputs else actions >= 0
        ratings = np.where(allowed, ratings, -np.inf)  # a network may rule out some moves too, but not all
        if not np.isfinite(best := ratings.max(axis=1)).all():
            raise BotError(
                f"{self.title} rates legal moves as {'NaN' if np.isnan(best).any() else 'infinite'}: its "
                "training diverged, or it divides by zero or overflows. "
                "Check its weights and its forward pass"
            )
        return actions, ratings


def vectors_for(vectors: Array, size: int | None) -> Array:
    """Observation vectors for a network with `size` inputs, if that is known. Version 1 only adds columns
    that are 0 at a table of version 0, so a network built for it plays at both."""
    if size not in SIZES or size == vectors.shape[1]:
        return vectors
    if size < vectors.shape[1]:
        raise ValueError(
            f"the network was built for {size} inputs, and this observation has {vectors.shape[1]}: it is "
            "version 1, as the table has a rule that version 0 cannot show, or observation_version=1. "
            "Train on that version, or on the options view, which has one shape under all rules"
        )
    return np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))


def check_reads(bot: object, rules: Rules) -> None:
    """Refuse now, and not at its first move, a network whose vector has no room for these rules."""
    if isinstance(bot, NetworkBot):
        bot.view_of(Game(rules, seed=0).mover_view())
