"""The options view, round episodes, `info["round"]` and `copy=False`, in every env."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test, seed_test
from playing import SUITS_DEAL, VARIED, random_actions, same

import callbreak_env
from callbreak_env import BatchEnv, Game, IllegalActionError, as_options, make_bot, turn_based_gae
from callbreak_env.records import read_records, to_arrays

ID = "callbreak_env:CallBreakOptions-v0"
pytestmark = pytest.mark.filterwarnings("ignore:.*lowest legal action")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("observation", ["options", "box"])
def test_the_checkers_pass(observation):
    api_test(callbreak_env.env(VARIED[2], observation=observation), num_cycles=120)
    seed_test(lambda: callbreak_env.env(observation=observation), num_cycles=60)
    check_env(gymnasium.make(ID, observation=observation).unwrapped)


@pytest.mark.parametrize("rules", VARIED)
@pytest.mark.parametrize("threads", [1, 2])
def test_the_batch_env_shows_and_plays_as_it_does_with_the_observation(rules, threads):
    plain, env = BatchEnv(5, rules), BatchEnv(5, rules, threads=threads, observation="options")
    seen, now, rng = plain.reset(seed=0), env.reset(seed=0), np.random.default_rng(0)
    for _ in range(130):
        assert same((now.obs, now.actions), as_options(seen.obs)) and same(now[1:], seen[1:])
        choices = random_actions(now.obs, rng)
        seen, now = plain.step(now.actions[np.arange(5), choices]), env.step(choices)


def test_the_aec_env_gives_each_seat_its_options_or_its_mask():
    env, box, rng = (
        *(callbreak_env.env("rounds=1", observation=form) for form in ("options", "box")),
        np.random.default_rng(0),
    )
    env.reset(seed=0), box.reset(seed=0)
    for _ in range(56):
        for seat, agent in enumerate(env.agents):
            obs = env.game.observe(seat)
            assert same((env.observe(agent), env.infos[agent]["actions"]), as_options(obs))
            assert same({"observation": box.observe(agent), **box.infos[agent]}, obs)
        view, *_, info = env.last()
        assert same(env.state(), box.state()) and env.state() in env.state_space
        choice = random_actions(view, rng)
        box.step(info["actions"][choice]), env.step(choice)
    assert all(env.terminations.values()) and env.game.totals == box.game.totals


@pytest.mark.parametrize("index", [5, -1, 13, 52])
def test_an_index_with_no_option_follows_on_illegal(index):
    settings = {"rules": "max_call=5", "observation": "options"}
    makers = {
        "aec": lambda **more: callbreak_env.env(**settings, **more),
        "single": lambda **more: gymnasium.make(ID, **settings, **more),
        "batch": lambda **more: BatchEnv(1, **settings, **more),
        "vector": lambda **more: gymnasium.make_vec(ID, 1, **settings, **more),
    }
    for kind, make in makers.items():
        strict, lenient, first = make(on_illegal="raise"), make(on_illegal="replace"), make()
        wrap = (lambda n: [n]) if kind in ("batch", "vector") else int
        for env in (strict, lenient, first):
            env.reset(seed=0)
        with pytest.raises(IllegalActionError, match=rf"no option {index}: .* 4 \(call 5\)$"):
            strict.step(wrap(index))
        with pytest.warns(UserWarning, match="there is no option"):
            lenient.step(wrap(index))
        strict.step(wrap(0)), first.step(wrap(0))
        states = [getattr(env, "unwrapped", env).state() for env in (strict, lenient, first)]
        assert same(states[0], states[2]) and same(states[1], states[2]), kind


@pytest.mark.parametrize("rules", VARIED)
def test_round_episodes_add_up_to_the_match_and_offer_only_choices(rules):
    env, rng, rounds = gymnasium.make(ID, rules=rules), np.random.default_rng(0), []
    while not rounds or not env.unwrapped.game.over:
        (obs, info), done, paid = env.reset(seed=None if rounds else 4), False, 0
        game, seat = env.unwrapped.game, info["seat"]
        assert game.round == len(rounds)
        while not done:
            assert obs["action_mask"].sum() > 1 and "round" not in info
            assert same((obs, info["actions"]), as_options(game.observe(seat)))
            obs, reward, done, _, info = env.step(random_actions(obs, rng))
            paid += reward
        rounds.append(info["round"])
        assert paid == pytest.approx(info["round"]["margin"])
        with pytest.raises(IllegalActionError, match="is over"):
            env.step(0)
    told = [(each["call"], each["won"], each["score"]) for each in rounds]
    assert told == [(past.calls[seat], past.won[seat], past.points[seat]) for past in game.history]
    env.reset()
    assert env.unwrapped.game.round == 0


def test_a_seed_or_an_unfinished_round_starts_a_new_match():
    env = gymnasium.make(ID, plays="normal")
    for seed, finish, expected in [(None, True, 1), (1, True, 0), (None, False, 0)]:
        env.reset(seed=0), env.step(0), env.reset()
        if finish:
            env.step(0)
        env.reset(seed=seed)
        assert env.unwrapped.game.round == 2 * expected


@pytest.mark.parametrize("settings", [{"plays": "normal", "rules": "max_call=1"}, {"calls": "normal"}])
def test_an_episode_of_forced_moves_still_has_a_step(settings):
    env = gymnasium.make(ID, **settings)
    obs, _ = env.reset(seed=0, options={"hands": SUITS_DEAL})
    assert obs["action_mask"].sum() == 1 and env.step(0)[2]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("episode", ["round", "match"])
@pytest.mark.parametrize(
    "settings",
    [
        {"rules": VARIED, "opponents": {"random": 1, "easy": 1}},
        {"rules": "rounds=2", "observation": "dict", "reward": "win"},
        {"rules": "rounds=3,min_call=2,max_call=2", "plays": "easy"},
        {"rules": "stars,rounds=2", "calls": "normal"},
    ],
)
def test_the_vector_env_matches_sync_vector_env(mode, episode, settings):
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode, episode=episode, **settings)
    sync = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, episode=episode, **settings)
    rng, ended = np.random.default_rng(0), 0

    def alike(method, *args, **kwargs):
        ours, theirs = (getattr(env, method)(*args, **copy.deepcopy(kwargs)) for env in (native, sync))
        assert data_equivalence(ours, theirs, exact=True)
        assert same(native.state(), [env.unwrapped.state() for env in sync.envs])
        return ours

    alike("reset", seed=3)
    for step in range(70):
        actions = random_actions({"action_mask": native.action_masks()}, rng)
        actions[rng.random(4) < 0.1] = 12
        terminated = alike("step", actions)[2]
        ended += terminated.sum()
        if step == 20:
            alike("reset", seed=[None, 5, None, None])
        elif terminated.any() and (mode is AutoresetMode.DISABLED or step % 3 == 0):
            alike("reset", options={"reset_mask": terminated})
    assert ended >= 4


def test_the_batch_env_reports_each_round_for_all_four_seats():
    env, game, bot = BatchEnv(1, VARIED[1], "margin"), Game(VARIED[1], seed=0), make_bot("normal")
    now = env.reset(seed=0)
    for step in range(1, 113):
        now = obs, _, rewards, _, _ = env.step(actions := bot.act(now.obs))
        game.step(actions[0])
        assert now.round["ended"].tolist() == [step % 56 == 0]
        np.testing.assert_allclose(now.round["margin"], rewards, atol=1e-4)
        if step % 56 == 0:
            told = [tuple(now.round[key][0]) for key in ("call", "won", "score")]
            assert told == [game.history[-1].calls, game.history[-1].won, game.history[-1].points]
    assert same(pickle.loads(pickle.dumps(now)).round, now.round) and obs is now.obs
    assert now._replace(obs=None).round is now.round


@pytest.mark.parametrize("observation", ["dict", "options"])
@pytest.mark.parametrize("make", [BatchEnv, lambda n, **settings: gymnasium.make_vec(ID, n, **settings)])
def test_copy_false_reuses_its_arrays_and_changes_no_value(make, observation):
    fresh, reused = (make(300, observation=observation, copy=flag) for flag in (True, False))
    theirs, ours, rng = fresh.reset(seed=0)[0], reused.reset(seed=0)[0], np.random.default_rng(0)
    for _ in range(60):
        assert same(ours, theirs)
        actions, before = random_actions(ours, rng), (theirs, ours)
        for array in ours.values():
            array[:] = 7
        theirs, ours = fresh.step(actions)[0], reused.step(actions)[0]
        assert all(ours[key] is before[1][key] and theirs[key] is not before[0][key] for key in ours)


def test_records_become_arrays_in_the_options_view(tmp_path):
    env, rng, seen = BatchEnv(1, VARIED[0], record=tmp_path / "a.jsonl"), np.random.default_rng(0), []
    now = env.reset(seed=0)
    while not now.done[0]:
        view, actions = as_options(now.obs)
        action = random_actions(now.obs, rng)
        taken = actions[(actions >= 0) & (actions <= action)].max()
        seen.append((now.seat[0], view["position"][0], view["options"][0], taken))
        now = env.step(action)
    (chunk,) = to_arrays(read_records(tmp_path / "a.jsonl"), observation="options")
    with pytest.raises(ValueError, match="observation_version must be"):
        to_arrays([], observation="options", observation_version=7)
    ours = chunk.seat, chunk.position, chunk.options, chunk.actions[np.arange(112), chunk.action]
    assert same(list(zip(*ours, strict=True)), sorted(seen, key=lambda row: row[0]))


@pytest.mark.parametrize(("gamma", "gae_lambda"), [(1, 1), (0.9, 0.7)])
def test_turn_based_gae_is_ordinary_gae_along_each_seat(gamma, gae_lambda):
    rng = np.random.default_rng(0)
    seats, values, rewards = rng.integers(4, size=(40, 3)), rng.random((40, 3)), rng.random((40, 3, 4))
    dones = rng.random((40, 3)) < 0.1

    def advantage(step, table):
        seat, paid = seats[step, table], 0
        for later in range(step, 40):
            if later > step and seats[later, table] == seat:
                delta = paid + gamma * values[later, table] - values[step, table]
                return delta + gamma * gae_lambda * advantage(later, table)
            paid += rewards[later, table, seat]
            if dones[later, table]:
                return paid - values[step, table]
        return 0

    expected = [[advantage(step, table) for table in range(3)] for step in range(40)]
    advantages, returns = turn_based_gae(seats * 1.0, rewards, values, dones, gamma, gae_lambda)
    np.testing.assert_allclose([advantages, returns - values], [expected] * 2, atol=1e-4)
    with pytest.raises(ValueError, match=r"rewards \(steps, tables, 4\)"):
        turn_based_gae(seats, rewards[..., 0], values, dones)


def test_a_notebook_shows_a_game_as_a_picture():
    assert Game(seed=0)._repr_png_().startswith(b"\x89PNG")


def test_an_opponent_that_samples_follows_the_envs_seed():
    env = gymnasium.make(ID, opponents=make_bot("hard", temperature=50.0), seat=0)
    calls = [env.reset(seed=0, options={"dealer": 0}) and env.unwrapped.game.calls for _ in range(3)]
    assert calls[0] == calls[1] == calls[2]
