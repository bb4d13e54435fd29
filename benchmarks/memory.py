"""Is the trainer's memory flat? It runs `callbreak train` and prints what its processes hold.

python benchmarks/memory.py --minutes 60 --out runs/memory [other flags of the trainer]
"""

import contextlib
import sys
import time

import psutil

EVERY = 300  # seconds


def main() -> None:
    trainer = psutil.Popen([sys.executable, "-m", "callbreak_env", "train", *sys.argv[1:]])
    start = time.monotonic()
    while True:
        with contextlib.suppress(psutil.TimeoutExpired):
            sys.exit(trainer.wait(EVERY))
        with contextlib.suppress(psutil.NoSuchProcess):
            own, *workers = (one.memory_info().rss / 1e6 for one in [trainer, *trainer.children(True)])
            minutes = (time.monotonic() - start) / 60
            print(f"{minutes:3.0f} min: trainer {own:,.0f} MB, workers {sum(workers):,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
