"""Files of records: read and written a line at a time, and filled by envs as they play."""

import codecs
import contextlib
import functools
import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.errors import whole_number
from callbreak_env.files import PathLike, as_path, naming, read_lines, replacing, without_trailing_commas
from callbreak_env.game.game import Game
from callbreak_env.game.moves import RoundLog
from callbreak_env.game.tables import Tables
from callbreak_env.records.record import IS_A_LIST, OPENING, PLAYERS, Record, from_fields, to_line

MAX_LINE = 1_000_000  # characters; a match of 110 rounds takes 50,000
NOT_RECORDED = (
    "a match that began at given totals or a later round has no record: start it from a Game instead"
)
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


def write_records(path: PathLike, records: Iterable[Record], append: bool = False) -> int:
    """Save matches, and return how many. Without `append`, the file is replaced whole or not at all."""
    if append:
        # The lock is never held while a lazy source works, as that may take hours, or append here too.
        batches = [records] if isinstance(records, Sequence) else ([record] for record in records)
        return sum(map(functools.partial(append_records, prepare_to_append(path)), batches))
    path, count = as_path(path), 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        for line in map(_checked_line, records):
            draft.write(line)
            count += 1
    return count


def _checked_line(record: Record) -> bytes:
    record.check()
    return to_line(record).encode() + b"\n"


def prepare_to_append(path: PathLike) -> Path:
    """Make sure that lines can be added to `path`, and that it holds records or nothing."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"record must be the path of a file, not {path!r:.100}")
    path = as_path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and not all(_is_like_a_record(entry) for _, entry in islice(_entries(path), 1)):
        raise ValueError(f"{path} holds something other than records: name another file")
    with _appending(path) as file:
        file.seek(0)
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise ValueError(f"no match can be added to {path}, as it is in UTF-16: save it as UTF-8")
    return path


def append_records(path: Path, records: Sequence[Record]) -> int:
    """Add whole lines to a path that `prepare_to_append` gave. A full disk leaves no part of one behind."""
    with _appending(path) as file:
        for line in map(_checked_line, records):
            size = file.seek(0, os.SEEK_END)
            try:
                data = _finish_last_line(path, file, size) + line
                while data:
                    data = data[file.write(data) :]
            except BaseException:
                with contextlib.suppress(OSError):
                    file.truncate(size)
                raise
    return len(records)


@contextlib.contextmanager
def _appending(path: Path) -> Iterator[io.FileIO]:
    """The file, for one writer at a time. Readers are not kept out, and a device needs no lock."""
    from filelock import FileLock  # it imports asyncio, which most programs here never need

    with naming(path), path.open("a+b", buffering=0) as file:
        real = path.resolve()
        with FileLock(real.with_name(f".{real.name}.lock")) if real.is_file() else contextlib.nullcontext():
            yield file


def _finish_last_line(path: Path, file: io.FileIO, size: int) -> bytes:
    """The newline that the file lacks, if any. A line that a crash cut off becomes a comment, so that it
    does not hide the matches after it."""
    file.seek(max(size - 1, 0))
    if file.read(1) in b"\r\n":
        return b""
    file.seek(max(size - MAX_LINE, 0))
    last_line = file.readall().splitlines()[-1]
    text = last_line.decode(errors="replace")
    if _begins_as_written(text) and not _is_whole(text):
        with path.open("r+b") as editing:
            editing.seek(size - len(last_line))
            editing.write(b"#")
        warnings.warn(f"the last match in {str(path)!r} was cut off, so it is now a comment", stacklevel=4)
    return b"\n"


def _begins_as_written(line: str) -> bool:
    return OPENING.startswith(line[: len(OPENING)])


def _is_like_a_record(entry: str) -> bool:
    text = entry.strip().lower()
    return _begins_as_written(text) or (text.startswith("{") and "deals" in text and "actions" in text)


class RecordFile:
    """An env's `record=`. A deep copy has no `path`, as what a search plays out on it never happened.
    One that is pickled, as for a worker, keeps it."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = None if path is None else prepare_to_append(path)

    def __deepcopy__(self, memo: object) -> "RecordFile":
        return RecordFile(None)

    def add(self, game: Game, players: Sequence[str]) -> None:
        """Append the match that a lone env has finished."""
        if self.path is None:
            return
        if game.from_the_start:
            append_records(self.path, [Record.from_game(game, players)])
        else:
            warnings.warn(NOT_RECORDED, stacklevel=3)


class Recorder:
    """Appends to `path` every match that is finished at `tables`. `players` names a table's seats."""

    def __init__(
        self, path: PathLike, tables: Tables, players: Callable[[int], Sequence[str]] | None = None
    ) -> None:
        self._file, self._tables, self._players = RecordFile(path), tables, players
        self._log = RoundLog(tables)

    def note(self, actions: Array) -> None:
        """Call this just before `tables.step(actions)`."""
        if self._file.path is not None and (ended := np.flatnonzero(self._log.note(actions)).tolist()):
            append_records(self._file.path, list(self._records(ended)))

    def _records(self, rows: list[int]) -> Iterator[Record]:
        for row in rows:
            if (moves := self._log.whole_match(row)) is None:
                warnings.warn(NOT_RECORDED, stacklevel=2)
            else:
                players = self._players(row) if self._players else PLAYERS
                yield Record.from_moves(self._tables.rules_at(row), moves, players)
