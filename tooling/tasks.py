"""`python tooling/tasks.py demo`, `test`, `lint` or `setup`: the Makefile's main targets, on any platform."""

import platform
import sys
import time

if not (3, 11) <= sys.version_info < (3, 15):
    sys.exit("Python 3.11 to 3.14 is needed. With make, name it as in: make PYTHON=python3.14")
if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
    sys.exit(
        "Training and the tests need a torch that Intel Macs do not have. For the envs and bots alone, "
        "use Python 3.11 to 3.13, and: pip install . (On Apple silicon, use a Python that is built for it.)"
    )

from environment import BIN, must, set_up


def demo() -> None:
    set_up("train")
    callbreak, run = [BIN / "python", "-m", "callbreak_env"], time.strftime("runs/demo-%Y%m%d-%H%M%S")
    has_bar = sys.stderr.isatty()
    must("Training for two minutes", [*callbreak, "train", "--minutes", 2, "--out", run], has_bar)
    must("Comparing", [*callbreak, "compare", run, "easy", "normal", "hard", "--against", "normal"], has_bar)


def setup() -> None:
    set_up("dev")


def lint() -> None:
    setup()
    for tool, *arguments in map(str.split, ["ruff check .", "ruff format --check .", "mypy", "lint-imports"]):
        must(" ".join([tool, *arguments]), [BIN / tool, *arguments], talks=True)


def test() -> None:
    lint()
    quick = ["-q", "-n", 2, "--dist", "loadfile", "-m", "not slow and not kills"]
    must("The quick tests", [BIN / "python", "-m", "pytest", *quick], talks=True)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, test, lint, setup)}
    try:
        tasks.get(" ".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
    except KeyboardInterrupt:
        sys.exit(130)
