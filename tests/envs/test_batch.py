"""`BatchEnv`: the same game as the AEC env, at any size and with any threads."""

import copy
import multiprocessing
import pickle
import warnings

import numpy as np
import pytest
from playing import MIXED_DEAL, SUITS_DEAL, random_actions, same

import callbreak_env
from callbreak_env import BatchEnv, IllegalActionError, Rules


def play(env, now, steps, seed=0):
    rng, shown = np.random.default_rng(seed), [now]
    for _ in range(steps):
        shown.append(env.step(random_actions(shown[-1].obs, rng)))
    return shown


def lowest(now):
    return now.obs["action_mask"].argmax(axis=1)


def played(tables=5, steps=130, threads=1):
    env = BatchEnv(tables, "rounds=2", threads=threads)
    return play(env, env.reset(seed=0), steps)


@pytest.mark.parametrize("reward", ["score", "margin", "win"])
def test_table_0_is_the_aec_env_across_matches(reward):
    rules, rng = "tournament,rounds=2,direction=anticlockwise", np.random.default_rng(0)
    env, aec = BatchEnv(3, rules, reward), callbreak_env.env(rules, reward)
    now = env.reset(seed=4)
    aec.reset(seed=4)
    for step in range(1, 250):
        obs = {key: rows[0] for key, rows in now.obs.items()}
        assert same(obs, aec.last()[0])
        assert env.single_observation_space.contains(obs)
        assert f"player_{now.seat[0]}" == aec.agent_selection
        actions = random_actions(now.obs, rng)
        now = env.step(actions)
        aec.step(actions[0])
        assert np.allclose(now.rewards[0], list(aec.rewards.values()))
        assert now.done.tolist() == [step % 112 == 0] * 3
        if now.done[0]:
            aec.reset()


@pytest.mark.parametrize("threads", [2, 3, 64])
def test_threads_change_nothing(threads):
    assert same(played(threads=threads), played())


def test_deals_depend_on_neither_size_nor_moves():
    small, large = played(2, 230), played(7, 230)
    assert not same(small[20].obs["observation"], large[20].obs["observation"][:2])
    for first, second in zip(small[::56], large[::56], strict=True):
        assert same(first.obs["observation"][:, :52], second.obs["observation"][:2, :52])
        assert same(first.seat, second.seat[:2])


def test_tables_end_apart_when_one_plays_off_a_tie():
    """All call 13, so a round is a tie unless one seat takes every trick: in the seed's deal, none does."""
    env = BatchEnv(2, "rounds=1,tiebreak=extra_round", "win")
    now = env.reset(seed=0, options={"hands": [[SUITS_DEAL] * 2, [MIXED_DEAL, SUITS_DEAL]]})
    for ending in ([True, False], [False, True]):
        for _ in range(56):
            now = env.step(64 - now.obs["action_mask"][:, ::-1].argmax(axis=1))
        assert now.done.tolist() == ending
        assert now.rewards[now.done].tolist() == [[-0.25, -0.25, -0.25, 0.75]]
        assert not now.rewards[~now.done].any()


def test_fixed_deals_are_for_the_first_match_only():
    env = BatchEnv(2, "rounds=1")
    now = env.reset(seed=0, options={"hands": [SUITS_DEAL, MIXED_DEAL], "dealer": [3, 0]})
    assert now.seat.tolist() == [0, 1]
    assert same(
        now.obs["observation"][:, :52].nonzero()[1].reshape(2, 13), np.array([SUITS_DEAL[0], MIXED_DEAL[1]])
    )
    assert same(play(env, now, 56)[-1].obs, play(env, env.reset(seed=0), 56)[-1].obs)


def read_only_pickle(env):
    """As from Ray's object store."""
    buffers = []
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


@pytest.mark.parametrize("steps", [2, 30, 112])
@pytest.mark.parametrize("twin_of", [copy.deepcopy, read_only_pickle])
def test_a_copy_plays_on_alike_and_apart(twin_of, steps):
    env = BatchEnv(4, "rounds=2", threads=2)
    now = play(env, env.reset(seed=0, options={"hands": [[MIXED_DEAL] * 2] * 4}), steps)[-1]
    assert same(play(twin_of(env), now, 130), play(env, now, 130))


