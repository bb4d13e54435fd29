import json
from pathlib import Path

import numpy as np
import pytest

from callbreak_env.reports.curves import Curve, mean_curve, read_metrics, shared_clock
from callbreak_env.reports.groups import group_runs


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configs = {
        "a0": "seed = 0\nwidth = 8",
        "b0": "seed = 2\nwidth = 16",
        "a1": "width = 8\nseed = 1",
        "again": "seed = 1\nwidth = 8",
        "lr=0.1": "not toml",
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


def test_runs_may_log_any_of_the_clocks(tmp_path):
    (tmp_path / "m.jsonl").write_text("\n".join(json.dumps({"steps": n}) for n in (1, 2, 4, 3, 5)))
    runs = {"mine": read_metrics(tmp_path / "m.jsonl"), "other": [{"minutes": 1.0, "steps": 2.0}]}
    assert [row["steps"] for row in runs["mine"]] == [1, 2, 3, 5]
    assert shared_clock(runs, None) == "steps" and shared_clock({"other": runs["other"]}, None) == "minutes"
    with pytest.raises(ValueError, match="mine has steps; other has minutes and steps"):
        shared_clock(runs, "minutes")
