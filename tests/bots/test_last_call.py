"""The last round's call, which is priced by the match."""

import numpy as np
import pytest
import torch

from callbreak_env import BatchEnv, make_bot
from callbreak_env.game.views import Views
from callbreak_env.policy.calls import CALL_TEMPERATURE, call_prices
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.policy import Policy
from callbreak_env.policy.reward import WIN
from callbreak_env.rules import SCORINGS

RULES = ["standard", "big_call_score=13", "hidden_calls", "tiebreak=extra_round", "overtricks=nothing"]


def last_to_call(totals, calls, rules="standard", hands=300):
    """Seat 0, with each of so many hands, in a last round."""
    views = Views.from_observation(BatchEnv(hands, rules).reset(seed=0).obs)
    views.state["opener"], views.state["step"], views.state["round"] = 1, 3, views.state["rounds"] - 1
    views.state["totals"], views.state["calls"] = totals, (0, *calls)
    return views


def chances(*ending):
    """Of winning the match, by tricks won and call, from 1."""
    position = last_to_call(*ending, hands=1).observe_options()[0]["position"]
    return np.pad(call_prices(np, position, 1.0)[0] * CALL_TEMPERATURE / WIN, ((0, 0), (1, 0)))


def by_score(views):
    hard = Checkpoint.named("hard")
    return Policy(hard.architecture, hard.weights).choose(views) - 51


def test_hard_and_expert_call_more_where_only_that_passes_the_leader():
    views = last_to_call((100, 95, 20, 20), (3, 2, 3))  # a call of 2 is half a point short
    usual, calls = by_score(views), make_bot("hard").decide(views) - 51
    assert calls[usual == 2].tolist().count(3) > 10 and (calls[usual > 2] >= 3).all()
    assert np.array_equal(make_bot("expert").decide(views) - 51, calls)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("lead", [60, 85, 95, 105, 115])
def test_a_leader_does_not_raise_its_call_to_pass_one_that_cannot_be_made(rules, lead):
    views = last_to_call((lead, 0, 0, 0), (13, 2, 2), rules)
    assert (make_bot("hard").decide(views) - 51 <= by_score(views)).all()


def test_a_big_call_passes_a_leader_only_where_it_has_its_bonus():
    ending = (0, 90, 0, 0), (1, 1, 1)
    assert chances(*ending, "big_call_score=13")[8, 8] > 0.99 > 0.5 > chances(*ending)[8, 8]


def test_a_rivals_big_call_is_priced_with_its_bonus():
    ending = (100, 0, 0, 0), (8, 1, 1)
    assert chances(*ending)[1, 1] > 0.99 > 0.5 > chances(*ending, "big_call_score=13")[1, 1]


@pytest.mark.parametrize("tiebreak", ["shared", "extra_round"])
def test_a_tie_lies_halfway_between_a_loss_and_a_win(tiebreak):
    short, level, ahead = chances((100, 100, 0, 0), (3, 2, 2), f"overtricks=nothing,tiebreak={tiebreak}")[
        4, 2:5
    ]
    assert level == pytest.approx((short + ahead) / 2) and short < 0.3 and ahead > 0.99


def test_hidden_calls_are_not_read():
    one, other = (chances((100, 95, 20, 20), calls, "hidden_calls") for calls in ((1, 2, 3), (13, 8, 5)))
    assert np.array_equal(one, other)


def test_only_the_last_round_and_any_extra_one_are_priced_by_the_match():
    views, hard = last_to_call((100, 95, 20, 20), (3, 2, 3), "tiebreak=extra_round"), make_bot("hard")
    last = hard.decide(views)
    views.state["round"] = 6
    assert np.array_equal(hard.decide(views), last)
    views.state["round"] = 3
    assert np.array_equal(hard.decide(views) - 51, by_score(views))


@pytest.mark.parametrize("xp", [np, torch])
def test_the_prices_are_the_scores_of_the_rules(xp):
    views = Views.from_observation(BatchEnv(200, list(SCORINGS)).reset(seed=0).obs)
    prices = call_prices(xp, xp.asarray(views.observe_options()[0]["position"]), 0.5)
    tenths = {tuple(table) for table in np.rint(np.asarray(prices) * 10 * CALL_TEMPERATURE).reshape(200, -1)}
    assert tenths == {tuple(rules.scores[1:].T.ravel()) for rules in SCORINGS}
