"""The Ray back end: an actor for each worker, on this machine or a cluster."""

import contextlib
import importlib.util
import itertools
import os
import signal
import socket
from collections.abc import Iterator

from callbreak_env.integrations.ray import local_ray
from callbreak_env.processes import ONE_THREAD, WorkerDied
from callbreak_training.config import Config
from callbreak_training.run import Task
from callbreak_training.start import with_workers_for
from callbreak_training.workers import KEEP_MEMORY, RemoteLearner, StartWorker, Update


def _check_address(address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"address must be HOST:PORT, as `ray start --head` prints it, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=3).close()
    except OSError as error:
        raise ValueError(
            f"no Ray cluster answers at {address} ({error}): start one with `ray start --head`, "
            "or leave the address out to use this machine"
        ) from None


@contextlib.contextmanager
def _connected(config: Config) -> Iterator[None]:
    options = {"logging_level": "ERROR", "log_to_driver": False}
    if not config.address:
        with local_ray(num_cpus=config.workers, **options):
            yield
        return
    _check_address(config.address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    with ray.init(config.address, **options):
        yield


def gpu_share(workers: int, nodes: list[tuple[int, int]]) -> float:
    """The largest share of a GPU with which all `workers` start, on nodes of these cores and GPUs.

    Ray never splits a share between two GPUs, and counts in ten-thousandths."""
    sharers = next(
        n for n in itertools.count(1) if sum(min(cores, n * gpus) for cores, gpus in nodes) >= workers
    )
    return 10_000 // sharers / 10_000


class LearnerActor:
    def __init__(self, learner: RemoteLearner) -> None:
        self._learner = learner

    def iterate(self, task: Task) -> Update:
        return self._learner(task)


@contextlib.contextmanager
def ray_workers(config: Config, keep_workers: bool) -> Iterator[tuple[Config, StartWorker]]:
    """`config` as it fits the cluster, and a way to start its workers."""
    if importlib.util.find_spec("ray") is None:
        raise ValueError(
            "the Ray back end needs Ray: install the `ray` extra, as in pip install 'callbreak-env[ray]'"
        )
    on_terminate = signal.getsignal(signal.SIGTERM)
    with _connected(config):
        import ray

        with contextlib.suppress(ValueError, TypeError):  # only the main thread may, and only Python's own
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's handler would end the run before it saves
        resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        nodes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in resources]
        if config.device == "cuda" and not (nodes := [(cores, gpus) for cores, gpus in nodes if gpus]):
            raise ValueError("the cluster has no GPU: use the device 'cpu'")
        room = sum(cores for cores, _ in nodes)
        reason = f"the cluster has {room} cores" + " on nodes with a GPU" * (config.device == "cuda")
        config = with_workers_for(room, reason, config, keep_workers)
        actors = ray.remote(LearnerActor).options(
            num_cpus=1,
            num_gpus=gpu_share(config.workers, nodes) if config.device == "cuda" else 0,
            runtime_env={"env_vars": {**ONE_THREAD, **KEEP_MEMORY}},
        )

        class RayWorker:
            def __init__(self, learner: RemoteLearner) -> None:
                self._actor = actors.remote(learner)

            def __call__(self, task: Task) -> Update:
                try:
                    update: Update = ray.get(self._actor.iterate.remote(task))
                except ray.exceptions.RayTaskError as error:
                    raise error.cause from error
                except ray.exceptions.RayError as error:
                    raise WorkerDied(str(error)) from None
                return update

            def stop(self) -> None:
                ray.kill(self._actor)

        yield config, RayWorker
