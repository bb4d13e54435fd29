"""The package as a user gets it: built, installed and run away from the checkout."""

import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLAY = """
import sys, callbreak_env
assert 'site-packages' in callbreak_env.__file__
assert callbreak_env.evaluate('hard', 'easy', matches=40).margin.mean > 0
assert 'torch' not in sys.modules
"""


def run(*command, cwd):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    built = run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=ROOT)
    assert built.returncode == 0, built.stderr
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_two_packages_and_the_weights(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {
        "callbreak_env",
        "callbreak_training",
    }
    assert "callbreak_env/_checkpoints/hard.safetensors" in names
    assert any(name.endswith("index.html") for name in names)
    assert not [name for name in names if "__pycache__" in name or "node_modules" in name]


@pytest.mark.slow
def test_the_installed_wheel_plays_without_torch_and_trains_with_it(wheel, tmp_path):
    """The new environment borrows this one's dependencies through links, torch's last of all."""
    venv.create(tmp_path / "env", symlinks=True)
    python, site = tmp_path / "env/bin/python", next((tmp_path / "env/lib").glob("*/site-packages"))
    installed = run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel, cwd=tmp_path
    )
    assert installed.returncode == 0, installed.stderr
    lent = [path for path in Path(sysconfig.get_path("purelib")).iterdir() if "callbreak" not in path.name]
    for path in lent:
        if path.name != "torch" and path.suffix != ".pth" and not (site / path.name).exists():
            (site / path.name).symlink_to(path)

    played = run(python, "-c", PLAY, cwd=tmp_path)
    assert played.returncode == 0, played.stderr
    command = [
        python.with_name("callbreak"),
        "train",
        "--minutes=0.005",
        "--workers=1",
        "--tables=16",
        "--out=run",
    ]
    refused = run(*command, cwd=tmp_path)
    assert refused.returncode == 1
    assert refused.stderr.startswith("Error: training needs torch: install the `train` extra")

    (site / "torch").symlink_to(lent[0].with_name("torch"))
    trained = run(*command, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr
    assert (tmp_path / "run/best.safetensors").is_file()


@pytest.mark.slow
def test_the_readme_examples_run(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        done = run(sys.executable, "-c", example.replace("700_000", "8192"), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert done.stdout


PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "checkpoints/README.md",
]
# The other pages' examples are run by the tests of what they cover.
RUN_HERE = [
    "environment",
    "bots",
    "gymnasium",
    "options",
    "history",
    "openspiel",
    "coach",
    "speed",
    "jax",
    "adaptation",
]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUN_HERE)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name} links to {link}")
    assert not broken
