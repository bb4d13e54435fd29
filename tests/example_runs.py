"""Running an example briefly."""

import runpy
from pathlib import Path

import torch

EXAMPLES = Path(__file__).parents[1] / "examples"


def assert_it_learns(name, steps):
    """Even a short run must gain a point a round on its untrained self. Returns its last evaluation."""
    torch.set_num_threads(1)
    before, after = runpy.run_path(EXAMPLES / f"{name}.py")["main"](steps)
    assert after.margin.mean > before.margin.mean + 1
    return after
