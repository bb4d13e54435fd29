"""A player who follows every hint of the coach."""

import copy
from typing import Self

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.searching import AT_ONCE
from callbreak_env.errors import choose
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views, option_of
from callbreak_env.policy.calls import CALL_TEMPERATURE
from callbreak_env.policy.policy import leaning
from callbreak_env.search.judgement import OPPONENTS, Trial, call_worths, charged, in_hundredths, stages


class CoachBot(Player):
    """It takes the other three for `hard`, unless `against` tells it their level."""

    slow = history = True  # it also plays with no history

    def __init__(self, base: NeuralBot) -> None:
        self.base, self.opponents = base, "hard"

    def against(self, opponents: str) -> Self:
        """The same coach, at a table of `easy`, `normal` or `hard`."""
        coach = copy.copy(self)
        coach.opponents = choose("level of opponents", opponents, OPPONENTS)
        return coach

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        options, counts = views.options()
        moves, stage = options[:, 0].copy(), stages(views) * ((counts > 1) & ~views.calling)
        if len(rows := np.flatnonzero(views.calling)):
            moves[rows] = options[rows, self._call_worths(views.views(rows)).argmax(axis=1)]
        for each in np.unique(stage[stage != 0]):
            alike = np.flatnonzero(stage == each)
            for rows in np.split(alike, range(AT_ONCE, len(alike), AT_ONCE)):
                some = views.views(rows)
                moves[rows] = Trial(some, self.opponents).best(self.base.logits(some))
        return moves

    def costs(self, view: Views, actions: Array) -> Array:
        """The points that each of a lone view's legal `actions` loses against the coach's move, times the
        rules' `score_scale`. It is 0 for one that is no mistake."""
        options, (count,) = view.options()
        if count == 1:
            return np.zeros(len(actions))
        if view.calling[0]:
            worths = self._call_worths(view)[0, :count]
            losses = in_hundredths(worths.max() - worths)
        else:
            trial = Trial(view, self.opponents)
            cards = np.append(trial.best(self.base.logits(view)), options[0, :count])
            losses = trial.losses(np.arange(1), cards[None])[0, 1:]
        costs: Array = charged(view, losses)[option_of(options, actions)]
        return costs

    def _call_worths(self, views: Views) -> Array:
        calls, worths = call_worths(views, self.base.network)
        return worths + CALL_TEMPERATURE * self.base.boldness * leaning(calls, worths)
