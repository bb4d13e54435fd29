"""The JAX env: pgx's interface, purity, and the reference's rules."""

import importlib
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Literal
from unittest import mock
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest
import reference
from flax import serialization
from jax_states import KEYS, highest, leaves, row_of
from pgx.experimental import auto_reset
from playing import VARIED, random_actions, random_rules, same

from callbreak_env import Game, as_options, unpack
from callbreak_env.integrations.jax import CallBreak


def played(step, state, steps):
    """Every state along the way, under `scan`."""

    def move(state, key):
        return (step(state, highest(state), key),) * 2

    return jax.lax.scan(move, state, jax.random.split(KEYS[0], steps))[1]


@pytest.mark.slow
@pytest.mark.parametrize(("observation", "opponents"), [("vector", None), ("options", "normal")])
def test_pgxs_checker_passes(observation, opponents):
    """Two things in pgx 2.6's checker are replaced. It knows only the ids of its own games, and it draws a
    lone table's move along an axis that is not there, which fails for those games too."""
    sample = jax.jit(lambda key, mask: jax.random.categorical(key, jnp.log(mask)))
    checker = importlib.import_module(pgx.api_test.__module__)
    with mock.patch.multiple(checker, EnvId=Literal["call_break"], act_randomly=sample):
        pgx.api_test(CallBreak("rounds=1", observation, opponents=opponents), num=1, use_key=not opponents)


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["vector", "options"])
def test_jit_vmap_and_scan_change_no_state_and_a_state_can_be_stepped_twice(observation):
    env = CallBreak([f"{rules},rounds=1" for rules in ("standard", "stars")], observation)
    batch = jax.vmap(jax.vmap(lambda key: played(env.step, env.init(key), 58)))(KEYS[:6].reshape(2, 3))
    state, step = env.init(KEYS[5]), jax.jit(env.step)
    for number in range(58):
        before, action = [leaf.copy() for leaf in leaves(state)], highest(state)
        other, after = step(state, state.legal_action_mask.argmax()), step(state, action)
        assert same(leaves(state), before) and same(leaves(after), leaves(row_of(batch, (1, 2, number))))
        if number in (0, 55):
            assert same(leaves(env.step(state, action)), leaves(after))
            assert same(leaves(other), leaves(after)) == (number == 55)  # the last card is forced
        state = after
    assert state.terminated and state._step_count == 56 and not state.rewards.any()


@pytest.mark.slow
def test_another_device_gets_the_same_states():
    """Its path, through `pure_callback`, runs on a CPU too."""
    env = CallBreak(observation="options")

    def states():
        return leaves(jax.vmap(lambda key: played(env.step, env.init(key), 9))(KEYS[:3]))

    with mock.patch("jax.lax.platform_dependent", lambda *given, cpu, default: default(*given)):
        copied = states()
    assert same(copied, states())


def test_the_reference_agrees_on_every_mask_and_score():
    env = CallBreak([random_rules(seed, rounds=1 + seed % 2) for seed in range(40)])
    step, state, rng = jax.jit(jax.vmap(env.step)), jax.vmap(env.init)(KEYS), np.random.default_rng(0)
    matches = [reference.Match(game.rules, game.dealer) for game in state.games()]
    assert len({match.rules for match in matches}) > 10
    while not all(match.over for match in matches):
        games = state.games() if any(match.hands is None and not match.over for match in matches) else None
        masks, vectors, turns = map(
            np.asarray, (state.legal_action_mask, state.observation, state.current_player)
        )
        actions = random_actions({"action_mask": masks}, rng)
        state = step(state, actions)
        rewards, ended = np.asarray(state.rewards), np.asarray(state.terminated)
        for row, match in enumerate(matches):
            if match.over:
                assert masks[row].all() and not rewards[row].any()
                continue
            if match.hands is None:
                match.deal(games[row].hands)
            assert turns[row] == match.turn and np.array_equal(masks[row], match.mask(match.turn))
            assert np.array_equal(vectors[row], match.observation(match.turn, 1))
            assert (
                np.allclose(rewards[row], match.step(int(actions[row]))["score"]) and ended[row] == match.over
            )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*player_id")
