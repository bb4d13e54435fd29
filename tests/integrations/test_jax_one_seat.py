"""The JAX env with opponents plays the Gymnasium envs' game, and seats only pure bots."""

import itertools
from unittest import mock

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_states import KEYS, highest, leaves, row_of, seen
from playing import game_after, random_actions, random_rules, same

from callbreak_env import OptionsBot, make_bot
from callbreak_env.integrations.jax import CallBreak, JaxBot

TABLES = 12
RULES = [random_rules(seed, rounds=1 + seed % 3) for seed in range(30)]
STARTS = [None, {"round": 2, "totals": [3, 1, -2, 4]}, game_after(70, "rounds=2")]
NORMAL, TURNS = make_bot("normal"), itertools.count()


def by_habits(view):
    return view["options"].sum(-1) * jnp.cos(99 * view["habits"].sum((1, 2)))[:, None]


@pytest.mark.parametrize(
    "settings",
    [
        {"opponents": "normal", "rules": RULES, "history": True},
        {"opponents": "varied", "rules": RULES, "history": True, "observation": "options"},
        {"opponents": "hard", "rules": RULES, "history": True, "observation": "packed", "reward": "win"},
        {"opponents": "hard", "rules": "rounds=3", "observation": "options", "episode": "round", "seat": 2},
        {"opponents": "3xvaried:train,random=2,easy", "rules": "rounds=2", "starts": STARTS, "history": True},
        {"opponents": ["easy", "varied:40", NORMAL.act], "rules": "rounds=2", "starts": STARTS, "seat": 1},
        {"opponents": "normal,varied", "rules": RULES, "reward": "margin", "episode": "round"},
        {"opponents": "normal", "rules": "max_call=1,rounds=2", "observation": "options", "episode": "auto"},
        lambda: {"opponents": [JaxBot(by_habits, True), make_bot("hard", 0, 1.0)], "rules": "rounds=2"},
    ],
)
def test_it_plays_the_same_game_as_gymnasium(settings):
    settings = settings() if callable(settings) else settings
    theirs = gymnasium.make_vec("CallBreak-v0", TABLES, autoreset_mode="same_step", **settings)
    env, rng, endings = CallBreak(auto_reset=True, **settings), np.random.default_rng(0), 0
    (obs, info), state = theirs.reset(seed=5), jax.vmap(env.init)(5 + jnp.arange(TABLES))
    step = jax.jit(jax.vmap(env.step))
    for number in range(48):
        seats = np.asarray(state.current_player)
        assert same([seen(state), seats, state.actions], [obs, info["seat"], info.get("actions")])
        if number % 16 == 0:
            assert env.opponents_at(state) == list(info["opponents"])
        actions = random_actions(obs, rng)
        (obs, rewards, ended, _, info), state = theirs.step(actions), step(state, actions)
        assert same(np.asarray(state.rewards)[range(TABLES), seats], rewards.astype(np.float32))
        assert same(state.terminated, ended)
        endings += ended.sum()
    assert endings >= TABLES


@pytest.mark.parametrize("episode", ["round", "match"])
def test_with_no_reset_an_episode_ends_as_in_the_single_env_and_stays_so(episode):
    settings = {"rules": "rounds=2", "opponents": "varied", "episode": episode, "history": True}
    theirs, env, ended = gymnasium.make("CallBreak-v0", **settings), CallBreak(**settings), False
    _, state = theirs.reset(seed=3), env.init(3)
    while not ended:
        action = int(highest(state))
        (obs, reward, ended, _, _), state = theirs.step(action), env.step(state, action)
        assert state.terminated == ended and state.rewards[state.current_player] == np.float32(reward)
    assert same(seen(state), obs | {"action_mask": np.ones(65)})
    assert state.games()[0].history == theirs.unwrapped.game.history
    later = env.step(state, 54)
    assert same(leaves(later), leaves(state.replace(rewards=0 * state.rewards)))


def test_a_step_is_one_trip_and_depends_only_on_its_state_and_action():
    env = CallBreak("rounds=1", opponents="random,varied", auto_reset=True)

    def last(key):
        return jax.lax.fori_loop(0, 17, lambda _, state: env.step(state, highest(state)), env.init(key))

    batch = jax.vmap(jax.vmap(last))(KEYS[:6].reshape(2, 3))
    state = last(KEYS[5])
    assert same(leaves(state), leaves(row_of(batch, (1, 2))))
    before, first = leaves(jax.tree.map(jnp.copy, state)), leaves(env.step(state, highest(state)))
    assert same(leaves(env.step(state, highest(state))), first) and same(leaves(state), before)
    program = jax.jit(jax.vmap(jax.vmap(env.step))).lower(batch, highest(batch)).as_text()
    assert program.count("custom_call") == 1 and "while" not in program


def test_an_illegal_action_ends_the_match_and_no_bot_moves():
    env = CallBreak(opponents="normal", episode="round", seat=1)
    first = env.init(KEYS[0])
    after = env.step(first, 0)
    assert after.terminated and after.rewards.tolist() == [0, -39, 0, 0]
    assert same(leaves(after._words), leaves(first._words))
    again = CallBreak(opponents="normal", episode="round", seat=1, auto_reset=True).step(first, 0)
    assert again.games()[0].round == 0 and again.games()[0].hands != first.games()[0].hands


def test_in_self_play_an_episode_may_be_a_round():
    env = CallBreak("rounds=2", episode="round", auto_reset=True)
    step = jax.jit(lambda state, _: (env.step(state, highest(state)),) * 2)
    _, states = jax.lax.scan(step, env.init(KEYS[0]), None, 113)
    assert np.flatnonzero(states.terminated).tolist() == [55, 111]
    assert [row_of(states, step).games()[0].round for step in (54, 55, 111)] == [0, 1, 0]


class Remembers:
    def act_at(self, obs, seats):
        return NORMAL.act(obs)


def restless(obs):
    return np.flatnonzero(obs["action_mask"])[-(next(TURNS) % 3 == 0)]


def test_a_bot_that_cannot_be_pure_is_refused_by_name():
    by_row = JaxBot(lambda view: jax.random.gumbel(KEYS[0], view["action_mask"].shape), name="by row")
    for bot, words in [
        (Remembers(), "Remembers .* remembers"),
        (restless, "restless .* different moves"),
        (make_bot("random", seed=1), "random with seed 1 .* different moves"),
        (by_row, "by row .* different moves"),
    ]:
        with pytest.raises(ValueError, match=f"the bot {words}"):
            CallBreak(opponents={"normal": 9, bot: 1})
    with (
        mock.patch("callbreak_env.bots.remote.client._greet", return_value="ours"),
        pytest.raises(ValueError, match=r"the bot http://127\.0\.0\.1:7000 .* a server"),
    ):
        CallBreak(opponents="http://127.0.0.1:7000")


@pytest.mark.slow
def test_searches_and_a_users_own_functions_are_seated():
    bots = ["search", "expert", OptionsBot(lambda view: view["action_mask"].argmax(-1), name="first")]
    env, theirs = CallBreak(opponents=bots), gymnasium.make("CallBreak-v0", opponents=bots)
    _, state = theirs.reset(seed=0), env.init(0)
    for _ in range(3):
        (obs, *_), state = theirs.step(int(highest(state))), env.step(state, highest(state))
    assert same(seen(state), obs) and env.opponents_at(state) == [("search", "expert", "first")]
