"""Config files as people write them. test_runs.py has the encodings and line ends."""

import shutil
import socket
import sys
from pathlib import Path

import pytest
import tomli_w
from typer.testing import CliRunner

from callbreak_env.cli import build_app
from callbreak_training import Config, train
from callbreak_training.config import read_settings


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def config_of(text):
        (tmp_path / "c.toml").write_text(text, "utf-8")
        return Config(**read_settings(Path("~/c.toml")))

    return config_of


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("steps = 2e7\ntables = 64.0", {"steps": 20_000_000, "tables": 64}),
        ("\t--Learning-Rate=1\n  TRACE = 0.5 # λ", {"learning_rate": 1.0, "gae_lambda": 0.5}),
        (r"init = 'runs\first'", {"init": r"runs\first"}),
        ("[rules]\nrounds = 3", {"rules": "rounds=3"}),
        ("[against]\nnormal = 3\nhard = 1", {"against": "normal = 3, hard"}),
        ("against = [['easy', 'easy', 'easy'], 'hard']", {"against": {("easy",) * 3: 1, "hard": 1}}),
        ("# nothing yet", {}),
    ],
)
def test_another_spelling_gives_the_same_run(read, text, settings):
    assert read(text) == Config(**settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learning_rate = 1\nlearning-rate = 2", "sets learning_rate twice"),
        ("trace = 0.5\ngae_lambda = 0.9", "sets gae_lambda twice"),
        ("[train]\nminutes = 5", "has a section 'train'"),
        (r'init = "runs\first"', "single quotes"),
        (r'init = "C:\Users\me"', "single quotes"),
        ("seed = 1\nrules = “stars”\nminutes = 5", "in 'rules = “stars”'.*plain quotes"),
        ("minutes: 5", "in 'minutes: 5'.*like minutes = 5"),
        ("minutes = 2,5\n", "in 'minutes = 2,5'"),
        ("seed = 1\nminutes =", "in 'minutes ='"),
        pytest.param("minutes = " + "[" * 5000 + "]" * 5000, "nested too deeply", id="deep"),
        pytest.param("minutes = " + "[" * 200 + "]" * 200, "nested too deeply", id="less deep"),
        pytest.param("rules" + ".a" * 5000 + " = 1", "nested too deeply", id="deep keys"),
        ("fine_tune = 'no'", "fine_tune must be true or false"),
        ("tables = 64.5", "tables must be a whole number"),
        ("seed = 1e30", "seed must be a whole number"),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


OUTSIDE = [
    {"against": "sidebot:play"},
    {"against": " sidebot:play:kiran"},
    {"against": "HTTP://127.0.0.1:9"},
    {"against": "normal=3,easy+sidebot:play+hard=1"},
    {"against": {"normal": 1, "sidebot:play": 0}},
    {"against": ["normal", "http://127.0.0.1:9"]},
    {"model": "sidebot:play"},
    {"backend": "ray", "address": "127.0.0.1:9"},
]


@pytest.mark.parametrize("settings", OUTSIDE, ids=str)
def test_a_stored_file_neither_imports_code_nor_reaches_out(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "sidebot.py").write_text("def play(obs): pass")
    run = shutil.copytree(Path(__file__).parents[1] / "fixtures/run-v2", tmp_path / "run")
    file, refusal = run / "config.toml", f"a file never imports code.* give --{[*settings][-1]} "
    file.write_text(tomli_w.dumps(read_settings(file) | settings))
    for flags in (["--config", file, "--out", tmp_path / "new"], ["--resume", "--out", run]):
        with pytest.raises(ValueError, match=refusal):
            CliRunner().invoke(build_app("train"), ["train", *map(str, flags)], catch_exceptions=False)
    with pytest.raises(ValueError, match=refusal):
        train(run, resume=True)
    assert "sidebot" not in sys.modules and not (tmp_path / "new").exists()
