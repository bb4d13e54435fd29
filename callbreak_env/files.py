"""Reading text as editors save it, locking files, and writing them whole or not at all."""

import contextlib
import errno
import glob
import io
import json
import math
import os
import re
import secrets
import shutil
import stat
import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import charset_normalizer

if sys.platform != "win32":
    import fcntl

PathLike: TypeAlias = str | os.PathLike[str]
LEASE = 10  # seconds after which the lock of a writer that was killed on another machine is free
_ENCODINGS = ["utf_8", "cp1252"]
_WAITS = (0.01, 0.05, 0.2, *[0.5] * 10)  # seconds, between tries to replace a file


def as_path(path: PathLike) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as `~draft.jsonl`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _decode(data: bytes) -> str:
    """In the first encoding that fits. Judging text by its looks misreads names: it is off."""
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return str(match) if match else data.decode(errors="replace")


class _FileUpTo(io.FileIO):
    def __init__(self, path: str, size: int) -> None:
        super().__init__(path)
        self.size = size

    def readinto(self, buffer: Any) -> int | None:
        return super().readinto(memoryview(buffer)[: self.size - self.tell()])


def read_lines(path: Path, longest: int = -1, size: int | None = None) -> Iterator[str]:
    """The lines of a UTF-8, UTF-16 or Windows-1252 file, or of its first `size` bytes, without BOMs and with
    plain newlines.

    Each is decoded alone, as a stored file of records may have UTF-8 lines after Windows-1252 ones."""
    raw = io.FileIO(os.fspath(path)) if size is None else _FileUpTo(os.fspath(path), size)
    with io.BufferedReader(raw) as file:
        by_bom = json.detect_encoding(file.peek()[:3])  # UTF-16 has its own bytes for a newline
        lines = io.TextIOWrapper(file, by_bom, "surrogateescape")
        try:
            while line := lines.readline(longest):
                yield line if line.isascii() else _decode(line.encode(errors="surrogateescape"))
        except UnicodeError as error:
            raise ValueError(f"{path} is cut off or damaged ({error}): save it again as UTF-8") from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


def without_trailing_commas(text: str) -> str:
    """JSON as people leave it after an edit, with every line and column in its place."""
    return re.sub(r'("(?:\\.|[^"\\\n])*+"?)|,(?=\s*+(?:[]}]|$))', lambda found: found[1] or " ", text)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply: take out the brackets within brackets") from None


@contextlib.contextmanager
def naming(path: Path, draft: Path | None = None) -> Iterator[None]:
    """Give the name of `path` to an error that names no file, or only its draft."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextlib.contextmanager
def locked(path: Path, mode: str = "a+b", patience: float | None = None) -> Iterator[io.FileIO]:
    """The file, for one writer at a time, or for any number of readers. The lock outlasts the closing of the
    file, which is when NFS sends what was written, and ends with its process.

    Without `patience` it waits for its turn. With it, a held lock raises BlockingIOError, after that many
    seconds if it is a lease."""
    with contextlib.ExitStack() as held:
        while True:
            file = held.enter_context(cast(io.FileIO, path.open(mode, buffering=0)))
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a device needs no lock
                break
            if not _take_system_lock(file, patience is None, held):
                held.close()
                _take_lease(path, patience, held)
                file = cast(io.FileIO, path.open(mode, buffering=0))
                break
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    break
            held.close()  # it was replaced while this process waited
        with file:
            yield file


def _take_system_lock(file: io.FileIO, wait: bool, held: contextlib.ExitStack) -> bool:
    """On the file itself, so it takes no other permission. False where the file system has no locks, and on
    Windows, whose locks keep readers out."""
    if sys.platform == "win32":
        return False
    held.callback(os.close, twin := os.dup(file.fileno()))
    try:
        fcntl.flock(twin, (fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH) | fcntl.LOCK_NB * (not wait))
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            raise BlockingIOError(errno.EAGAIN, "another process has locked it") from None
        return False
    held.callback(fcntl.flock, twin, fcntl.LOCK_UN)  # closing would leave it to any child forked meanwhile
    return True


def _take_lease(path: Path, patience: float | None, held: contextlib.ExitStack) -> None:
    """A hidden file beside `path`, which its holder keeps fresh. A read-only folder goes without."""
    import filelock  # slow to import, and seldom needed

    real = path.resolve()
    lease = filelock.SoftFileLease(real.with_name(f".{real.name}.lease"), lease_duration=LEASE)
    try:
        if os.access(real.parent, os.W_OK):
            held.enter_context(lease.acquire(timeout=patience, poll_interval=0.01))
    except filelock.Timeout:
        raise BlockingIOError(errno.EAGAIN, "another process has locked it") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft that replaces `path` as the block ends, with its permissions and, where that is allowed, its
    owner. An error or a kill leaves the old file as it was.

    Each writer has a draft of its own, so of several at once, the last to finish wins."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(6)}.draft")
    clear_drafts(target)
    try:
        with naming(path, draft), locked(draft, "wb") as raw:
            _copy_access(target, draft)
            with io.BufferedWriter(raw) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def clear_drafts(path: Path) -> None:
    """Delete the drafts of `path` that killed writers have left. One that is being written is locked."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f".{glob.escape(target.name[:50])}.{'[0-9a-f]' * 12}.draft"):
        with contextlib.suppress(OSError), locked(draft, "rb", patience=0) as file:
            file.close()  # Windows deletes no open file
            draft.unlink()


def _copy_access(target: Path, draft: Path) -> None:
    """As far as the system lets this user. Only root may give a file away, so the group goes first."""
    with contextlib.suppress(OSError):
        shutil.copystat(target, draft)  # which brings any access control list too
        os.utime(draft)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.chown(draft, -1, target.stat().st_gid)
            os.chown(draft, target.stat().st_uid, -1)


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while a reader, or a virus scanner, has the file open."""
    for seconds in _WAITS:
        try:
            draft.replace(target)
            return
        except PermissionError as error:
            refusal = error
            time.sleep(seconds)
    raise PermissionError(refusal.errno, f"{refusal.strerror} (close any program that has the file open)")


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
