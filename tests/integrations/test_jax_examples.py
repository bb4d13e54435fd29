"""The two JAX examples, in short runs."""

import importlib
from unittest import mock

import jax
import pytest
from example_runs import EXAMPLES, UNSKILLED
from jax_states import KEYS, highest
from playing import same

import callbreak_env

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def examples():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        return importlib.import_module("jax_ppo"), importlib.import_module("jax_search")


@pytest.fixture(scope="module")
def actors(examples):
    return examples[0].actors(steps=200_000, seeds=2)


def test_a_short_run_of_ppo_learns_on_each_seed(examples, actors):
    def briefly(bot, opponents, evaluate=callbreak_env.evaluate, **_):
        return evaluate(bot, opponents, matches=200)

    with mock.patch("callbreak_env.evaluate", briefly), mock.patch("jax_ppo.actors", return_value=actors):
        first, second = examples[0].main()
    assert first.margin != second.margin and min(first.margin.mean, second.margin.mean) > UNSKILLED


def test_the_search_betters_its_prior_and_sees_no_hidden_card(examples, actors):
    search = examples[1]
    with mock.patch("jax_ppo.actors", return_value=actors[:1]):
        gain, _ = search.main(rounds=200)["gain"]
    assert gain > 0
    state = jax.vmap(search.env.init)(KEYS)
    for _ in range(3):
        state = jax.vmap(search.env.step)(state, highest(state) // 4)
    other, choose = jax.vmap(search.env.redeal)(state, KEYS), jax.jit(search.search)
    moves = choose(actors[0], state, KEYS[0])
    assert same(moves, choose(actors[0], other, KEYS[0])) and not same(moves, search.prior(actors[0], state))
