"""What the cards played suggest, and the deals drawn from it."""

import itertools
from collections import Counter

import numpy as np
import pytest

from callbreak_env import BatchEnv, make_bot
from callbreak_env.core.rows import Views
from callbreak_env.kernel.sampler import sample_hands
from callbreak_env.kernel.table import TABLE, play
from callbreak_env.search.tells import TOUCHING, sample_by_tells, tells_of, waste_odds


def cards(*numbers):
    return sum(1 << number for number in numbers)


def after(*plays):
    """Seat 0 leads. Numbers under 13 are one side suit from its two up, and those from 39 are spades."""
    tables = np.zeros(1, TABLE)
    tables["step"], tables["direction"] = 4, 1
    for card in plays:
        play(tables[0], card)
    return tables[0]


def tables_at(step, count, rules="standard", bot="hard"):
    env, bot = BatchEnv(count, rules), make_bot(bot, 0)
    now = env.reset(seed=3)
    for _ in range(step):
        now = env.step(bot.act(now.obs))
    return env._tables.state


def drawn(table, count):
    hands = np.empty((count, 4), np.int64)
    sample_by_tells(table, 7, hands)
    return hands


def test_each_kind_of_play_points_at_the_cards_that_would_have_served():
    assert tells_of(after(4, 2, 8, 11)).tolist() == [
        [cards(3), 0, cards(0, 1, 2, 3)],
        [cards(1), cards(0, 1), cards(*range(5, 13))],
        [cards(7), 0, cards(5, 6, 7)],
        [cards(10), cards(9, 10), 0],
    ]
    assert tells_of(after(4, 15))[1].tolist() == [cards(14), 0, cards(13, 14, *range(39, 52))]


def test_a_seat_that_led_the_higher_of_touching_cards_gives_no_such_tell():
    touching = tells_of(after(12, 0, 2, 4, 11, 6))[:, 0]
    assert touching.tolist() == [0, 0, cards(1), cards(3), 0, cards(5)]


def test_deals_turn_up_in_proportion_to_their_odds():
    for table in tables_at(48, 6):
        me, tells, odds = table["turn"], tells_of(table), {}
        others = [seat for seat in range(4) if seat != me]
        hidden = [card for card in range(52) if any(table["hand"][others] >> card & 1)]
        for order in itertools.permutations(hidden):
            hands = table["hand"].copy()
            hands[others] = cards(*order[:2]), cards(*order[2:4]), cards(*order[4:])
            if not (hands & table["lacks"]).any():
                touching = np.count_nonzero(hands[table["players"][:44]] & tells[:, 0])
                odds[tuple(hands)] = waste_odds(table, hands[None])[0] * TOUCHING**touching
        counts = Counter(map(tuple, drawn(table, 20_000)))
        assert counts.keys() <= odds.keys()
        for deal, weight in odds.items():
            assert counts[deal] / 20_000 == pytest.approx(weight / sum(odds.values()), abs=0.015)


@pytest.mark.parametrize("bot", ["hard", "normal"])
def test_tells_place_the_unseen_cards_better_than_the_rules_alone(bot):
    errors = np.zeros(2)
    for table in tables_at(28, 40, bot=bot):
        uniform = np.empty((200, 4), np.int64)
        sample_hands(table, table["turn"], 7, uniform)
        for n, hands in enumerate((drawn(table, 200), uniform)):
            held, truth = (h[..., None] >> np.arange(52) & 1 for h in (hands, table["hand"]))
            errors[n] += ((held.mean(axis=0) - truth) ** 2).sum()
    assert errors[0] < 0.92 * errors[1]


def test_a_history_that_no_deal_fits_still_gives_whole_hands():
    view = Views.from_observation(BatchEnv(1).reset(seed=0).obs).state[0]
    view["lacks"] = cards(*range(52))
    hands = drawn(view, 50)
    assert (np.bitwise_count(hands) == 13).all()
    assert (hands.sum(axis=1) == cards(*range(52))).all()
