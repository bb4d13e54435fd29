"""`make test-gpu`: what stand-ins cannot show."""

import shutil
from pathlib import Path

import numpy as np
import torch

from callbreak_training import train
from callbreak_training.run import Run


def test_a_run_moves_to_a_gpu_and_back_and_leaves_the_callers_generator_alone(tmp_path):
    run = Run(shutil.copytree(Path(__file__).parents[1] / "fixtures/run-v1", tmp_path / "run"))
    generator = torch.cuda.get_rng_state()
    for device in ("cuda", "cpu"):
        before = run.read_state()
        train(run.folder, resume=True, minutes=before.seconds / 60 + 0.01, device=device)
        after = run.read_state()
        assert after.rounds > before.rounds
        assert 0 < np.abs(after.weights["stem.weight"] - before.weights["stem.weight"]).max() < 1
    assert torch.equal(generator, torch.cuda.get_rng_state())
