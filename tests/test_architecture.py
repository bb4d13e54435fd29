"""The boundary round the kernel's rows. import-linter and ruff check the rest."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MISTAKES = """
from callbreak_env.bots import player_for
from callbreak_env.game.tables import Tables
from callbreak_env.search.playouts import Playouts

def seat(tables: Tables, guesses: Playouts) -> None:
    player_for("hard").decide(tables.views())
    player_for("hard").decide(tables)
    player_for("hard").decide(guesses)
"""


@pytest.mark.slow
def test_mypy_refuses_to_hand_a_bot_anything_but_views(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    command = [sys.executable, "-m", "mypy", tmp_path / "mistakes.py"]
    errors = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r'incompatible type "(\w+)"; expected "Views"', errors) == ["Tables", "Playouts"]


def test_only_the_compiled_packages_read_the_rows():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (compiled,) = (each["allowed_importers"] for each in contracts if each["type"] == "protected")
    sources = [*ROOT.glob("callbreak_env/**/*.py"), *ROOT.glob("training/**/*.py")]
    reads = re.compile(r'\.state\["|(tables|views|view|rows)\.state\b')
    readers = {path.parent.name for path in sources if reads.search(path.read_text("utf-8"))}
    assert "game" in readers and readers <= {name.split(".")[1] for name in compiled}
