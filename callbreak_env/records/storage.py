"""Writing to a file of records, from any number of processes, and from envs as they play."""

import codecs
import contextlib
import functools
import io
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from callbreak_env.files import PathLike, as_path, clear_drafts, locked, naming, replacing
from callbreak_env.game.moves import moves_at
from callbreak_env.game.tables import Tables
from callbreak_env.records.reading import MAX_LINE, entries, is_whole, last_read
from callbreak_env.records.record import OPENING, PLAYERS, Record, to_line

T = TypeVar("T")


def write_records(path: PathLike, records: Iterable[Record], append: bool = False) -> int:
    """Save matches, and return how many. Without `append`, the file is replaced whole or not at all,
    and not if that would drop matches which another process has added since it was read."""
    if append:
        # The lock is never held while a lazy source works, as that may take hours, or append here too.
        batches = [records] if isinstance(records, Sequence) else ([record] for record in records)
        return sum(map(functools.partial(append_records, prepare_to_append(path)), batches))
    path, count = as_path(path), 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as until_replaced:
        before = _as_last_known(path)
        with replacing(path) as draft:
            for line in map(_checked_line, records):
                draft.write(line)
                count += 1
            if before and path.is_file():
                until_replaced.enter_context(locked(path, "r+b")).close()
                _require_unchanged(path, before)
        last_read.pop(path.resolve(), None)
    return count


def _as_last_known(path: Path) -> os.stat_result | None:
    """The file as it was read, if it has only grown since, or else as it is. A write-protected one raises."""
    if not path.is_file():
        return None
    with locked(path, "r+b"):
        now = path.stat()
    read = last_read.get(path.resolve(), now)
    return read if os.path.samestat(read, now) and read.st_size < now.st_size else now


def _require_unchanged(path: Path, before: os.stat_result) -> None:
    """Another's replacement may be replaced in turn, unless these records may have come from the file."""
    now = path.stat()
    if now.st_size != before.st_size if os.path.samestat(before, now) else path.resolve() in last_read:
        raise ValueError(
            f"{path} is left as it is, as replacing it would lose matches that another writer has just put "
            "there: write to another file, or read it again once that writer has finished"
        )


def _checked_line(record: Record) -> bytes:
    record.check()
    return to_line(record).encode() + b"\n"


def prepare_to_append(path: PathLike) -> Path:
    """Make sure that lines can be added to `path`, and that it holds records or nothing."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"record must be the path of a file, not {path!r:.100}")
    path = as_path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and not all(_is_like_a_record(entry) for _, entry in islice(entries(path), 1)):
        raise ValueError(f"{path} holds something other than records: name another file")
    with naming(path), locked(path) as file:
        file.seek(0)
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise ValueError(f"no match can be added to {path}, as it is in UTF-16: save it as UTF-8")
    clear_drafts(path)
    return path


class NewLines:
    """Keeps one file free of repeats. It reads each line once, whoever has added it."""

    def __init__(self) -> None:
        self._hashes, self._file, self._place = set[int](), 0, 0

    def among(self, lines: list[bytes], file: io.FileIO) -> list[bytes]:
        """Those that the locked file lacks, once each."""
        now = os.fstat(file.fileno())
        if now.st_ino != self._file or now.st_size < self._place:
            self._hashes, self._file, self._place = set(), now.st_ino, 0
        with open(file.fileno(), "rb", closefd=False) as reader:
            reader.seek(self._place)
            self._hashes.update(hash(line.removeprefix(codecs.BOM_UTF8).strip()) for line in reader)
        self._place = now.st_size
        return [line for line in dict.fromkeys(lines) if hash(line.strip()) not in self._hashes]


def append_records(path: Path, records: Sequence[Record], only: NewLines | None = None) -> int:
    """Add matches to a path that `prepare_to_append` gave, and return how many. An error, such as a full
    disk, adds none, so that trying again doubles none."""
    lines = list(map(_checked_line, records))
    with naming(path), locked(path) as file:
        lines = only.among(lines, file) if only and path.is_file() else lines
        size = file.seek(0, os.SEEK_END)
        try:
            data = memoryview(b"".join([_finish_last_line(path, file, size), *lines]))
            while data:
                data = data[file.write(data) :]
        except BaseException:
            with contextlib.suppress(OSError):
                file.truncate(size)
            raise
    last_read.pop(path.resolve(), None)
    return len(lines)


def _finish_last_line(path: Path, file: io.FileIO, size: int) -> bytes:
    """The newline that the file lacks, if any. A line that a crash cut off becomes a comment, so that it
    does not hide the matches after it."""
    file.seek(max(size - 1, 0))
    if file.read(1) in b"\r\n":
        return b""
    file.seek(max(size - MAX_LINE, 0))
    last_line = file.readall().splitlines()[-1]
    text = last_line.decode(errors="replace")
    if _begins_as_written(text) and not is_whole(text):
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


def _require_whole_matches(tables: Tables) -> None:
    matches = map(tables.whole_match, np.flatnonzero(tables.placed).tolist())
    if any(rounds is None or rounds[0]["totals"].any() for rounds in matches):
        raise ValueError(
            "record= saves whole matches, and a position in a later round lacks the rounds before "
            "it: start from a Game that has played them, or leave record= out"
        )


class RecordFile:
    """An env's `record=`, which refuses any of the `starts` of its `tables` that could not be saved.

    A deep copy has no `path`, as what a search plays out on it never happened. One that is pickled, as for
    a worker, keeps it."""

    def __init__(self, path: PathLike | None, tables: Tables | None = None) -> None:
        for start in () if path is None or tables is None else tables.each_start():
            _require_whole_matches(start)
        self.path = None if path is None else prepare_to_append(path)
        self._unsaved: list[Record] | None = None  # during `step`, and after one whose write has failed
        self._result: Any = None  # of that step

    def __deepcopy__(self, memo: object) -> "RecordFile":
        return RecordFile(None)

    def check(self, tables: Tables) -> None:
        """Refuse a reset to positions whose matches could not be saved."""
        if self.path is not None:
            _require_whole_matches(tables)

    def add(self, tables: Tables, players: Callable[[int], Sequence[str]] = lambda _: PLAYERS) -> None:
        """Append the matches that are over at `tables`. `players` names a table's seats."""
        if self.path is not None:
            rows = np.flatnonzero(tables.over).tolist()
            self.extend(
                [Record.from_moves(tables.rules_at(n), moves_at(tables, n), players(n)) for n in rows]
            )

    def extend(self, records: list[Record]) -> None:
        if self._unsaved is not None:
            self._unsaved += records
        elif records and self.path is not None:
            append_records(self.path, records)

    def step(self, step: Callable[[Any], T], action: Any) -> T:
        """An env's step of several moves, whose matches are saved at its end. If that fails, the next call
        plays nothing: it saves them, and returns what that step would have."""
        if self.path is None:
            return step(action)
        if self._result is None:
            self._unsaved = self._unsaved or []
            self._result = step(action)
        result: T = self._result
        self.flush()
        return result

    def flush(self) -> None:
        """Save the matches of a step that failed, as before a reset."""
        if self._unsaved and self.path is not None:
            append_records(self.path, self._unsaved)
        self._unsaved = self._result = None
