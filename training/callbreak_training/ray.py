"""The Ray back end: an actor for each worker, on this machine or a cluster."""

import contextlib
import dataclasses
import functools
import importlib.util
import itertools
import logging
import os
import signal
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Any

from callbreak_env.integrations.ray import local_ray
from callbreak_env.processes import ONE_THREAD, WorkerDied
from callbreak_training.config import Config
from callbreak_training.run import Task, TrainingError
from callbreak_training.start import with_workers_for
from callbreak_training.workers import KEEP_MEMORY, RemoteLearner, StartWorker, Update

VARIABLES = ONE_THREAD | KEEP_MEMORY | {"OMP_PROC_BIND": "false"}  # bound, a node's actors share one core
START_SECONDS = 15  # for which a worker waits for its own actor, once another's has started
WAIT_MINUTES = 5  # for which a run waits while none has: long enough for an autoscaler to add a node

_log = logging.getLogger(__name__)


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


def gpu_share(workers: int, nodes: Sequence[tuple[int, float]]) -> float:
    """The largest share of a GPU with which all `workers` start, on nodes of these cores and GPUs.

    Ray never splits a share between two GPUs, and counts in ten-thousandths."""
    sharers = next(
        n for n in itertools.count(1) if sum(min(cores, n * gpus) for cores, gpus in nodes) >= workers
    )
    return 10_000 // sharers / 10_000


class LearnerActor:
    """It keeps its own worker's learner, and those of any guests, by their places."""

    def __init__(self) -> None:
        self._learners: dict[int, RemoteLearner] = {}

    def ping(self) -> None:
        """The answer shows that Ray has found it room."""

    def iterate(self, place: int, task: Task, newcomer: RemoteLearner | None) -> Update:
        self._learners[place] = newcomer or self._learners[place]
        return self._learners[place](task)

    def forget(self, place: int) -> None:
        del self._learners[place]


class RayWorker:
    """An actor with a core, and a share of a GPU, of its own.

    While the cluster has no room for that actor, the worker is a guest of another's. So a run goes on when a
    node dies, takes no more than Ray has granted it, and spreads out when room appears.
    `actors` are those of the whole run, by the answers to their pings."""

    def __init__(self, actors: dict[Any, Any], gpus: float, learner: RemoteLearner) -> None:
        import ray

        needs = {"num_cpus": 1, "num_gpus": gpus, "runtime_env": {"env_vars": VARIABLES}}
        self._actor = ray.remote(LearnerActor).options(**needs).remote()
        self._own = self._actor.ping.remote()
        actors[self._own] = self._actor
        self._actors, self._gpus, self._learner = actors, gpus, learner
        self._host: Any = None  # the actor that has the learner

    def __call__(self, task: Task) -> Update:
        import ray

        while True:
            ping, host = self._choose_host()
            try:
                return self._iterate_on(host, task)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            except ray.exceptions.RayError as error:
                self._actors.pop(ping, None)
                if host is self._actor:
                    raise WorkerDied(str(error)) from None
                self._host = None

    def _choose_host(self) -> tuple[Any, Any]:
        """Its own actor if that has started, or else another that has, with the actor's ping."""
        waited, shared_after = 0, 0 if self._host else START_SECONDS
        while self._host is not self._actor and not _answered([self._own]):
            actors = self._actors.copy()
            if started := _answered([*actors]):
                if shared_after <= 0:
                    ping = started[self._learner.place % len(started)]
                    return ping, actors[ping]
                shared_after -= 1
            else:
                self._report_no_room(waited := waited + 1)
            time.sleep(1)
        return self._own, self._actor

    def _report_no_room(self, seconds: int) -> None:
        lack = "the cluster has no node with a free core" + f" and {self._gpus} of a GPU" * bool(self._gpus)
        if seconds == START_SECONDS and self._learner.place == 0:
            _log.warning(f"No worker has started yet. If {lack}, the run waits {WAIT_MINUTES} minutes.")
        if seconds >= 60 * WAIT_MINUTES:
            raise TrainingError(f"for {WAIT_MINUTES} minutes, {lack}. Add a node, or end another job")

    def _iterate_on(self, host: Any, task: Task) -> Update:
        import ray

        place, newcomer = self._learner.place, None if host is self._host else self._learner
        if newcomer and self._host:
            self._host.forget.remote(place)
        self._host = host
        update: Update = ray.get(host.iterate.remote(place, task, newcomer))
        self._learner = dataclasses.replace(self._learner, saved=update.learner)
        return update

    def stop(self) -> None:
        import ray

        self._actors.pop(self._own, None)
        ray.kill(self._actor)  # which answers its ping with an error, and so ends any wait


def _answered(pings: list[Any]) -> list[Any]:
    import ray

    return list(ray.wait(pings, num_returns=len(pings), timeout=0)[0]) if pings else []


def _fitted(config: Config, keep_workers: bool) -> tuple[Config, float]:
    """`config` with as many workers as there is room for, and the share of a GPU that each asks for."""
    import ray

    cuda = config.device == "cuda"
    live = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    nodes = [(int(has["CPU"]), has.get("GPU", 0)) for has in live if has.get("GPU") or not cuda]
    if not live:  # a head alone. An autoscaler adds nodes for the actors that wait
        return config, gpu_share(config.workers, [(config.workers, 1)]) if cuda else 0
    if not nodes:
        raise ValueError("the cluster has no GPU: use the device 'cpu'")
    room = sum(cores for cores, _ in nodes)
    reason = f"the cluster has {room} cores" + " on nodes with a GPU" * cuda
    config = with_workers_for(room, reason, config, keep_workers)
    free = ray.available_resources() if config.address else {}  # other jobs may be running there
    if (cores := int(free.get("CPU", 0))) and not keep_workers:
        config = with_workers_for(cores, f"the cluster has {cores} free cores", config, keep_workers)
    if not cuda:
        return config, 0
    share_of_free = gpu_share(config.workers, [(config.workers, free["GPU"])]) if free.get("GPU") else 1
    return config, min(gpu_share(config.workers, nodes), share_of_free)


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
        config, gpus = _fitted(config, keep_workers)
        yield config, functools.partial(RayWorker, {}, gpus)
