"""Runs in steps: they repeat byte for byte, whatever happens to them on the way."""

import contextlib
import dataclasses
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from callbreak_env.cli import build_app
from callbreak_env.reports.runs import read_metrics
from callbreak_training import Config, train
from callbreak_training.method import Schedule
from callbreak_training.run import Run, State, Task
from callbreak_training.workers import Learner, Update, WorkerPool

FIXTURES = Path(__file__).parents[1] / "fixtures"
ITERATION = 16 * 56  # steps
TINY = {"width": 8, "depth": 1, "scorer": 4, "critic": 8, "tables": 16, "minibatch": 256, "eval_matches": 8}
SHORT = {**TINY, "steps": 10 * ITERATION, "eval_steps": 4 * ITERATION, "variety": 1.0}


def outcome(folder):
    """Both checkpoints' files, the float32 weights, and when each evaluation came and what it found."""
    weights = {name: array.tobytes() for name, array in Run(folder).read_state().weights.items()}
    evaluations = [(line["steps"], line["margin"]) for line in read_metrics(folder) if "margin" in line]
    return (
        [(folder / f"{name}.safetensors").read_bytes() for name in ("best", "latest")],
        weights,
        evaluations,
    )


def interrupt(_metrics):
    raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"workers": 1},
        {"workers": 3},
        {"workers": 2, "method": "playouts"},
        {"workers": 2, "against": {"random": 1, "3xvaried": 1}},
    ],
)
def test_a_run_repeats_when_it_is_stopped_again_and_again_and_loses_a_worker(tmp_path, threads, settings):
    whole = outcome(train(tmp_path / "whole", **SHORT, **settings))
    assert [steps / ITERATION for steps, _ in whole[2]] == [1, 5, 9, 10]
    broken, threads.dies_at = tmp_path / "broken", 7
    with pytest.raises(KeyboardInterrupt):
        train(broken, **SHORT, **settings, on_progress=interrupt)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            train(broken, resume=True, on_progress=interrupt)
    assert outcome(train(broken, resume=True)) == whole
    assert threads.dies_at is None


