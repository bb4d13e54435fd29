"""A run's folder. docs/training.md describes its files."""

import contextlib
import json
import time
import traceback
import uuid
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import tomli_w
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.summary.writer.record_writer import RecordWriter

from callbreak_env.files import write_atomically
from callbreak_training.config import ADJUSTABLE, BUDGETS, Config, read_settings
from callbreak_training.state import State

CONFIG, STATE, METRICS, LATEST, LOCK = (
    "config.toml",
    "state.safetensors",
    "metrics.jsonl",
    "latest.safetensors",
    ".lock",
)
ERRORS = "errors.log"


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._events = folder / f"events.out.tfevents.{time.time_ns()}"

    def exists(self) -> bool:
        return (self.folder / CONFIG).is_file()

    def require_writable(self) -> None:
        """Find out by trying, in the folder or the nearest one above it, and leave nothing behind."""
        try:
            nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
            trial = nearest / f".{uuid.uuid4().hex}"
            trial.mkdir()
            trial.rmdir()
        except OSError as error:
            raise ValueError(
                f"cannot write in {self.folder}: {error.strerror}. Choose another --out"
            ) from None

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

    def adjusted_config(self, settings: Mapping[str, Any]) -> Config:
        """The run's config with the settings of a resume, which may change only some."""
        stored = self.read_config().in_use()
        budget, other = ("steps", "minutes") if "steps" in stored else ("minutes", "steps")
        if settings.get(other) is not None:
            raise ValueError(
                f"the run has {budget} = {stored[budget]}, and cannot switch to {other}: resume it with "
                f"--{budget} or with neither, or start a new run with --init {self.folder} --{other} N"
            )
        if (model := settings.get("model") or "") != stored["model"]:
            trained = f"the model {stored['model']}" if stored["model"] else "our own network"
            fix = f"give --model {stored['model']}" if stored["model"] else "leave --model out"
            cause = f"not {model}" if model else "and a stored run never imports code by itself"
            raise ValueError(f"the run trains {trained}, {cause}: {fix}, or start a new run")
        adjustable = (*BUDGETS[budget], *ADJUSTABLE)
        given = {name: value for name, value in settings.items() if value is not None}
        config = Config(**stored | given)
        for name in given:
            if name not in adjustable and getattr(config, name) != stored[name]:
                raise ValueError(
                    f"the run has {name} = {stored[name]!r}, not {getattr(config, name)!r}: "
                    f"leave {name} out, or start a new run with --init {self.folder}. "
                    f"Only {', '.join(adjustable)} may change"
                )
        return config

    def fixed_settings(self, settings: Mapping[str, Any]) -> Collection[str]:
        """What a resume must not lower. With other workers, a run in steps would no longer repeat."""
        stored = self.read_config().in_use()
        return stored if "steps" in stored or settings.get("workers") else stored.keys() - {"workers"}

    def write_config(self, config: Config) -> None:
        write_atomically(self.folder / CONFIG, tomli_w.dumps(config.in_use()).encode())

    def read_state(self) -> State | None:
        """None if the run was killed before its first save."""
        path = self.folder / STATE
        return State.load(path) if path.exists() else None

    def write_state(self, state: State) -> None:
        state.save(self.folder / STATE)

    def log_error(self, error: BaseException) -> None:
        with contextlib.suppress(OSError), (self.folder / ERRORS).open("ab") as file:
            lines = [time.strftime("%Y-%m-%d %H:%M:%S\n"), *traceback.format_exception(error), "\n"]
            file.write("".join(lines).encode(errors="backslashreplace"))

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
