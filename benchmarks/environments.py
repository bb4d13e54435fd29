"""Speed, growth and start-up of the environments, beside OpenSpiel's `spades` in the same run.

    python benchmarks/environments.py

Only the environment is timed: actions, and the peer's chance outcomes, are drawn beforehand and replayed.
Our dealing is always timed; the peer is shown both with its dealing and without. Each figure is the median
of several turns that alternate with the peer's, in CPU time on one core. It takes about two minutes.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import psutil
import pyspiel
import torch
from open_spiel.python import rl_environment
from open_spiel.python.observation import make_observation

import callbreak_env
from callbreak_env import BatchEnv
from callbreak_env.integrations.torch import OptionScorer, mask_logits, mlp

Trial = Callable[[], float]  # returns seconds a decision
clock = time.process_time


def spades_raw(dealing: bool, games: int = 500) -> Trial:
    game = pyspiel.load_game("spades")
    observation, scripts = make_observation(game), []
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(random.choice(state.legal_actions()))
        scripts.append((state.history()[:52], state.history()[52:]))

    def deal(cards: list[int]) -> pyspiel.State:
        state = game.new_initial_state()
        for card in cards:
            state.apply_action(card)
        return state

    def trial() -> float:
        dealt = [None if dealing else deal(cards) for cards, _ in scripts]
        start = clock()
        for ready, (cards, actions) in zip(dealt, scripts, strict=True):
            state = ready or deal(cards)
            for action in actions:
                observation.set_from(state, state.current_player())
                state.legal_actions_mask()
                state.apply_action(action)
        return (clock() - start) / sum(len(actions) for _, actions in scripts)

    return trial


def spades_env(games: int = 30) -> Trial:
    env = rl_environment.Environment("spades")

    def trial() -> float:
        steps, start = 0, clock()
        for _ in range(games):
            now = env.reset()
            while not now.last():
                now = env.step([now.observations["legal_actions"][now.observations["current_player"]][0]])
                steps += 1
        return (clock() - start) / steps

    return trial


def random_script(env: BatchEnv, steps: int) -> list[np.ndarray]:
    now, rng, script = env.reset(seed=0), np.random.default_rng(0), []
    for _ in range(steps):
        mask = now.obs["action_mask"]
        script.append((mask * (1 + rng.random(mask.shape, np.float32))).argmax(axis=1))
        now = env.step(script[-1])
    return script


def batch_env(tables: int, timer: Callable[[], float] = clock, **settings: object) -> Trial:
    env = BatchEnv(tables, **settings)
    script = random_script(env, 280)

    def trial() -> float:
        start = timer()
        now = env.reset(seed=0)
        for actions in script:
            now = env.step(actions)  # kept until the next one arrives, as in a training loop
        assert now.done.all()
        return (timer() - start) / (280 * tables)

    return trial


def in_training(tables: int, **settings: object) -> Trial:
    """`step` alone, in a loop that also samples from a network, stores the rollout and learns from it."""
    env, by_option = BatchEnv(tables, reward="margin", **settings), "observation" in settings
    network = OptionScorer() if by_option else mlp(65)
    optimizer = torch.optim.Adam(network.parameters())

    def trial() -> float:
        now, seconds, log_probs = env.reset(seed=0), 0.0, []
        for _ in range(56):
            *inputs, mask = map(torch.tensor, now.obs.values())
            policy = torch.distributions.Categorical(logits=mask_logits(network(*inputs), mask))
            log_probs.append((policy.log_prob(actions := policy.sample()), torch.tensor(now.seat)))
            chosen, start = actions.numpy(), clock()
            now = env.step(chosen)
            seconds += clock() - start
        rewards = torch.tensor(now.rewards)
        optimizer.zero_grad()
        sum(-(log_prob * rewards[range(tables), seats]).mean() for log_prob, seats in log_probs).backward()
        optimizer.step()
        return seconds / (56 * tables)

    return trial


def aec_env(matches: int = 50) -> Trial:
    env, script = callbreak_env.env(), []
    for seed in range(matches):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            script.append(None if env.game.over else random.choice(env.game.legal_actions()))
            env.step(script[-1])

    def trial() -> float:
        actions, start = iter(script), clock()
        for seed in range(matches):
            env.reset(seed=seed)
            for _ in env.agent_iter():
                env.last()
                env.step(next(actions))
        return (clock() - start) / (280 * matches)

    return trial


def race(*trials: Trial) -> list[float]:
    return np.median([[trial() for trial in trials] for _ in range(11)], axis=0).tolist()


def memory_growth(matches: int = 1_000_000, tables: int = 2000) -> tuple[float, float]:
    env, process, sizes = BatchEnv(tables), psutil.Process(), []
    now = env.reset(seed=0)
    for _ in range(matches // tables):
        for _ in range(280):
            now = env.step(now.obs["action_mask"].argmax(axis=1))
        sizes.append(process.memory_info().rss / 1e6)
    return sizes[len(sizes) // 100], sizes[-1]


def start_up(cache: str) -> str:
    program = "import callbreak_env, os, sys; e = callbreak_env.env(); e.reset(); e.last(); e.step(52)"
    command = [sys.executable, "-c", program + "; os._exit('torch' in sys.modules)"]
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)
    return f"{time.perf_counter() - start:.1f} s ({sum(os.times()[2:4]) - used:.1f} s of CPU)"


def show(name: str, seconds: float, note: str = "") -> None:
    print(f"{name:48}{1 / seconds:12,.0f} decisions/s  {note}", flush=True)


def main() -> None:
    random.seed(0)
    torch.set_num_threads(1)
    options = {"observation": "options", "copy": False}
    trials = {
        "BatchEnv, 1,024 tables": batch_env(1024),
        "  copy=False": batch_env(1024, copy=False),
        "  copy=False, 4,096 tables": batch_env(4096, copy=False),
        "  copy=False, options view": batch_env(1024, **options),
        "In a training loop, 1,024 tables": in_training(1024),
        "  copy=False, in that loop": in_training(1024, copy=False),
        "  copy=False, options view, in that loop": in_training(1024, **options),
    }
    whole, dealt, *times = race(spades_raw(True), spades_raw(False), *trials.values())
    show("OpenSpiel spades, make_observation, whole games", whole)
    show("  with its dealing not timed", dealt)
    for name, seconds in zip(trials, times, strict=True):
        show(name, seconds, f"{whole / seconds:.1f} and {dealt / seconds:.1f} times those")
    for name, tables, settings in (
        ("10,240 tables", 10_240, {"copy": False}),
        ("options view", 4096, options),
    ):
        one, two = race(*(batch_env(tables, time.perf_counter, threads=n, **settings) for n in (1, 2)))
        show(f"Two threads, {name}", two, f"{one / two:.2f} times one thread, by the wall clock")
    peer, ours = race(spades_env(), aec_env())
    show("OpenSpiel spades, rl_environment", peer)
    show("AEC", ours, f"{peer / ours:.1f} times that")
    with tempfile.TemporaryDirectory() as cache:
        print(f"Import to first step: {start_up(cache)} the first time, then {start_up(cache)}", flush=True)
    print("Memory: {:.0f} MB after 10,000 matches, {:.0f} MB after a million".format(*memory_growth()))


if __name__ == "__main__":
    main()
