"""The JAX env beside pgx's Sparrow mahjong and Leduc hold'em, in the same run.

    python benchmarks/jax_env.py

It takes about a minute, most of it to compile the peers.
"""

import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from pgx.experimental import auto_reset

from callbreak_env.integrations.jax import CallBreak

TURNS = 5


def timed(env: pgx.Env, tables: int, steps: int) -> Callable[[], float]:
    """A trial that returns steps a CPU second. Each table takes its lowest or its highest legal action, by a
    coin, and every observation is summed so that none is compiled away."""
    step = jax.vmap(env.step if getattr(env, "auto_reset", False) else auto_reset(env.step, env.init))

    def move(state: pgx.State, key: jax.Array) -> tuple[pgx.State, jax.Array]:
        coin, key = jax.random.split(key)
        mask = state.legal_action_mask
        highest = mask.shape[1] - 1 - mask[:, ::-1].argmax(1)
        actions = jnp.where(jax.random.bernoulli(coin, shape=(tables,)), mask.argmax(1), highest)
        state = step(state, actions, jax.random.split(key, tables))
        return state, sum(part.sum(0).sum() for part in jax.tree.leaves(state.observation))

    keys = jax.random.split(jax.random.key(0), tables + steps)
    first = jax.jit(jax.vmap(env.init))(keys[:tables])
    play = jax.jit(lambda state: jax.lax.scan(move, state, keys[tables:])).lower(first).compile()

    def trial() -> float:
        start = time.process_time()
        jax.block_until_ready(play(first))
        return tables * steps / (time.process_time() - start)

    return trial


def section(brief: bool = False) -> str:
    envs = {
        "Sparrow mahjong": (pgx.make("kuhn_poker" if brief else "sparrow_mahjong"), 28),  # slow to compile
        "Leduc hold'em": (pgx.make("leduc_holdem"), 280),
        "Call Break, with pgx's `auto_reset`": (CallBreak(), 280),
        "Call Break, `auto_reset=True`": (CallBreak(auto_reset=True), 280),
        "The same in the options view": (CallBreak(observation="options", auto_reset=True), 280),
    }
    trials = [timed(env, *(2, 2) if brief else (1024, steps)) for env, steps in envs.values()]
    rates = np.median([[trial() for trial in trials] for _ in range(TURNS)], axis=0)
    rows = "\n".join(
        f"| {name} | {float(f'{rate:.3g}'):,.0f} | {rate / rates[0]:.1f} | {rate / rates[1]:.2f} |"
        for name, rate in zip(envs, rates, strict=True)
    )
    return f"""## Speed in JAX

Steps a CPU second at 1,024 tables, under `jit`, `vmap` and `scan`, with automatic resets. The peers are \
pgx's. Choosing an action and reading the observation are timed too. Each figure is the median of {TURNS} \
alternating turns.

| Env | Steps a second | Times Sparrow mahjong | Times Leduc hold'em |
|---|---|---|---|
{rows}
"""


if __name__ == "__main__":
    print(section())
