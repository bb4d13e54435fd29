"""Appending to a file of records: on a full disk, after a crash, and from several writers."""

import io
import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from callbreak_env.records import read_records, write_records
from callbreak_env.records.record import to_line

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
RECORDS = list(read_records(FIXTURE))
WRITTEN = "".join(to_line(record) + "\n" for record in RECORDS).encode()


def test_a_full_disk_leaves_whole_lines_and_the_file_grows_again(tmp_path):
    path, limits = tmp_path / "a.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    write_records(path, RECORDS)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 * len(WRITTEN) - 100, limits[1]))
        with pytest.raises(OSError, match=r"too large.*a\.jsonl"):
            write_records(path, RECORDS, append=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == WRITTEN + WRITTEN.splitlines(True)[0]
    write_records(path, RECORDS[1:], append=True)
    assert path.read_bytes() == WRITTEN * 2


@pytest.mark.parametrize(("kept", "whole"), [(1, 0), (30, 0), (-100, 1), (-2, 1)])
def test_a_line_that_a_crash_cut_off_becomes_a_comment(tmp_path, kept, whole):
    (path := tmp_path / "a.jsonl").write_bytes(WRITTEN[:kept])
    with pytest.warns(UserWarning, match="cut off, so it is now a comment"):
        write_records(path, RECORDS, append=True)
    assert list(read_records(path)) == RECORDS[:whole] + RECORDS
    assert path.read_bytes().replace(b"#", b"{") == WRITTEN[:kept] + b"\n" + WRITTEN


class AppendsInTwoSteps(io.FileIO):
    """As Windows does: it finds the end, and then writes there."""

    def write(self, data):
        self.seek(0, os.SEEK_END)
        time.sleep(0.002)
        return super().write(data)


def test_writers_take_turns_where_appending_is_not_atomic(tmp_path, monkeypatch):
    (path := tmp_path / "a.jsonl").touch()
    plain_open = Path.open

    def windows_open(self, mode="r", **settings):
        return AppendsInTwoSteps(self, "r+") if "a" in mode else plain_open(self, mode, **settings)

    monkeypatch.setattr(Path, "open", windows_open)
    with ThreadPoolExecutor(4) as writers:
        assert sum(writers.map(lambda _: write_records(path, RECORDS * 3, append=True), range(4))) == 24
    assert sorted(path.read_bytes().splitlines()) == sorted(WRITTEN.splitlines() * 12)


def test_a_name_that_a_crash_cut_in_two_does_not_garble_the_others(tmp_path):
    line = FIXTURE.read_bytes().splitlines(True)[0]
    (path := tmp_path / "a.jsonl").write_bytes(line + line[: line.index("सीता".encode()) + 1])
    with pytest.warns(UserWarning, match="cut off"):
        write_records(path, RECORDS, append=True)
    assert list(read_records(path)) == RECORDS[:1] + RECORDS


def test_a_file_in_utf_16_is_refused_and_left_as_it_is(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(saved := WRITTEN.decode().encode("utf-16"))
    with pytest.raises(ValueError, match="save it as UTF-8"):
        write_records(path, RECORDS, append=True)
    assert path.read_bytes() == saved
