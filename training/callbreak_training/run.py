"""A run's folder. docs/training.md describes its files."""

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
import safetensors.numpy
import tomli_w
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.summary.writer.record_writer import RecordWriter

from callbreak_env.files import write_atomically
from callbreak_training.config import Config, read_settings
from callbreak_training.workers import Weights

VERSION = 1
CONFIG, STATE, METRICS, LATEST, LOCK = (
    "config.toml",
    "state.safetensors",
    "metrics.jsonl",
    "latest.safetensors",
    ".lock",
)


@dataclass
class State:
    """All that a resumed run needs. The optimisers' moments are not kept: they return within seconds."""

    weights: Weights
    iteration: int = 0
    rounds: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    best_margin: float | None = None
    metrics_bytes: int = 0  # how much of the metrics file belongs to this state


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._events = folder / f"events.out.tfevents.{time.time_ns()}"

    def exists(self) -> bool:
        return (self.folder / CONFIG).is_file()

    def require_unused(self) -> None:
        if self.exists():
            with self.locked():
                raise ValueError(
                    f"{self.folder} already holds a run: go on with --resume, or choose another --out"
                )
        if self.folder.exists() and any(not path.name.startswith(".") for path in self.folder.iterdir()):
            raise ValueError(f"{self.folder} is not empty: choose another --out")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder. The system frees the lock if the trainer is killed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.folder / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(
                f"another trainer is at work in {self.folder}: stop it, or choose another --out"
            ) from None
        with held:
            yield

    def read_config(self) -> Config:
        if not self.exists():
            raise ValueError(
                f"there is no run to resume in {self.folder}: check --out, or leave out --resume"
            )
        return Config(**read_settings(self.folder / CONFIG))

    def write_config(self, config: Config) -> None:
        write_atomically(self.folder / CONFIG, tomli_w.dumps(asdict(config)).encode())

    def read_state(self) -> State | None:
        """None if the run was killed before its first save."""
        path = self.folder / STATE
        if not path.exists():
            return None
        try:
            with safetensors.safe_open(path, "numpy") as file:
                counters = json.loads(file.metadata()["run"])
                if (version := counters.pop("version")) <= VERSION:
                    return State(safetensors.numpy.load_file(path), **counters)
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
            raise ValueError(
                f"{path} is damaged: restore it, or start a new run with --init {self.folder}"
            ) from None
        raise ValueError(f"{self.folder} has run format version {version}, newer than this release: upgrade")

    def write_state(self, state: State) -> None:
        counters = {name: value for name, value in vars(state).items() if name != "weights"}
        metadata = {"run": json.dumps({"version": VERSION, **counters})}
        write_atomically(self.folder / STATE, safetensors.numpy.save(state.weights, metadata))

    def log(self, state: State, metrics: dict[str, Any]) -> None:
        """Add a line to the metrics file, over any that a killed run wrote after its last save, and the same
        to TensorBoard. Both are written at once, so that a full disk is noticed here."""
        with (self.folder / METRICS).open("ab") as file:
            file.truncate(min(state.metrics_bytes, file.tell()))
            file.write(json.dumps(metrics).encode() + b"\n")
        state.metrics_bytes = (self.folder / METRICS).stat().st_size
        values = [summary_pb2.Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        event = event_pb2.Event(
            wall_time=time.time(), step=state.rounds, summary=summary_pb2.Summary(value=values)
        )
        with self._events.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
