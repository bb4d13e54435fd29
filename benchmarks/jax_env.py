"""The JAX env's speed beside pgx's games and the native vector env, and what its two examples reach.

    python benchmarks/results.py jax_env

It takes about six minutes of one core.
"""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pgx
from parts import part
from pgx.experimental import auto_reset

from callbreak_env import evaluate
from callbreak_env.integrations.jax import CallBreak

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
import jax_ppo
import jax_search

TURNS, SEEDS = 5, 2
LEARNING = {"observation": "options", "reward": "margin", "episode": "round"}
ONE_SEAT: dict[str, tuple[dict[str, Any], int]] = {  # settings, and steps a trial
    "`normal`": ({"opponents": "normal"}, 140),
    "`normal`, in the options view and by round": ({"opponents": "normal", **LEARNING}, 140),
    "`normal`, packed": ({"opponents": "normal", "observation": "packed"}, 140),
    "`varied`, with history": ({"opponents": "varied", "history": True}, 70),
    "`hard`": ({"opponents": "hard"}, 14),
}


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
        return state, sum(each.sum(0).sum() for each in jax.tree.leaves(state.observation))

    keys = jax.random.split(jax.random.key(0), tables + steps)
    first = jax.jit(jax.vmap(env.init))(keys[:tables])
    play = jax.jit(lambda state: jax.lax.scan(move, state, keys[tables:])).lower(first).compile()

    def trial() -> float:
        start = time.process_time()
        jax.block_until_ready(play(first))
        return tables * steps / (time.process_time() - start)

    return trial


def timed_natively(settings: dict[str, Any], tables: int, steps: int) -> Callable[[], float]:
    """The same for the Gymnasium vector env, whose observations need not be read."""
    envs = gymnasium.make_vec("CallBreak-v0", tables, autoreset_mode="same_step", **settings)
    coins = np.random.default_rng(0).random((steps, tables)) < 0.5

    def trial() -> float:
        obs, _ = envs.reset(seed=0)
        start = time.process_time()
        for coin in coins:
            mask = obs["action_mask"]
            obs, *_ = envs.step(np.where(coin, mask.argmax(1), mask.shape[1] - 1 - mask[:, ::-1].argmax(1)))
        return tables * steps / (time.process_time() - start)

    return trial


def medians(trials: Sequence[Callable[[], float]]) -> np.ndarray:
    return np.median([[trial() for trial in trials] for _ in range(TURNS)], axis=0)


def rounded(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"


def self_play(brief: bool) -> str:
    envs = {
        "Sparrow mahjong": (pgx.make("kuhn_poker" if brief else "sparrow_mahjong"), 28),  # slow to compile
        "Leduc hold'em": (pgx.make("leduc_holdem"), 280),
        "Call Break, with pgx's `auto_reset`": (CallBreak(), 280),
        "Call Break, `auto_reset=True`": (CallBreak(auto_reset=True), 280),
        "The same in the options view": (CallBreak(observation="options", auto_reset=True), 280),
    }
    rates = medians([timed(env, *(2, 2) if brief else (1024, steps)) for env, steps in envs.values()])
    return part(
        "Speed in JAX",
        "Steps a CPU second at 1,024 tables, under `jit`, `vmap` and `scan`, with automatic resets. The "
        "peers are pgx's. Choosing an action and reading the observation are timed too. Each figure is the "
        f"median of {TURNS} alternating turns.",
        ["Env", "Steps a second", "Times Sparrow mahjong", "Times Leduc hold'em"],
        [
            (name, rounded(rate), f"{rate / rates[0]:.1f}", f"{rate / rates[1]:.2f}")
            for name, rate in zip(envs, rates, strict=True)
        ],
    )


def one_seat(brief: bool) -> str:
    rows = []
    for name, (settings, steps) in list(ONE_SEAT.items())[: 1 if brief else None]:
        size, env = (2, 2) if brief else (1024, steps), CallBreak(auto_reset=True, **settings)
        ours, native = medians([timed(env, *size), timed_natively(settings, *size)])
        rows.append((name, rounded(ours), rounded(native), f"{ours / native:.2f}"))
    return part(
        "One seat in JAX",
        "The learner's steps a CPU second, measured in the same way, beside the native Gymnasium vector env "
        "with the same settings. That env's observations are not read.",
        ["Against", "JAX", "Native", "Ratio"],
        rows,
    )


def examples(brief: bool) -> str:
    steps, matches, rounds = (1, 8, 2) if brief else (jax_ppo.STEPS, 4000, 3000)
    start = time.process_time()
    actors = jax.block_until_ready(jax_ppo.actors(steps, SEEDS))
    cost = f"{(time.process_time() - start) / 60:.1f} for all seeds"
    margins = [evaluate(jax_ppo.as_bot(actor), "normal", matches=matches).margin for actor in actors]
    rows = [(f"PPO, seed {seed}", cost, f"{margin:+.2f}") for seed, margin in enumerate(margins)]
    start = time.process_time()
    found = jax_search.compare(actors[0], rounds).values()
    prior, search, gain = (f"{mean:+.2f} ± {half_width:.2f}" for mean, half_width in found)
    rows += [
        ("Seed 0, in first rounds", "", prior),
        ("The search from it, in the same rounds", f"{(time.process_time() - start) / 60:.1f}", search),
        ("The search's gain", "", gain),
    ]
    return part(
        "The JAX examples",
        f"`jax_ppo.py` trains {SEEDS} seeds at once against three of `normal`, for {steps:,} steps each. Its "
        f"minutes include compiling, and its margins are over {matches:,} matches against them. "
        f"`jax_search.py` then plays {rounds:,} first rounds against them, with and without its search: "
        f"{jax_search.CANDIDATES} cards on each of {jax_search.DEALS} deals, with `normal` in the rollouts' "
        "other seats.",
        ["Player", "CPU minutes", "Margin"],
        rows,
    )


def section(brief: bool = False) -> str:
    return self_play(brief) + one_seat(brief) + examples(brief)


if __name__ == "__main__":
    print(section())
