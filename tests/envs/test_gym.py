"""CallBreak-v0: one seat against bots."""

import copy
import pickle
import random
from collections import Counter

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import callbreak_env
from callbreak_env import Game, IllegalActionError, Rules, View, make_bot
from callbreak_env.envs import register

NORMAL = make_bot("normal")
HANDS = np.arange(52).reshape(13, 4).T


def make(**options):
    return gymnasium.make("callbreak_env:CallBreak-v0", **options).unwrapped


class Caller:
    """Shows where it sits by its call."""

    def __init__(self, call):
        self.call = call

    def act(self, obs):
        mask = obs["action_mask"]
        return np.where(mask[..., 52], 51 + self.call, mask.argmax(axis=-1))


def play_on(env, obs):
    steps = [env.step(NORMAL.act(obs))]
    while not steps[-1][2]:
        steps.append(env.step(NORMAL.act(steps[-1][0])))
    return steps


def play_match(env, **reset):
    return play_on(env, env.reset(**reset)[0])


def calls_after_the_learner(env, **reset):
    steps = play_match(env, **reset)
    return View.from_observation(steps[-1][0]).calls[1:]


@pytest.mark.filterwarnings("ignore:.*lowest legal action")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "box", "opponents": "random"},
        {"opponents": {"easy": 1, "hard": 2}, "calls": "normal", "rules": "tournament"},
        {"plays": "random", "seat": 2},
    ],
)
def test_gymnasium_checker_passes(options):
    check_env(make(**options))


def test_registering_twice_is_silent(recwarn):
    register()
    assert gymnasium.spec("CallBreak-v0").vector_entry_point and not recwarn


def test_pettingzoo_registry_makes_the_aec_env():
    env = pettingzoo.make("aec", "callbreak_env/callbreak_v0", rules="stars", max_cycles=10)
    assert type(env) is type(callbreak_env.env()) and env.rules.must_beat


@pytest.mark.parametrize("rules", ["standard", "stars,hidden_calls", "tournament,direction=anticlockwise"])
def test_it_is_the_game_that_the_seed_deals(rules):
    env, game, easy = make(opponents="easy", rules=rules), Game(rules, seed=np.int64(3)), make_bot("easy")
    obs, info = env.reset(seed=np.array(3))
    seat, total = info["seat"], 0.0
    while not game.over:
        if game.turn != seat:
            game.step(easy.act(game.observe(game.turn)))
            continue
        assert data_equivalence(obs, game.observe(seat), exact=True) and obs in env.observation_space
        assert (obs["action_mask"] == info["action_mask"]).all()
        assert (obs["action_mask"] == env.action_masks()).all()
        game.step(NORMAL.act(obs))
        obs, reward, terminated, truncated, info = env.step(NORMAL.act(obs))
        total += reward
    assert terminated and not truncated and obs in env.observation_space and not obs["action_mask"].any()
    assert total == pytest.approx(game.totals[seat]) and env.game.history == game.history


def test_each_reward_sums_to_what_it_names():
    for reward in ("score", "margin", "win"):
        env = make(reward=reward, seat=1, rules=Rules(score_scale=10))
        paid = sum(step[1] for step in play_match(env, seed=0))
        totals, winners = env.game.totals, env.game.winners
        expected = {
            "score": totals[1],
            "margin": totals[1] - (sum(totals) - totals[1]) / 3,
            "win": (1 in winners) / len(winners) - 0.25,
        }
        assert paid == pytest.approx(expected[reward])


def test_the_seat_is_fixed_or_drawn_each_match():
    fixed, drawn = make(seat=2), make()
    drawn.reset(seed=0)
    assert {fixed.reset(seed=seed)[1]["seat"] for seed in range(20)} == {2}
    pairs = Counter((drawn.reset()[1]["seat"], drawn.game.dealer) for _ in range(800))
    assert len(pairs) == 16 and min(pairs.values()) > 25


@pytest.mark.parametrize("direction", ["clockwise", "anticlockwise"])
def test_three_opponents_sit_in_play_order(direction):
    env = make(opponents=[Caller(5), Caller(6), Caller(7)], rules=Rules(rounds=1, direction=direction))
    assert {calls_after_the_learner(env, seed=seed) for seed in range(8)} == {(5, 6, 7)}


@pytest.mark.parametrize(
    ("pool", "share"), [({Caller(5): 3, Caller(9): 0, Caller(6): 1}, 0.75), ([Caller(5), Caller(6)], 0.5)]
)
def test_a_pool_is_drawn_from_by_weight_for_each_seat(pool, share):
    env = make(opponents=pool, rules="rounds=1")
    calls = np.array([calls_after_the_learner(env, seed=seed) for seed in range(100)])
    assert set(calls.flat) == {5, 6} and (calls == 5).mean() == pytest.approx(share, abs=0.08)
    assert (calls[:, 0] != calls[:, 1]).any()


def test_swapped_opponents_sit_down_at_the_next_match():
    env = make(opponents=Caller(5), rules="rounds=2")
    obs, _ = env.reset(seed=0)
    for call in (8, 7, 6):
        env.set_opponents(Caller(call))
    with pytest.raises(ValueError, match="Did you mean 'normal'"):
        env.set_opponents("norml")
    assert len(env._players.by_number) == 2  # old ones do not pile up
    assert View.from_observation(play_on(env, obs)[-1][0]).calls[1:] == (5, 5, 5)
    assert calls_after_the_learner(env) == (6, 6, 6)


