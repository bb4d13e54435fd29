"""Whatever stops a run, the user learns the cause and keeps the work."""

import errno
import os
import shutil
import signal
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from tensorboard.summary.writer.record_writer import RecordWriter
from typer.testing import CliRunner

from callbreak_env.cli import build_app, main
from callbreak_env.cli import train as command
from callbreak_env.processes import WorkerDied
from callbreak_training import TrainingError, train, trainer
from callbreak_training.run import Run
from callbreak_training.workers import Update

STORED_RUN = Path(__file__).parents[1] / "fixtures/run-v1"
FAILING_BOT = """
class Picky(Exception):
    def __init__(self, one, other):  # so pickle cannot rebuild it
        super().__init__(f"{one} and {other}")

def broken_move(obs):
    raise Picky("this", "that")
"""


@pytest.fixture
def stored(tmp_path):
    return Run(shutil.copytree(STORED_RUN, tmp_path / "run"))


@pytest.fixture
def third_task(monkeypatch):
    """Sets what happens in the third task of workers that change nothing."""

    def set_to(event):
        done = []

        class Idle:
            def __init__(self, *_):
                pass

            def __call__(self, task):
                if len(done) >= 2:
                    event()
                done.append(task)
                change = {name: np.zeros_like(array) for name, array in task.weights.items()}
                return Update(change, {}, {"gradient_steps": np.zeros(1)})

            def stop(self):
                pass

        monkeypatch.setattr(trainer, "local_worker", Idle)

    return set_to


def raising(error):
    def fail(*_):
        raise error

    return fail


def invoke(*flags):
    return CliRunner().invoke(build_app("train"), ["train", *map(str, flags)], catch_exceptions=False)


def status_of(*flags):
    """Through `main`, which handles the signals."""
    with mock.patch("sys.argv", ["callbreak", "train", *map(str, flags)]), pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


@pytest.mark.parametrize("code", [errno.EACCES, errno.EMFILE, errno.EROFS, errno.ENOSPC, errno.EDQUOT])
def test_an_oserror_is_told_as_what_it_is(stored, monkeypatch, code):
    monkeypatch.setattr(trainer, "local_worker", raising(OSError(code, os.strerror(code), "some/file")))
    with pytest.raises(TrainingError, match=f"{os.strerror(code)}: 'some/file'.*--resume") as caught:
        train(stored.folder, resume=True, minutes=9)
    assert ("make room" in str(caught.value)) == (code in (errno.ENOSPC, errno.EDQUOT))


def test_a_workers_traceback_is_chained_and_logged(tmp_path, monkeypatch):
    (tmp_path / "failing_bot.py").write_text(FAILING_BOT)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(TrainingError, match=r"a worker raised .*this and that.*errors\.log") as caught:
        train(tmp_path / "run", against="failing_bot:broken_move", workers=1, tables=16)
    del sys.modules["failing_bot"]
    for text in (caught.value.__cause__.__notes__[0], (tmp_path / "run/errors.log").read_text()):
        assert 'failing_bot.py", line 7, in broken_move' in text


def test_a_disk_that_fills_under_tensorboard_is_noticed(stored, third_task, monkeypatch):
    def fill_the_disk(_metrics):
        monkeypatch.setattr(RecordWriter, "write", raising(OSError(errno.ENOSPC, "No space left")))

    third_task(lambda: None)
    monkeypatch.setattr(threading, "excepthook", lambda _: None)  # the writer's thread raises it too
    with pytest.raises(TrainingError, match="make room"):
        train(stored.folder, resume=True, minutes=9, eval_seconds=0.1, on_progress=fill_the_disk)


def test_how_a_worker_died_is_logged(stored, third_task):
    third_task(raising(WorkerDied("its exit status was -9")))
    with pytest.raises(TrainingError, match=r"died 3 times.*errors\.log"):
        train(stored.folder, resume=True, minutes=9)
    assert "its exit status was -9" in (stored.folder / "errors.log").read_text()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"])
def test_each_stop_signal_saves_even_if_it_comes_again_during_the_save(
    stored, third_task, monkeypatch, capsys, name
):
    monkeypatch.setattr(signal, "SIGBREAK", signal.SIGUSR1, raising=False)  # only Windows has it
    number, save, before = getattr(signal, name), trainer.Trainer.save, stored.read_state().iteration
    handler = signal.signal(number, signal.default_int_handler if name == "SIGINT" else raising(LookupError))

    def stop(*_):
        monkeypatch.setattr(trainer.Trainer, "save", lambda self: (signal.raise_signal(number), save(self)))
        signal.raise_signal(number)

    monkeypatch.setattr(command._Display, "__call__", stop)
    third_task(lambda: None)
    status = status_of("--resume", "--out", stored.folder, "--minutes", 9)
    signal.signal(number, handler)
    assert status == 130 and "--resume --out" in capsys.readouterr().err
    assert stored.read_state().iteration == before + 1


def test_a_run_under_nohup_outlives_its_terminal(stored, third_task):
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        third_task(lambda: os.kill(os.getpid(), signal.SIGHUP))
        minutes = stored.read_state().seconds / 60 + 0.01
        assert status_of("--resume", "--out", stored.folder, "--minutes", minutes) == 0
    finally:
        signal.signal(signal.SIGHUP, handler)


def test_an_exit_from_a_callback_saves(stored, third_task):
    before = stored.read_state().iteration
    third_task(lambda: None)
    with pytest.raises(SystemExit):
        train(stored.folder, resume=True, minutes=9, on_progress=raising(SystemExit))
    assert stored.read_state().iteration == before + 1


def test_ctrl_c_during_start_up_offers_no_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "fresh_start", raising(KeyboardInterrupt))
    result = invoke("--out", tmp_path / "run")
    assert (result.exit_code, result.output.strip()) == (130, "Stopped before the run began.")


def test_the_advice_to_go_on_repeats_what_a_stored_run_cannot_give(stored):
    advice = command._how_to_go_on(stored.folder, {"against": "my.bot:play", "model": "my:Net", "seed": 1})
    assert advice.endswith(f"--resume --out {stored.folder} --model my:Net --against my.bot:play")


def test_on_windows_the_advice_is_quoted_for_its_shell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert [command._quoted(Path(out)) for out in (r"runs\a", r"my runs\a")] == [r"runs\a", r'"my runs\a"']


@pytest.mark.parametrize(
    ("out", "cause"),
    [("file", "Not a directory"), ("file/run", "Not a directory"), ("locked/a/b", "Permission denied")],
)
def test_an_out_that_cannot_be_written_is_refused_before_torch_is_needed(tmp_path, monkeypatch, out, cause):
    (tmp_path / "file").touch()
    (tmp_path / "locked").mkdir()
    if "locked" in out:  # no mode keeps root out
        monkeypatch.setattr(os, "mkdir", raising(PermissionError(errno.EACCES, cause)))
    message = f"cannot write in .*{out}: {cause}. Choose another --out"
    with pytest.raises(ValueError, match=message):
        train(tmp_path / out)
    monkeypatch.setitem(sys.modules, "callbreak_training.trainer", None)
    with pytest.raises(ValueError, match=message):
        invoke("--out", tmp_path / out)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "locked"]
