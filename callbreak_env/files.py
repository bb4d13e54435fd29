"""Reading text as editors save it, and writing files and lines whole or not at all."""

import codecs
import contextlib
import io
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_WAITS = (0.01, 0.05, 0.2, *[0.5] * 10)  # seconds, between tries to replace a file


def as_path(path: PathLike) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as `~draft.jsonl`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _decode(data: bytes) -> str:
    """In the first encoding that fits. The last fits any bytes, so nothing is left to a guess."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, ["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def read_lines(path: Path, longest: int = -1) -> Iterator[str]:
    """The lines of a UTF-8, UTF-16 or Windows-1252 file, without BOMs and with plain newlines.

    Each line is decoded alone, as UTF-8 lines may have been appended to a Windows-1252 file."""
    with path.open("rb") as file:
        by_bom = json.detect_encoding(file.peek()[:3])  # UTF-16 has its own bytes for a newline
        lines = io.TextIOWrapper(file, by_bom, "surrogateescape")
        try:
            while line := lines.readline(longest):
                yield line if line.isascii() else _decode(line.encode(errors="surrogateescape"))
        except UnicodeError as error:
            raise ValueError(f"{path} is cut off or damaged ({error}): save it again as UTF-8") from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


@contextlib.contextmanager
def _naming(path: Path, draft: Path | None = None) -> Iterator[None]:
    """Give the name of `path` to an error that names no file, or only its draft."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextlib.contextmanager
def replacing(path: Path, draft_tag: str = "") -> Iterator[BinaryIO]:
    """A draft that replaces `path` as the block ends. An error or a kill leaves the old file as it was.

    Writers that may run at once each need a `draft_tag`. Without one, a killed writer's draft is reused."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{target.name}{draft_tag}.draft")
    try:
        with _naming(path, draft):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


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


@contextlib.contextmanager
def locked(path: Path) -> Iterator[io.FileIO]:
    """`path`, open to read and append, for one process at a time. Readers are not kept out."""
    with _naming(path), path.open("a+b", buffering=0) as file, contextlib.ExitStack() as held:
        try:
            import fcntl
        except ImportError:  # Windows, where a lock on the file itself would stop its readers
            from filelock import FileLock

            held.enter_context(FileLock(f"{path.resolve()}.lock"))
        else:
            with contextlib.suppress(OSError):  # some network drives have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def append_line(path: Path, line: str) -> None:
    """Add a line in UTF-8, or in UTF-16 to such a file. A full disk leaves no part of it behind."""
    with locked(path) as file:
        size, _ = file.seek(0, os.SEEK_END), file.seek(0)
        encoding = _UTF_16.get(file.read(2), "utf-8")
        newline = "\n".encode(encoding)
        file.seek(max(size - len(newline), 0))
        start = b"" if file.read(len(newline)) in (b"", newline) else newline
        data = start + line.encode(encoding, "backslashreplace") + newline
        try:
            while data:
                data = data[file.write(data) :]
        except BaseException:
            with contextlib.suppress(OSError):
                file.truncate(size)
            raise
