import json
import posixpath
import re

import numpy as np
import pytest
import safetensors.numpy

from callbreak_env.cli.export_web import command
from callbreak_env.policy.checkpoint import BEST, Checkpoint, shipped
from callbreak_env.web import site_files


@pytest.fixture(scope="module")
def files():
    return site_files()


@pytest.fixture
def run(tmp_path):
    """A run's folder, whose best checkpoint has a critic and private notes."""
    hard = Checkpoint.load(shipped("hard"))
    weights = hard.weights | {"logit.bias": np.array([7.0]), "critic.stem.bias": np.ones(3)}
    (tmp_path / "first").mkdir()
    Checkpoint(hard.architecture, weights, {"config": "private"}).save(tmp_path / "first" / BEST)
    return tmp_path / "first"


def on_disk(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def release(files):
    return json.loads(re.match(rb"const RELEASE = (.*);", files["sw.js"])[1])


def test_the_export_is_the_whole_site(tmp_path, files, capsys):
    command(tmp_path / "new" / "site", as_json=True)
    assert on_disk(tmp_path / "new" / "site") == files
    assert json.loads(capsys.readouterr().out)["bytes"] == sum(map(len, files.values())) < 3e6
    assert set(release(files)["files"]) == set(files) - {"sw.js"}


def test_every_link_is_relative_and_leads_to_a_file(files):
    pattern = r'(?:from |src=|href=|"src": |fetch\(|register\()"(?!v1/move)([^"#]+)"'
    texts = {name: data.decode() for name, data in files.items() if name.endswith(("js", "html", "manifest"))}
    links = {
        posixpath.join(posixpath.dirname(name), link)
        for name in texts
        for link in re.findall(pattern, texts[name])
    }
    assert set(map(posixpath.normpath, links)) == set(files) - {"index.html"}


def test_the_shipped_weights_are_carried_exactly(files):
    shipped_weights = Checkpoint.load(shipped("hard")).weights
    carried = safetensors.numpy.load(files["weights.safetensors"])
    assert set(carried) == {name for name in shipped_weights if not name.startswith("critic.")}
    assert all(np.array_equal(carried[name], shipped_weights[name]) for name in carried)


def test_a_run_replaces_an_earlier_export_with_its_policy_alone(tmp_path, files, run):
    command(tmp_path / "site")
    (tmp_path / "site" / "CNAME").write_text("mine")
    command(tmp_path / "site", bot=str(run))
    site = on_disk(tmp_path / "site")
    assert safetensors.numpy.load(site["weights.safetensors"])["logit.bias"] == 7
    assert b"critic" not in site["weights.safetensors"] and b"private" not in site["weights.safetensors"]
    assert b'NETWORK_NAME = "first"' in site["engine/constants.js"]
    assert release(site)["id"] != release(files)["id"] and site["CNAME"] == b"mine"


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        ("hrad", "Did you mean 'hard'"),
        *((bot, "callbreak serve --bot") for bot in ("expert", "normal", "hard:kiran")),
        ("runs/none", "no checkpoint"),
    ],
)
def test_a_wrong_bot_writes_nothing(tmp_path, bot, message):
    with pytest.raises(ValueError, match=message):
        command(tmp_path / "site", bot=bot)
    assert not (tmp_path / "site").exists()


def test_somebody_elses_files_are_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    with pytest.raises(ValueError, match="not from an earlier export"):
        command(tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        command(tmp_path / "index.html")
    assert on_disk(tmp_path) == {"index.html": b"my home page"}
