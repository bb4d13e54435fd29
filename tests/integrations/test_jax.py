"""The JAX env: pgx's interface, purity, and the reference's rules."""

import importlib
import runpy
from typing import Literal
from unittest import mock
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest
import reference
from example_runs import EXAMPLES
from pgx.experimental import auto_reset
from playing import VARIED, random_actions, random_rules, same

import callbreak_env
from callbreak_env import as_options, unpack
from callbreak_env.integrations.jax import CallBreak

KEYS = jax.random.split(jax.random.key(0), 24)


def leaves(state):
    return [np.asarray(leaf) for leaf in jax.tree.leaves(state)]


def row_of(states, row):
    return jax.tree.map(lambda part: np.asarray(part)[row], states)


def highest(state):
    mask = state.legal_action_mask
    return mask.shape[-1] - 1 - mask[..., ::-1].argmax(-1)


def played(step, state, steps):
    """Every state along the way, under `scan`."""

    def move(state, key):
        return (step(state, highest(state), key),) * 2

    return jax.lax.scan(move, state, jax.random.split(KEYS[0], steps))[1]


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["vector", "options"])
def test_pgxs_checker_passes(observation):
    """Two things in pgx 2.6's checker are replaced. It knows only the ids of its own games, and it draws a
    lone table's move along an axis that is not there, which fails for those games too."""
    sample = jax.jit(lambda key, mask: jax.random.categorical(key, jnp.log(mask)))
    checker = importlib.import_module(pgx.api_test.__module__)
    with mock.patch.multiple(checker, EnvId=Literal["call_break"], act_randomly=sample):
        pgx.api_test(CallBreak("rounds=1", observation), num=1, use_key=observation == "vector")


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
def test_an_illegal_action_ends_only_its_match_and_is_worse_than_any_result(observation, reward, best, worst):
    env = CallBreak("rounds=3,max_call=8,big_call_score=26,score_scale=10", observation, reward)
    first, step = jax.vmap(env.init)(KEYS[:5]), jax.jit(jax.vmap(env.step))
    after = step(first, jnp.array([highest(first)[0], highest(first)[0] + 1, -1, 65, 2**31 - 1]))
    assert after.terminated.tolist() == [False, True, True, True, True]
    assert after.legal_action_mask[1:].all() and not after.rewards[0].any()
    for rewards, mover in zip(after.rewards[1:].tolist(), first.current_player[1:].tolist(), strict=True):
        assert 2 * best + rewards.pop(mover) < (worst if reward == "win" else 3 * worst) and min(rewards) > 0
    later = step(after, highest(first))
    assert later.terminated[1:].all() and not later.rewards.any()
    assert np.array_equal(later._table[1:], first._table[1:])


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


@pytest.mark.slow
def test_a_short_run_of_the_example_learns_not_to_call_at_random():
    def briefly(bot, opponents, evaluate=callbreak_env.evaluate, **_):
        return evaluate(bot, opponents, matches=100)

    example = runpy.run_path(EXAMPLES / "jax_self_play.py")
    with mock.patch("callbreak_env.evaluate", briefly):
        first, second = example["main"](steps=120_000, seeds=2)
    assert first.margin != second.margin
    assert min(first.margin.mean, second.margin.mean) > briefly("random", "normal").margin.mean + 3
