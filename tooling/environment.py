"""Set up .venv, with the torch that suits this machine. It needs only the standard library."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PROJECT, PINS = ROOT / "pyproject.toml", ROOT / "constraints.txt"
PIP_INSTALL = [BIN / "python", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
CPU_BUILD = "--torch-backend=cpu"  # an option of uv, which knows where PyTorch keeps those builds
FIRST_GAME = """
from callbreak_env import evaluate
evaluate("expert", ["hard", "normal", "easy"], matches=8, rules="rounds=1")
"""
PATIENCE = 10  # seconds between two signs of life


def run(doing: str, command: Sequence[object], talks: bool = False, **options: object) -> int:
    """Run a command, and return its exit status. Unless it `talks` all along, show signs of life."""
    print(f"== {doing}", flush=True)
    start = time.monotonic()
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, **options) as process:
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return process.wait(None if talks else PATIENCE)
                print(f"   {doing}: {time.monotonic() - start:.0f} s so far", flush=True)
        finally:
            process.wait()  # a Ctrl-C reaches the command too, which may be saving


def must(doing: str, command: Sequence[object], talks: bool = False) -> None:
    if status := run(doing, command, talks):
        sys.exit(status)


def has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) and not subprocess.call(
        ["nvidia-smi", "-L"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def torch_choices() -> list[list[str]]:
    """The installer's arguments, best first. The pinned release is preferred, where it has a wheel."""
    if chosen := os.environ.get("TORCH_REQUIREMENT"):
        return [shlex.split(chosen)]
    pinned = re.search(r"^torch==\S+", PINS.read_text("utf-8"), re.MULTILINE)[0]
    extra = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["optional-dependencies"]["train"]
    releases = [[pinned], [need for need in extra if need.startswith("torch>")]]
    if sys.platform != "linux" or has_gpu():  # only on Linux is the ordinary build the one for CUDA
        return releases
    from_pytorch = [[*release, CPU_BUILD] for release in releases]
    return [[f"{pinned}+cpu"], *from_pytorch, *releases]


def installed_torch() -> str:
    """Its version, or nothing."""
    ask = [BIN / "python", "-c", "import importlib.metadata as m; print('torch==' + m.version('torch'))"]
    answer = subprocess.run(ask, capture_output=True, text=True).stdout  # amid what Python prints at start
    return "".join(re.findall(r"torch==(\S+)", answer))


def installing(choice: list[str]) -> list[object]:
    """The command for one of `torch_choices`."""
    # A build from the user's own index has dependencies that are only there, such as ROCm's.
    alone = [] if os.environ.get("TORCH_REQUIREMENT") else ["--no-deps"]
    wheels = [*alone, "--only-binary", ":all:", *choice]
    if CPU_BUILD not in choice:
        return [*PIP_INSTALL, *wheels]
    run("Installing uv", [*PIP_INSTALL, "--quiet", "uv"])
    return [BIN / "python", "-m", "uv", "pip", "install", "--python", BIN / "python", *wheels]


def install_torch() -> None:
    *others, last = torch_choices()
    for choice in others:
        if not run(f"Trying {' '.join(choice[:3])}", installing(choice), stderr=subprocess.DEVNULL):
            return
    must(f"Installing {last[0]}", installing(last))


def set_up(extra: str) -> None:
    """Install the project with `extra`, which is `train` or `dev`, unless that has been done."""
    ready = VENV / "ready"  # it says that `dev`, and so everything, is installed
    stamp = ready if extra == "dev" else VENV / f"ready-{extra}"
    changed = max(path.stat().st_mtime for path in (PROJECT, PINS))
    if any(path.exists() and path.stat().st_mtime >= changed for path in (ready, stamp)):
        return
    if not shutil.which("pip", path=BIN):
        must("Creating .venv", [sys.executable, "-m", "venv", VENV])
    if os.environ.get("TORCH_REQUIREMENT") or not installed_torch():
        install_torch()
    # From here on the pin is the torch that is there, so that nothing replaces it.
    pins = VENV / PINS.name
    pins.write_text(
        re.sub(r"(?m)^torch==\S+", f"torch=={installed_torch()}", PINS.read_text("utf-8")), "utf-8"
    )
    must(f"Installing the project and its {extra} extra", [*PIP_INSTALL, "-c", pins, "-e", f".[{extra}]"])
    if extra == "dev":  # or the tests' processes would each compile the same things
        if sys.dont_write_bytecode:
            run("Compiling to bytecode", [BIN / "python", "-m", "compileall", "-qq", "-j0", VENV])
        run("Compiling the game", [BIN / "python", "-c", FIRST_GAME])
    stamp.touch()