def test_the_three_observations_show_the_same():
    plain, packed, options = (CallBreak(VARIED[1], form) for form in ("vector", "packed", "options"))
    states = [row_of(played(env.step, env.init(KEYS[0]), 3), -1) for env in (plain, packed)]
    view, actions = as_options(states[0].observation)
    ours = row_of(played(options.step, options.init(KEYS[0]), 3), -1)
    assert same(unpack(states[1].observation), states[0].observation) and np.array_equal(
        ours.actions, actions
    )
    assert same(ours.observation, {key: view[key] for key in ours.observation})
    (game,) = states[0].games()
    assert all(np.array_equal(plain.observe(states[0], n), game.observe(n)["observation"]) for n in range(4))
    assert (plain.observation_shape, plain.num_actions, options.num_actions) == ((328,), 65, 13)
    assert options.observation_shape == {"position": (272,), "options": (13, 56)}
    assert "♠" in "".join(ElementTree.fromstring(ours.to_svg()).itertext())


@pytest.mark.parametrize(
    ("observation", "reward", "best", "worst"),
    [("vector", "score", 260, -130), ("options", "margin", 390, -390), ("vector", "win", 0, -0.25)],
)
def test_an_illegal_action_ends_only_its_match_and_pays_nobody(observation, reward, best, worst):
    env = CallBreak("rounds=3,max_call=8,big_call_score=26,score_scale=10", observation, reward)
    first, step = jax.vmap(env.init)(KEYS[:5]), jax.jit(jax.vmap(env.step))
    after = step(first, jnp.array([highest(first)[0], highest(first)[0] + 1, -1, 65, 2**31 - 1]))
    assert after.terminated.tolist() == [False, True, True, True, True]
    assert after.legal_action_mask[1:].all() and not after.rewards[0].any()
    for rewards, mover in zip(after.rewards[1:].tolist(), first.current_player[1:].tolist(), strict=True):
        assert 2 * best + rewards.pop(mover) < (worst if reward == "win" else 3 * worst) and not any(rewards)
    later = step(after, highest(first))
    assert later.terminated[1:].all() and not later.rewards.any()
    assert same(*(leaves(row_of(each._words, slice(1, None))) for each in (later, first)))


@pytest.mark.slow
def test_both_kinds_of_automatic_reset_go_on_to_a_new_match():
    plain, ours = CallBreak("rounds=1"), CallBreak("rounds=1", auto_reset=True)
    whole = played(plain.step, plain.init(KEYS[0]), 56)
    for step in (ours.step, auto_reset(plain.step, plain.init)):
        states = played(step, plain.init(KEYS[0]), 113)
        assert np.flatnonzero(states.terminated).tolist() == [55, 111]
        assert same(leaves(row_of(states, 54)), leaves(row_of(whole, 54)))
        assert np.array_equal(states.rewards[55], whole.rewards[55]) and not states.rewards[56].any()
        assert states._step_count[54:57].tolist() == [55, 0, 1] and states.legal_action_mask[55].sum() == 13
        assert not np.array_equal(states.observation[55], states.observation[111])
    restarted = ours.step(ours.init(KEYS[0]), 0)
    assert restarted.terminated and restarted.rewards.min() < -13 and restarted.legal_action_mask.sum() == 13


def test_mistakes_are_named():
    env = CallBreak()
    for state, action in [(env.init(KEYS[0]), 52.0), (jax.vmap(env.init)(KEYS), jnp.full(24, 52))]:
        with pytest.raises(TypeError, match=r"jax\.vmap"):
            env.step(state, action)
    with pytest.raises(ValueError, match="options"):
        CallBreak(observation="option")
    with pytest.raises(ValueError, match="give opponents="):
        CallBreak(seat=0)
    with pytest.raises(ValueError, match="self-play"):
        env.opponents_at(env.init(0))
    with pytest.raises(ValueError, match="seed"):
        env.init(-1)
    for other in (CallBreak("tournament"), CallBreak(history=True), CallBreak(opponents="hard")):
        with pytest.raises(ValueError, match="other rules, or another history"):
            other.step(env.init(0), 54)


