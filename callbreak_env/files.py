"""Reading text as editors save it, and writing files whole or not at all."""

import contextlib
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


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
def replacing(path: Path, draft_tag: str = "") -> Iterator[BinaryIO]:
    """A draft that replaces `path` as the block ends. An error or a kill leaves the old file as it was.

    Writers that may run at once each need a `draft_tag`. Without one, a killed writer's draft is reused."""
    draft = path.with_name(f".{path.name}{draft_tag}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
