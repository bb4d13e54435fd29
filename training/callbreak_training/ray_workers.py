"""The Ray back end: an actor for each worker, on this machine or a cluster."""

import contextlib
import importlib.util
import os
import signal
import socket
from collections.abc import Iterator

from callbreak_env.integrations.ray import local_ray
from callbreak_training.config import Config
from callbreak_training.learner import Learner
from callbreak_training.workers import (
    KEEP_MEMORY,
    ONE_THREAD,
    Arrays,
    Task,
    Update,
    WorkerDied,
    WorkerFactory,
)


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


@contextlib.contextmanager
def ray_workers(config: Config) -> Iterator[WorkerFactory]:
    if importlib.util.find_spec("ray") is None:
        raise ValueError(
            "the Ray back end needs Ray: install the `ray` extra, as in pip install 'callbreak-env[ray]'"
        )
    on_terminate = signal.getsignal(signal.SIGTERM)
    with _connected(config):
        import ray

        with contextlib.suppress(ValueError, TypeError):  # only the main thread may, and only Python's own
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's handler would end the run before it saves
        if (cores := int(ray.cluster_resources().get("CPU", 0))) < config.workers:
            raise ValueError(f"the cluster has {cores} cores for {config.workers} workers: use fewer workers")
        gpus = min(ray.cluster_resources().get("GPU", 0) * 100 // config.workers / 100, 1)
        if config.device == "cuda" and not gpus:
            raise ValueError("the cluster has no GPU: use the device 'cpu'")
        actors = ray.remote(Learner).options(
            num_cpus=1,
            num_gpus=gpus if config.device == "cuda" else 0,
            runtime_env={"env_vars": {**ONE_THREAD, **KEEP_MEMORY}},
        )

        class RayWorker:
            def __init__(self, config: Config, stream: tuple[int, ...], saved: Arrays | None) -> None:
                self._actor = actors.remote(config, stream, saved)

            def work(self, task: Task) -> Update:
                try:
                    update: Update = ray.get(self._actor.iterate.remote(task))
                except ray.exceptions.RayTaskError as error:
                    raise error.cause from None
                except ray.exceptions.RayError:
                    raise WorkerDied from None
                return update

            def stop(self) -> None:
                ray.kill(self._actor)

        yield RayWorker
