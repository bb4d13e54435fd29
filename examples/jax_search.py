"""Search with mctx over redealt states (determinization), under `jit`, from the policy of jax_ppo.py.

python examples/jax_search.py [STEPS] [ROUNDS]

A search of the real state would see every hand. So each move is searched on several deals that the learner
cannot tell from the real one, and their values are averaged. The bots in the search are the real ones.
"""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import jax_ppo
import mctx
import numpy as np
from jax_ppo import actor, at, view_of

from callbreak_env.cards import CARDS
from callbreak_env.integrations.jax import CallBreak

DEALS, SIMULATIONS, CANDIDATES = 32, 3, 3
TRUST = 0.05  # points that a unit of the prior's log-probability is worth
TABLES = 50  # at a time
env = CallBreak(observation="options", reward="margin", opponents="normal", episode="round")


def prior(weights, state, key=None):
    return actor.apply(weights, view_of(state)).argmax(-1)


def play_out(choose, state, key):
    """The learner's return from a batch of states to the ends of their rounds."""

    def move(carry):
        state, returns, key = carry
        key, own = jax.random.split(key)
        after = jax.vmap(env.step)(state, choose(state, key=own))
        return after, returns + at(after.rewards, state.current_player), key

    start = state, jnp.zeros(len(state.terminated)), key
    return jax.lax.while_loop(lambda carry: ~carry[0].terminated.all(), move, start)[1]


def expand(weights, key, actions, state):
    """mctx's model: the env's step, and a rollout by the prior for the value."""
    after = jax.vmap(env.step)(state, actions)
    return mctx.RecurrentFnOutput(
        reward=at(after.rewards, state.current_player),
        discount=jnp.where(after.terminated, 0.0, 1.0),
        prior_logits=actor.apply(weights, view_of(after)),
        value=play_out(partial(prior, weights), after, key),
    ), after


def search(weights, state, key):
    """A move for each of a batch of states."""
    dealing, searching = jax.random.split(key)
    copies = jax.tree.map(lambda part: part.repeat(DEALS, axis=0), state)
    guesses = jax.vmap(env.redeal)(copies, jax.random.split(dealing, len(copies.terminated)))
    logits = actor.apply(weights, view_of(guesses))
    summary = mctx.gumbel_muzero_policy(
        weights,
        searching,
        mctx.RootFnOutput(prior_logits=logits, value=jnp.zeros(len(logits)), embedding=guesses),
        expand,
        SIMULATIONS,
        invalid_actions=~guesses.legal_action_mask,
        max_num_considered_actions=CANDIDATES,
        gumbel_scale=0.0,  # so that every deal tries the same moves, the prior's best
    ).search_tree.summary()
    scores = jnp.where(summary.visit_counts > 0, summary.qvalues + TRUST * logits, -jnp.inf)
    best = scores.reshape(-1, DEALS, scores.shape[-1]).mean(axis=1).argmax(-1)
    return jnp.where(state.actions[:, 0] < CARDS, best, prior(weights, state))  # a call's result is too noisy


@jax.jit
def margins(weights, key):
    """Those of the prior and of the search, in the same first rounds."""
    deals, play = jax.random.split(key)
    state = jax.vmap(env.init)(jax.random.split(deals, TABLES))
    return [play_out(partial(choose, weights), state, play) for choose in (prior, search)]


def compare(weights, rounds, seed=1):
    """The prior's margin, the search's, and its gain: each as a mean and half of a 95% interval."""
    keys = jax.random.split(jax.random.key(seed), -(-rounds // TABLES))
    before, after = np.concatenate([margins(weights, key) for key in keys], axis=1)
    samples = {"prior": before, "search": after, "gain": after - before}
    return {name: (each.mean(), 1.96 * each.std(ddof=1) / len(each) ** 0.5) for name, each in samples.items()}


def main(steps=1_500_000, rounds=1000):
    (weights,) = jax_ppo.actors(steps, seeds=1)
    results = compare(weights, rounds)
    for name, (mean, half_width) in results.items():
        print(f"{name}: {mean:+.2f} ± {half_width:.2f} a round")
    return results


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
