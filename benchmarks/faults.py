"""Kill a run at ten random moments, half of them during a save, and resume it each time. Before every third
kill, a worker is killed too. The run is in steps, so it must end with the files of one that was left alone.

python benchmarks/faults.py [--kills 10] [flags of the trainer, such as --workers=1 or --backend=ray]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from callbreak_env import make_bot
from callbreak_env.policy.checkpoint import checkpoint_of, standing
from callbreak_training.run import Run

# The real command, saving and evaluating far more often than it does by default.
PROGRAM = """
from callbreak_env.cli import main
from callbreak_training import trainer
trainer.SAVE_SECONDS = 0
main()
"""
STEPS_A_KILL = 50_000  # more than the run can make between two kills
SETTINGS = ["--workers=2", "--tables=32", "--eval-steps=5000", "--eval-matches=8"]


def start(run: Run, *flags: str) -> psutil.Popen:
    command = [sys.executable, "-c", PROGRAM, "train", f"--out={run.folder}", *flags]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for_more(run: Run, process: psutil.Popen, iterations: int) -> None:
    before = state.iteration if (state := run.read_state()) else 0
    while not (state := run.read_state()) or state.iteration < before + iterations:
        assert process.poll() is None, "the run did not go on"
        time.sleep(0.05)


def is_worker(process: psutil.Process) -> bool:
    return any(name in " ".join(process.cmdline()) for name in ("callbreak_env.processes", "ray::Learner"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10)
    args, flags = parser.parse_known_args()
    rng, flags = random.Random(0), [*SETTINGS, f"--steps={args.kills * STEPS_A_KILL}", *flags]
    with tempfile.TemporaryDirectory() as name:
        whole, run = Run(Path(name, "whole")), Run(Path(name, "killed"))
        assert start(whole, *flags).wait() == 0
        for kill in range(args.kills):
            process = start(run, *(["--resume"] if kill else flags))
            wait_for_more(run, process, 1)
            if kill % 3 == 0:
                next(filter(is_worker, process.children(recursive=True))).kill()
                wait_for_more(run, process, 4)
            time.sleep(rng.random() / 4)
            while kill % 2 and process.poll() is None and not any(run.folder.glob(".*.draft")):
                pass
            process.kill()
            process.wait()
            drafts = [f"while writing {path.name}" for path in run.folder.glob(".*.draft")]
            make_bot(run.folder)
            assert standing(checkpoint_of(run.folder))[0] >= run.read_state().steps, "older weights play"
            print(f"kill {kill + 1}: {run.read_state().steps:,} steps kept", *drafts, flush=True)
        assert start(run, "--resume").wait() == 0
        for file in ("best.safetensors", "latest.safetensors"):
            assert (run.folder / file).read_bytes() == (whole.folder / file).read_bytes(), f"{file} differs"
        print("Both checkpoints are byte for byte those of the run that was left alone")


if __name__ == "__main__":
    main()
