"""`history=True`: what a seat remembers of its match, in every env."""

import copy
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test
from playing import VARIED, game_after, positions, random_actions, random_rules, same

import callbreak_env
from callbreak_env import BatchEnv, Game, View, as_options, make_bot
from callbreak_env.game.positions import read_position
from callbreak_env.observations import HABIT_FIELDS
from callbreak_env.records import Record, read_records

ID = "CallBreak-v0"
NO_ROUND = [[-1, -1]] * 56
pytestmark = pytest.mark.filterwarnings("ignore")


def true_rounds(record, viewer):
    """Each round's moves as (relative seat, action)."""
    game, way, moves = record.game(0), 1 if record.rules.direction == "clockwise" else -1, []
    for action in record.moves:
        moves.append([(game.turn - viewer) * way % 4, action])
        game.step(action)
    return [moves[start : start + 56] for start in range(0, len(moves), 56)]


def rebuilt(seen):
    """The whole rounds among some `moves`, each once."""
    rounds = []
    for moves in np.concatenate(seen).tolist():
        if np.min(moves) >= 0 and moves not in rounds:
            rounds.append(moves)
    return rounds


@pytest.mark.parametrize("seed", range(8))
def test_moves_are_the_round_before_and_this_one(seed):
    rules = random_rules(seed, rounds=3)
    games = [game.clone() for game in positions(Game(rules, seed=seed), seed)]
    truth = [true_rounds(Record.from_game(games[-1]), viewer) for viewer in range(4)]
    for made, game in enumerate(games):
        viewer, step = made % 4, made - 56 * game.round
        now = copy.deepcopy(truth[viewer][game.round][:step]) + NO_ROUND[step:]
        if rules.hidden_calls and step < 4:
            now = [[seat, -1 if seat else action] for seat, action in now]
        obs = game.observe(viewer, history=True)
        assert obs["moves"].tolist() == [truth[viewer][game.round - 1] if game.round else NO_ROUND, now]
        assert obs["habits"].any() == bool(game.history)
        view = View.from_observation(obs)
        assert same(view.observation(), obs) and same(
            [view.moves, view.habits], [obs["moves"], obs["habits"]]
        )
        assert same(as_options(obs), game.observe_options(viewer, history=True))
        assert game.over or same(game.redeal(viewer, seed).observe(viewer, history=True), obs)
        assert game.over or same(Game.from_view(view).observe(0, history=True), obs)


@pytest.mark.parametrize("rules", VARIED)
@pytest.mark.parametrize("form", ["dict", "options"])
def test_a_seat_rebuilds_the_match_in_the_four_seat_envs(rules, form, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.jsonl"
    env, seen = callbreak_env.env(rules, observation=form, history=True, record=path), [[], [], [], []]
    env.reset(seed=0)
    for agent in env.agent_iter():
        obs, _, over, *_ = env.last()
        assert obs in env.observation_space(agent)
        seen[int(agent[-1])].append(obs["moves"])
        env.step(None if over else random_actions(obs, rng))
    batch = BatchEnv(1, rules, observation=form, history=True, record=path, copy=False)
    now, batch_seen = batch.reset(seed=1), [[], [], [], []]
    while not now.done[0]:
        batch_seen[now.seat[0]].append(now.obs["moves"][0].copy())
        now = batch.step(random_actions(now.obs, rng))
    assert not now.obs["habits"].any() and (now.obs["moves"] == -1).all()
    first, second = read_records(path)
    for seat in range(4):
        assert rebuilt(seen[seat]) == true_rounds(first, seat)
        assert rebuilt([*batch_seen[seat], now.round["moves"][:, seat]]) == true_rounds(second, seat)


@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("settings", [{}, {"observation": "options"}, {"plays": "easy"}])
def test_the_learner_rebuilds_the_match_and_sees_how_each_episode_ends(episode, settings, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.jsonl"
    env = gymnasium.make(
        ID, rules=VARIED[1], episode=episode, history=True, record=path, **settings
    ).unwrapped
    obs, info = env.reset(seed=0)
    seen = [obs["moves"]]
    while not env.game.over:
        obs, _, done, _, info = env.step(random_actions(obs, rng))
        seen.append(obs["moves"])
        if done:
            ended = true_rounds(Record.from_game(env.game), info["seat"])[len(env.game.history) - 1]
            assert obs["moves"][int(env.game.over)].tolist() == ended
            obs = obs if env.game.over else env.reset()[0]
    assert rebuilt(seen) == true_rounds(next(read_records(path)), info["seat"])


STARTS = [
    game_after(70, "rounds=2"),
    {"round": 2, "totals": [3, 1, -2, 2.2]},
    game_after(9, "rounds=2"),
    None,
]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "settings",
    [
        {"opponents": {("varied",) * 3: 1, "easy": 1, "random": 1}},
        {"observation": "options", "episode": "round", "starts": STARTS},
    ],
)
def test_the_native_vector_env_equals_sync_vector_env(mode, settings):
    settings, rng = settings | {"history": True, "rules": "rounds=2"}, np.random.default_rng(0)
    native = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **settings)
    sync = gymnasium.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **settings)
    ours, theirs = native.reset(seed=3), sync.reset(seed=3)
    for _ in range(70):
        assert data_equivalence(ours, theirs, exact=True) and ours[0] in native.observation_space
        assert native.call("opponents_at") == sync.call("opponents_at")
        if mode is AutoresetMode.DISABLED and len(ours) == 5 and (done := ours[2]).any():
            ours, theirs = (env.reset(options={"reset_mask": done}) for env in (native, sync))
        else:
            actions = random_actions(ours[0], rng)
            ours, theirs = native.step(actions), sync.step(actions)


