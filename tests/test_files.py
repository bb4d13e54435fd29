"""Paths and text as people give them, and replacing a file that others read or write."""

import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from callbreak_env import files
from callbreak_env.files import (
    as_path,
    locked,
    parse_toml,
    read_text,
    replacing,
    write_atomically,
)


def test_a_tilde_is_the_home_folder_unless_it_only_begins_a_name(monkeypatch):
    monkeypatch.setenv("HOME", "/home/maya")
    assert (as_path("~/a"), as_path("~$draft.jsonl")) == (Path("/home/maya/a"), Path("~$draft.jsonl"))


@pytest.fixture
def held_open(monkeypatch, tmp_path):
    """A file that, as on Windows, cannot be replaced until its reader has had so many waits."""

    def hold(waits):
        waited, replace = [], os.replace

        def windows_replace(draft, target):
            if len(waited) < waits:
                raise PermissionError(13, "Access is denied", str(draft))
            replace(draft, target)

        monkeypatch.setattr("os.replace", windows_replace)
        monkeypatch.setattr("time.sleep", waited.append)
        (tmp_path / "kept").write_bytes(b"old")
        return tmp_path / "kept"

    return hold


def test_a_write_waits_for_a_reader_to_finish(held_open):
    write_atomically(path := held_open(3), b"new")
    assert path.read_bytes() == b"new"


def test_a_reader_that_stays_is_named_as_the_cause(held_open, tmp_path):
    with pytest.raises(PermissionError, match=r"close any program that has the file open.*kept'"):
        write_atomically(held_open(1000), b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_link_and_a_pipe_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("file")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_bytes() == b"new"
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(tmp_path / "pipe", b"new")
        assert reader.read() == b"new"


def test_writers_at_once_all_succeed_and_the_file_is_one_of_theirs(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write(b"first")
        write_atomically(tmp_path / "a", b"the second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_owner_and_its_draft_is_as_private(tmp_path, mode):
    (path := tmp_path / "a").write_bytes(b"old")
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgroups()[-1])
    os.chown(path, *owner)
    path.chmod(mode)
    os.utime(path, (0, 0))
    with replacing(path) as draft:
        assert os.fstat(draft.fileno()).st_mode & 0o777 == mode
    now = path.stat()
    assert (now.st_mode & 0o777, (now.st_uid, now.st_gid), now.st_size) == (mode, owner, 0) and now.st_mtime


def test_a_file_is_closed_before_its_lock_is_let_go(tmp_path, monkeypatch):
    flock, closed = fcntl.flock, []

    def watched(descriptor, operation):
        if operation == fcntl.LOCK_UN:
            closed.append(file.closed)
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", watched)
    with locked(tmp_path / "a") as file:
        shared = os.dup(file.fileno())  # as a forked child would have it
    assert closed == [True]
    with locked(tmp_path / "a", patience=0):
        os.close(shared)


HOLDER = """
import errno, fcntl, pathlib, runpy, socket, sys
def refuse(*_): raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock, socket.gethostname = refuse, lambda: "another-machine"
locked = runpy.run_path(sys.argv[1])["locked"]
locked.__wrapped__.__globals__["LEASE"] = 1
with locked(pathlib.Path(sys.argv[2])): print(flush=True); input()
"""


@pytest.mark.slow
def test_with_no_locks_a_lease_keeps_others_out_until_its_holder_is_killed(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(files, "LEASE", 1)
    command = [sys.executable, "-c", HOLDER, files.__file__, path := tmp_path / ".lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(BlockingIOError), locked(path, patience=1.5):
            pass
        holder.kill()
    with locked(path, patience=5):
        pass
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["café", "É", "×÷§", "“½ €”", "ñÿ" * 5, "\xa0", "coding: latin-1, é"])
def test_no_short_text_is_misread(tmp_path, encoding, text):
    (tmp_path / "a").write_bytes(f"{text}\r\n{text}".encode(encoding))
    assert read_text(tmp_path / "a") == f"{text}\n{text}"


def test_deep_nesting_gets_a_message():
    with pytest.raises(ValueError, match="nested too deeply"):
        parse_toml("a = " + "[" * 100_000 + "]" * 100_000)
