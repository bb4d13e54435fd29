import json
from pathlib import Path

import numpy as np
import pytest

from callbreak_env.reports.charts import Curve, mean_curve
from callbreak_env.reports.runs import group_runs, read_metrics, shared_clock


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configs = {
        "a0": "seed = 0\nwidth = 8",
        "b0": "seed = 2\nwidth = 16",
        "a1": "width = 8\nseed = 1",
        "again": "seed = 1\nwidth = 8",
        "lr=0.1": "width = " + "[" * 5000,
    }
    for name, config in configs.items():
        Path(name).mkdir()
        Path(name, "config.toml").write_text(config)
        Path(name, "metrics.jsonl").touch()


def grouped(*arguments, apart=False):
    return {name: list(map(str, paths)) for name, paths in group_runs(arguments, apart).items()}


def test_runs_that_differ_only_in_seed_group_by_themselves(runs):
    assert grouped("a0", "b0", "a1", "again", "lr=0.1") == {
        "a0, a1": ["a0", "a1"],
        "b0": ["b0"],
        "again": ["again"],
        "lr=0.1": ["lr=0.1"],
    }
    assert grouped("a0", "x=a1", apart=True) == {"a0": ["a0"], "a1": ["a1"]}


def test_a_name_groups_any_runs_and_counts_each_once(runs):
    assert grouped("x=?0", "x=a0/../a0", "y=lr=0.1") == {"x": ["a0/../a0", "b0"], "y": ["lr=0.1"]}
    with pytest.raises(FileNotFoundError, match=r"there is no c\*"):
        grouped("x=c*")
    with pytest.raises(ValueError, match="both a run and the name of a group"):
        grouped("a0", "a0=b0")


def test_a_mean_covers_only_what_every_run_covers():
    short, long = ([1, 3], [1, 3]), ([0, 2, 4, 6], [0, 8, 16, 24])
    mean = mean_curve([Curve(*np.array([x, y, y, y])) for x, y in (short, long)])
    assert np.array(mean).tolist() == [[1, 2, 3], [2.5, 5, 7.5], [1, 2, 3], [4, 8, 12]]


ROWS = [{"steps": 10, "margin": -0.5}, {"steps": 20, "margin": 0.3}]
FIRST, SECOND = map(json.dumps, ROWS)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "m.jsonl").write_bytes(text.encode(encoding))
    return read_metrics(tmp_path / "m.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"{FIRST},\r\n\r\n{SECOND},\r\n",
        f"{FIRST[:-1]}, }}\n{SECOND}",
        f"# seed 0\n{FIRST}{SECOND}\n",
        json.dumps(ROWS, indent=2),
        '{"lr": 0.1}\n{"Steps": "10", "margin ": "−0.5", "kl": null, "note": "a"}\n' + SECOND,
    ],
)
def test_a_log_reads_as_people_write_it(tmp_path, text, encoding):
    assert [{key: row[key] for key in ("steps", "margin")} for row in read(tmp_path, text, encoding)] == ROWS


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (FIRST, "steps goes back from 20 to 10"),
        ('{"steps": 30, "margin": "0,3"}', "margin must be a number"),
        ('{"steps": 30, "margin": [0.3]}', "margin must be a number"),
        ('{"steps": true, "margin": 0.3}', "steps must be a number"),
        ('{"step": 30, "margin": 0.3}', "add minutes, rounds or steps"),
        ("{'steps': 30, 'margin': 0.3}", "not a JSON object"),
        ('{"steps": 30, "mar\n' + SECOND, "not a JSON object"),
        ("30, 0.3", "not a JSON object"),
        ('{"steps": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_line_that_cannot_be_drawn_is_named(tmp_path, line, reason):
    with pytest.raises(ValueError, match=f"m.jsonl, line 4: .*{reason}"):
        read(tmp_path, f"{FIRST}\n\n{SECOND}\n{line}")


@pytest.mark.parametrize("line", ['{"steps": 30, "mar', '{"steps": 30, "margin": NaN}'])
def test_a_run_that_is_writing_or_has_diverged_is_drawn_with_a_warning(tmp_path, line):
    with pytest.warns(UserWarning, match="line 3: .* left out"):
        rows = read(tmp_path, f"{FIRST}\n{SECOND}\n{line}")
    assert [row["margin"] for row in rows if "margin" in row] == [-0.5, 0.3]


def test_the_clock_is_one_that_every_point_has(tmp_path):
    both = read(tmp_path, '{"minutes": 1, "steps": 2, "margin": 0}')
    mixed = read(tmp_path, '{"minutes": 1, "steps": 2, "margin": 0}\n' + SECOND)
    assert (shared_clock({"a": both}, None), shared_clock({"a": both, "b": mixed}, None)) == (
        "minutes",
        "steps",
    )
    with pytest.raises(ValueError, match="b, line 2, has no minutes"):
        shared_clock({"a": both, "b": mixed}, "minutes")
