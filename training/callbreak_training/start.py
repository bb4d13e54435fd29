"""Decide what a run is, fit it to the machine, and refuse bad settings, before anything is written."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

from callbreak_env import machine
from callbreak_env.bots import player_for
from callbreak_env.bots.lookup import name_of as bot_name
from callbreak_env.cards import STEPS
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_training.config import Config, pool_of
from callbreak_training.method import CALLS_WARM_UP
from callbreak_training.model import architecture_of, first_weights, require_gpus
from callbreak_training.own_network import OwnNetwork, name_of, read_weights
from callbreak_training.run import Run, State, Weights, snapshot_of, upgraded
from callbreak_training.simulation.critic import ALL_HANDS

WORKER_BYTES, TABLE_BYTES = 400e6, 250e3  # roughly what a worker takes, and what each of its tables adds
# Copies of the weights, as gradients, moments, snapshots, messages and saves: the trainer's, and a worker's.
TRAINER_COPIES, WORKER_COPIES = 24, 16
OUTPUT_BYTES = 8  # for each output of each layer, for each decision in a gradient step
_log = logging.getLogger(__name__)


def fresh_start(settings: Mapping[str, Any]) -> tuple[Config, State]:
    config, weights = _own_start(settings) if settings.get("model") else _our_start(settings)
    return config, State(weights, anchor=snapshot_of(weights) if config.method == "playouts" else {})


def resumed_start(run: Run, settings: Mapping[str, Any]) -> tuple[Config, State]:
    model = settings.get("model")
    config = run.adjusted_config({**settings, "model": name_of(model)} if model else settings)
    config = fitted(config, keeps_workers(config, settings, resume=True))
    if config.model:
        config = dataclasses.replace(config, model=OwnNetwork.of(model, config.seed))
    state = run.read_state() or fresh_start(config.in_use())[1]
    if config.model:
        _require_fit(config, state.weights, run.folder)
    state.warmed_up |= state.progress(run.read_config()) > CALLS_WARM_UP  # format 1 did not say
    return config, state


def _our_start(settings: Mapping[str, Any]) -> tuple[Config, Weights]:
    """With `init`, the checkpoint gives the network's shape and its first weights."""
    config, known = Config(**settings), {}
    if config.init:
        start = Checkpoint.named(config.init)
        shape, known = dataclasses.asdict(start.architecture), upgraded(start.weights)
        if "critic.0.bias" in known:
            shape["critic"] = len(known["critic.0.bias"])
        for name, size in shape.items():
            if settings.get(name, size) != size:
                raise ValueError(
                    f"{config.init} has {name} {size}, not {settings[name]}: leave {name} out, "
                    "or start from a checkpoint of that shape"
                )
        config = dataclasses.replace(config, **shape)
    config = fitted(config, keeps_workers(config, settings))
    weights = first_weights(config)
    for name, array in weights.items():
        if name in known and known[name].shape == array.shape:
            array[...] = known[name]  # a critic of another kind is left behind
    return config, weights


def _own_start(settings: Mapping[str, Any]) -> tuple[Config, Weights]:
    model = settings["model"]
    config = Config(**{**settings, "model": name_of(model)})
    for name in ("width", "depth", "scorer"):
        if getattr(config, name) != getattr(Config, name):
            raise ValueError(f"{name} shapes our own network, which model replaces: leave {name} out")
    config = fitted(config, keeps_workers(config, settings))
    own = model if isinstance(model, OwnNetwork) else OwnNetwork.of(model, config.seed)
    config = dataclasses.replace(config, model=own)
    if not config.init:
        return config, first_weights(config)
    weights = upgraded(read_weights(config.init))
    _require_fit(config, weights, config.init)
    return config, weights


def _require_fit(config: Config, weights: Weights, source: object) -> None:
    wanted = first_weights(config)
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise ValueError(
                f"the weights in {source} do not fit the model {config.model}, as {name} differs: "
                "give the model and the critic as they were trained, or start from scratch"
            )


def keeps_workers(config: Config, settings: Mapping[str, Any], resume: bool = False) -> bool:
    """Whether their number may not be lowered. With others, a resumed run in steps would no longer repeat."""
    return "workers" in settings or (resume and bool(config.steps))


def memory_needed(config: Config) -> tuple[float, float]:
    """The bytes that the trainer adds, and those of each worker: roughly, and without building a network."""
    critic = [(config.critic, ALL_HANDS), (config.critic, config.critic)]
    layers = [*architecture_of(config).layers().values(), *critic]
    weights = 4 * sum(outputs * inputs for outputs, inputs in layers)
    decisions = min(config.minibatch, config.tables * STEPS)
    step = OUTPUT_BYTES * decisions * sum(outputs for outputs, _ in layers)
    worker = WORKER_BYTES + config.tables * TABLE_BYTES + WORKER_COPIES * weights + step
    return TRAINER_COPIES * weights, worker


def fitted(config: Config, keep_workers: bool) -> Config:
    """`config`, as this machine can run it. A cluster's nodes are checked by their workers."""
    for spec in pool_of(config.against).specs if config.against else ():
        player = player_for(spec)
        if config.method == "playouts" and (player.remembers or player.slow):
            raise ValueError(
                f"{bot_name(spec)!r:.100} searches, has a memory or is on another machine, so it cannot sit "
                "in playouts: set method to 'ppo' to train against it"
            )
    if config.address:
        return config
    if config.device == "cuda":
        require_gpus()
    free, (trainer, worker) = machine.free_memory(), memory_needed(config)
    reason = (
        f"{free / 1e9:.1f} GB of memory is free, and with these tables, minibatch and network the trainer "
        f"needs about {trainer / 1e9:.1f} GB and each worker {worker / 1e9:.1f} GB"
    )
    return with_workers_for(int((free - trainer) // worker), reason, config, keep_workers)


def with_workers_for(room: int, reason: str, config: Config, keep_workers: bool) -> Config:
    if config.workers <= room:
        return config
    if room < 1:
        raise ValueError(f"there is no room for a worker: {reason}. Make the run smaller, or make room")
    if keep_workers:
        raise ValueError(f"there is no room for {config.workers} workers: {reason}. Give --workers {room}")
    _log.warning(f"Using workers = {room}, not {config.workers}: {reason}.")
    return dataclasses.replace(config, workers=room)
