"""Reading a file of records a line at a time, as people type and save it."""

import json
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from callbreak_env.errors import whole_number
from callbreak_env.files import PathLike, as_path, locked, read_lines, without_trailing_commas
from callbreak_env.records.record import IS_A_LIST, Record, from_fields

MAX_LINE = 1_000_000  # characters; a match of 110 rounds takes 50,000
_END_OF_FILE = "\x1a"  # as the `copy` of Windows leaves
_NOT_DATA = ("#", "//", "```")  # comments, and the fence of a block copied from a page
last_read: dict[Path, os.stat_result] = {}  # each file as this process last read it, until it writes there


def read_records(path: PathLike, skip: int = 0) -> Iterator[Record]:
    """Each match of a file in turn, checked against its rules. A wrong one raises ValueError.

    The first `skip` matches are passed over unread. Those added once the reading has begun are left out.
    """
    path, skip, size = as_path(path), whole_number("skip", skip, 0, sys.maxsize), None
    if path.is_file():
        with locked(path, "rb"):  # so that no line is half written
            size = (seen := path.stat()).st_size
        last_read[path.resolve()] = seen
    for number, entry in islice(entries(path, size), skip, None):
        try:
            yield _parse(entry)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"{path}, line {number + error.lineno - 1}: it is cut off or is not JSON ({error.msg}: "
                f"column {error.colno}). Put each whole match on a line of its own, or # before this line"
            ) from None
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None


def entries(path: Path, size: int | None = None) -> Iterator[tuple[int, str]]:
    """Each match's line number and text: one line, or from `{` to `}` if an editor has spread it out."""
    lines = enumerate(read_lines(path, MAX_LINE + 1, size), 1)
    for number, entry in lines:
        if entry.strip() == "{":
            for _, line in lines:
                entry += line
                closes = line.startswith("}") or (line.rstrip().endswith("}") and is_whole(entry))
                if closes or len(entry) >= MAX_LINE:
                    break
        if entry.strip(" \t\n\xa0" + _END_OF_FILE) and not entry.lstrip().startswith(_NOT_DATA):
            yield number, entry


def is_whole(entry: str) -> bool:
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
        return from_fields(_loads(line.strip().rstrip(_END_OF_FILE)))
    except RecursionError:
        raise ValueError("it is nested too deeply to be a record") from None


def _loads(text: str) -> object:
    try:
        return json.loads(text, parse_float=_whole_if_it_is)
    except json.JSONDecodeError:  # only now, as the search for commas is slower than the parsing
        return json.loads(without_trailing_commas(text), parse_float=_whole_if_it_is)


def _whole_if_it_is(text: str) -> float:
    """pandas and spreadsheets write 3 as 3.0."""
    return int(number) if (number := float(text)).is_integer() else number
