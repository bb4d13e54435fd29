"""What is legal, but may not be what was meant, in every kind of env."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from playing import SUITS_DEAL, same

import callbreak_env
from callbreak_env import BatchEnv, Game, advise
from callbreak_env.cards import parse_cards
from callbreak_env.records import read_records

ID = "CallBreak-v0"
KINDS = {
    "aec": callbreak_env.env,
    "batch": partial(BatchEnv, 1),
    "single": partial(gymnasium.make, ID, episode="round"),
    "vector": partial(gymnasium.make_vec, ID, 1),
}
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*lowest legal action")


@pytest.mark.parametrize("kind", KINDS)
def test_a_reset_option_that_is_nearly_ours_is_refused(kind):
    env = KINDS[kind]()
    for key, hint in {
        "hand": "mean 'hands'",
        "Dealer": "mean 'dealer'",
        "positions": "mean 'position'",
        "postion": "mean 'position'",
        "totals": "inside 'position'",
    }.items():
        with pytest.raises(ValueError, match=f"no option '{key}'.*{hint}"):
            env.reset(seed=0, options={key: SUITS_DEAL})
    env.reset(seed=0, options={"options": 1, "foo": 2, 3: 4})


def test_an_option_of_another_kind_of_env_is_refused():
    with pytest.raises(ValueError, match="Only the Gymnasium vector env"):
        BatchEnv(2).reset(seed=0, options={"reset_mask": np.array([True, False])})
    with pytest.raises(ValueError, match="Only the Gymnasium envs"):
        BatchEnv(2).reset(seed=0, options={"seat": 1})
    with pytest.raises(ValueError, match="mean 'reset_mask'"):
        gymnasium.make_vec(ID, 2).reset(seed=0, options={"reset-mask": np.array([True, False])})


def test_hands_that_can_be_read_in_two_ways_get_a_warning():
    deals, envs = np.stack([np.roll(SUITS_DEAL, n) for n in range(5)]), gymnasium.make_vec(ID, 5)
    with pytest.warns(UserWarning, match=r"for each table.*\(5, 1, 4, 13\).*\(5, 5, 4, 13\)"):
        by_table = envs.reset(seed=0, options={"hands": deals})
    assert same(by_table, envs.reset(seed=0, options={"hands": deals[:, None]}))
    for clear in (deals[:4], [deals] * 5, [*deals[:4], None], [deals[0], deals[:4], *deals[2:]]):
        envs.reset(seed=0, options={"hands": clear})
    gymnasium.make_vec(ID, 5, rules="rounds=4").reset(seed=0, options={"hands": deals})


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_original_and_a_pickled_env_record(tmp_path, kind):
    path = tmp_path / "a.jsonl"
    env = KINDS[kind](rules="rounds=1", record=path, on_illegal="replace")
    env.reset(seed=0)

    def matches_after_playing(env):
        for _ in range(56 if kind in ("aec", "batch") else 14):
            env.step([0] if kind in ("batch", "vector") else 0)
        return len(list(read_records(path)))

    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env
    assert list(map(matches_after_playing, copies)) == [0, 1, 2]


def test_rewards_out_of_turn_go_where_the_manual_says():
    env = turn_based_aec_to_parallel(callbreak_env.env(rules="rounds=2"))
    obs, _ = env.reset(seed=0)
    everyone, movers = np.zeros(4), np.zeros(4)
    while env.agents:
        mover = env.unwrapped.agent_selection
        obs, rewards, *_ = env.step({mover: obs[mover]["action_mask"].argmax()})
        everyone += list(rewards.values())
        movers[int(mover[-1])] += rewards[mover]
    assert everyone == pytest.approx(env.unwrapped.game.totals) and movers.sum() < everyone.sum()


@pytest.mark.parametrize("make", [gymnasium.make, partial(gymnasium.make_vec, num_envs=1)])
@pytest.mark.parametrize(
    ("settings", "rounds"), [({}, 1), ({"reward": "Win"}, 5), ({"reward": "win", "episode": "round"}, 1)]
)
def test_an_episode_lasts_until_its_reward_is_paid_unless_rounds_are_asked_for(make, settings, rounds):
    env, ended, done = make("CallBreakOptions-v0", **settings), 0, False
    env.reset(seed=0)
    while not done:
        _, _, done, _, info = env.step(np.zeros(env.action_space.shape, np.int64))
        ended += "round" in info
    assert ended == rounds


@pytest.mark.parametrize(
    ("rules", "total"),
    [("score_scale=100", 12.1), ("score_scale=10", 12.1), ("standard", 3.15), ("overtricks=nothing", 3.1)],
)
def test_totals_that_no_play_gives_are_refused(rules, total):
    for kind in KINDS.values():
        with pytest.raises(ValueError, match="no play gives"):
            kind(rules=rules).reset(options={"position": {"round": 5, "totals": [0, total, 0, 0]}})
    with pytest.raises(ValueError, match="no play gives"):
        advise(range(13), round=5, totals=[0, total, 0, 0], rules=rules)


def test_totals_may_be_rounded_as_float32():
    env, totals = callbreak_env.env(), [1012.1, -0.3, 0.1 + 0.2, 4]
    env.reset(options={"position": {"round": 5, "totals": np.float32(totals)}})
    assert env.game.totals == pytest.approx(totals)


@pytest.mark.parametrize("kind", ["aec", "single"])
def test_a_move_tried_on_the_envs_game_leaves_the_env_alone(kind):
    env = KINDS[kind]().unwrapped
    env.reset(seed=0)
    twin, followed, tried = copy.deepcopy(env), env.game, env.game
    while not tried.over:
        tried.step(tried.legal_actions()[0])
    for each in (env, twin):
        each.step(54)
    assert same(env.state(), twin.state()) and followed.calls == twin.game.calls != tried.calls
    assert type(followed.clone()) is Game and not followed.history


def test_hands_are_read_as_bridge_programs_write_them():
    cards = parse_cards("QT54.963.54.AKJ9")
    with pytest.raises(ValueError, match="order played"):
        advise(cards[1:], calls=[3] * 4, played="Q.AKQ..")
    suit = "AKQJT98765432"
    deal = [f"...{suit}", f"..{suit}.", f".{suit}..", f"{suit}..."]
    texts = " ".join(deal), f"N:{' '.join(deal)}", f'[Deal "E:{" ".join(deal[1:])} {deal[0]}"]'
    for options in (*({"hands": each} for each in (deal, *texts)), {"position": {"hands": texts[0]}}):
        for kind in ("aec", "single", "vector"):
            env, twin = KINDS[kind](), KINDS[kind]()
            env.reset(seed=0, options=options)
            twin.reset(
                seed=0,
                options={"position": {"hands": SUITS_DEAL}}
                if "position" in options
                else {"hands": SUITS_DEAL},
            )
            assert same(env.unwrapped.state(), twin.unwrapped.state())


def test_max_cycles_truncates_a_match():
    env, moves = callbreak_env.env(max_cycles=10), []
    env.reset(seed=0)
    for agent in env.agent_iter():
        obs, _, terminated, truncated, _ = env.last()
        assert not terminated
        moves += [agent] * (not truncated)
        env.step(None if truncated else obs["action_mask"].argmax())
    assert sorted(moves) == sorted(env.possible_agents * 10)
