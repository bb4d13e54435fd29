"""The bots that search, and the personalities."""

import math

import numpy as np
import pytest

from callbreak_env import BatchEnv, Game, evaluate, make_bot
from callbreak_env.bots.expert import ExpertBot
from callbreak_env.bots.search import SearchBot
from callbreak_env.core.rows import Views
from callbreak_env.kernel.worth import expected_tricks
from callbreak_env.search.beliefs import likely_deals
from callbreak_env.search.playouts import GuessedDeals

STRICT = "must_win,must_trump,hidden_calls,direction=anticlockwise,max_call=4"


def searchers():
    return SearchBot(0, deals=20), ExpertBot(make_bot("hard").network, 0, deals=8)


@pytest.mark.parametrize("rules", ["standard", STRICT])
def test_a_search_is_legal_and_sees_only_its_own_seat(rules):
    for bot in searchers():
        env = BatchEnv(2, rules)
        now = env.reset(seed=1)
        for _ in range(56):
            actions = bot.act(now.obs)
            assert actions.tolist() == bot.decide(env._tables.views()).tolist()
            assert actions[1] == bot.act({key: value[1] for key, value in now.obs.items()})
            now = env.step(actions)


def test_search_beats_the_player_that_it_improves():
    assert evaluate(SearchBot(0, deals=60), "normal", matches=60, seed=1).margin.low > 0


def test_with_no_time_expert_plays_as_hard_does():
    env, hard, expert = BatchEnv(4), make_bot("hard"), make_bot("expert", 0)
    now = env.reset(seed=2)
    for _ in range(56):
        actions = expert.decide_within(Views.from_observation(now.obs), 0.0)
        assert actions.tolist() == hard.act(now.obs).tolist()
        now = env.step(actions)


def test_expert_leaves_the_opening_tricks_to_hard_and_searches_the_rest():
    env, hard, differs = BatchEnv(6), make_bot("hard"), []
    expert, now = ExpertBot(hard.network, 0, deals=8), env.reset(seed=2)
    for _ in range(56):
        actions = hard.act(now.obs)
        differs.append((expert.act(now.obs) != actions).any())
        now = env.step(actions)
    calls, opening, rest = np.split(differs, [4, 20])
    assert (calls.any(), opening.any(), rest.any()) == (True, False, True)


@pytest.mark.parametrize(("others", "model"), [("hard", 0), ("normal", 1)])
def test_a_round_shows_which_model_fits_the_other_seats(others, model):
    hard, others = make_bot("hard"), make_bot(others)
    for seed in range(5):
        game = Game(seed=seed)
        for step in range(48):
            if step >= 36 and game.turn == 0:
                break
            game.step((others if game.turn else hard).act(game.observe(game.turn)))
        assert GuessedDeals(game._tables.state).likelihoods(hard.network, math.inf).argmax() == model


@pytest.mark.parametrize(("others", "rule_players"), [("hard", False), ("normal", True)])
def test_a_playout_of_the_real_deal_is_the_round_that_those_bots_play(others, rule_players):
    hard, others, game = make_bot("hard"), make_bot(others), Game("rounds=1", seed=0)
    mover, first = game.turn, np.array([hard.act(game.observe(game.turn))])
    end = GuessedDeals(game._tables.state).finish(hard.network, first, rule_players, math.inf)
    while not game.over:
        game.step((hard if game.turn == mover else others).act(game.observe(game.turn)))
    assert end.state["cards"].tolist() == game._tables.state["cards"].tolist()


def test_a_high_call_makes_a_strong_hand_likelier():
    game = Game(seed=0, dealer=3)
    game.step(51 + 6)
    game.step(51 + 1)
    view = Views.from_observation(game.observe(2))
    worlds, _ = likely_deals(view.state, 0, 300, 0)
    high, low = (np.mean([expected_tricks(hand) for hand in worlds["hand"][:, seat]]) for seat in (2, 3))
    assert high > low + 2
    seen = GuessedDeals(worlds, view.version).observe()["observation"]
    assert (seen == game.observe(2)["observation"]).all()


@pytest.mark.parametrize(
    ("level", "tables"), [("easy", 500), ("normal", 500), ("search", 100), ("hard", 500), ("expert", 25)]
)
def test_kiran_calls_higher_than_maya_and_pasang_lower(level, tables):
    obs = BatchEnv(tables).reset(seed=0).obs
    pasang, maya, kiran = (
        make_bot(f"{level}:{name}", 0).act(obs).mean() for name in ("pasang", "maya", "kiran")
    )
    assert pasang <= maya <= kiran
    assert kiran - pasang > 0.15


def test_a_personality_moves_a_call_by_one_at_most_even_in_a_lost_match():
    views = Views.from_observation(BatchEnv(300, "rounds=1").reset(seed=0).obs)
    views.state["totals"][100:], views.state["totals"][200:] = (0, 200, 200, 200), (200, 0, 0, 0)
    pasang, maya, kiran = (make_bot(f"hard:{name}").decide(views) for name in ("pasang", "maya", "kiran"))
    assert set(kiran - maya) == set(maya - pasang) == {0, 1}


@pytest.mark.parametrize("calls", [(13, 3, 2), (8, 8, 8), (13, 13, 13)])
def test_wild_calls_do_not_draw_a_wild_call_from_hard(calls):
    views = Views.from_observation(BatchEnv(300).reset(seed=0).obs)
    views.state["opener"], views.state["step"], views.state["calls"] = 1, 3, (0, *calls)
    assert make_bot("hard").decide(views).max() - 51 <= 8
