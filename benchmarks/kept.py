"""Long work waits in a folder until its part is measured, so that an interrupted run goes on from there."""

import contextlib
import runpy
import shutil
import tempfile
import time
from pathlib import Path

import cloudpickle
import torch

from callbreak_env.files import write_atomically

ROOT = Path(__file__).parents[1]


@contextlib.contextmanager
def keeping(name, brief):
    """The folder runs/NAME, which goes once all is done."""
    folder = Path(tempfile.mkdtemp()) if brief else ROOT / "runs" / name
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    shutil.rmtree(folder)


def kept(file, work):
    """The result of `work`, and the CPU minutes that it took."""
    if not file.exists():
        torch.set_num_threads(1)
        start = time.process_time()
        write_atomically(file, cloudpickle.dumps((work(), (time.process_time() - start) / 60)))
    return cloudpickle.loads(file.read_bytes())


def example(name):
    """Its globals."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))  # `inspect` fails on a Path