@pytest.mark.parametrize("form", ["dict", "options"])
def test_the_checkers_pass(form):
    api_test(callbreak_env.env("rounds=2", observation=form, history=True), num_cycles=150)
    check_env(gymnasium.make(ID, observation=form, history=True).unwrapped)


def test_habits_come_of_the_moves_and_not_of_who_made_them():
    normal, twin = make_bot("normal"), make_bot("normal")
    envs = [gymnasium.make(ID, opponents=bot, history=True) for bot in ("normal", lambda obs: twin.act(obs))]
    seen = [env.reset(seed=0)[0] for env in envs]
    for _ in range(45):
        seen = [env.step(normal.act(seen[0]))[0] for env in envs]
    assert same(*seen) and (seen[0]["habits"][:, HABIT_FIELDS["evidence"]] > 0.5).all()


def test_a_position_brings_its_history_and_a_reset_forgets_it():
    game = game_after(130)
    wanted = game.observe(game.turn, history=True)
    batch, single = BatchEnv(2, history=True), gymnasium.make(ID, history=True)
    assert same(single.reset(options={"position": game})[0], wanted)
    obs = batch.reset(options={"position": [None, game]}).obs
    assert same({key: rows[1] for key, rows in obs.items()}, wanted) and not obs["habits"][0].any()
    assert same(batch.reset(seed=0).obs, BatchEnv(2, history=True).reset(seed=0).obs)
    assert same(single.reset(seed=0), gymnasium.make(ID, history=True).reset(seed=0))


def advice_view(game, **given):
    played = [card for trick in (*game.tricks, game.trick) for _, card in trick]
    facts = {"totals": None, "round": None, "rules": game.rules, "earlier": game.history} | given
    return read_position(game.hands[game.turn], game.turn, game.opener, game.calls, played, **facts)


@pytest.mark.parametrize("seed", range(8))
def test_earlier_rounds_give_advice_the_same_history(seed):
    game = game_after(random.Random(seed).randrange(116, 168), random_rules(seed, rounds=4), seed)
    typed = [{"calls": r.calls, "played": [c for trick in r.tricks for _, c in trick]} for r in game.history]
    for given in ({}, {"earlier": typed, "totals": game.totals, "round": 3}):
        assert same(advice_view(game, **given).observe(history=True), game.mover_view().observe(history=True))


def test_earlier_rounds_that_do_not_fit_are_refused():
    game = game_after(120)
    for given, cause in [
        ({"totals": [0, 0, 0, 0]}, "the earlier rounds give the totals"),
        ({"round": 2}, "give every earlier round"),
        (
            {"earlier": [{"calls": [3] * 4, "played": [0, 13, *range(1, 13), *range(14, 52)]}]},
            "earlier round 1.*must follow",
        ),
        ({"earlier": [{"calls": [3] * 4, "played": "AS KS"}]}, "each of the 52 cards"),
        ({"earlier": [{"calls": [3] * 4}]}, "cards played"),
        ({"earlier": game.history * 3}, "at most 4"),
    ]:
        with pytest.raises(ValueError, match=cause):
            advice_view(game, **given)


def test_bad_input_names_the_cause():
    for make in (callbreak_env.env, lambda **given: gymnasium.make_vec(ID, 2, **given)):
        with pytest.raises(ValueError, match="observation='box' has none"):
            make(observation="box", history=True)
    with pytest.raises(ValueError, match="habits must be shaped"):
        as_options(Game().observe(0) | {"habits": np.zeros(3)})
