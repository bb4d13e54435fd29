"""`init_from` starts anywhere, and `redeal` keeps nothing that the mover has not seen."""

import collections

import gymnasium
import jax
import numpy as np
import pytest
from jax_states import KEYS, highest, leaves, row_of, seen
from playing import game_after, random_rules, same

from callbreak_env import Game
from callbreak_env.integrations.jax import CallBreak

RULES = [random_rules(seed, rounds=3, hidden_calls=seed % 2 == 0) for seed in range(8)]
LATE = {"round": 3, "totals": [12, 9, 11, 4], "dealer": 3, "calls": [3, 4, None, None]}


def test_a_game_goes_on_with_its_history_and_its_later_deals():
    game, env = game_after(61, RULES[1]), CallBreak(RULES, history=True)
    state = jax.jit(lambda key: env.init_from(game, key))(KEYS[0])
    assert state.games()[0].history == game.history
    while not game.over:
        assert state.current_player == game.turn and same(seen(state), game.observe(game.turn, history=True))
        action = game.legal_actions()[-1]
        state = env.step(state, action)
        assert np.allclose(state.rewards, game.step(action))
    assert state.terminated and state.games()[0].history == game.history


@pytest.mark.parametrize("seat", [None, 0])
def test_a_position_is_read_as_gymnasium_reads_it(seat):
    settings = {"rules": "rounds=3", "opponents": "varied", "observation": "options", "seat": seat}
    settings |= {"history": True, "starts": [{"round": 2}]}
    env, theirs = CallBreak(**settings), gymnasium.make("CallBreak-v0", **settings)
    for position in (LATE, game_after(100, "rounds=3")):
        states = jax.vmap(lambda seed, position=position: env.init_from(position, seed))(np.arange(2))
        (obs, info), state = theirs.reset(seed=1, options={"position": position}), row_of(states, 1)
        for _ in range(6):
            assert same(seen(state), obs) and state.current_player == info["seat"]
            (obs, *_), state = theirs.step(0), env.step(state, 0)


def test_a_bad_position_is_refused_at_once():
    ended = game_after(55, "rounds=2")
    env = CallBreak("rounds=2", opponents="normal", seat=(ended.turn + 1) % 4)
    for position, words in [
        ({"rond": 2}, "round"),
        (Game("tournament"), "under the rules"),
        ([{}], "a Game, or a dict"),
        (ended, "no move left"),
    ]:
        with pytest.raises(ValueError, match=words):
            jax.jit(lambda key, position=position: env.init_from(position, key)).trace(KEYS[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"history": True, "observation": "options"},
        {"history": True, "opponents": "hard,varied"},
        {"observation": "packed"},
    ],
)
def test_a_redealt_state_looks_the_same_and_owes_nothing_to_what_is_hidden(settings):
    env = CallBreak(RULES, **settings)
    redeal, observe = jax.jit(jax.vmap(env.redeal, (None, 0))), jax.jit(jax.vmap(env.observe))
    for number, steps in enumerate([2, 3, 58, 7, 59, 70, 115, 131]):
        game = game_after(steps, RULES[number], number)
        real, other = env.init_from(game, KEYS[0]), env.init_from(game.redeal(game.turn, 0), KEYS[1])
        assert real.games()[0].hands != other.games()[0].hands
        guesses = redeal(real, KEYS[2:6])
        assert same(leaves(guesses), leaves(redeal(other, KEYS[2:6])))
        assert same(leaves(row_of(observe(guesses), 3)), leaves(real.observation))
        assert len({guess.hands for guess in guesses.games()}) == 4


def test_the_later_deals_and_the_opponents_are_drawn_anew():
    env = CallBreak("rounds=2", opponents="varied", history=True)
    real = env.init_from(game_after(50, "rounds=2"), KEYS[0])
    states = jax.vmap(env.redeal, (None, 0))(real, KEYS)
    assert len({*env.opponents_at(states), *env.opponents_at(real)}) == len(KEYS) + 1
    for _ in range(2):
        states = jax.vmap(env.step)(states, highest(states))
    assert len({game.hands for game in states.games() if game.round == 1}) == len(KEYS)
    # Nor do the finished rounds' rows keep the key from which the real deals follow.
    real, again = row_of(states, 0), row_of(jax.vmap(env.redeal)(states, KEYS[::-1]), 0)
    keys = [each.games()[0]._tables.rounds["key"][0, 0] for each in (real, again)]
    assert keys[0] and not keys[1]


def test_every_deal_that_the_play_allows_is_as_likely():
    game, env = game_after(48), CallBreak()
    allowed = {game.redeal(game.turn, seed).hands for seed in range(600)}
    keys = jax.random.split(KEYS[0], 100 * len(allowed))
    guesses = jax.vmap(env.redeal, (None, 0))(env.init_from(game, 0), keys)
    counts = collections.Counter(guess.hands for guess in guesses.games())
    assert len(allowed) > 2 and counts.keys() == allowed
    assert all(60 < count < 140 for count in counts.values())
