"""Self-play PPO in JAX, on the options view. The whole loop is under `jit` and `scan`, and the seeds under
`vmap`. It needs the extra `jax`, and optax.

python examples/jax_self_play.py [STEPS] [SEEDS]
"""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

import callbreak_env
from callbreak_env.integrations.jax import CallBreak
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE

TABLES, ROUND, MINIBATCH, MINIBATCHES, EPOCHS = 256, 56, 512, 20, 2
WIDTH, SCORER = 64, 32
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 1e-3, 0.02, 0.2, 0.95
env = CallBreak(observation="options", reward="margin", auto_reset=True)


def new_network(key):
    shapes = {
        "trunk": (POSITION_SIZE, WIDTH),
        "context": (WIDTH, SCORER),
        "option": (OPTION_SIZE, SCORER),
        "score": (SCORER, 1),
        "critic": (POSITION_SIZE, WIDTH),
        "deeper": (WIDTH, WIDTH),
        "value": (WIDTH, 1),
    }
    weights = jax.nn.initializers.lecun_normal()
    keys = dict(zip(shapes, jax.random.split(key, len(shapes)), strict=True))
    return {name: (weights(keys[name], shape), jnp.zeros(shape[1])) for name, shape in shapes.items()}


def layer(network, name, inputs):
    weights, bias = network[name]
    return inputs @ weights + bias


def relu(inputs):
    return inputs * (inputs > 0)  # for NumPy's arrays too


def scores_of(network, obs):
    """One small layer, shared by all options, reads each beside a summary of the position."""
    context = layer(network, "context", relu(layer(network, "trunk", obs["position"])))
    hidden = relu(layer(network, "option", obs["options"]) + context[..., None, :])
    return layer(network, "score", hidden)[..., 0]


def log_probs_of(network, obs, mask):
    return jax.nn.log_softmax(jnp.where(mask, scores_of(network, obs), -1e8))


def value_of(network, obs):
    hidden = relu(layer(network, "deeper", relu(layer(network, "critic", obs["position"]))))
    return layer(network, "value", hidden)[..., 0]


def collect(network, state, key):
    """Play a round at every table. A seat's return runs along its own decisions, to the round's end."""

    def move(state, key):
        seen = state.observation, state.legal_action_mask
        log_probs = log_probs_of(network, *seen)
        actions = jax.random.categorical(key, log_probs)
        taken = actions, log_probs[jnp.arange(TABLES), actions]
        return jax.vmap(env.step)(state, actions), (*seen, *taken, state.current_player)

    def look_back(ahead, step):
        mover, value = (jnp.arange(TABLES), step[0]), step[1]
        return ahead.at[mover].set(LAMBDA * ahead[mover] + (1 - LAMBDA) * value), ahead[mover]

    state, (obs, *batch, seats) = jax.lax.scan(move, state, jax.random.split(key, ROUND))
    values = value_of(network, obs)
    _, returns = jax.lax.scan(look_back, state.rewards, (seats, values), reverse=True)
    return state, jax.tree.map(
        lambda part: jax.lax.collapse(part, 0, 2), (obs, *batch, returns, returns - values)
    )


def loss(network, obs, mask, actions, old_log_probs, returns, advantages):
    log_probs = log_probs_of(network, obs, mask)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(log_probs[jnp.arange(len(actions)), actions] - old_log_probs)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    return (0.5 * (value_of(network, obs) - returns) ** 2 - gain - ENTROPY * entropy).mean()


def train(key, rounds):
    step_size = optax.linear_schedule(LEARNING_RATE, 0, rounds * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(step_size))

    def iteration(carry, key):
        network, moments, state = carry
        playing, shuffling = jax.random.split(key)
        state, batch = collect(network, state, playing)

        def learn(carry, rows):
            network, moments = carry
            gradients = jax.grad(loss)(network, *jax.tree.map(lambda part: part[rows], batch))
            updates, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(network, updates), moments), None

        forced = batch[1].sum(-1) == 1  # these teach the policy nothing, so they go last, and are left out
        order = (jax.random.uniform(shuffling, (EPOCHS, len(forced))) + forced).argsort()
        minibatches = order[:, : MINIBATCHES * MINIBATCH].reshape(-1, MINIBATCH)
        (network, moments), _ = jax.lax.scan(learn, (network, moments), minibatches)
        return (network, moments, state), None

    weights, deals, play = jax.random.split(key, 3)
    network, state = new_network(weights), jax.vmap(env.init)(jax.random.split(deals, TABLES))
    carry = network, optimizer.init(network), state
    return jax.lax.scan(iteration, carry, jax.random.split(play, rounds))[0][0]


def as_bot(network):
    """The same layers on NumPy's arrays, so that no batch size needs compiling."""
    network = jax.tree.map(np.asarray, network)
    return callbreak_env.OptionsBot(
        lambda view: np.where(view["action_mask"], scores_of(network, view), -np.inf).argmax(-1)
    )


def main(steps=8_000_000, seeds=2):
    keys = jax.random.split(jax.random.key(0), seeds)
    networks = jax.jit(jax.vmap(partial(train, rounds=max(steps // (TABLES * ROUND), 1))))(keys)
    results = []
    for seed in range(seeds):
        bot = as_bot(jax.tree.map(lambda part, seed=seed: part[seed], networks))
        results.append(callbreak_env.evaluate(bot, "normal", matches=4000))
        print(results[-1])
    return results


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
