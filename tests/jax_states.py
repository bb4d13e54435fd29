"""What the tests of the JAX env share."""

import jax
import numpy as np

KEYS = jax.random.split(jax.random.key(0), 24)


def leaves(state):
    return [np.asarray(leaf) for leaf in jax.tree.leaves(state)]


def row_of(states, row):
    return jax.tree.map(lambda part: np.asarray(part)[row], states)


def highest(state):
    mask = state.legal_action_mask
    return mask.shape[-1] - 1 - mask[..., ::-1].argmax(-1)


def seen(state):
    """The observation and the mask, as the other envs give them."""
    obs = state.observation if isinstance(state.observation, dict) else {"observation": state.observation}
    return jax.device_get(obs | {"action_mask": state.legal_action_mask})
