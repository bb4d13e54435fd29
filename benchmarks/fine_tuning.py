"""Does `--init hard`, with nothing else set, keep the strength of `hard`? It takes about 25 minutes.

python benchmarks/fine_tuning.py [--minutes 1 5 15] [--matches 8000]
"""

import argparse
import tempfile

from callbreak_env import compare
from callbreak_training import train

SEED = 77_001  # of deals that played no part in the choice of the defaults

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 5, 15])
    parser.add_argument("--matches", type=int, default=8000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bots = {
            f"{minutes:g} min": train(f"{folder}/{minutes}", init="hard", workers=1, minutes=minutes)
            / "latest.safetensors"
            for minutes in args.minutes
        }
        for opponent in ("hard", "normal"):
            print(compare({"hard": "hard", **bots}, opponent, matches=args.matches, seed=SEED))
