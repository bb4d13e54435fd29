"""Speed, growth and start-up of the environments, beside OpenSpiel's `spades` in the same run.

    python benchmarks/environments.py [CHECKOUT OF AN EARLIER RELEASE]

Only the environment is timed: actions, and the peer's chance outcomes, are drawn beforehand and replayed.
Each release runs in a process of its own, and they take turns. It takes about a minute for each.
"""

import contextlib
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import gymnasium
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
HERE, TURNS = Path(__file__).resolve().parent, 7


def spades_raw(games: int) -> Trial:
    game = pyspiel.load_game("spades")
    observation, scripts = make_observation(game), []
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(random.choice(state.legal_actions()))
        scripts.append((state.history()[:52], state.history()[52:]))

    def trial() -> float:
        start = clock()
        for cards, actions in scripts:
            state = game.new_initial_state()
            for card in cards:
                state.apply_action(card)
            for action in actions:
                observation.set_from(state, state.current_player())
                state.legal_actions_mask()
                state.apply_action(action)
        return (clock() - start) / sum(len(actions) for _, actions in scripts)

    return trial


def spades_env(games: int) -> Trial:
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


def random_actions(obs: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return (obs["action_mask"] * (1 + rng.random(obs["action_mask"].shape, np.float32))).argmax(axis=1)


def random_script(env: BatchEnv, steps: int) -> list[np.ndarray]:
    now, rng, script = env.reset(seed=0), np.random.default_rng(0), []
    for _ in range(steps):
        script.append(random_actions(now.obs, rng))
        now = env.step(script[-1])
    return script


def batch_env(tables: int, timer: Callable[[], float] = clock, **settings: object) -> Trial:
    """A match, or in a large batch a round. Each round's last step deals the next."""
    env = BatchEnv(tables, **settings)
    script = random_script(env, 280 if tables <= 1024 else 56)

    def trial() -> float:
        now, start = env.reset(seed=0), timer()
        for actions in script:
            now = env.step(actions)  # kept until the next one arrives, as in a training loop
        assert now.round["ended"].all()
        return (timer() - start) / (len(script) * tables)

    return trial


def in_training(tables: int, **settings: object) -> Trial:
    """`step` alone, in a loop that also samples from a network, stores the rollout and learns from it.
    As in the examples, the rollout keeps the env's own arrays if they are fresh, and else copies of them."""
    env, form = BatchEnv(tables, reward="margin", **settings), settings.get("observation")
    network = OptionScorer() if form == "options" else mlp(65)
    if form == "packed":
        from callbreak_env.networks.packed import unpack  # an earlier release has none

        network.register_forward_pre_hook(lambda _, inputs: unpack(*inputs))
    keep = torch.from_numpy if settings.get("copy", True) else torch.tensor
    optimizer = torch.optim.Adam(network.parameters())

    def trial() -> float:
        now, seconds, log_probs, rollout = env.reset(seed=0), 0.0, [], []
        for _ in range(56):
            *inputs, mask = map(keep, now.obs.values())
            rollout.append(inputs)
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


def aec_env(matches: int) -> Trial:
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


def one_seat(tables: int, env_id: str, timer: Callable[[], float] = clock, **settings: object) -> Trial:
    """Seconds a step of the learner's, with the moves of three `normal` opponents."""
    envs, rng, script = gymnasium.make_vec(env_id, tables, **settings), np.random.default_rng(0), []
    obs, _ = envs.reset(seed=0)
    for _ in range(71 if tables <= 1024 else 14):
        script.append(random_actions(obs, rng))
        obs, *_ = envs.step(script[-1])

    def trial() -> float:
        envs.reset(seed=0)
        start = timer()
        for actions in script:
            _kept = envs.step(actions)
        return (timer() - start) / (len(script) * tables)

    return trial


class Row(NamedTuple):
    make: Callable[..., Trial]  # from the number of tables and the settings
    tables: int  # or for a lone table, games
    peer: str = ""  # the row that it is compared with
    settings: Mapping[str, object] = MappingProxyType({})


def with_threads(name: str, make: Callable[..., Trial], tables: int, **settings: object) -> dict[str, Row]:
    one, settings = f"{name}, one thread", settings | {"timer": time.perf_counter, "copy": False}
    return {
        one: Row(make, tables, "", settings),
        f"{name}, two threads": Row(make, tables, one, settings | {"threads": 2}),
    }


SPADES, SPADES_ENV, SYNC = "OpenSpiel `spades`", "OpenSpiel `rl_environment`", "`SyncVectorEnv`"
REUSED, PACKED, OPTIONS = {"copy": False}, {"observation": "packed"}, {"observation": "options"}
ROWS = {
    SPADES: Row(spades_raw, 256),
    "Vector": Row(batch_env, 1024, SPADES),
    "Vector, `copy=False`": Row(batch_env, 1024, SPADES, REUSED),
    "Vector, training": Row(in_training, 1024, SPADES),
    "Vector, training, `copy=False`": Row(in_training, 1024, SPADES, REUSED),
    "Packed": Row(batch_env, 1024, SPADES, PACKED),
    "Packed, `copy=False`": Row(batch_env, 1024, SPADES, PACKED | REUSED),
    "Packed, training": Row(in_training, 1024, "Vector, training", PACKED),
    "Packed, training, `copy=False`": Row(
        in_training, 1024, "Vector, training, `copy=False`", PACKED | REUSED
    ),
    "Options": Row(batch_env, 1024, SPADES, OPTIONS),
    "Options, `copy=False`": Row(batch_env, 1024, SPADES, OPTIONS | REUSED),
    "Options, training, `copy=False`": Row(in_training, 1024, SPADES, OPTIONS | REUSED),
    "Options, with history": Row(batch_env, 1024, "Options", OPTIONS | {"history": True}),
    **with_threads("Packed", batch_env, 65_536, **PACKED),
    **with_threads("Options", batch_env, 8192, **OPTIONS),
    SPADES_ENV: Row(spades_env, 32),
    "AEC env": Row(aec_env, 32, SPADES_ENV),
    SYNC: Row(one_seat, 32, "", {"env_id": "CallBreak-v0", "vectorization_mode": "sync"}),
    "Vector env": Row(one_seat, 1024, SYNC, {"env_id": "CallBreak-v0"}),
    "Vector env, options": Row(one_seat, 1024, SYNC, {"env_id": "CallBreakOptions-v0"}),
    "Vector env, options, with history": Row(
        one_seat, 1024, "Vector env, options", {"env_id": "CallBreakOptions-v0", "history": True}
    ),
    **with_threads("Vector env, options", one_seat, 16_384, env_id="CallBreakOptions-v0"),
}


def run_trials(brief: bool) -> None:
    """For each row that the standard input names, print the seconds that a decision took."""
    random.seed(0)
    torch.set_num_threads(1)

    @cache
    def trial_of(name: str) -> Trial:
        make, tables, _, settings = ROWS[name]
        try:
            return make(2 if brief else tables, **settings)
        except (TypeError, ValueError):
            if HERE.parent in Path(callbreak_env.__file__).resolve().parents[:2]:
                raise
            return lambda: math.nan  # the earlier release does not take these settings

    for name in sys.stdin:
        print(trial_of(name.strip())(), flush=True)


@contextlib.contextmanager
def release(checkout: Path, brief: bool) -> Iterator[Callable[[str], float]]:
    """A function from a row's name to one timing of it, made with the package in `checkout`."""
    if not (checkout / "callbreak_env").is_dir():
        raise SystemExit(f"{checkout} has no callbreak_env: give a checkout, as `git worktree add` makes")
    path = os.pathsep.join([str(checkout.resolve()), str(HERE), *filter(None, [os.getenv("PYTHONPATH")])])
    command = [sys.executable, "-P", "-c", f"import environments; environments.run_trials({brief})"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, **pipes) as worker:

        def time_row(name: str) -> float:
            print(name, file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        yield time_row


def memory_growth(matches: int, tables: int) -> str:
    env, process, sizes = BatchEnv(tables), psutil.Process(), []
    now = env.reset(seed=0)
    for _ in range(matches // tables):
        for _ in range(280):
            now = env.step(now.obs["action_mask"].argmax(axis=1))
        sizes.append(process.memory_info().rss / 1e6)
    return f"Memory grows by {sizes[-1] - sizes[1]:z.0f} MB from {2 * tables:,} matches to {matches:,}."


def start_up(**settings: str) -> float:
    """CPU seconds from the import to the first step."""
    program = "import callbreak_env; e = callbreak_env.env(); e.reset(); e.last(); e.step(52)"
    used = sum(os.times()[2:4])
    subprocess.run([sys.executable, "-c", program], env=os.environ | settings, check=True)
    return sum(os.times()[2:4]) - used


def speed_table(brief: bool, earlier: Path | None) -> str:
    with contextlib.ExitStack() as stack:
        releases = [stack.enter_context(release(each, brief)) for each in (HERE.parent, earlier) if each]
        turns = [[[timed(name) for timed in releases] for name in ROWS] for _ in range(1 if brief else TURNS)]
    seconds = dict(zip(ROWS, np.transpose(turns, (1, 2, 0)), strict=True))  # by release, then turn
    lines = [["", "Tables", "Decisions a second", "Ratio", "To"] + ["To the earlier release"] * bool(earlier)]
    lines.append(["---"] * len(lines[0]))
    for name, (make, tables, peer, _) in ROWS.items():
        ours, *before = seconds[name]
        rate = float(f"{1 / np.median(ours):.3g}")
        ratio = ["", ""] if not peer else [f"{np.median(seconds[peer][0] / ours):.2f}", peer]
        count = "1" if make in (spades_raw, spades_env, aec_env) else f"{tables:,}"
        lines.append([name, count, f"{rate:,.0f}", *ratio, *(f"{np.median(t / ours):.2f}" for t in before)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines).replace("| nan |", "| |")


def section(brief: bool = False, earlier: Path | None = None) -> str:
    table = speed_table(brief, earlier)
    with tempfile.TemporaryDirectory() as empty:
        settings = {} if brief else {"NUMBA_CACHE_DIR": empty}
        first, later = start_up(**settings), start_up(**settings)
    return f"""## Speed of the environments

`BatchEnv`, unless another env is named. Observations, masks and dealing are timed, and choosing actions is \
not. Each figure is the median of {TURNS} alternating turns, in CPU time, or by the wall clock where threads \
are counted. The training loop samples from a network, stores the rollout and learns from it: \
only `step` is timed, but it finds the caches cold. In the vector envs, a decision is the \
learner's, with the moves of three `normal` opponents.

{table}

Import to first step takes {later:.1f} s, or {first:.1f} s the first time. \
{memory_growth(*(30, 10) if brief else (100_000, 1000))}
"""


if __name__ == "__main__":
    print(section(earlier=Path(sys.argv[1]) if sys.argv[1:] else None))
