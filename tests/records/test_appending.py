"""Appending to a file of records: on a full disk, after a crash, and from several writers."""

import contextlib
import errno
import fcntl
import io
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import callbreak_env
from callbreak_env import BatchEnv, Game, compare, evaluate, league, make_bot
from callbreak_env.arena import EVALUATION_SEED
from callbreak_env.records import read_records, write_records
from callbreak_env.records.record import to_line
from callbreak_env.records.storage import RecordFile, append_records

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
RECORDS = list(read_records(FIXTURE))
WRITTEN = "".join(to_line(record) + "\n" for record in RECORDS).encode()


@contextlib.contextmanager
def disk_full_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*a\.jsonl"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture(params=["locks", "no locks"])
def any_file_system(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    if request.param == "no locks":
        monkeypatch.setattr(fcntl, "flock", refuse)


def test_a_full_disk_adds_nothing_so_a_retry_doubles_nothing(tmp_path):
    write_records(path := tmp_path / "a.jsonl", RECORDS)
    with disk_full_at(2 * len(WRITTEN) - 100):
        write_records(path, RECORDS, append=True)
    assert path.read_bytes() == WRITTEN
    write_records(path, RECORDS, append=True)
    assert path.read_bytes() == WRITTEN * 2


def test_a_batch_step_can_be_retried_after_a_full_disk(tmp_path):
    env = BatchEnv(64, "rounds=1", record=tmp_path / "a.jsonl")
    now = env.reset(seed=0)
    for _ in range(55):
        now = env.step(now.obs["action_mask"].argmax(axis=1))
    with disk_full_at(20_000):
        env.step(actions := now.obs["action_mask"].argmax(axis=1))
    assert env.step(actions).done.all()
    assert len(set(records := list(read_records(tmp_path / "a.jsonl")))) == len(records) == 64


def test_an_aec_step_can_be_retried_after_a_full_disk(tmp_path):
    env = callbreak_env.env("rounds=1", record=tmp_path / "a.jsonl")
    env.reset(seed=0)
    for _ in range(55):
        env.step(env.last()[0]["action_mask"].argmax())
    with disk_full_at(100):
        env.step(action := env.last()[0]["action_mask"].argmax())
    env.step(action)
    assert [record.game().totals for record in read_records(tmp_path / "a.jsonl")] == [env.game.totals]


GYMNASIUM = [
    lambda **settings: gymnasium.make("CallBreak-v0", **settings),
    lambda **settings: gymnasium.make_vec("CallBreak-v0", 8, **settings),
]


@pytest.mark.parametrize("make", GYMNASIUM)
def test_a_gymnasium_step_can_be_retried_after_a_full_disk(tmp_path, make):
    env = make(rules="rounds=1", record=tmp_path / "a.jsonl")
    obs, _ = env.reset(seed=0)
    for _ in range(13):
        obs, *_ = env.step(obs["action_mask"].argmax(axis=-1))
    with disk_full_at(100):
        env.step(actions := obs["action_mask"].argmax(axis=-1))
    ended = env.step(actions)[2]
    assert np.all(ended) and len(list(read_records(tmp_path / "a.jsonl"))) == np.size(ended)


@pytest.mark.parametrize("make", GYMNASIUM)
def test_a_gymnasium_env_refuses_a_start_that_cannot_be_saved(tmp_path, make):
    with pytest.raises(ValueError, match="record= saves whole matches"):
        make(starts=[{"round": 5}], record=tmp_path / "a.jsonl")
    with pytest.raises(ValueError, match="record= saves whole matches"):
        make(record=tmp_path / "a.jsonl").reset(options={"position": {"round": 5}})


@pytest.mark.parametrize("retried", [True, False])
def test_a_step_of_several_moves_is_played_once_and_saved_once(tmp_path, retried):
    file, steps = RecordFile(path := tmp_path / "a.jsonl"), []

    def step(action):
        steps.append(action)
        for record in RECORDS:
            file.extend([record])
        return "result"

    with disk_full_at(len(WRITTEN) - 100):
        file.step(step, 1)
    assert not retried or file.step(step, 1) == "result"
    file.flush()
    assert (steps, path.read_bytes()) == ([1], WRITTEN)


@pytest.mark.parametrize("position", [{"round": 5}, {"round": 2, "totals": [1, 0, 0, 0]}])
def test_a_start_that_cannot_be_saved_is_refused_at_once(tmp_path, position):
    with pytest.raises(ValueError, match="record= saves whole matches"):
        BatchEnv(2, starts=[None, position], record=tmp_path / "a.jsonl")
    assert not list(tmp_path.iterdir())
    for env in (BatchEnv(2, record=tmp_path / "a.jsonl"), callbreak_env.env(record=tmp_path / "a.jsonl")):
        env.reset(seed=0, options={"position": Game(seed=1)})
        before = env.state()
        with pytest.raises(ValueError, match="record= saves whole matches"):
            env.reset(options={"position": position})
        assert (env.state() == before).all()


@pytest.mark.parametrize(
    ("contest", "bots", "lines"),
    [(evaluate, "easy", 8), (compare, ["easy", "easy:kiran"], 16), (league, ["easy", "easy:kiran"], 16)],
)
def test_the_arena_saves_no_match_twice_unless_it_is_given_the_seed(tmp_path, contest, bots, lines):
    settings = {"rules": "rounds=1", "record": tmp_path / "a.jsonl"}
    first = contest(bots, matches=8, **settings)
    with pytest.warns(UserWarning, match=f"{lines} of these matches were already in"):
        assert contest(bots, matches=8, **settings) == first and first.seed == EVALUATION_SEED
        contest(bots, matches=16, **settings)
    assert len(set(records := list(read_records(tmp_path / "a.jsonl")))) == len(records) == 2 * lines
    contest(bots, matches=8, seed=EVALUATION_SEED, **settings)
    assert list(read_records(tmp_path / "a.jsonl")) == records + records[:lines]


@pytest.mark.filterwarnings("ignore:.* were already in")
def test_two_runs_at_once_save_no_match_twice(tmp_path):
    settings = {"rules": "rounds=1", "matches": 192, "record": tmp_path / "a.jsonl"}
    evaluate(bot := make_bot("easy"), **settings, progress=lambda _: evaluate(bot, **settings))
    assert len(list(read_records(tmp_path / "a.jsonl"))) == 192


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_a_file_appended_to_itself_is_doubled(tmp_path, ending):
    (path := tmp_path / "a.jsonl").write_bytes((WRITTEN * 10).rstrip() + ending)
    assert write_records(path, read_records(path), append=True) == 20
    assert path.read_bytes() == WRITTEN * 20


@pytest.mark.parametrize("lazy", [True, False])
def test_a_rewrite_drops_no_match_that_another_writer_adds(tmp_path, any_file_system, lazy):
    def kept(records):
        yield from list(records)[:1]
        with path.open("ab") as other:
            other.write(WRITTEN)

    write_records(path := tmp_path / "a.jsonl", RECORDS)
    with pytest.raises(ValueError, match="left as it is"):
        write_records(path, (iter if lazy else list)(kept(read_records(path))))
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [WRITTEN * 2]
    assert write_records(path, list(read_records(path))[:1]) == 1


def test_a_writer_that_waited_during_a_rewrite_appends_to_the_new_file(
    tmp_path, monkeypatch, any_file_system
):
    def replace_slowly(draft, target):
        waiting.append(other.submit(append_records, path, RECORDS))
        time.sleep(0.1)
        replace(draft, target)

    write_records(path := tmp_path / "a.jsonl", RECORDS)
    waiting, replace = [], os.replace
    monkeypatch.setattr(os, "replace", replace_slowly)
    with ThreadPoolExecutor(1) as other:
        write_records(path, RECORDS[:1])
    assert waiting[0].result() == 2 and list(read_records(path)) == RECORDS[:1] + RECORDS


def test_appending_needs_nothing_of_the_folder(tmp_path, monkeypatch, any_file_system):
    """As in one that is read-only, or another user's. No real folder refuses root."""
    (path := tmp_path / "a.jsonl").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)
    os.utime(tmp_path, (0, 0))
    write_records(path, RECORDS, append=True)
    assert (path.read_bytes(), tmp_path.stat().st_mtime) == (WRITTEN, 0)


@pytest.mark.parametrize("append", [False, True])
def test_the_next_write_clears_the_draft_of_a_killed_one(tmp_path, append):
    path = tmp_path / "[a].jsonl"
    program = (
        "import os, pathlib, runpy, sys\n"
        "with runpy.run_path(sys.argv[1])['replacing'](pathlib.Path(sys.argv[2])): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, callbreak_env.files.__file__, path], check=True)
    assert len(list(tmp_path.iterdir())) == 1
    write_records(path, RECORDS, append=append)
    assert list(tmp_path.iterdir()) == [path]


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


def test_writers_take_turns_where_appending_is_not_atomic(tmp_path, monkeypatch, any_file_system):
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
