"""Run by test_jax.py, with two devices: each way to shard gives the same states, and leaves them sharded."""

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from callbreak_env import Game
from callbreak_env.integrations.jax import CallBreak, JaxBot

KEYS, BY_TABLE = jax.random.split(jax.random.key(0), 64), PartitionSpec("tables")
MESHES = [jax.make_mesh((2,), ("tables",), (kind,)) for kind in (AxisType.Auto, AxisType.Explicit)]
with jax.set_mesh(MESHES[1]):
    WEIGHTS = jax.device_get(jax.random.normal(jax.random.key(0), (56, 512)))
    # The bot is large enough for XLA to share it among threads, while both devices wait for it.
    bot = JaxBot(lambda view: jax.numpy.tanh(view["options"] @ WEIGHTS).sum(-1))
    assert bot.act(Game(seed=0, dealer=3).observe(0)) >= 52
env = CallBreak(opponents=[bot, "normal"], auto_reset=True)


def step(state, _=None):
    return jax.vmap(env.step)(state, state.legal_action_mask.argmax(-1)), None


def play(keys):
    first = jax.vmap(env.init)(keys)
    state, _ = jax.lax.scan(step, first, None, 2)
    return first, step(jax.vmap(env.redeal)(state, keys))[0]


wanted = jax.tree.leaves(jax.jit(play)(KEYS))
for mesh in MESHES:
    sharding = NamedSharding(mesh, BY_TABLE)
    for run in (play, jax.shard_map(play, mesh=mesh, in_specs=BY_TABLE, out_specs=BY_TABLE)):
        states = jax.jit(run)(jax.device_put(KEYS, sharding))
        assert all(map(np.array_equal, jax.tree.leaves(states), wanted))
    for leaf in jax.tree.leaves([jax.jit(play)(jax.device_put(KEYS, sharding)), step(states[1])]):
        assert leaf.sharding.is_equivalent_to(sharding, leaf.ndim)
