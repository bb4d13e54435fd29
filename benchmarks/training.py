"""How fast the trainer runs, where its time goes, and how it scales.

python benchmarks/training.py [--seconds 8] [--ray]
"""

import argparse
import tempfile

import numpy as np

from callbreak_env.cards import STEPS
from callbreak_training import train

PARTS = ("environment", "opponents", "inputs", "guidance", "inference", "update")


def run(**settings: object) -> dict[str, float]:
    """Mean metrics of a short run that hardly evaluates, without its first line, which waited to compile."""
    lines: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as out:
        train(out, eval_matches=8, on_progress=lines.append, **settings)
    means = {
        name: float(np.mean([line[name] for line in lines[1:]])) for name in lines[1] if "_seconds" in name
    }
    rounds = lines[-1]["rounds"] - lines[0]["rounds"]
    return means | {"rounds": rounds, "speed": rounds / (60 * lines[-1]["minutes"])}


def section(brief: bool = False, seconds: float = 8, ray: bool = False) -> str:
    timed = {"minutes": 0.001, "tables": 16} if brief else {"minutes": seconds / 60}
    runs = {"One worker": (one := run(workers=1, **timed))}
    if not brief:
        runs["Two workers"] = two = run(workers=2, **timed)
        runs["Two workers, in a run of steps"] = run(workers=2, steps=int(two["rounds"]) * STEPS)
    if ray:
        runs["Two workers on Ray"] = run(workers=2, backend="ray", **timed)
    busy = sum(one[f"{part}_seconds"] for part in PARTS)
    shares = ", ".join(f"{part} {one[f'{part}_seconds'] / busy:.0%}" for part in PARTS)
    rows = [
        f"| {name} | {each['speed']:,.0f} | {each['speed'] / one['speed']:.2f} |"
        for name, each in runs.items()
    ]
    return "\n".join(
        [
            "## Training speed",
            "",
            f"`callbreak train` for {seconds:g} seconds, with its defaults. The time goes to: {shares}.",
            "",
            "| Run | Rounds a second | Times one worker |",
            "|---|---|---|",
            *rows,
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--ray", action="store_true")
    print(section(**vars(parser.parse_args())))
