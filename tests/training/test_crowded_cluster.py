"""Ray's workers where the cluster has too little room."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from callbreak_training import Config
from callbreak_training import ray as back_end

HERE = Path(__file__).parent


@pytest.mark.kills
def test_workers_wait_for_room_share_what_is_free_and_spread_out_again():
    command = ["sh", HERE.parents[1] / "tooling/frameworks/loopback.sh", sys.executable, "crowded_cluster.py"]
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("device", "gpus"), [("cpu", 0), ("cuda", 0.25)])
def test_a_head_with_no_cores_is_asked_for_every_worker(monkeypatch, device, gpus):
    head = {"Alive": True, "Resources": {"memory": 1e9}}
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(nodes=lambda: [head]))
    config = Config(backend="ray", address="127.0.0.1:6379", device=device, workers=4)
    assert back_end._fitted(config, keep_workers=True) == (config, gpus)
