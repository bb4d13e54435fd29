"""What each example learns with its default steps. This takes about half an hour.

    python benchmarks/results.py examples

The other frameworks' examples run in the environments that `make test-adapters` builds.
"""

import runpy
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENVIRONMENTS = {  # None is this one
    "plain_ppo": None,
    "batch_self_play": None,
    "sb3_maskable_ppo": None,
    "torchrl_ppo": ".venv-newest",
    "torchrl_self_play": ".venv-newest",
    "tianshou_ppo": ".venv-newest",
    "rllib_ppo": ".venv-rllib",
    "rllib_self_play": ".venv-rllib",
    "agilerl_ppo": ".venv-agilerl",
}


def row(name: str, *steps: str) -> str:
    import torch

    torch.set_num_threads(1)
    main, start = runpy.run_path(ROOT / "examples" / f"{name}.py")["main"], time.process_time()
    _, result = main(*map(int, steps))
    minutes = (time.process_time() - start) / 60
    return f"| `{name}.py` | {minutes:.1f} | {result.margin:+.2f} | {result.call.mean:.2f} |"


def section(brief: bool = False) -> str:
    lines = [
        "## The examples\n",
        "Each with its default steps, on seed 0. Margins are a round, against three of `normal` over 4,000 "
        "matches under the standard rules, with 95% intervals.\n",
        "| Example | CPU minutes | Margin | Mean call |\n|---|---|---|---|",
    ]
    for name, environment in list(ENVIRONMENTS.items())[: 1 if brief else None]:
        python = ROOT / environment / "bin" / "python" if environment else sys.executable
        command = [python, __file__, name, *["1"] * brief]
        lines.append(subprocess.check_output(command, text=True).splitlines()[-1])
    return "\n".join(lines)


if __name__ == "__main__":
    print(row(*sys.argv[1:]))
