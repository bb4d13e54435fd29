"""Signals that ask a command to stop, and output that has nowhere to go."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from callbreak_env.cli import main, stopping

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
CALLBREAK = [sys.executable, "-m", "callbreak_env"]
STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT]
BOT = """
import signal
from callbreak_env import make_bot
class Bot:
    turns = iter(range({turns}))
    def act(self, obs):
        if next(self.turns, None) is None:
            signal.raise_signal({number})
        return make_bot("easy").act(obs)
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a command in this process, with no signal ignored, and returns its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(command):
        monkeypatch.setattr(sys, "argv", ["callbreak", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    def uncaught(*_):
        pytest.fail("the command left a signal to its caller")

    before = [signal.signal(number, uncaught) for number in STOPS]
    yield run
    assert [signal.signal(*pair) for pair in zip(STOPS, before, strict=True)] == [uncaught] * 4


def signalling_bot(name, number, turns):
    Path(f"{name}.py").write_text(BOT.format(number=int(number), turns=turns))
    return f"{name}:Bot"


@pytest.mark.parametrize(
    ("command", "number", "turns"),
    [
        ("eval {} --rules rounds=1", signal.SIGTERM, 60),
        ("compare {} easy --rules rounds=1", signal.SIGHUP, 60),
        ("league {} easy --rules rounds=1", signal.SIGQUIT, 120),
        ("benchmark {}", signal.SIGTERM, 9 * 280 + 1),
    ],
)
def test_a_signal_gives_the_results_so_far(run, capsys, command, number, turns):
    bot = signalling_bot(f"stops_{command.split()[0]}", number, turns)
    assert run(command.format(bot) + " --json") == 130
    assert json.loads(capsys.readouterr().out)["matches"] == 64


def test_a_second_signal_and_a_closed_terminal_do_not_cost_the_files(run, monkeypatch):
    def closed_terminal(*_, **__):
        signal.raise_signal(signal.SIGHUP)
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(stopping, "GRACE", 1000)
    monkeypatch.setattr("builtins.print", closed_terminal)
    assert run(f"eval {signalling_bot('hangs_up', signal.SIGHUP, 60)} --rules rounds=1 --csv a.csv")
    assert len(Path("a.csv").read_text().splitlines()) == 1 + 2 * 16


def test_a_full_disk_for_the_records_does_not_cost_the_results(run, monkeypatch, capsys):
    room = iter(range(70))

    def check(_record):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("callbreak_env.records.Record.check", check)
    assert "No space left" in run("eval easy --rules rounds=1 --record a.jsonl --json")
    assert json.loads(capsys.readouterr().out)["matches"] == 64


def test_under_nohup_a_closed_terminal_stops_nothing(run):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    status = run(f"eval {signalling_bot('under_nohup', signal.SIGHUP, 0)} --rules rounds=1 --matches 4")
    assert (status, signal.signal(signal.SIGHUP, before)) == (0, signal.SIG_IGN)


def test_the_server_keeps_its_own_signals(run, monkeypatch):
    def bind(*_):
        raise ValueError([signal.getsignal(number) for number in STOPS[1:]] == before)

    before = [signal.getsignal(number) for number in STOPS[1:]]
    monkeypatch.setattr("callbreak_env.server.listen.bind", bind)
    assert run("serve") == "Error: True"


def test_ctrl_break_on_windows_stops_like_ctrl_c(run, monkeypatch):
    monkeypatch.setattr(signal, "SIGBREAK", signal.SIGUSR1, raising=False)
    assert run(f"eval {signalling_bot('breaks', signal.SIGUSR1, 0)}") == 130


def test_play_saves_when_ctrl_c_ends_the_input_first_as_on_windows(run, monkeypatch):
    def ended(_prompt):
        raise EOFError

    def interrupted_late(record):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(stopping, "GRACE", 1000)
    monkeypatch.setattr("builtins.input", ended)
    monkeypatch.setattr("callbreak_env.records.Record.check", interrupted_late)
    assert run("play --level easy --seed 0") == 0
    assert len(Path("matches.jsonl").read_text().splitlines()) == 1


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*CALLBREAK, "replay", FIXTURE, "--move", "1"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
