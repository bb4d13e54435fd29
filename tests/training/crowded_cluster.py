"""Ray's workers on a real cluster that lacks room. Its GPUs are only declared, and its learners only count.

The test starts this in a network namespace, where the system allows one. Its one node is on loopback.
"""

import contextlib
import dataclasses
import os
import tempfile
from pathlib import Path

import psutil
import pytest
from two_nodes import keep_ray_at_home, start_head, wait_for

from callbreak_env.envs.threads import ThreadPool
from callbreak_env.processes import WorkerDied
from callbreak_training import Config
from callbreak_training import ray as back_end
from callbreak_training.run import TrainingError
from callbreak_training.workers import RemoteLearner, Update


class Counter(RemoteLearner):
    def __call__(self, task):
        self.saved = {"tasks": self.saved["tasks"] + 1}
        return Update({}, {"process": os.getpid(), "gpu": os.environ["CUDA_VISIBLE_DEVICES"]}, self.saved)


def main(folder, stack):
    keep_ray_at_home(folder)
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # or Ray swaps loopback for a routable address
    import ray

    address = start_head(stack, folder, "127.0.0.1", "--num-cpus=4", "--num-gpus=2")
    config = Config(backend="ray", address=address, device="cuda", workers=2)
    _, start_worker = stack.enter_context(back_end.ray_workers(config, keep_workers=False))
    back_end.START_SECONDS = 1

    def worker_at(place):
        return start_worker(Counter(config, (), {"tasks": 0}, place))

    def other_job(cores, gpus):
        job = ray.remote(num_cpus=cores, num_gpus=gpus)(type("Job", (), {})).remote()
        ray.get(job.__ray_ready__.remote())
        return job

    # With room for none, the workers give up with the reason, or are stopped, or run once there is room.
    jobs, first = [other_job(1, 1), other_job(1, 1)], worker_at(0)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrainingError, match="of a GPU"):
        patch.setattr(back_end, "WAIT_MINUTES", 0)
        first(None)
    (stopped := worker_at(1)).stop()
    with pytest.raises(WorkerDied):
        stopped(None)
    waiting = ThreadPool(1).submit(first, None)
    ray.kill(jobs.pop())
    assert waiting.result().learner == {"tasks": 1}

    # With no room, a worker is another's guest. It moves, with all that it has learned, when room appears.
    second, host, updates = worker_at(1), first(None).metrics, []
    assert second(None).metrics == host
    ray.kill(jobs.pop())
    wait_for(lambda: updates.append(second(None)) or updates[-1].metrics != host)
    assert updates[-1].learner == {"tasks": 1 + len(updates)}

    # A worker dies. A core is left for its replacement, but too little of a GPU.
    psutil.Process(host["process"]).kill()
    with pytest.raises(WorkerDied):
        first(None)
    first.stop()
    jobs.append(other_job(2, 0.75))
    assert worker_at(0)(None).metrics == second(None).metrics

    # A run that began now would fit itself to what is free.
    wait_for(lambda: ray.available_resources().get("CPU") == 1)
    assert back_end._fitted(config, keep_workers=False) == (dataclasses.replace(config, workers=1), 0.25)
    assert back_end._fitted(config, keep_workers=True) == (config, 0.125)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, contextlib.ExitStack() as nodes:
        main(Path(name), nodes)
