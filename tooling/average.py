"""Write the mean of the weights of checkpoints that descend from one another, with the last one's metadata.

python tooling/average.py OUT CHECKPOINT CHECKPOINT...
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from callbreak_env.policy.checkpoint import Checkpoint

if __name__ == "__main__":
    out, *paths = sys.argv[1:]
    checkpoints = [Checkpoint.named(path) for path in paths]
    last = checkpoints[-1]
    mean = {name: np.mean([each.weights[name] for each in checkpoints], axis=0) for name in last.weights}
    replace(last, weights=mean).save(Path(out))
