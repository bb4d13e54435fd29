"""The AEC env: PettingZoo's own tests, and the faults that similar envs have had."""

import copy
import itertools
import pickle
import random

import numpy as np
import pytest
import reference
from pettingzoo.test import api_test, seed_test
from playing import MIXED_DEAL, SUITS_DEAL, random_actions, same

import callbreak_env
from callbreak_env import IllegalActionError, Rules
from callbreak_env.rules import PRESETS

NOT_ACTIONS = [
    -1,
    65,
    10**9,
    2**64 + 52,
    52.0,
    np.float32(52),
    True,
    np.True_,
    None,
    "52",
    [52],
    np.array([52]),
]


def started(seed=0, options=None, **settings):
    env = callbreak_env.env(**{"rules": "rounds=2", **settings})
    env.reset(seed=seed, options=options)
    return env


def play(env, steps=None, seed=0):
    """Play at random, to the end or for `steps`. Returns all that the env showed."""
    rng, shown = np.random.default_rng(seed), []
    for agent in itertools.islice(env.agent_iter(), steps):
        shown.append((agent, *env.last()))
        env.step(None if env.terminations[agent] else random_actions(shown[-1][1], rng))
    return shown


def snapshot(env):
    seen = [env.observe(agent) for agent in env.possible_agents]
    return copy.deepcopy([env.agent_selection, env.last(), env.rewards, env.infos, seen, env.game.hands[0]])


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test.api_test")  # it frowns on any Dict space
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoo_conformance(preset):
    api_test(callbreak_env.env(preset), num_cycles=300)
    seed_test(lambda: callbreak_env.raw_env(preset), num_cycles=300)


@pytest.mark.parametrize("steps", [2, 30, 112, 114], ids=["calling", "mid-trick", "end", "half-drained"])
@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike_and_apart(twin_of, steps):
    env = started()
    play(env, steps)
    twin, before, told = twin_of(env), snapshot(env), []
    for one in (twin, env):
        assert same(snapshot(one), before)
        rest = play(one)
        one.reset()
        told.append(rest + play(one))
    assert same(*told)


@pytest.mark.filterwarnings("ignore:.*lowest legal action")
@pytest.mark.parametrize("steps", [0, 30, 56, 114, None])
def test_nothing_survives_a_reset(steps):
    env = started(7, {"hands": [SUITS_DEAL] * 2, "dealer": 1}, on_illegal="replace")
    env.step(0)
    play(env, steps)
    env.reset(seed=1)
    assert same(play(env), play(started(1, on_illegal="replace")))


def test_options_hold_after_a_reset_and_a_pickle():
    rules = Rules(rounds=1, max_call=2, score_scale=10, direction="anticlockwise", opener="before_dealer")
    env = started(rules=rules, reward="margin", render_mode="ansi", on_illegal="replace")
    env = pickle.loads(pickle.dumps(env))
    env.reset(options={"hands": SUITS_DEAL, "dealer": 2, "unknown": 1})
    assert env.agent_selection == "player_3"
    assert "♠AKQJT98765432" in env.render()
    with pytest.warns(UserWarning, match="highest call is 2.*action mask"):
        env.step(54)
    assert (env.agent_selection, env.infos["player_3"]) == ("player_2", {"illegal_action": True})
    for _ in range(55):
        env.step(0)  # and no second warning
    assert all(env.terminations.values())
    assert env.rewards["player_3"] == pytest.approx(22 + 10)


@pytest.mark.parametrize("reward", ["score", "margin", "win"])
def test_rewards_and_last_both_add_up_to_the_reference(reward):
    env, rng = started(3, rules="max_call=4", reward=reward), np.random.default_rng(0)
    plain = reference.Match(env.rules, env.game.dealer)
    wanted, by_rewards, by_last = np.zeros((3, 4))
    for agent in env.agent_iter():
        obs, paid, terminated, truncated, _ = env.last()
        assert env.observation_space(agent).contains(obs)
        assert (terminated, truncated) == (plain.over, False)
        by_last[int(agent[-1])] += paid
        action = None if terminated else random_actions(obs, rng)
        if not terminated:
            if plain.hands is None:
                plain.deal(env.game.hands)
            wanted += plain.step(action)[reward]
        env.step(action)
        by_rewards += [env.rewards.get(name, 0) for name in env.possible_agents]
    assert wanted.any()
    assert np.allclose([by_rewards, by_last], wanted)


@pytest.mark.parametrize("steps", [0, 4, 6, 30, 55, 56])
def test_an_illegal_action_raises_and_changes_nothing(steps):
    env = started(rules="tournament,rounds=2")
    play(env, steps)
    twin, before = copy.deepcopy(env), snapshot(env)
    for action in [*np.flatnonzero(env.last()[0]["action_mask"] == 0), *NOT_ACTIONS]:
        with pytest.raises(IllegalActionError, match=r"legal (cards|actions) are"):
            env.step(action)
    assert same(snapshot(env), before)
    assert same(play(env), play(twin))