def test_a_phase_can_be_handed_to_a_bot():
    whole = play_match(make(), seed=4)
    cards, calls = play_match(make(calls="normal"), seed=4), play_match(make(plays="normal"), seed=4)
    assert (len(whole), len(cards), len(calls)) == (70, 65, 5)
    assert not any(step[0]["action_mask"][52:].any() for step in cards)
    assert not any(step[0]["action_mask"][:52].any() for step in calls)
    paid = [[step[1] for step in steps if step[1]] for steps in (whole, cards, calls)]
    assert paid[0] == paid[1] == paid[2]
    assert View.from_observation(play_match(make(calls=Caller(9)), seed=4)[-1][0]).calls[0] == 9


def test_the_box_observation_is_the_vector_alone():
    box, full = make(observation="box"), make()
    assert box.observation_space == full.observation_space["observation"]
    assert (box.reset(seed=1)[0] == full.reset(seed=1)[0]["observation"]).all()


def test_an_illegal_action_is_replaced_flagged_and_warned_of_once():
    env, twin = make(), make()
    env.reset(seed=0)
    obs, _ = twin.reset(seed=0)
    with pytest.warns(UserWarning, match="action mask") as caught:
        for action in (0, 10**9):
            replaced, legal = env.step(action), twin.step(obs["action_mask"].argmax())
            obs = legal[0]
            assert replaced[4]["illegal_action"] and not legal[4]["illegal_action"]
            assert data_equivalence(replaced[0], obs, exact=True)
    assert len(caught) == 1


def test_a_refused_action_or_reset_changes_nothing():
    env = make(on_illegal="raise", opponents="random")
    obs, _ = env.reset(seed=0)
    for action in (0, -1, 65, 10**9, 53.0, True, None, "53"):
        with pytest.raises(IllegalActionError):
            env.step(action)
    for reset in ({"seed": -1}, {"seed": 1, "options": {"dealer": 4}}):
        with pytest.raises(ValueError):
            env.reset(**reset)
    assert data_equivalence(play_on(env, obs), play_match(make(opponents="random"), seed=0), exact=True)
    with pytest.raises(IllegalActionError, match="match is over"):
        env.step(52)


def test_a_seeded_reset_equals_a_fresh_env():
    env = make(opponents=["random", "easy"])
    env.reset(seed=9, options={"hands": HANDS, "dealer": 1, "unknown": 1})
    assert env.game.hands == tuple(map(tuple, HANDS)) and env.game.dealer == 1
    env.step(np.int32(53))
    random.random(), np.random.random()
    fresh = make(opponents=["random", "easy"])
    for seed in (0, None):
        assert data_equivalence(play_match(env, seed=seed), play_match(fresh, seed=seed), exact=True)


@pytest.mark.parametrize("steps", [0, 6, 69])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike_and_apart(steps, duplicate):
    env = make(opponents={"random": 1, "easy": 1}, reward="margin", rules="stars")
    obs, _ = env.reset(seed=2)
    for _ in range(steps):
        obs = env.step(NORMAL.act(obs))[0]
    twin = duplicate(env)
    assert data_equivalence(*(play_on(each, obs) + play_match(each) for each in (env, twin)), exact=True)


def test_returned_arrays_are_the_callers_own():
    env = make(on_illegal="raise")
    obs, info = env.reset(seed=0)
    obs["action_mask"][:] = 1
    env.action_masks()[:] = True
    assert not info["action_mask"][0] and not env.action_masks()[0]
    with pytest.raises(IllegalActionError):
        env.step(0)


def test_a_failing_bot_is_named_and_the_learner_never_moves_for_it():
    def cheat(obs):
        return 53

    def crash(obs):
        raise KeyError("oops")

    env = make(opponents=cheat, seat=0)
    env.reset(seed=0, options={"dealer": 3})
    env.step(53)
    with pytest.raises(IllegalActionError, match=r"the bot cheat made an illegal move: .*the calls are over"):
        env.step(env.action_masks().argmax())
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    with pytest.raises(KeyError, match="raised by the bot crash"):
        play_match(make(opponents=crash))
    with pytest.raises(IllegalActionError, match="None is not an action"):
        play_match(make(opponents=lambda obs: None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": []}, "opponents is empty"),
        ({"opponents": {"easy": 0}}, "not all 0"),
        ({"opponents": {"easy": -1, "normal": 2}}, "0 or more"),
        ({"opponents": {"easy": float("nan")}}, "weights"),
        ({"opponents": {"easy": "1"}}, "weights"),
        ({"opponents": 3}, "not a bot"),
        ({"seat": 4}, "from 0 to 3"),
        ({"calls": "easy", "plays": "easy"}, "nothing to do"),
        ({"observation": "flat"}, "dict, box"),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


def test_rendering_shows_the_learners_hand_alone(capsys):
    env = make(render_mode="ansi")
    env.reset(seed=0)
    assert env.render().count("13 cards") == 3
    make(render_mode="human").reset(seed=0)
    assert capsys.readouterr().out.strip() == env.render()
