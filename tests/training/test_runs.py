"""A run's life: settings, files, stopping and resuming, and faults."""

import dataclasses
import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import safetensors.numpy
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from callbreak_env import BatchEnv, make_bot
from callbreak_env.game.views import Views
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_training import Config, TrainingError, train
from callbreak_training.config import read_settings
from callbreak_training.run import Run, upgraded

ROOT = Path(__file__).parents[2]
STORED_RUN = ROOT / "tests/fixtures/run-v1"
LOOPBACK_ONLY = ["sh", ROOT / "tooling/frameworks/loopback.sh"]
TINY = {"width": 8, "depth": 1, "scorer": 4, "critic": 8, "tables": 16, "workers": 1, "eval_matches": 8}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED_RUN, tmp_path / "run")


def test_a_stored_run_resumes_past_a_line_that_a_kill_cut_off(stored):
    before = metrics(stored)
    with (stored / "metrics.jsonl").open("a") as file:
        file.write('{"minutes": 9')
    train(stored, resume=True, minutes=before[-1]["minutes"] + 0.01)
    after = metrics(stored)
    assert after[: len(before)] == before
    assert after[-1]["rounds"] > before[-1]["rounds"]
    margins = EventAccumulator(str(stored)).Reload().Scalars("margin")
    assert (margins[-1].step, margins[-1].value) == (after[-1]["rounds"], pytest.approx(after[-1]["margin"]))
    assert Checkpoint.load(stored / "latest.safetensors").about["cost"]["rounds"] == after[-1]["rounds"]


def test_a_stored_checkpoint_still_gives_the_same_outputs():
    """This freezes the network's inputs too: any change to one moves the stored logits."""
    stored = np.load(STORED_RUN.with_name("run-v1-logits.npy"))
    np.testing.assert_allclose(logits_over_two_rounds(STORED_RUN), stored, atol=1e-3)


def logits_over_two_rounds(checkpoint):
    bot, env, logits = make_bot(checkpoint), BatchEnv(2, "must_win,hidden_calls,rounds=2"), []
    now = env.reset(seed=0)
    for _ in range(112):
        views = Views.from_observation(now.obs)
        logits.append(bot.network.layers(bot.network.encoder.encode(views)).logits)
        masks = now.obs["action_mask"]
        now = env.step([masks[0].argmax(), np.flatnonzero(masks[1])[:3][-1]])
    return np.array(logits)


@pytest.mark.slow
def test_init_takes_the_checkpoints_shape_and_weights(tmp_path):
    out = train(
        tmp_path / "new",
        init=STORED_RUN,
        learning_rate=0,
        minutes=0.001,
        workers=1,
        tables=16,
        against="easy",
    )
    start, end = Checkpoint.load(STORED_RUN), Checkpoint.load(out)
    assert end.architecture == start.architecture
    assert all(
        np.array_equal(end.weights[name], array.astype(np.float16))
        for name, array in upgraded(start.weights).items()
    )


def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"minuts": 1}, "Did you mean 'minutes'"),
        ({"minutes": "5"}, "minutes must be a number"),
        ({"minutes": float("nan")}, "minutes must be a number"),
        ({"minutes": 5, "steps": 1000}, "a run has one budget"),
        ({"workers": 0}, "workers must be a whole number"),
        ({"rules": "tornament"}, "Did you mean 'tournament'"),
        ({"against": "normall"}, "Did you mean 'normal'"),
        ({"against": {"hard": 1, "normall": 1}}, "Did you mean 'normal'"),
        ({"against": {}}, "pool of opponents is empty"),
        ({"init": STORED_RUN, "width": 16}, "has width 8, not 16: leave width out"),
        ({"init": "no/such/run"}, "no checkpoint at"),
        ({"workers": 4096, "tables": 65536}, "no room for"),
        ({"device": "cuda"}, "finds no GPU"),
        ({"address": "127.0.0.1:1"}, "set backend to 'ray'"),
        ({"backend": "ray", "address": "nowhere"}, "HOST:PORT"),
        ({"resume": True}, "no run to resume"),
    ],
)
def test_bad_settings_leave_nothing_behind(tmp_path, monkeypatch, settings, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_ray_that_is_missing_or_silent_is_named(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="no Ray cluster answers"):
        train(tmp_path / "run", backend="ray", address=f"127.0.0.1:{closed_port()}")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ValueError, match="install the `ray` extra"):
        train(tmp_path / "run", backend="ray")
    assert not list(tmp_path.iterdir())


