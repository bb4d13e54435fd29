"""Kill a training run at ten random moments, half of them during a save, and resume it each time.

python benchmarks/faults.py
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from callbreak_env import make_bot
from callbreak_training.run import Run

# The real command, saving and evaluating far more often than it does by default.
PROGRAM = """
from callbreak_env.cli import main
from callbreak_training import trainer
trainer.SAVE_SECONDS = 0
main()
"""


def main() -> None:
    rng, saved = random.Random(0), 0
    with tempfile.TemporaryDirectory() as name:
        run = Run(Path(name))
        for kill in range(10):
            flags = (
                ["--resume"]
                if kill
                else ["--workers=1", "--tables=32", "--eval-seconds=0.1", "--eval-matches=8"]
            )
            process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, "train", f"--out={name}", *flags], stderr=subprocess.DEVNULL
            )
            while not (state := run.read_state()) or state.rounds <= saved:
                assert process.poll() is None, "the run did not resume"
                time.sleep(0.1)
            time.sleep(rng.random())
            while kill % 2 and not any(run.folder.glob(".*.draft")):
                pass
            process.kill()
            process.wait()
            drafts = [path.name for path in run.folder.glob(".*.draft")]
            saved = run.read_state().rounds
            make_bot(run.folder)
            print(f"kill {kill + 1}: {saved} rounds kept", *(f"while writing {draft}" for draft in drafts))


if __name__ == "__main__":
    main()
