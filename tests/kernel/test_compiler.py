"""The compiler's disk cache is never stale and never fatal, and the kernel stays within its arrays."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import callbreak_env

PACKAGE = Path(callbreak_env.__file__).parent
ANSWER = """
from toy.kernel.compiler import jit
from toy.rules import LIMIT

@jit
def answer(number):
    return number + LIMIT
"""
ASK = "from toy.kernel.answer import answer as f; print(f(1), sum(f.stats.cache_hits.values()))"


def run(program, folder, settings=(), **options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    environment.update(settings, PYTHONDONTWRITEBYTECODE="1")
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def toy():
    """A tiny package around the real compiler, in a folder that any user may read."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "toy/kernel").mkdir(parents=True)
        shutil.copy(PACKAGE / "kernel/compiler.py", folder / "toy/kernel")
        (folder / "toy/rules.py").write_text("from toy.limits import LIMIT")
        (folder / "toy/limits.py").write_text("LIMIT = 10")
        (folder / "toy/kernel/answer.py").write_text(ANSWER)
        yield folder


@pytest.mark.slow
def test_an_edit_to_another_file_is_seen(toy):
    assert [run(ASK, toy), run(ASK, toy)] == ["11 0", "11 1"]
    (code,) = toy.rglob("*.nbc")
    old = code.read_bytes()
    (toy / "toy/limits.py").write_text("LIMIT = 20")
    assert run(ASK, toy) == "21 0"
    code.write_bytes(old)  # as after a kill between the writing of the index and of the code
    assert run(ASK, toy) == "21 0"


@pytest.mark.slow
def test_an_install_without_source_files_keeps_its_cache_wherever_it_is_unpacked(toy):
    def ask(start):
        unpacked = shutil.copytree(toy / "toy", toy / start / "toy")
        assert compileall.compile_dir(unpacked, legacy=True, quiet=1)
        for source in unpacked.rglob("*.py"):
            source.unlink()
        return run(ASK, toy / start, dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(toy / "home")))

    assert [ask("first"), ask("second")] == ["11 0", "11 1"]
    (toy / "toy/limits.py").write_text("LIMIT = 20")
    assert ask("upgraded") == "21 0"


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(toy):
    run(ASK, toy)
    for pattern, damage in [
        ("*.nbi", lambda data: data[: len(data) // 2]),
        ("*.nbc", lambda data: data[: len(data) // 2]),
        ("*.nbc", lambda data: data[:1000] + b"\xcc" * 1000 + data[2000:]),
    ]:
        (path,) = toy.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert run(ASK, toy) == "11 0"
    assert run(ASK, toy) == "11 1"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_no_folder_need_be_writable(toy):
    for folder in (toy, toy / "toy", toy / "toy/kernel"):
        folder.chmod(0o555)
    # Root may write anywhere, so it steps down, once it has loaded a Python that others may not read.
    as_nobody = "import numba, os; numba.njit(lambda: 0)(); os.getuid() or os.setuid(65534); "
    assert run(as_nobody + ASK, toy, {"HOME": str(toy), "XDG_CACHE_HOME": str(toy)}) == "11 0"
    assert not list(toy.rglob("*.nb?"))


def test_playing_imports_no_framework(tmp_path):
    program = """
import sys, callbreak_env
env = callbreak_env.env()
env.reset()
env.step(52)
heavy = {"torch", "ray", "fastapi", "httpx", "PIL", "pyspiel", "matplotlib", "jinja2", "bs4"}
print(*heavy & set(sys.modules))
"""
    assert run(program, tmp_path) == ""


@pytest.mark.slow
def test_no_index_leaves_its_array(tmp_path):
    program = """
import numpy as np
from callbreak_env import BatchEnv, View, as_options

env, rng = BatchEnv(3, "tournament,must_trump,rounds=1,tiebreak=extra_round"), np.random.default_rng(0)
now = env.reset(seed=0, options={"hands": [np.arange(52).reshape(13, 4).T] * 3})
for _ in range(200):
    now = env.step((now.obs["action_mask"] * rng.random((3, 65))).argmax(axis=1))
    vector = now.obs["observation"][0].copy()
    for _ in range(10):
        try:
            View.from_observation(vector).sample_hands(2)
            as_options(vector)
        except ValueError:
            pass
        vector[rng.integers(len(vector))] = rng.choice([0, 1, 0.7, -9, 1e30, np.nan])
    packed = env._tables.observe(packed=True)["observation"][0]
    for _ in range(10):
        try:
            as_options(packed)
        except ValueError:
            pass
        packed[rng.integers(len(packed))] = rng.integers(256)
try:
    env._tables.observe(np.zeros(2, np.int64))
except IndexError:
    print("checked")
"""
    assert run(program, tmp_path, {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}) == "checked"
