import random
import signal
import sys

import numpy as np
import pytest

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def same_luck(monkeypatch):
    """A test draws the same numbers in every run, even where it gives no seed.

    NumPy takes the entropy of every unseeded generator from `randbits`. Two of them still differ."""
    monkeypatch.setattr(np.random.bit_generator, "randbits", random.Random(0).getrandbits)
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