def test_a_run_is_never_overwritten_or_contradicted(stored):
    before = contents(stored)
    with pytest.raises(ValueError, match="already holds a run"):
        train(stored)
    with pytest.raises(ValueError, match="is not empty"):
        train(stored.parent)
    with pytest.raises(ValueError, match="the run has seed = 0, not 1"):
        train(stored, resume=True, seed=1)
    with pytest.raises(ValueError, match="cannot switch to steps"):
        train(stored, resume=True, steps=1000)
    with Run(stored).locked():
        for resume in (False, True):
            with pytest.raises(ValueError, match="another trainer"):
                train(stored, resume=resume)
    assert contents(stored) == before


def test_a_newer_or_damaged_run_is_refused(stored):
    state = stored / "state.safetensors"
    safetensors.numpy.save_file({}, state, {"run": '{"version": 99}'})
    with pytest.raises(ValueError, match="run format version 99"):
        train(stored, resume=True)
    state.write_bytes(b"cut off")
    with pytest.raises(ValueError, match="is damaged"):
        train(stored, resume=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_config_reads_the_same_from_any_editor(tmp_path, encoding, newline):
    lines = ["# café", "", "Minutes = 2", 'rules = "Stars"', "learning-rate = 1e-3"]
    (tmp_path / "c.toml").write_bytes(newline.join(lines).encode(encoding))
    assert Config(**read_settings(tmp_path / "c.toml")) == Config(
        minutes=2, rules="stars", learning_rate=0.001
    )


def test_the_trace_of_a_stored_run_is_read_as_gae_lambda(stored):
    (stored / "config.toml").write_text(
        (STORED_RUN / "config.toml").read_text().replace("trace = 0.85", "trace = 0.5")
    )
    assert Run(stored).read_config().gae_lambda == 0.5


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs/training.md").read_text()
    for setting in dataclasses.fields(Config):
        assert f"| `{setting.name}` |" in manual


@pytest.mark.slow
def test_a_full_disk_stops_the_run_with_its_last_save_intact(stored, monkeypatch):
    (stored / ".state.safetensors.0123456789ab.draft").write_text("left by a kill")

    def fill_the_disk(_metrics):
        def full(_descriptor):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(TrainingError, match=r"No space left.*--resume"):
        train(stored, resume=True, minutes=metrics(stored)[-1]["minutes"] + 0.01, on_progress=fill_the_disk)
    kept, before = (Checkpoint.load(run / "latest.safetensors").weights for run in (stored, STORED_RUN))
    assert np.array_equal(kept["stem.bias"], before["stem.bias"])
    assert Run(stored).read_state().rounds == metrics(STORED_RUN)[-1]["rounds"]
    assert not list(stored.glob(".*.draft"))


@pytest.mark.slow
def test_divergence_stops_the_run_with_finite_weights_on_disk(tmp_path):
    with pytest.raises(TrainingError, match=r"not finite.*lower learning rate"):
        train(tmp_path, learning_rate=1e6, **TINY)
    assert all(np.isfinite(array).all() for array in Run(tmp_path).read_state().weights.values())


def workers_of(process):
    names = ("callbreak_env.processes", "ray::Learner")
    children = [child for child in process.children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if any(name in " ".join(child.cmdline()) for name in names)]


def start(folder, *flags, prefix=()):
    tiny = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    command = [*prefix, sys.executable, "-m", "callbreak_env", "train", f"--out={folder}", *tiny, *flags]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.kills
@pytest.mark.parametrize(("backend", "stop"), [("local", signal.SIGINT), ("ray", signal.SIGTERM)])
def test_a_killed_worker_is_replaced_and_a_signal_saves(tmp_path, backend, stop):
    log = tmp_path / "metrics.jsonl"
    with start(tmp_path, f"--backend={backend}", "--eval-seconds=0.2", prefix=LOOPBACK_ONLY) as process:
        try:
            wait_for(log.exists, process)
            workers_of(process)[0].kill()
            wait_for(lambda: log.read_text().count('"workers_replaced": 1') > 1, process)
            workers = workers_of(process)
        finally:
            process.send_signal(stop)
        assert "--resume" in process.communicate()[0]
    assert process.returncode == 130
    assert Run(tmp_path).read_state().rounds >= metrics(tmp_path)[-1]["rounds"]
    assert not psutil.wait_procs(workers, timeout=30)[1]
