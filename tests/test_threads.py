"""The pool of threads."""

import subprocess
import sys

import pytest

from callbreak_env.envs.threads import ThreadPool

OUTLIVING = """
import threading

def play():
    threading.main_thread().join()
    env.step(now.obs["action_mask"].argmax(1))
    BatchEnv(4, threads=2).reset(seed=0)
    print("stepped")

from callbreak_env import BatchEnv
env = BatchEnv(4, threads=2)
now = env.reset(seed=0)
threading.Thread(target=play).start()
"""


def test_it_gives_results_and_errors_and_its_threads_end_when_it_is_dropped():
    pool = ThreadPool(2)
    assert [pool.submit(abs, n).result() for n in (-1, -2, -3)] == [1, 2, 3]
    with pytest.raises(ValueError, match="literal"):
        pool.submit(int, "x").result()
    pool.submit(id, pool).result()
    threads = pool.threads
    del pool
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.slow
def test_an_env_steps_in_threads_after_the_main_one_has_ended():
    done = subprocess.run([sys.executable, "-c", OUTLIVING], capture_output=True, text=True, timeout=600)
    assert done.stdout == "stepped\n", done.stderr
