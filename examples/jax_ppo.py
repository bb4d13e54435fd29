"""PPO against `normal`, in Flax and optax. The whole loop is under `jit`, and the seeds under `vmap`.

python examples/jax_ppo.py [STEPS] [SEEDS]
"""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

import callbreak_env
from callbreak_env.integrations.jax import CallBreak, JaxBot

TABLES, HORIZON, MINIBATCH, EPOCHS = 512, 16, 512, 2
LEARNING_RATE, ENTROPY, CLIP, LAMBDA = 1.5e-3, 0.02, 0.2, 0.85
STEPS = 3_000_000  # for each seed
env = CallBreak(observation="options", reward="margin", opponents="normal", episode="round", auto_reset=True)


class Actor(nn.Module):
    """One small layer, shared by all options, reads each beside a summary of the position."""

    @nn.compact
    def __call__(self, view):
        summary = nn.Dense(32)(nn.relu(nn.Dense(64)(view["position"])))
        options = nn.Dense(32, use_bias=False, kernel_init=nn.initializers.he_normal())(view["options"])
        score = nn.Dense(1, use_bias=False, kernel_init=nn.initializers.normal(0.1))
        logits = score(nn.relu(options + summary[..., None, :]))[..., 0]
        return nn.log_softmax(jnp.where(view["action_mask"], logits, -1e8))


actor = Actor()
critic = nn.Sequential(
    [nn.Dense(64), nn.relu, nn.Dense(64), nn.relu, nn.Dense(1), lambda value: value[..., 0]]
)


def view_of(state):
    """All that a policy may see, in the form that a `JaxBot` gets."""
    return state.observation | {"action_mask": state.legal_action_mask}


def at(rows, columns):
    return rows[jnp.arange(len(rows)), columns]


def collect(params, state, key):
    def move(state, key):
        view = view_of(state)
        log_probs, values = (
            actor.apply(params["actor"], view),
            critic.apply(params["critic"], view["position"]),
        )
        actions = jax.random.categorical(key, log_probs)
        after = jax.vmap(env.step)(state, actions)
        rewards = at(after.rewards, state.current_player)  # in a new match, the learner may change its seat
        return after, (view, actions, at(log_probs, actions), values, rewards, after.terminated)

    def look_back(ahead, step):  # rewards become undiscounted lambda-returns
        values, rewards, done = step
        returns = rewards + jnp.where(done, 0, ahead)
        return LAMBDA * returns + (1 - LAMBDA) * values, returns

    state, (*batch, values, rewards, done) = jax.lax.scan(move, state, jax.random.split(key, HORIZON))
    ahead = critic.apply(params["critic"], state.observation["position"])
    _, returns = jax.lax.scan(look_back, ahead, (values, rewards, done), reverse=True)
    return state, jax.tree.map(lambda part: jax.lax.collapse(part, 0, 2), (*batch, returns, returns - values))


def loss(params, view, actions, old_log_probs, returns, advantages):
    log_probs = actor.apply(params["actor"], view)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(at(log_probs, actions) - old_log_probs)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    error = (critic.apply(params["critic"], view["position"]) - returns) ** 2
    return (0.5 * error - gain - ENTROPY * entropy).mean()


def train(key, steps):
    """The actor's weights."""
    size = TABLES * HORIZON
    iterations = max(steps // size, 1)
    step_size = optax.linear_schedule(LEARNING_RATE, 0, iterations * EPOCHS * size // MINIBATCH)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(step_size))

    def iteration(carry, key):
        params, moments, state = carry
        playing, shuffling = jax.random.split(key)
        state, batch = collect(params, state, playing)

        def learn(carry, rows):
            params, moments = carry
            gradients = jax.grad(loss)(params, *jax.tree.map(lambda part: part[rows], batch))
            updates, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(params, updates), moments), None

        order = jax.random.uniform(shuffling, (EPOCHS, size)).argsort().reshape(-1, MINIBATCH)
        (params, moments), _ = jax.lax.scan(learn, (params, moments), order)
        return (params, moments, state), None

    first, second, deals, play = jax.random.split(key, 4)
    state = jax.vmap(env.init)(jax.random.split(deals, TABLES))
    view = view_of(state)
    params = {"actor": actor.init(first, view), "critic": critic.init(second, view["position"])}
    carry = params, optimizer.init(params), state
    (params, _, _), _ = jax.lax.scan(iteration, carry, jax.random.split(play, iterations))
    return params["actor"]


def actors(steps=STEPS, seeds=2):
    """The weights of each seed, all trained in one call."""
    stacked = jax.jit(jax.vmap(partial(train, steps=steps)))(jax.random.split(jax.random.key(0), seeds))
    return [jax.tree.map(lambda part, seed=seed: part[seed], stacked) for seed in range(seeds)]


def as_bot(weights, name=None):
    return JaxBot(partial(actor.apply, weights), name=name)


def main(steps=STEPS, seeds=2):
    results = []
    for seed, weights in enumerate(actors(steps, seeds)):
        results.append(callbreak_env.evaluate(as_bot(weights, f"seed {seed}"), "normal", matches=4000))
        print(results[-1])
    return results


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
