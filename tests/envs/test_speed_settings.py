"""`observation="packed"`, `threads` and `copy=False` change how a step is made, and never what it gives."""

import copy
import os
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test
from playing import VARIED, game_after, random_actions, same

import callbreak_env
from callbreak_env import BatchEnv, as_options, unpack
from callbreak_env.envs.threads import Threads

ID = "callbreak_env:CallBreak-v0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def unpacked(obs):
    return obs | {"observation": unpack(obs["observation"])}


@pytest.mark.parametrize("history", [False, True])
def test_the_checkers_pass_on_packed_rows(history):
    api_test(callbreak_env.env(VARIED[2], observation="packed", history=history), num_cycles=120)
    check_env(gymnasium.make(ID, observation="packed", history=history).unwrapped)


def test_the_aec_env_packs_what_each_seat_sees():
    plain, packed = (
        callbreak_env.env(VARIED[1], observation=form, history=True) for form in ("dict", "packed")
    )
    plain.reset(seed=0), packed.reset(seed=0)
    while not plain.game.over:
        for env in (plain, packed):
            env.step(env.game.legal_actions()[-1])
        assert all(same(unpacked(packed.observe(agent)), plain.observe(agent)) for agent in plain.agents)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_one_seat_envs_pack_what_the_learner_sees(mode):
    settings, rng = {"rules": VARIED, "history": True, "episode": "round"}, np.random.default_rng(0)
    plain = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **settings)
    native = gymnasium.make_vec(ID, 3, autoreset_mode=mode, observation="packed", **settings)
    sync = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, observation="packed", **settings)
    seen, ours, theirs = (env.reset(seed=0) for env in (plain, native, sync))
    for _ in range(32):
        assert data_equivalence(ours, theirs, exact=True) and ours[0] in native.observation_space
        assert same(unpacked(ours[0]), seen[0]) and same(as_options(ours[0]), as_options(seen[0]))
        if mode is AutoresetMode.DISABLED and len(seen) == 5 and seen[2].any():
            seen, ours, theirs = (env.reset() for env in (plain, native, sync))
        actions = random_actions(seen[0], rng)
        seen, ours, theirs = (env.step(actions) for env in (plain, native, sync))


@pytest.mark.parametrize("form", ["dict", "packed", "options"])
def test_a_batch_env_gives_the_same_with_threads_and_reused_arrays(form):
    starts = [None, {"round": 2}, game_after(30, VARIED[0])]
    settings = {"rules": VARIED[0], "observation": form, "history": True, "starts": starts}
    plain, quick = BatchEnv(7, **settings), BatchEnv(7, threads=3, copy=False, **settings)
    seen, now, rng = plain.reset(seed=0), quick.reset(seed=0), np.random.default_rng(0)
    for _ in range(150):
        assert same((*now, now.round), (*seen, seen.round))
        actions = random_actions(now.obs, rng)
        seen, now = plain.step(actions), quick.step(actions)


def test_what_one_match_has_shown_never_reaches_the_next():
    """The options view keeps notes on the play. Here a match often starts later in the same round."""
    starts = [game_after(steps, "rounds=1", seed) for seed, steps in enumerate((20, 40, 54, 55))]
    for make in (
        lambda form: BatchEnv(6, "rounds=1", observation=form, starts=starts, copy=False),
        lambda form: BatchEnv(6, "rounds=1", observation=form),
    ):
        plain, env, rng = make("dict"), make("options"), np.random.default_rng(0)
        for options in (None, {"position": starts[1]}, {"position": starts[2]}):
            seen, now = (each.reset(seed=0, options=options) for each in (plain, env))
            for _ in range(70 if options is None else 9):
                assert same((now.obs, now.actions), as_options(seen.obs))
                choices = random_actions(now.obs, rng)
                seen, now = plain.step(now.actions[np.arange(6), choices]), env.step(choices)


def test_the_vector_envs_notes_on_the_play_follow_its_resets():
    starts = [None, *(game_after(steps, "rounds=2", seed) for seed, steps in enumerate((20, 40)))]
    envs = gymnasium.make_vec(ID, 4, rules="rounds=2", observation="options", starts=starts, copy=False)
    obs, rng = None, np.random.default_rng(0)
    for step in range(60):
        obs = envs.reset(seed=step % 3)[0] if step % 23 == 0 else envs.step(random_actions(obs, rng))[0]
        games, seats = envs.call("game"), envs._seating.seats.tolist()
        for row, (game, seat) in enumerate(zip(games, seats, strict=True)):
            assert same({key: rows[row] for key, rows in obs.items()}, as_options(game.observe(seat))[0])


@pytest.mark.parametrize("edit", [lambda rows: rows.fill(7), lambda rows: rows[..., 3].fill(-1)])
def test_a_reused_options_view_is_right_after_the_caller_has_edited_it(edit):
    plain, reused = (BatchEnv(4, observation="options", copy=fresh) for fresh in (True, False))
    seen, now, rng = plain.reset(seed=0), reused.reset(seed=0), np.random.default_rng(0)
    for _ in range(20):
        edit(now.obs["options"])
        actions = random_actions(seen.obs, rng)
        seen, now = plain.step(actions), reused.step(actions)
        assert same(now.obs, seen.obs)


@pytest.mark.parametrize("form", ["packed", "options"])
@pytest.mark.parametrize("opponents", ["normal=2,varied=1,random=1", "hard"])
def test_a_vector_env_gives_the_same_with_threads(form, opponents):
    settings = {"rules": VARIED, "opponents": opponents, "observation": form, "history": True}
    plain = gymnasium.make_vec(ID, 7, autoreset_mode="same_step", **settings)
    quick = gymnasium.make_vec(ID, 7, autoreset_mode="same_step", threads=3, copy=False, **settings)
    seen, now, rng = plain.reset(seed=0), quick.reset(seed=0), np.random.default_rng(0)
    for step in range(32):
        assert data_equivalence(now, seen, exact=True)
        quick = copy.deepcopy(quick) if step == 9 else quick
        actions = random_actions(seen[0], rng)
        seen, now = plain.step(actions), quick.step(actions)
    quick.close()


def test_a_users_bot_is_asked_only_from_the_callers_thread():
    askers = set()

    def bot(obs):
        askers.add(threading.current_thread())
        return obs["action_mask"].argmax()

    envs = gymnasium.make_vec(ID, 6, opponents=[bot, "normal"], threads=2)
    envs.step(envs.reset(seed=0)[0]["action_mask"].argmax(axis=1))
    assert askers == {threading.current_thread()}
    with pytest.raises(ValueError, match="threads"):
        gymnasium.make_vec(ID, 6, threads=0)


@pytest.mark.skipif(sys.platform != "linux", reason="threads are placed only on Linux")
def test_a_thread_is_kept_off_one_core_and_the_caller_is_left_free():
    threads, allowed = Threads(2, 2), os.sched_getaffinity(0)
    for _ in range(2):  # the first round of work starts the thread
        callers, others = threads.share(lambda rows: os.sched_getaffinity(0))
    threads.close()
    assert callers == allowed >= others and len(others) == max(len(allowed) - 1, 1)
