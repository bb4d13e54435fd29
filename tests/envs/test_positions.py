"""Matches that start anywhere, and lists of rules."""

import copy

import gymnasium
import numpy as np
import pytest
from playing import MIXED_DEAL, SUITS_DEAL, VARIED, game_after, positions, same

import callbreak_env
from callbreak_env import BatchEnv, Game, Rules, View, make_bot
from callbreak_env.cards import card_name, card_names
from callbreak_env.records import Record, read_records, to_arrays

ID = "callbreak_env:CallBreak-v0"
NORMAL = make_bot("normal")


def described(game, as_dealt):
    played = [card for trick in (*game.tricks, game.trick) for _, card in trick]
    hands = game.moves_so_far().deals[-1] if as_dealt else [card_names(hand) for hand in game.hands]
    facts = {"dealer": game.dealer, "calls": game.calls, "totals": game.totals, "round": game.round + 1}
    return {"hands": hands, "played": card_names(played), **facts}


@pytest.mark.parametrize("rules", VARIED)
def test_a_batch_restarted_from_every_position_plays_on_identically(rules, tmp_path):
    games = [game.clone() for game in positions(Game(rules, seed=1))]
    whole, moves = Record.from_game(games[-1]), Record.from_game(games.pop()).moves
    env = BatchEnv(len(games), rules, record=tmp_path / "a.jsonl")
    now = env.reset(seed=9, options={"position": games})
    for step in range(len(games)):
        playing = len(games) - step
        assert same(
            now.obs["observation"][:playing],
            [game.observe(game.turn)["observation"] for game in games[step:]],
        )
        now = env.step([*moves[step:], *now.obs["action_mask"][playing:].argmax(axis=1)])
        assert now.done[playing - 1]
    assert list(read_records(tmp_path / "a.jsonl")).count(whole) == len(games)
    assert len({row.tobytes() for row in now.obs["observation"]}) == len(games)  # later matches are their own


@pytest.mark.parametrize("rules", VARIED)
@pytest.mark.parametrize("as_dealt", [True, False])
def test_a_described_position_is_the_games(rules, as_dealt):
    env = callbreak_env.env(rules)
    for game in positions(Game(rules, seed=2)):
        if not game.over:
            env.reset(seed=0, options={"position": described(game, as_dealt)})
            assert env.agent_selection == f"player_{game.turn}"
            assert all(same(env.game.observe(seat), game.observe(seat)) for seat in range(4))


@pytest.mark.parametrize(
    "settings", [{}, {"observation": "options", "episode": "round", "opponents": "random"}]
)
def test_one_seat_envs_restart_from_their_own_positions(settings, tmp_path):
    def play_on(env, obs):
        told, done = [], False
        while not done:
            told.append((env.unwrapped.game.clone(), obs))
            obs, reward, done, *_ = env.step(obs["action_mask"].argmax())
        return told, reward

    env = gymnasium.make(ID, rules="rounds=2", record=tmp_path / "a.jsonl", **settings)
    told, reward = play_on(env, env.reset(seed=3)[0])
    for n, (game, _) in enumerate(told):
        again, paid = play_on(env, env.reset(seed=3, options={"position": game})[0])
        assert paid == reward and same([obs for _, obs in again], [obs for _, obs in told[n:]])
    assert len(set(read_records(tmp_path / "a.jsonl"))) == (not settings)
    envs = gymnasium.make_vec(ID, len(told), rules="rounds=2", **settings)
    obs, _ = envs.reset(seed=0, options={"position": [game for game, _ in told]})
    assert all(same(obs[key], [seen[key] for _, seen in told]) for key in obs)


def test_the_last_round_needs_only_its_totals():
    env = BatchEnv(3, reward="win")
    now = env.reset(seed=0, options={"position": [{"round": 5, "totals": [0, 99, 0, -3.5]}] * 2 + [None]})
    assert not same(*now.obs["observation"][:2, :52])
    for _ in range(56):
        now = env.step(NORMAL.act(now.obs))
    assert now.done.tolist() == [True, True, False] and now.rewards[:2, 1].tolist() == [0.75, 0.75]


SOUND = {"hands": MIXED_DEAL, "dealer": 3, "calls": [2, 3, 2, 2], "played": "2C 3C"}


