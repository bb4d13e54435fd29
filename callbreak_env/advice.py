"""What a bot would do in a position given in ordinary card names, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, cast

import numpy as np

from callbreak_env.bots import Bot, BotSpec, make_bot
from callbreak_env.bots.base import TableBot
from callbreak_env.bots.lookup import PERSONALITIES
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.cards import ACTIONS, CALL_ZERO, CARDS, card_name, parse_cards
from callbreak_env.errors import IllegalActionError, as_integer, whole_number
from callbreak_env.kernel.table import Array, is_legal
from callbreak_env.position import MAX_TOTAL, Position
from callbreak_env.rules import RulesLike, as_rules, most_rounds
from callbreak_env.tables import observe, why_illegal


@dataclass(frozen=True)
class Advice:
    """A call is a number of tricks, and a card is a name such as `QS`."""

    action: int | str
    legal: tuple[int | str, ...]
    probabilities: tuple[float, ...]  # the policy's, for each of `legal`
    forecast: tuple[float, ...]  # the chances of ending the round with 0 to 13 tricks
    expected_tricks: float


def advise(
    hand: str | Iterable[str | int],
    *,
    seat: int = 0,
    opener: int = 0,
    calls: Sequence[int | None] = (None,) * 4,
    played: str | Iterable[str | int] = (),
    totals: Sequence[float] = (0,) * 4,
    round: int = 1,
    rules: RulesLike = None,
    bot: BotSpec = "hard",
) -> Advice:
    """Advice for the player in `seat`, who holds `hand` and is in turn.

    Seats are 0-3 clockwise, and `opener` called first this round. `calls` and `totals` go by seat, with
    None for a call not yet made or seen. `played` is every card of this round so far, in order. `round`
    counts from 1. A position that cannot arise raises a ValueError that names the cause.
    """
    return advice_at(read_position(hand, seat, opener, calls, played, totals, round, rules), make_bot(bot))


def read_position(
    hand: Any, seat: Any, opener: Any, calls: Any, played: Any, totals: Any, round: Any, rules: RulesLike
) -> Array:
    """The lone table that the arguments of `advise` describe."""
    rules = as_rules(rules)
    totals, limit = _by_seat("totals", totals), MAX_TOTAL * rules.score_scale
    for total in totals:
        if isinstance(total, bool) or not isinstance(total, Real) or not abs(cast(float, total)) <= limit:
            raise ValueError(
                f"a total must be a number of points from {-limit} to {limit}, not {total!r:.40}"
            )
    last = most_rounds(rules)
    return Position(
        rules=rules,
        seat=whole_number("seat", seat, 0, 3),
        opener=whole_number("opener", opener, 0, 3),
        hand=_cards("hand", hand),
        calls=[
            0 if call is None else whole_number("a call", call, 1, 13) for call in _by_seat("calls", calls)
        ],
        played=_cards("played", played),
        totals=[total / rules.score_scale for total in totals],
        round=whole_number("round", round, 1, last) - 1,
    ).table()


def _by_seat(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or len(values) != 4:
        raise ValueError(f"{name} must list four values, one a seat, not {values!r:.60}")
    return list(values)


def _cards(name: str, cards: Any) -> list[int]:
    if not isinstance(cards, Iterable):
        raise ValueError(f"{name} must list cards, as in 'AS 10h', not {cards!r:.60}")
    return parse_cards(cards)


def move_of(bot: Bot, table: Array) -> int:
    """The action that `bot` takes at a lone table, having seen only what the seat in turn knows."""
    if isinstance(bot, TableBot):
        return int(bot.decide(table)[0])
    answer = bot.act({key: rows[0] for key, rows in observe(table, table["turn"].copy()).items()})
    action = as_integer(answer)
    if action is None or not 0 <= action < ACTIONS or not is_legal(table[0], action):
        raise IllegalActionError(f"the bot broke the rules: {why_illegal(table[0], answer)}")
    return action


def advice_at(table: Array, bot: Bot) -> Advice:
    """A bot with no network puts all its probability on its move, and borrows the forecast of `hard`."""
    action = move_of(bot, table)
    legal = observe(table, table["turn"].copy())["action_mask"][0].nonzero()[0]
    judge = bot if isinstance(bot, NeuralBot) else cast(NeuralBot, make_bot("hard"))
    policy, forecast = (rows[0].astype(float) for rows in judge.advise(table))
    probabilities = policy[legal] if judge is bot else (legal == action).astype(float)
    return Advice(
        action=_plain(action),
        legal=tuple(map(_plain, legal.tolist())),
        probabilities=tuple(probabilities.round(6).tolist()),
        forecast=tuple(forecast.round(6).tolist()),
        expected_tricks=round(float(forecast @ np.arange(len(forecast))), 3),
    )


def _plain(action: int) -> int | str:
    return card_name(action) if action < CARDS else action - CALL_ZERO


def with_personality(spec: str, personality: str) -> str:
    """The spec of the same bot with this personality. An outside bot has none, and stays as it is."""
    name, _, style = spec.strip().rpartition(":")
    if "://" in spec:
        return spec
    return f"{name if name and style.lower() in PERSONALITIES else spec.strip()}:{personality}"
