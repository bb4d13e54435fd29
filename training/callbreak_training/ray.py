"""The Ray back end: an actor for each worker, on this machine or a cluster."""

import contextlib
import functools
import importlib.util
import itertools
import os
import signal
import socket
from collections.abc import Iterator
from typing import Any

from callbreak_env.integrations.ray import local_ray
from callbreak_env.processes import ONE_THREAD, WorkerDied
from callbreak_training.config import Config
from callbreak_training.run import Task
from callbreak_training.start import with_workers_for
from callbreak_training.workers import KEEP_MEMORY, RemoteLearner, StartWorker, Update

SEE_ALL_GPUS = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}  # Ray hides those that were not asked for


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


def _usable_nodes(cuda: bool) -> dict[str, tuple[int, int]]:
    """The cores and GPUs of each live node that can run a worker, by its id."""
    import ray

    live = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    sizes = {name: (int(has.get("CPU", 0)), int(has.get("GPU", 0))) for name, has in live.items()}
    return {name: (cores, gpus) for name, (cores, gpus) in sizes.items() if cores and (gpus or not cuda)}


class RayWorker:
    """An actor with a core of its own. If the cluster has lost too many for that, it shares a node that is
    left: Ray would keep it waiting for ever, and with it a run of steps."""

    def __init__(self, config: Config, gpus: float, learner: RemoteLearner) -> None:
        self._config, self._learner, self._placed = config, learner, False
        self._start({}, num_cpus=1, num_gpus=gpus)

    def _start(self, variables: dict[str, str], **needs: Any) -> None:
        import ray

        runtime_env = {"env_vars": ONE_THREAD | KEEP_MEMORY | variables}
        self._actor = ray.remote(LearnerActor).options(runtime_env=runtime_env, **needs).remote(self._learner)

    def _share_a_node(self, nodes: list[str]) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self.stop()
        there = NodeAffinitySchedulingStrategy(nodes[self._learner.place % len(nodes)], soft=False)
        self._start(SEE_ALL_GPUS, num_cpus=0, scheduling_strategy=there)

    def __call__(self, task: Task) -> Update:
        import ray

        try:
            answer = self._actor.iterate.remote(task)
            while not self._placed and not ray.wait([answer], timeout=1)[0]:
                nodes = _usable_nodes(self._config.device == "cuda")
                if 0 < sum(cores for cores, _ in nodes.values()) < self._config.workers:
                    self._share_a_node(sorted(nodes))
                    answer = self._actor.iterate.remote(task)
            self._placed = True
            update: Update = ray.get(answer)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise WorkerDied(str(error)) from None
        return update

    def stop(self) -> None:
        import ray

        self._placed = True  # which ends any wait for a core
        ray.kill(self._actor)


@contextlib.contextmanager
def ray_workers(config: Config, keep_workers: bool) -> Iterator[tuple[Config, StartWorker]]:
    """`config` as it fits the cluster, and a way to start its workers."""
    if importlib.util.find_spec("ray") is None:
        raise ValueError(
            "the Ray back end needs Ray: install the `ray` extra, as in pip install 'callbreak-env[ray]'"
        )
    on_terminate = signal.getsignal(signal.SIGTERM)
    with _connected(config):
        with contextlib.suppress(ValueError, TypeError):  # only the main thread may, and only Python's own
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's handler would end the run before it saves
        cuda = config.device == "cuda"
        if not (nodes := _usable_nodes(cuda)) and cuda:
            raise ValueError("the cluster has no GPU: use the device 'cpu'")
        room = sum(cores for cores, _ in nodes.values())
        reason = f"the cluster has {room} cores" + " on nodes with a GPU" * cuda
        config = with_workers_for(room, reason, config, keep_workers)
        gpus = gpu_share(config.workers, [*nodes.values()]) if cuda else 0
        yield config, functools.partial(RayWorker, config, gpus)
