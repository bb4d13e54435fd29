"""Write a checkpoint that needs more evidence before it takes a seat for a rule-based one.

python tooling/wary.py OUT CHECKPOINT

Training seats many rule-based players to learn from, so the policy expects too many among strangers.
"""

import sys
from pathlib import Path

from callbreak_env.policy.checkpoint import Checkpoint

DOUBT = 0.4  # taken off the first trait before its tanh, which divides its odds by 2.2

if __name__ == "__main__":
    out, path = sys.argv[1:]
    checkpoint = Checkpoint.named(path)
    checkpoint.weights["traits.bias"][0] -= DOUBT
    checkpoint.save(Path(out))