def test_options_hold_after_a_reset_and_a_pickle():
    rules = Rules(rounds=1, max_call=2, score_scale=10, direction="anticlockwise", opener="before_dealer")
    env = BatchEnv(2, rules, "margin", "replace")
    env.reset(seed=0)
    env = pickle.loads(pickle.dumps(env))
    assert env.reset(options={"hands": [SUITS_DEAL] * 2, "dealer": 2}).seat.tolist() == [3, 3]
    with pytest.warns(UserWarning, match="table 1: call 3 is not legal") as caught:
        now = env.step([52, 54])
        assert (now.seat.tolist(), now.illegal.tolist()) == ([2, 2], [False, True])
        for _ in range(55):
            now = env.step([-1, 99])
    assert [warning.filename for warning in caught] == [__file__]
    assert now.done.all()
    assert now.rewards[:, 3].tolist() == [22 + 10] * 2


@pytest.mark.parametrize("steps", [0, 30, 120])
def test_nothing_survives_a_reset(steps):
    env = BatchEnv(5, "rounds=2")
    play(env, env.reset(seed=9, options={"hands": [[SUITS_DEAL] * 2] * 5, "dealer": 1}), steps)
    assert same(play(env, env.reset(seed=np.array(0)), 130), played())


@pytest.mark.parametrize("steps", [0, 6, 55])
def test_one_illegal_action_changes_no_table(steps):
    env = BatchEnv(3, "tournament,rounds=1", threads=2)
    now = play(env, env.reset(seed=0), steps)[-1]
    twin, legal = copy.deepcopy(env), lowest(now).tolist()
    for action in [
        *np.flatnonzero(now.obs["action_mask"][2] == 0),
        -1,
        65,
        10**9,
        legal[2] + 64,
        legal[2] - 64,
    ]:
        with pytest.raises(IllegalActionError, match=r"table 2: .*legal (cards|actions) are"):
            env.step([*legal[:2], action])
    mistyped = [[*legal[:2], action] for action in (None, True, float(legal[2]), "52", [52], 2**70)]
    for actions in [*mistyped, None, 52, legal[:2], [legal], np.float32(legal), np.ones(3, bool)]:
        with pytest.raises(IllegalActionError, match="expected 3 whole numbers"):
            env.step(actions)
    assert same(play(env, now, 60), play(twin, now, 60))


@pytest.mark.parametrize("kind", [list, tuple, np.int8, np.uint64, lambda a: np.repeat(a, 2)[::2]])
def test_actions_come_in_any_integer_form(kind):
    env = BatchEnv(3)
    env.reset(seed=0)
    calls = env.step(kind([52, 53, 54])).obs["observation"]
    assert [callbreak_env.View.from_observation(row).calls[3] for row in calls] == [1, 2, 3]


def test_results_are_fresh_and_never_trusted():
    env, kept = BatchEnv(5, "rounds=2"), []
    now, rng = env.reset(seed=0), np.random.default_rng(0)
    for _ in range(131):
        kept.append(copy.deepcopy(now))
        actions = random_actions(now.obs, rng)
        for array in (*now.obs.values(), *now[1:]):
            array[:] = 1
        now = env.step(actions)
    assert same(kept, played())  # which keeps the very arrays that it was given


def test_replacing_leaves_the_callers_actions_alone():
    env, actions = BatchEnv(2, on_illegal="replace"), np.array([0, 53])
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="lowest legal"):
        env.step(actions)
    assert actions.tolist() == [0, 53]


def test_a_refused_reset_keeps_the_matches():
    env = BatchEnv(2)
    now = play(env, env.reset(seed=0), 9)[-1]
    twin = copy.deepcopy(env)
    for bad, message in [
        ({"hands": [SUITS_DEAL, SUITS_DEAL // 2]}, "deal 1 of table 1 repeats"),
        ({"hands": SUITS_DEAL}, r"shaped \(2, 4, 13\)"),
        ({"dealer": [0, 4]}, "dealer must"),
        ({"dealer": [0, 1, 2]}, "dealer must"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.reset(seed=1, options=bad)
    assert same(play(env, now, 60), play(twin, now, 60))


@pytest.mark.parametrize(
    ("tables", "message"),
    [(0, "at least 1"), (2.0, "whole number"), (True, "whole number"), (10**12, "do not fit.*at most")],
)
def test_a_bad_size(tables, message):
    with pytest.raises(ValueError, match=message):
        BatchEnv(tables)


def test_a_step_before_reset():
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        BatchEnv(1).step([52])


def finish(env, now, results):
    results.put(play(env, now, 60)[-1])


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_threaded_env_goes_on_in_another_process(method):
    env, context = BatchEnv(4, threads=2), multiprocessing.get_context(method)
    now, results = env.reset(seed=0), context.Queue()
    worker = context.Process(target=finish, args=(env, now, results), daemon=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # forking with threads
        worker.start()
    env.close()
    assert same(results.get(timeout=120), play(env, now, 60)[-1])
    worker.join()
