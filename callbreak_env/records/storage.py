"""Files of records, read and written a line at a time."""

import json
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from callbreak_env.errors import whole_number
from callbreak_env.files import PathLike, append_line, as_path, locked, read_lines, replacing
from callbreak_env.records.lines import IS_A_LIST, OPENING, from_fields, to_line
from callbreak_env.records.record import Record

MAX_LINE = 1_000_000  # characters; a match of 110 rounds takes 50,000
_END_OF_FILE = "\x1a"  # as the `copy` of Windows leaves
_NOT_DATA = ("#", "//", "```")  # comments, and the fence of a block copied from a page


def read_records(path: PathLike, skip: int = 0) -> Iterator[Record]:
    """Each match of a file in turn, checked against its rules. A wrong one raises ValueError.

    The first `skip` matches are passed over unread.
    """
    path = as_path(path)
    for number, entry in islice(_entries(path), whole_number("skip", skip, 0, sys.maxsize), None):
        try:
            yield _parse(entry)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"{path}, line {number + error.lineno - 1}: it is cut off or is not JSON ({error.msg}: "
                f"column {error.colno}). Put each whole match on a line of its own, or # before this line"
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
                closes = line.startswith("}") or (line.rstrip().endswith("}") and _is_whole(entry))
                if closes or len(entry) >= MAX_LINE:
                    break
        if entry.strip(" \t\n\xa0" + _END_OF_FILE) and not entry.lstrip().startswith(_NOT_DATA):
            yield number, entry


def _is_whole(entry: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(entry.strip())
    except (ValueError, RecursionError):
        return False
    return True


def _parse(line: str) -> Record:
    if "\0" in line:
        raise ValueError("it is not plain text: unpack the file if it is compressed, or save it as UTF-8")
    if len(line) >= MAX_LINE:
        raise ValueError(f"it has {MAX_LINE:,} characters or more: put each match on a line of its own")
    if line.strip() == "[":
        raise ValueError(IS_A_LIST)
    try:
        return from_fields(json.loads(line.strip().rstrip(_END_OF_FILE), parse_float=_whole_if_it_is))
    except RecursionError:
        raise ValueError("it is nested too deeply to be a record") from None


def _whole_if_it_is(text: str) -> float:
    """pandas and spreadsheets write 3 as 3.0."""
    return int(number) if (number := float(text)).is_integer() else number


def write_records(path: PathLike, records: Iterable[Record], append: bool = False) -> int:
    """Save matches, and return how many. Without `append`, the file is replaced whole or not at all."""
    path, count = as_path(path), 0
    if append:
        path = prepare_to_append(path)
        for line in map(_checked_line, records):
            append_line(path, line)
            count += 1
        return count
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, f".{os.getpid()}") as draft:
        for line in map(_checked_line, records):
            draft.write(line.encode(errors="backslashreplace") + b"\n")
            count += 1
    return count


def _checked_line(record: Record) -> str:
    record.check()
    return to_line(record)


def prepare_to_append(path: PathLike) -> Path:
    """Make sure that lines can be added to `path`, and that it holds records or nothing."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"record must be the path of a file, not {path!r:.100}")
    path = as_path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path) as file:
        if not (size := file.seek(0, os.SEEK_END)):
            return path
        if not all(_is_like_a_record(entry) for _, entry in islice(_entries(path), 1)):
            raise ValueError(f"{path} holds something other than records: name another file")
        file.seek(size - 1)
        if file.read(1) not in b"\r\n":
            file.seek(max(size - MAX_LINE, 0))
            _set_aside_if_torn(path, file.readall().splitlines()[-1])
    return path


def _begins_as_written(line: str) -> bool:
    return OPENING.startswith(line[: len(OPENING)])


def _is_like_a_record(entry: str) -> bool:
    text = entry.strip().lower()
    return _begins_as_written(text) or (text.startswith("{") and "deals" in text and "actions" in text)


def _set_aside_if_torn(path: Path, last_line: bytes) -> None:
    """A line that a crash cut off becomes a comment, so that it does not hide the matches after it."""
    text = last_line.decode(errors="replace")
    if _begins_as_written(text) and not _is_whole(text):
        with path.open("r+b") as file:
            file.seek(-len(last_line), os.SEEK_END)
            file.write(b"#")
        warnings.warn(f"the last match in {str(path)!r} was cut off, so it is now a comment", stacklevel=4)