@pytest.mark.parametrize(
    ("position", "message"),
    [
        (
            SOUND | {"played": "2C 2D"},
            "move 6 of the position, by seat 1: 2D is not legal: you must follow clubs",
        ),
        (SOUND | {"played": "3C"}, "3C is not legal: you do not hold it"),
        (SOUND | {"played": list(range(52))}, "the round is over"),
        (SOUND | {"calls": [2, 9, 2, 2]}, "the highest call is 8"),
        (SOUND | {"calls": [2, None, 2, None], "played": ()}, "seat 1 has not called"),
        (SOUND | {"calls": [2, 3]}, "calls must list four values"),
        (SOUND | {"hands": [MIXED_DEAL[0]] * 4}, "repeats"),
        (SOUND | {"hands": [[0], [1]]}, "has 2 hands"),
        (SOUND | {"hands": 7}, "four lists of cards"),
        (SOUND | {"hands": None}, "needs the hands"),
        (SOUND | {"dealer": None}, "needs its dealer"),
        ({"hands": SUITS_DEAL}, "no spade, so redeal=no_spade would throw it in"),
        ({"calls": [3, 3, 0, 0]}, "a call that is not None must be"),
        ({"totals": np.array(1)}, "totals must list four values"),
        (SOUND | {"played": np.array(1)}, "played must list cards"),
        ({"round": 6}, "round must be a whole number from 1 to 5"),
        ({"totals": [0, 0, 0, float("nan")]}, "a total must be a number"),
        ({"total": [0] * 4}, "Did you mean 'totals'"),
        (Game(seed=0), "under the rules standard, and this env plays"),
        (game_after(56, "rounds=1"), "match is over"),
        ("AS KS", "a position is a Game, or a dict"),
    ],
)
def test_an_impossible_position_is_refused_and_nothing_changes(position, message):
    rules = "max_call=8,redeal=no_spade"
    for env in (
        callbreak_env.env(rules),
        BatchEnv(2, rules),
        gymnasium.make(ID, rules=rules).unwrapped,
        gymnasium.make_vec(ID, 2, rules=rules),
    ):
        env.reset(seed=0)
        twin, batched = copy.deepcopy(env), env.state().ndim == 2
        with pytest.raises(ValueError, match="^table 1: .*" * batched + message):
            env.reset(seed=1, options={"position": [SOUND, position] if batched else position})
        assert same(env.state(), twin.state())
        env.reset(), twin.reset()
        assert same(env.state(), twin.state())


def test_a_learner_with_no_move_left_is_refused():
    game = game_after(55)
    for env in (gymnasium.make(ID, seat=(game.turn + 1) % 4), gymnasium.make_vec(ID, 2, plays="normal")):
        with pytest.raises(ValueError, match="has no move left"):
            env.reset(seed=0, options={"position": game})


def test_each_match_draws_its_rules_and_is_played_and_recorded_under_them(tmp_path):
    listed = [Rules(rounds=1), Rules(rounds=2, min_call=3, score_scale=10, direction="anticlockwise")]
    env, paid, totals = BatchEnv(100, listed, record=tmp_path / "a.jsonl"), np.zeros((100, 4)), []
    now, changed = env.reset(seed=0), 0
    for _ in range(3 * 56):
        before = [env.rules_at(table) for table in range(100)]
        assert View.from_observation(now.obs["observation"][7]).rules.min_call == before[7].min_call
        now = env.step(NORMAL.act(now.obs))
        moved = np.array([env.rules_at(table) != before[table] for table in range(100)])
        assert not moved[~now.done].any()
        changed, paid = changed + moved.sum(), paid + now.rewards
        totals += paid[now.done].tolist()
        paid[now.done] = 0
    records = list(read_records(tmp_path / "a.jsonl"))
    np.testing.assert_allclose([record.game().totals for record in records], totals, atol=1e-3)
    assert {record.rules for record in records} == set(listed) and 0.4 < changed / len(records) < 0.6
    assert env.single_observation_space["observation"].shape == (344,)
    with pytest.raises(ValueError, match="give observation_version=1"):
        list(to_arrays(records))
    assert next(to_arrays(records, observation_version=1)).observation.shape[1] == 344
    with pytest.raises(ValueError, match="empty list"):
        BatchEnv(1, [])


def test_an_extra_round_needs_a_tie():
    env = callbreak_env.env("tiebreak=extra_round")
    env.reset(seed=0, options={"position": {"round": 6, "totals": [9, 9, 0, 0]}})
    assert env.game.view(0).rounds_left == -1
    with pytest.raises(ValueError, match="only when first place is tied"):
        env.reset(options={"position": {"round": 6, "totals": [9, 8, 0, 0]}})


@pytest.mark.parametrize("form", [list, tuple, set, np.array])
def test_a_hand_of_any_length_is_read_from_any_collection_of_names(form):
    env = callbreak_env.env()
    for game in positions(Game("rounds=1", seed=2)):
        if not game.over:
            hands = [form([card_name(card) for card in hand]) for hand in game.hands]
            env.reset(seed=0, options={"position": described(game, False) | {"hands": hands}})
            assert env.game.hands == game.hands
