"""Write the mean of the weights of checkpoints that descend from one another, with the last one's metadata.

python tooling/average.py OUT CHECKPOINT CHECKPOINT...
"""

import sys

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

if __name__ == "__main__":
    out, *paths = sys.argv[1:]
    networks = [load_file(path) for path in paths]
    mean = {name: np.mean([weights[name] for weights in networks], axis=0) for name in networks[-1]}
    with safe_open(paths[-1], "np") as last:
        save_file(mean, out, last.metadata())
