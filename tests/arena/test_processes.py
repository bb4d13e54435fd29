"""The arena's processes, stopped at the worst moment."""

import multiprocessing
import pickle
from types import SimpleNamespace

import pytest

from callbreak_env.arena import processes

LARGE = 10**7  # bytes: far more than a pipe holds, so the worker is stopped while it sends them


def test_a_worker_that_is_killed_with_a_result_half_sent_is_reported(monkeypatch):
    receive = processes._receive

    def after_a_kill(pipe):
        assert pipe.poll(120)
        for child in set(multiprocessing.active_children()) - others:
            child.kill()
        return receive(pipe)

    others = set(multiprocessing.active_children())
    monkeypatch.setattr(processes, "_receive", after_a_kill)
    with pytest.raises(ChildProcessError, match="a worker died"):
        next(processes.map_in_processes(pickle.dumps(bytes), [LARGE], 1))


def test_results_come_in_order_and_an_error_brings_its_traceback():
    results = processes.map_in_processes(pickle.dumps(bytes), [LARGE, 1, 2, -1, LARGE, LARGE], 2)
    assert [len(next(results)) for _ in range(3)] == [LARGE, 1, 2]
    with pytest.raises(ValueError, match="negative count") as caught:
        next(results)
    assert "Traceback" in str(caught.value.__cause__) and not multiprocessing.active_children()


def test_no_wait_is_endless_as_ctrl_c_could_not_end_it_on_windows():
    waits = []
    pipe = SimpleNamespace(
        poll=lambda seconds: waits.append(seconds) or len(waits) == 3, recv=lambda: (7, "")
    )
    assert processes._receive(pipe) == 7 and max(waits) < 1
