"""Config files as people write them. test_runs.py has the encodings and line ends."""

from pathlib import Path

import pytest

from callbreak_training import Config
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
        ("tables = 64.5", "tables must be a whole number"),
        ("seed = 1e30", "seed must be a whole number"),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