@pytest.mark.kills
def test_a_run_repeats_when_its_processes_are_killed():
    script = FIXTURES.parents[1] / "benchmarks/faults.py"
    done = subprocess.run([sys.executable, script, "--kills=2"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.kills
def test_a_run_on_two_ray_nodes_repeats_when_one_is_killed():
    loopback_only = ["sh", FIXTURES.parents[1] / "tooling/frameworks/loopback.sh"]
    command = [*loopback_only, sys.executable, Path(__file__).with_name("two_nodes.py")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_the_seed_changes_a_run_that_starts_from_given_weights(tmp_path, threads):
    settings = {"init": FIXTURES / "run-v1", "steps": 1, "workers": 1, "tables": 16, "eval_matches": 8}
    first, second = (outcome(train(tmp_path / str(seed), seed=seed, **settings)) for seed in (0, 1))
    assert first[1] != second[1]


def test_updates_are_taken_in_the_order_of_their_tasks():
    second_is_done = threading.Event()

    class Overtaking:
        def __init__(self, *_):
            pass

        def __call__(self, task):
            if task.number == 0:
                assert second_is_done.wait(30)
                time.sleep(0.05)
            second_is_done.set()
            return Update({}, {"number": task.number}, {})

        def stop(self):
            pass

    state = State({}, tasks={1: Task({}, 0, 0), 0: Task({}, 0, 1)})
    with contextlib.closing(WorkerPool(Overtaking, Config(steps=1, workers=2))) as pool:
        assert pool.next_update(state) == (1, Update({}, {"number": 0}, {}))


def test_schedules_and_snapshots_follow_the_steps(tmp_path, threads):
    train(tmp_path, **SHORT, workers=1)
    assert [task.progress for task in threads.tasks] == [number / 10 for number in range(10)]
    assert [bool(task.snapshot) for task in threads.tasks] == [False] + [True] * 9
    state = Run(tmp_path).read_state()
    assert len(state.snapshots) == 8
    oldest = threads.tasks[3].weights["stem.weight"].astype(np.float16)
    assert np.array_equal(state.snapshots[0]["stem.weight"], oldest)


@pytest.mark.parametrize(("run", "more"), [("run-v1", {"minutes": 1000}), ("run-v2", {"steps": 10**9})])
def test_a_far_larger_budget_does_not_turn_the_calls_gradient_off_again(tmp_path, threads, run, more):
    folder = shutil.copytree(FIXTURES / run, tmp_path / run)
    for _ in range(3):  # the later resumes no longer see the first budget
        with pytest.raises(KeyboardInterrupt):
            train(folder, resume=True, on_progress=interrupt, **more)
    config, task = Run(folder).read_config(), threads.tasks[-1]
    assert Schedule.at(config, task.progress).calls == 0
    assert Schedule.at(config, task.progress, task.warmed_up).calls == 1


@pytest.mark.parametrize(
    ("run", "workers"),
    [("run-v2", 1), ("run-v2", 2), ("run-v2", 3), ("run-v3", 2), ("run-v4", 2), ("run-v5", 2), ("run-v6", 2)],
)
def test_a_stored_run_resumes_with_its_optimisers_and_snapshots(tmp_path, threads, run, workers):
    folder = shutil.copytree(FIXTURES / run, tmp_path / "run")
    before = Run(folder).read_state()
    assert (before.iteration, len(before.snapshots), list(before.tasks)) == (3, 3, [1])
    after = Run(train(folder, resume=True, steps=6 * ITERATION, workers=workers)).read_state()
    assert read_metrics(folder)[-1]["steps"] == after.steps == 6 * ITERATION
    assert sorted(after.learners) == list(range(workers))
    assert after.learners[0]["gradient_steps"] > before.learners[0]["gradient_steps"] > 2
    assert after.learners[0]["stem.bias:step"] == after.learners[0]["gradient_steps"]
    assert np.array_equal(after.snapshots[0]["stem.weight"], before.snapshots[0]["stem.weight"])


def test_tables_of_another_layout_give_way_to_new_matches():
    tables = Learner(Config(**TINY), (0,)).method.tables
    before = tables.state.copy()
    tables.restore(Learner(Config(**{**TINY, "tables": 17}), (1,)).method.tables.saved())
    assert (tables.state == before).all()


def test_a_config_has_one_budget():
    config = Config(steps=1000)
    assert (config.minutes, config.eval_seconds, config.eval_steps) == (None, None, 1_000_000)
    assert dataclasses.replace(config, seed=1) == Config(steps=1000, seed=1)
    assert (Config().minutes, Config().steps, Config().eval_steps) == (5, None, None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--steps 9 --minutes 5", "steps and minutes are both set"),
        ("--config both.toml", "steps and minutes are both set"),
        ("--config minutes.toml --steps 9", "minutes.toml sets minutes and you gave --steps"),
        ("--config steps.toml --minutes 5", "steps.toml sets steps and you gave --minutes"),
        ("--steps 9 --eval-seconds 5", "use eval_steps instead"),
        ("--eval-steps 9", "use eval_seconds instead"),
        ("--steps 0", "steps must be a whole number"),
        ("--resume --out run-v1 --steps 9", "has minutes = 0.08, and cannot switch to steps"),
        ("--resume --out run-v2 --minutes 5", "has steps = 2688, and cannot switch to minutes"),
        ("--resume --out run-v2 --config minutes.toml", "cannot switch to minutes"),
        ("--resume --out run-v2 --steps 1000", "already trained for 2,688 steps, and a budget is the total"),
        ("--resume --out run-v1 --minutes 0.01", "a budget is the total"),
        ("--resume --out run-v2 --eval-seconds 5", "use eval_steps instead"),
    ],
)
def test_a_muddled_budget_is_refused_before_torch_is_needed(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "callbreak_training.trainer", None)
    for name, text in {
        "minutes": "minutes = 5",
        "steps": "steps = 9",
        "both": "minutes = 5\nsteps = 9",
    }.items():
        Path(f"{name}.toml").write_text(text)
    for run in ("run-v1", "run-v2"):
        shutil.copytree(FIXTURES / run, run)

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    with pytest.raises(ValueError, match=message):
        CliRunner().invoke(build_app("train"), ["train", *flags.split()], catch_exceptions=False)
    assert files() == before
