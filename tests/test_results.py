"""The command that measures docs/results.md, and with it every benchmark that has a part there."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(
    path.stem for path in ROOT.glob("benchmarks/*.py") if "\ndef section(" in path.read_text("utf-8")
)


def results(*arguments, root=ROOT):
    command = [sys.executable, root / "benchmarks" / "results.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
def test_each_part_can_be_measured(name, tmp_path):
    run = results(name, "--brief", "--out", tmp_path / "results.md")
    assert run.returncode == 0, run.stderr
    assert re.search(rf"<!-- {name} -->\n\n## .*\| ?---", (tmp_path / "results.md").read_text("utf-8"), re.S)


@pytest.mark.slow
def test_a_name_rewrites_its_part_alone_and_brief_figures_stay_off_the_page(tmp_path):
    folder, page = tmp_path / "benchmarks", tmp_path / "docs" / "results.md"
    folder.mkdir()
    page.parent.mkdir()
    shutil.copy(ROOT / "benchmarks" / "results.py", folder)

    def headings_after(figure, *arguments):
        for name in "ab":
            (folder / f"{name}.py").write_text(f"\ndef section(brief):\n    return '## {name} {figure}'\n")
        return results(*arguments, root=tmp_path).returncode, re.findall("## (.*)", page.read_text("utf-8"))

    assert headings_after("old") == (0, ["a old", "b old"])
    assert headings_after("newer", "a") == (0, ["a newer", "b old"])
    assert headings_after("brief", "--brief") == headings_after("none", "a", "c") == (2, ["a newer", "b old"])
