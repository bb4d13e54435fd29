"""Worker processes: their state and errors, and stopping them or their parent at the worst moment."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from callbreak_env.processes import Worker, WorkerDied, map_in_workers

LARGE = 10**7  # bytes: far more than a pipe holds


def test_results_come_in_order_and_an_error_brings_its_traceback():
    others = psutil.Process().children()
    results = map_in_workers(bytes, [LARGE, 1, 2, -1, LARGE, LARGE], 2)
    assert [len(next(results)) for _ in range(3)] == [LARGE, 1, 2]
    with pytest.raises(ValueError, match="negative count") as caught:
        next(results)
    assert "Traceback" in caught.value.__notes__[0] and psutil.Process().children() == others


def test_a_worker_keeps_its_state_through_prints_and_odd_errors_until_it_is_killed():
    class Odd(Exception):
        def __init__(self, first, second):  # pickle cannot rebuild it
            super().__init__(first + second)

    def remember(job, seen=[]):  # noqa: B006
        print("noise", flush=True)
        if job == "odd":
            raise Odd("o", "dd")
        seen.append(job)
        return bytes(LARGE) if job == "large" else seen

    worker = Worker(remember)
    assert worker(1) == [1]
    with pytest.raises(RuntimeError, match="Odd: odd"):
        worker("odd")
    assert worker(2) == [1, 2]
    for _ in range(20):
        worker.send("large")
    worker.receive()
    os.kill(worker.pid, signal.SIGKILL)  # with a result half sent
    with pytest.raises(WorkerDied, match="-9"):
        for _ in range(19):
            worker.receive()
    with pytest.raises(WorkerDied):
        worker(3)
    worker.stop()


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper is a shell script")
def test_python_may_print_as_it_starts_and_a_wrapper_before_and_after(tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', flush=True); print('.', end='', flush=True)")
    (wrapper := tmp_path / "python").write_text(f'#!/bin/sh\necho Loading\n"{sys.executable}" "$@"\necho Fin')
    wrapper.chmod(0o755)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "executable", str(wrapper))
    worker = Worker(lambda job: job or os._exit(3))
    assert worker("answer") == "answer" and "Loading\nWelcome\n" in capfd.readouterr().err
    with pytest.raises(WorkerDied):
        worker(None)
    worker.stop()


BOUND = """
import os
given = os.sched_getaffinity(0)
import torch
from callbreak_env import machine
from callbreak_env.envs.threads import Threads
from callbreak_env.processes import Worker

def cores_with_openmp(path):
    import ctypes
    ctypes.CDLL(path)
    return os.sched_getaffinity(0)

import threadpoolctl
[openmp] = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
bound = os.sched_getaffinity(0)
assert len(bound) == 1 and machine.allowed_cores() == given
assert Worker(cores_with_openmp)(openmp["filepath"]) == given
assert Threads(2, 2).share(lambda _: os.sched_getaffinity(0)) == [bound, given - bound or given]
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="OpenMP binds threads only on Linux")
def test_workers_and_threads_have_every_core_where_openmp_binds_their_parent_to_one():
    environment = {**os.environ, "OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
    done = subprocess.run([sys.executable, "-c", BOUND], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_busy_worker_of_an_unguarded_script_ignores_ctrl_c_and_dies_with_its_parent(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, signal, time\n"
        "from callbreak_env.processes import Worker\n"
        "worker = Worker(time.sleep)\n"
        "signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
        "os.killpg(0, signal.SIGINT)\n"
        "worker(0)\n"
        "worker.send(1000)\n"
        "print(worker.pid, flush=True)\n"
        "worker.receive()\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, start_new_session=True) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 60
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if worker.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(worker.pid)
            time.sleep(0.05)
