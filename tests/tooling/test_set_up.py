"""What set-up asks of pip on each kind of machine. A stand-in answers, so nothing is installed."""

import contextlib
import importlib
import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[2]


@pytest.fixture
def tool(monkeypatch):
    """Imports a script of tooling/ afresh."""
    monkeypatch.syspath_prepend(ROOT / "tooling")
    monkeypatch.delenv("TORCH_REQUIREMENT", raising=False)
    yield importlib.import_module
    for name in ("environment", "tasks", "lowest"):
        sys.modules.pop(name, None)


@pytest.fixture
def machine(tool, tmp_path, monkeypatch):
    """Linux without a GPU, where pip finds a torch only for the arguments in `wheels`."""
    environment = tool("environment")
    machine = SimpleNamespace(wheels={}, torch="", asked=[], gpu=False, set_up=environment.set_up)

    def run(_doing, command, _talks=False, **_options):
        words = [str(word) for word in command]
        if ":all:" in words:
            assert ("uv" in words) == (environment.CPU_BUILD in words)
            machine.alone = "--no-deps" in words
            words = words[words.index(":all:") + 1 :]
            machine.asked.append(words[0] + " from PyTorch" * (environment.CPU_BUILD in words))
            machine.torch = machine.wheels.get(machine.asked[-1], "")
            return 0 if machine.torch else 1
        if "-e" in words:
            machine.asked.append(words[-1])
        return 0

    (tmp_path / "pins.txt").write_text("torch==2.13.0\nruff==1\n")
    for name, value in {
        "run": run,
        "installed_torch": lambda: machine.torch,
        "has_gpu": lambda: machine.gpu,
        "PINS": tmp_path / "pins.txt",
        "VENV": tmp_path / "venv",
    }.items():
        monkeypatch.setattr(environment, name, value)
    environment.VENV.mkdir()
    monkeypatch.setattr(shutil, "which", lambda *_, **__: "pip")
    monkeypatch.setattr(sys, "platform", "linux")
    return machine


CPU_FIRST = ["torch==2.13.0+cpu", "torch==2.13.0 from PyTorch", "torch>=2.8 from PyTorch"]
ORDINARY = ["torch==2.13.0", "torch>=2.8"]


@pytest.mark.parametrize("tries", range(1, 6))
def test_without_a_gpu_a_cuda_build_is_the_last_resort(machine, tries):
    order = CPU_FIRST + ORDINARY
    machine.wheels = dict.fromkeys(order[tries - 1 :], "2.13.0")
    machine.set_up("train")
    assert machine.asked == [*order[:tries], ".[train]"]


@pytest.mark.parametrize(("platform", "gpu"), [("linux", True), ("darwin", False), ("win32", False)])
def test_a_pin_without_a_wheel_stops_nobody(machine, monkeypatch, tmp_path, platform, gpu):
    monkeypatch.setattr(sys, "platform", platform)
    machine.gpu, machine.wheels = gpu, {"torch>=2.8": "2.9.1"}
    machine.set_up("dev")
    assert machine.asked == [*ORDINARY, ".[dev]"]
    assert (tmp_path / "venv/pins.txt").read_text() == "torch==2.9.1\nruff==1\n"


def test_a_chosen_torch_is_the_only_one_tried(machine, monkeypatch):
    monkeypatch.setenv("TORCH_REQUIREMENT", "torch==2.10.0")
    with pytest.raises(SystemExit, match="1"):
        machine.set_up("train")
    assert machine.asked == ["torch==2.10.0"]


@pytest.mark.parametrize("there", ["", "2.13.0+rocm7.1"])
def test_a_torch_from_another_index_brings_its_dependencies_from_there(machine, monkeypatch, there):
    """Also after a set-up that left torch without them."""
    monkeypatch.setenv("TORCH_REQUIREMENT", "torch --index-url https://example.org/rocm")
    machine.torch, machine.wheels = there, {"torch": "2.13.0+rocm7.1"}
    machine.set_up("train")
    assert machine.asked == ["torch", ".[train]"] and not machine.alone


@pytest.mark.parametrize("skip", ["def test_it(): pytest.skip()", "pytest.importorskip('no_such_package')"])
def test_a_skipped_test_fails_its_suite(tmp_path, skip):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(f"import pytest\ndef test_other(): pass\n{skip}")
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "A skip counts as a failure" in done.stdout


def test_nothing_is_installed_twice_and_a_torch_that_is_there_stays(machine):
    machine.torch = "2.8.0+cu126"
    for extra in ("train", "train", "dev", "dev", "train"):
        machine.set_up(extra)
    assert machine.asked == [".[train]", ".[dev]"]


def test_a_silent_command_gets_signs_of_life(tool, monkeypatch, tmp_path):
    environment, lines = tool("environment"), []

    def note(line, **_):
        lines.append(line)
        if len(lines) == 3:
            (tmp_path / "enough").touch()

    monkeypatch.setattr(environment, "PATIENCE", 0.01)
    monkeypatch.setattr(environment, "print", note, raising=False)
    wait = (
        f"import os, time\nwhile not os.path.exists({str(tmp_path / 'enough')!r}): time.sleep(0.01)\nexit(3)"
    )
    assert environment.run("Waiting", [sys.executable, "-c", wait]) == 3
    assert lines[0] == "== Waiting" and all("s so far" in line for line in lines[1:])


def test_on_windows_the_demo_runs_from_the_scripts_folder(tool, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    tasks, steps = tool("tasks"), []
    monkeypatch.setattr(tasks, "set_up", steps.append)
    monkeypatch.setattr(tasks, "must", lambda _, command, __: steps.append((command[0], command[3])))
    tasks.demo()
    python = ROOT / ".venv/Scripts/python"
    assert steps == ["train", (python, "train"), (python, "compare")]


@pytest.mark.parametrize("minor", range(9, 18))
def test_set_up_takes_the_pythons_that_the_package_does(tool, monkeypatch, minor):
    allowed = f"3.{minor}" in SpecifierSet(tool("lowest").PROJECT["requires-python"])
    tool("environment")
    monkeypatch.setattr(sys, "version_info", (3, minor, 0))
    with contextlib.nullcontext() if allowed else pytest.raises(SystemExit, match=r"to 3\.14 is needed"):
        tool("tasks")


def test_an_intel_mac_is_told_what_it_can_install(tool, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match="pip install"):
        tool("tasks")


def test_the_installed_torch_is_found_amid_what_python_prints_at_start(tool, monkeypatch, tmp_path):
    environment = tool("environment")
    (tmp_path / "sitecustomize.py").write_text("print('Welcome')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(environment, "BIN", Path(sys.executable).parent)
    assert environment.installed_torch() == version("torch")


def test_every_dependency_has_a_lowest_version_and_torch_can_be_kept(tool):
    lowest = tool("lowest").lowest()
    assert {
        "numba",
        "torch",
        "ray",
        "fastapi",
        "matplotlib",
        "onnx",
    } <= lowest.keys() and "pytest" not in lowest
    if sys.version_info[:2] == (3, 11):
        printed = subprocess.check_output(
            [sys.executable, ROOT / "tooling/lowest.py", "--keep", "torch"], text=True
        )
        assert printed.split() == [f"{name}=={lowest[name]}" for name in lowest if name != "torch"]
