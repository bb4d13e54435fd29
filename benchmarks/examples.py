"""What each example learns with its default steps. This takes most of an hour.

    python benchmarks/results.py examples

The other frameworks' examples run in the environments that `make setup-frameworks` builds.
"""

import contextlib
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from callbreak_env import evaluate

ROOT = Path(__file__).resolve().parents[1]
LOOPBACK = ["sh", ROOT / "tooling" / "frameworks" / "loopback.sh"]
ENVIRONMENTS = {  # None is this one
    "plain_ppo": None,
    "recurrent_ppo": None,
    "batch_self_play": None,
    "sb3_maskable_ppo": None,
    "torchrl_ppo": ".venv-newest",
    "torchrl_self_play": ".venv-newest",
    "tianshou_ppo": ".venv-newest",
    "rllib_ppo": ".venv-rllib",
    "rllib_self_play": ".venv-rllib",
    "agilerl_ppo": ".venv-agilerl",
    "opponent_modelling": None,
    "sequence_network": None,
    "deep_monte_carlo": None,
}
OPENING = """## The examples

Each with its default steps, on seed 0. Margins are a round, against three of `normal` over 4,000 matches \
under the standard rules, with 95% intervals.

| Example | CPU minutes | Margin | Mean call |
|---|---|---|---|"""


def row(name: str, *steps: int) -> str:
    """Train and measure an example in this process."""
    import torch

    torch.set_num_threads(1)
    example, start = runpy.run_path(f"{ROOT}/examples/{name}.py"), time.process_time()
    if "main" in example:
        _, result = example["main"](*steps)
    else:
        result = evaluate(example["train"](*steps), "normal", matches=4000)
    minutes = (time.process_time() - start) / 60
    return f"| `{name}.py` | {minutes:.1f} | {result.margin:+.2f} | {result.call.mean:.2f} |"


def row_apart(name: str, *steps: int) -> str:
    """The same in a process of its own, in the environment that has its framework."""
    environment = ENVIRONMENTS[name]
    python = [*LOOPBACK, ROOT / environment / "bin" / "python"] if environment else [sys.executable]
    printed = subprocess.check_output([*python, __file__, name, *map(str, steps)], encoding="utf-8")
    return next(line for line in printed.splitlines() if line.startswith(f"| `{name}.py`"))


def section(brief: bool = False) -> str:
    rows = [row_apart("plain_ppo", 1)] if brief else map(row_apart, ENVIRONMENTS)
    return "\n".join([OPENING, *rows])


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # for the files that one writes
        print(row(sys.argv[1], *map(int, sys.argv[2:])))
