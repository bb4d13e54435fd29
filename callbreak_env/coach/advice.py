"""What a bot would do in a position given in ordinary card names, and what the other moves cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from callbreak_env.bots import BotSpec, make_bot
from callbreak_env.bots.coach import CoachBot
from callbreak_env.bots.custom import as_player
from callbreak_env.bots.lookup import hard_policy
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.searching import SearchingBot
from callbreak_env.cards import CALL_ZERO, CARDS, card_name
from callbreak_env.game.game import Round
from callbreak_env.game.players import Player, Turn
from callbreak_env.game.positions import read_position
from callbreak_env.game.recall import move_in
from callbreak_env.game.views import Views
from callbreak_env.rules import RulesLike


@dataclass(frozen=True)
class Advice:
    """A call is a number of tricks, and a card is a name such as `QS`."""

    action: int | str
    legal: tuple[int | str, ...]
    probabilities: tuple[float, ...]  # the policy's, for each of `legal`
    forecast: tuple[float, ...]  # the chances of ending the round with 0 to 13 tricks
    expected_tricks: float
    costs: tuple[float, ...] | None = None  # if asked for: the points that each of `legal` loses


def advise(
    hand: str | Iterable[str | int],
    *,
    seat: int = 0,
    opener: int = 0,
    calls: Sequence[int | None] = (None,) * 4,
    played: str | Iterable[str | int] = (),
    totals: Sequence[float] | None = None,
    round: int | None = None,
    earlier: Sequence[Mapping[str, Any] | Round] | None = None,
    rules: RulesLike = None,
    bot: BotSpec = "hard",
    costs: bool = False,
    opponents: str | None = None,
) -> Advice:
    """Advice for the player in `seat`, who holds `hand` and is in turn.

    Seats are 0-3 clockwise, and `opener` called first this round. `calls` and `totals` go by seat, with
    None for a call not yet made or seen. `played` is every card of this round so far, in order. `round`
    counts from 1. A position that cannot arise raises a ValueError that names the cause.

    `earlier` is the match's finished rounds, for a bot that reads history or remembers. Each is an item of
    `Game.history`, or a dict of its `calls` and its 52 cards `played`. `totals` and `round` then follow.

    With `costs`, the coach also says what each legal move loses against its own, as in the browser's review.
    A move that does not clearly lose points costs 0. `bot="coach"` gives that move, which is the browser's
    hint. `opponents` tells the coach the others' level: easy, normal or, by default, hard.
    """
    view = read_position(hand, seat, opener, calls, played, totals, round, rules, earlier)
    return advice_at(view, as_player(make_bot(bot, seed=0)), costs, opponents)


def advice_at(view: Views, bot: Player, costs: bool = False, opponents: str | None = None) -> Advice:
    """A bot with no network puts all its probability on its move, and borrows the forecast of `hard`."""
    coach = bot if isinstance(bot, CoachBot) else CoachBot(NeuralBot(hard_policy()))
    if opponents is not None:
        coach = coach.against(opponents)
        bot = coach if isinstance(bot, CoachBot) else bot
    action, legal = move_in(view, bot, Turn(steady=True)), view.observe()["action_mask"][0].nonzero()[0]
    base = bot.base if isinstance(bot, SearchingBot | CoachBot) else bot
    judge = base if isinstance(base, NeuralBot) else coach.base
    policy, forecast = (rows[0].astype(float) for rows in judge.network.predict(view, judge.boldness))
    probabilities = policy[legal] if judge is base else (legal == action).astype(float)
    return Advice(
        action=_plain(action),
        legal=tuple(map(_plain, legal.tolist())),
        probabilities=tuple(probabilities.round(6).tolist()),
        forecast=tuple(forecast.round(6).tolist()),
        expected_tricks=round(float(forecast @ np.arange(len(forecast))), 3),
        costs=tuple(coach.costs(view, legal).tolist()) if costs else None,
    )


def _plain(action: int) -> int | str:
    return card_name(action) if action < CARDS else action - CALL_ZERO