def test_a_plain_loop_compiles_once():
    env, compiles = CallBreak(opponents="normal"), []

    def loop(seed):
        for position in (None, {"dealer": seed}, Game(seed=seed)):
            state = env.redeal(env.init_from(position, KEYS[seed]), KEYS[1])
            env.observe(env.step(env.step(state, 54), state.legal_action_mask.argmax()))
        states = jax.vmap(lambda key: env.init_from({"dealer": seed}, key))(KEYS)
        jax.vmap(env.step)(states, highest(states))

    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: compiles.append(event))
    loop(0)
    assert any("backend_compile" in event for event in compiles)
    compiles.clear()
    loop(1)
    assert not any("backend_compile" in event for event in compiles)


SAVED = Path(__file__).parents[1] / "fixtures" / "jax_state_v1.msgpack"


def test_flax_saves_and_restores_a_state():
    """The fixture is `state`, below."""
    env = CallBreak("rounds=2", "packed", history=True, opponents="normal")
    state = row_of(played(env.step, env.init(7), 16), -1)
    for saved in (serialization.to_bytes(state), SAVED.read_bytes()):
        restored = serialization.from_bytes(env.init(0), saved)
        assert same(leaves(restored), leaves(state)) and len(restored.games()[0].history) == 1
        assert same(*(leaves(env.step(each, highest(state))) for each in (restored, state)))
    with pytest.raises(ValueError, match="format 2"):
        serialization.from_state_dict(state, serialization.to_state_dict(state) | {"format": 2})
    with pytest.raises(ValueError, match="under the rules rounds=2, not standard"):
        serialization.from_bytes(CallBreak().init(0), saved)
    twin = pickle.loads(pickle.dumps(env))
    assert same(leaves(twin.step(state, highest(state))), leaves(env.step(state, highest(state))))


def test_pgx_draws_a_state_a_batch_and_a_film(tmp_path):
    env, path = CallBreak(), tmp_path / "table.svg"
    batch = jax.vmap(env.init)(KEYS[:3])

    def tables_drawn():
        return "".join(ElementTree.parse(path).getroot().itertext()).count("On the table")

    for states, count in [(row_of(batch, 0), 1), (batch, 3), (jax.tree.map(lambda x: x[None], batch), 3)]:
        pgx.save_svg(states, path, color_theme="dark")
        assert tables_drawn() == count and "♠" in path.read_text("utf-8")
    pgx.save_svg_animation([row_of(batch, 0), row_of(batch, 1)], path)
    assert tables_drawn() == 2
    assert "<svg" in pgx.make("tic_tac_toe").init(KEYS[0]).to_svg()


@pytest.mark.parametrize("x64", [False, True])
def test_strict_settings_change_nothing(x64):
    def states():
        env = CallBreak(observation="options", opponents="normal", history=True, auto_reset=True)
        state = env.redeal(env.init_from({"round": 2}, KEYS[0]), KEYS[1])
        return leaves([env.step(state, action) for action in (jnp.uint8(2), jnp.int32(13))])

    usual = states()
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        jax.config.update("jax_enable_x64", x64)
        try:
            strict = states()
        finally:
            jax.config.update("jax_enable_x64", False)
    assert same(strict, usual) and [leaf.dtype for leaf in strict] == [leaf.dtype for leaf in usual]


@pytest.mark.slow
def test_sharded_states_stay_sharded():
    """In a process of its own, as JAX counts its devices once."""
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    script = Path(__file__).with_name("jax_on_two_devices.py")
    done = subprocess.run([sys.executable, script], env=os.environ | flags, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