@pytest.mark.parametrize("action", [None, 52.0, True, "52"])
def test_what_is_no_number_is_never_replaced(action):
    with pytest.raises(IllegalActionError, match="not an action"):
        started(on_illegal="replace").step(action)


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.array])
def test_numpy_integers_serve_as_actions_and_seeds(kind):
    env, plain = started(kind(5)), started(5)
    env.step(kind(54))
    plain.step(54)
    assert same(play(env), play(plain))


def test_steps_out_of_order_name_the_fix():
    env = callbreak_env.env("rounds=1")
    for early in (lambda: env.step(52), lambda: env.observe("player_0"), env.last):
        with pytest.raises((RuntimeError, AttributeError), match=r"call reset\(\)"):
            early()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Did you mean 'player_"):
        env.observe("player0")
    play(env, 56)
    with pytest.raises(IllegalActionError, match="step with None"):
        env.step(52)
    play(env)
    with pytest.raises(IllegalActionError, match=r"call reset\(\)"):
        env.step(None)


def test_a_refused_reset_keeps_the_match():
    env = started()
    play(env, 9)
    twin = copy.deepcopy(env)
    for bad in (
        {"seed": -1},
        {"options": {"hands": SUITS_DEAL // 2}},
        {"options": {"dealer": 9}},
        {"options": 3},
    ):
        with pytest.raises(ValueError, match=r"must|repeats"):
            env.reset(**bad)
    assert same(play(env), play(twin))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"reward": "margins"}, "'margin'"),
        ({"render_mode": "ansii"}, "'ansi'"),
        ({"on_illegal": "rase"}, "'raise'"),
    ],
)
def test_a_near_miss_gets_a_suggestion(setting, message):
    with pytest.raises(ValueError, match=f"Did you mean {message}"):
        callbreak_env.env(**setting)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_hidden_cards_and_calls_do_not_show(mode):
    swapped = MIXED_DEAL.copy()
    swapped[[1, 3], -1] = swapped[[3, 1], -1]
    settings = {"rules": "hidden_calls", "render_mode": mode, "on_illegal": "replace"}
    first, second = (started(0, {"hands": deal, "dealer": 2}, **settings) for deal in (MIXED_DEAL, swapped))
    first.step(53)
    second.step(58)
    assert first.agent_selection == "player_0"
    assert same([first.last(), first.render()], [second.last(), second.render()])
    assert same(first.observe("player_2"), second.observe("player_2"))
    assert not first.observe("player_2")["action_mask"].any()

    first, second = (started(0, {"hands": deal, "dealer": 3}, **settings) for deal in (MIXED_DEAL, swapped))
    for _ in range(20):  # nobody comes near a top spade
        assert all(same(first.observe(agent), second.observe(agent)) for agent in ("player_0", "player_2"))
        if first.agent_selection == "player_0":
            assert same([first.last(), first.render()], [second.last(), second.render()])
        action = first.game.legal_actions()[0]
        first.step(action)
        second.step(action)


def test_results_are_fresh_and_never_trusted():
    env, kept, rng = started(on_illegal="replace"), [], np.random.default_rng(0)
    for _ in range(112):
        kept.append((env.last(), copy.deepcopy(env.last())))
        action = random_actions(kept[-1][0][0], rng)
        for array in env.last()[0].values():
            array[:] = 1
        env.step(action)
    assert all(same(*pair) for pair in kept)
    assert same([now for now, _ in kept], [now[1:] for now in play(started(on_illegal="replace"), 112)])


def test_deals_owe_nothing_to_global_generators_or_other_envs():
    alone, mixed, other = started(0), started(0), started(0)
    before, told = np.random.get_state()[1].copy(), []
    wanted = [play(alone, 1)[0] for _ in range(112)]
    assert same(np.random.get_state()[1], before)
    for step in range(112):
        random.seed(step)
        np.random.seed(step)
        play(other, 1, seed=step)
        told += play(mixed, 1)
    assert same(told, wanted)
    assert started(0).game.hands != started(1).game.hands
    assert started(None).game.hands != started(None).game.hands


def test_one_seed_fixes_later_matches_whatever_the_moves():
    first, second = started(), started()
    dealt = first.game.hands
    play(first)
    play(second, 9, seed=1)
    first.reset()
    second.reset()
    assert first.game.hands == second.game.hands != dealt


def test_human_rendering_prints_each_step(capsys):
    env = started(render_mode="human")
    env.step(54)
    assert capsys.readouterr().out.count("Round 1 of 2") == 2


def test_metadata_belongs_to_each_env():
    callbreak_env.env().metadata["render_modes"].clear()
    assert callbreak_env.env().metadata["render_modes"]


def test_render_without_a_mode_only_warns_even_before_reset():
    with pytest.warns(UserWarning, match="render_mode"):
        assert callbreak_env.env().render() is None
