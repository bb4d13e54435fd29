"""A user's first commands, which `make test-lowest` runs on the lowest versions that we allow."""

import json
import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version
from test_install import test_the_readme_examples_run  # noqa: F401

ROOT = Path(__file__).parents[2]
SHORT = "--steps 3000 --tables 16 --workers 1 --eval-matches 8"


def callbreak(command, status=0):
    """What it prints, or if it fails its error."""
    words = [sys.executable, "-m", "callbreak_env", *command.split()]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_the_versions_are_the_lowest():
    lowest = runpy.run_path(ROOT / "tooling/lowest.py")["lowest"]()
    if not sys.prefix.endswith("torch"):
        del lowest["torch"]
    found = {name: Version(Version(version(name)).public) for name in lowest}
    assert found == {name: Version(bound) for name, bound in lowest.items()}


def test_usage_is_explained():
    assert "--minutes" in callbreak("train --help")
    assert "Missing argument" in callbreak("replay", status=2)


@pytest.mark.parametrize("backend", ["local", "ray"])
def test_a_short_training_gives_a_bot(tmp_path, monkeypatch, backend):
    monkeypatch.chdir(tmp_path)
    assert (
        json.loads(callbreak(f"train {SHORT} --backend {backend} --out run --json"))["steps"] == 4 * 16 * 56
    )
    assert json.loads(callbreak("eval hard run --matches 200 --json"))["margin"]["low"] > 0


def test_a_bot_travels_to_other_processes():
    command = "eval hard easy --matches 200 --json"
    assert callbreak(f"{command} --workers 2") == callbreak(command)
