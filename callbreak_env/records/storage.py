"""Files of records, read and written a line at a time."""

import codecs
import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TypeAlias

from callbreak_env.errors import whole_number
from callbreak_env.files import read_lines, replacing
from callbreak_env.records.lines import from_fields, to_line
from callbreak_env.records.record import Record

PathLike: TypeAlias = str | os.PathLike[str]
MAX_LINE = 1_000_000  # characters; a match of 110 rounds takes 50,000
_NOT_DATA = ("#", "//", "```")  # comments, and the fence of a block copied from a page


def read_records(path: PathLike, skip: int = 0) -> Iterator[Record]:
    """Each match of a file in turn, checked against its rules. A wrong one raises ValueError.

    The first `skip` matches are passed over unread.
    """
    path = Path(path).expanduser()
    for number, entry in islice(_entries(path), whole_number("skip", skip, 0, sys.maxsize), None):
        try:
            yield _parse(entry)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"{path}, line {number + error.lineno - 1}: it is cut off or is not JSON ({error.msg}: "
                f"column {error.colno}). Put each whole match on a line of its own"
            ) from None
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None


def _entries(path: Path) -> Iterator[tuple[int, str]]:
    """Each match's line number and text: one line, or from `{` to `}` if an editor has spread it out."""
    lines = enumerate(read_lines(path, MAX_LINE + 1), 1)
    for number, entry in lines:
        if entry.strip() == "{":
            for _, line in lines:
                entry += line
                if line.startswith("}") or len(entry) >= MAX_LINE:
                    break
        if entry.strip(" \t\n\xa0\x1a") and not entry.lstrip().startswith(_NOT_DATA):
            yield number, entry


def _parse(line: str) -> Record:
    if len(line) >= MAX_LINE:
        raise ValueError(f"it has {MAX_LINE:,} characters or more: put each match on a line of its own")
    try:
        return from_fields(json.loads(line.strip(), parse_float=_whole_if_it_is))
    except RecursionError:
        raise ValueError("it is nested too deeply to be a record") from None


def _whole_if_it_is(text: str) -> float:
    """pandas and spreadsheets write 3 as 3.0."""
    return int(number) if (number := float(text)).is_integer() else number


def write_records(path: PathLike, records: Iterable[Record], append: bool = False) -> int:
    """Save matches, and return how many. Without `append`, the file is replaced whole or not at all."""
    path = Path(path).expanduser()
    if append:
        with prepare_to_append(path).open("ab") as file:
            return _write(file, records)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, f".{os.getpid()}") as draft:
        return _write(draft, records)


def _write(file: BinaryIO, records: Iterable[Record]) -> int:
    """One system call a line, so that processes which append to one file never mix their lines."""
    count = 0
    for record in records:
        record.check()
        file.write(to_line(record).encode(errors="backslashreplace") + b"\n")
        file.flush()
        count += 1
    return count


def prepare_to_append(path: PathLike) -> Path:
    """Make sure that lines can be added to `path`, and that it holds records or nothing."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"record must be the path of a file, not {path!r:.100}")
    path = Path(path).expanduser().absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        start = file.read(MAX_LINE // 10).removeprefix(codecs.BOM_UTF8).lstrip()
        if start and not (start.startswith(b"{") and b'"deals"' in start.lower()):
            raise ValueError(f"{path} holds something other than records in UTF-8: name another file")
        if start:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")
    return path
