"""Reading text as editors save it, and writing files whole or not at all."""

import contextlib
import io
import json
import math
import os
import re
import secrets
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import charset_normalizer

PathLike: TypeAlias = str | os.PathLike[str]
_ENCODINGS = ["utf_8", "cp1252"]
_WAITS = (0.01, 0.05, 0.2, *[0.5] * 10)  # seconds, between tries to replace a file
_TOO_DEEP = "it is nested too deeply: take out the brackets within brackets"


def as_path(path: PathLike) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as `~draft.jsonl`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _decode(data: bytes) -> str:
    """In the first encoding that fits. Judging text by its looks misreads names: it is off."""
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return str(match) if match else data.decode(errors="replace")


def read_lines(path: Path, longest: int = -1) -> Iterator[str]:
    """The lines of a UTF-8, UTF-16 or Windows-1252 file of any size, without BOMs and with plain newlines.

    Each is decoded alone, as a stored file of records may have UTF-8 lines after Windows-1252 ones."""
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


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def without_trailing_commas(text: str) -> str:
    """JSON as people leave it after an edit, with every line and column in its place."""
    return re.sub(r'("(?:\\.|[^"\\\n])*+"?)|,(?=\s*+(?:[]}]|$))', lambda found: found[1] or " ", text)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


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
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft that replaces `path` as the block ends. An error or a kill leaves the old file as it was.

    Each writer has a draft of its own, so of several at once, the last to finish wins."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(6)}.draft")
    try:
        with naming(path, draft):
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
