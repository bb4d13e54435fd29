"""The bots that search, and the personalities."""

import numpy as np
import pytest

from callbreak_env import BatchEnv, Game, evaluate, make_bot
from callbreak_env.bots.built_in import SearchBot
from callbreak_env.bots.expert import ExpertBot
from callbreak_env.game.players import Turn
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Views
from callbreak_env.kernel.worth import expected_tricks
from callbreak_env.policy.beliefs import EASY, NORMAL, VARIED
from callbreak_env.policy.rollout import rollout_card, scratch, shipped_rollout
from callbreak_env.search.deals import likely_deals
from callbreak_env.search.lookahead import try_cards
from callbreak_env.search.playouts import GIVEN, Playouts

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
        actions = expert.decide(Views.from_observation(now.obs), Turn(deadline=0.0))
        assert actions.tolist() == hard.act(now.obs).tolist()
        now = env.step(actions)


def test_expert_leaves_the_calls_to_hard_and_searches_the_cards():
    env, hard, differs = BatchEnv(6), make_bot("hard"), []
    expert, now = ExpertBot(hard.network, 0, deals=64), env.reset(seed=2)
    for _ in range(56):
        actions = hard.act(now.obs)
        differs.append((expert.act(now.obs) != actions).any())
        now = env.step(actions)
    calls, opening, rest = np.split(differs, [4, 28])
    assert (calls.any(), opening.any(), rest.any()) == (False, True, True)


class Rollouts:
    def act(self, obs):
        return rollout_card(Views.from_observation(obs).state[0], shipped_rollout(), scratch())


@pytest.mark.parametrize(
    ("others", "kind"), [("hard", GIVEN), ("normal", NORMAL), ("easy", EASY), ("varied", VARIED + 7)]
)
@pytest.mark.parametrize("step", [5, 41])
def test_a_line_on_the_real_deal_is_worth_what_those_bots_score_from_their_own_views(others, kind, step):
    others, game = make_bot(others, 7), Game("rounds=1", seed=0)
    for _ in range(step):
        game.step(others.act(game.observe(game.turn)))
    mover, card = game.turn, Rollouts().act(game.observe(game.turn))
    deal = Playouts(game._tables.state, kind * (np.arange(4) != mover)[None], 0.0, given=others)
    value = try_cards(deal, np.array([[card]]))
    while not game.over:
        game.step((Rollouts() if game.turn == mover else others).act(game.observe(game.turn)))
    points = game.history[0].points
    assert value.item() == pytest.approx((4 * points[mover] - sum(points)) / 3)


def test_expert_reads_no_more_than_its_observation_shows():
    """The envs hand it a history with its own habits too."""
    tables, hard = Tables(3, history=True), make_bot("hard")
    tables.reset(5)
    for _ in range(56 + 8):
        tables.step(hard.decide(tables.views()))
    views = tables.views()
    moves = [ExpertBot(hard.network, 0, deals=16).decide(views)]
    views.history["habits"][np.arange(3), views.turn] = np.nan
    moves.append(ExpertBot(hard.network, 0, deals=16).decide(views))
    assert np.array_equal(*moves)


def test_a_high_call_makes_a_strong_hand_likelier():
    game = Game(seed=0, dealer=3)
    game.step(51 + 6)
    game.step(51 + 1)
    view = Views.from_observation(game.observe(2))
    worlds = likely_deals(view.state, 0, 300, 0)
    high, low = (np.mean([expected_tricks(hand) for hand in worlds["hand"][:, seat]]) for seat in (2, 3))
    assert high > low + 2
    seen = Views(worlds, view.version).observe()["observation"]
    assert (seen == game.observe(2)["observation"]).all()


@pytest.mark.slow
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
