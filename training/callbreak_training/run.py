"""A run's state, and its folder. docs/training.md describes the files."""

import contextlib
import json
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import safetensors.numpy
import tomli_w

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.files import LEASE, locked, write_atomically
from callbreak_env.observations import POSITION_SIZE
from callbreak_env.policy.network import READER, TRAITS
from callbreak_training.config import ADJUSTABLE, BUDGETS, Config, read_settings, require_arguments
from callbreak_training.simulation.critic import ALL_HANDS

Arrays: TypeAlias = dict[str, Array]
Weights: TypeAlias = Arrays
CONFIG, STATE, METRICS, ERRORS = "config.toml", "state.safetensors", "metrics.jsonl", "errors.log"
# Format 1 had only the weights and the first six counters, 2 had no `held_back`, 3 no habits as inputs, 4
# no `fine_tune` among its settings and no record of the constants, and 5 no `method` and no anchor.
VERSION = 6
# The reader of habits before it has learned. It finds no traits, so older weights play the same with it.
NEW_READER = {
    "habits.weight": np.random.default_rng(0).normal(0, 0.3, READER["habits"]).astype(np.float32),
    "habits.bias": np.zeros(READER["habits"][0], np.float32),
    "traits.weight": np.zeros(READER["traits"], np.float32),
    "traits.bias": np.zeros(TRAITS, np.float32),
}
_INPUTS = {"stem.weight": POSITION_SIZE + 3 * TRAITS, "critic.0.weight": ALL_HANDS}


class TrainingError(RuntimeError):
    """The run had to stop. Its last save is intact."""


class Task(NamedTuple):
    """One iteration's work for one worker."""

    weights: Weights
    progress: float  # from 0 to 1
    number: int = 0  # counts the run's tasks
    warmed_up: bool = False  # see `Schedule.at`
    snapshot: Weights | None = None  # an earlier policy, to play against
    anchor: Weights | None = None  # the policy that a run of playouts began with


@dataclass
class State:
    """All that a resumed run needs. On disk it is one safetensors file, with the counters as JSON. The
    weights have their own names there, and every other array has a path, such as `snapshots/0/stem.bias`."""

    weights: Weights
    iteration: int = 0
    rounds: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    best_margin: float | None = None
    metrics_bytes: int = 0  # how much of the metrics file belongs to this state
    evaluated_at: float = 0.0  # the budget that had been spent at the last evaluation
    snapshot_at: float = 0.0  # and at the last snapshot
    warmed_up: bool = False  # whether the calls' gradient is on, which a larger budget must not undo
    held_back: bool = False  # whether the last evaluation showed the weights to be weaker than the best
    anchor: Weights = field(default_factory=dict)  # as in a task
    snapshots: list[Weights] = field(default_factory=list)  # of the opponent pool, oldest first
    learners: dict[int, Arrays] = field(default_factory=dict)  # by worker: its optimiser and its tables
    tasks: dict[int, Task] = field(default_factory=dict)  # by worker, oldest first: the work under way

    @property
    def steps(self) -> int:
        return self.rounds * STEPS

    def spent(self, config: Config) -> float:
        """Of the budget, in its unit."""
        return self.steps if config.steps else self.seconds

    def progress(self, config: Config) -> float:
        """From 0 to 1, which ends the run."""
        return self.spent(config) / config.budget


def upgraded(arrays: Arrays) -> Arrays:
    """Weights or their moments, with the reader and zeros for the inputs that came after their time."""
    arrays = (NEW_READER if "stem.weight" in arrays else {}) | arrays
    for name, array in arrays.items():
        if array.ndim == 2 and (missing := _INPUTS.get(name.partition(":")[0], 0) - array.shape[1]) > 0:
            arrays[name] = np.pad(array, ((0, 0), (0, missing)))
    return arrays


def snapshot_of(weights: Weights) -> Weights:
    """The policy alone, in float16 as in a checkpoint, since it travels with every task."""
    return {
        name: array.astype(np.float16) for name, array in weights.items() if not name.startswith("critic")
    }


def _grouped(arrays: Arrays) -> dict[str, Arrays]:
    groups: dict[str, Arrays] = defaultdict(dict)
    for path, array in arrays.items():
        group, _, name = path.rpartition("/")
        groups[group][name] = array
    return {name: upgraded(group) for name, group in groups.items()}


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def exists(self) -> bool:
        return (self.folder / CONFIG).is_file()

    def require_writable(self) -> None:
        """Find out by trying, in the folder or the nearest one above it, and leave nothing behind."""
        try:
            nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
            Path(tempfile.mkdtemp(prefix=".", dir=nearest)).rmdir()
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
        """Hold the folder. The lock of a trainer that was killed is free, or where the file system has no
        locks, is free once its lease has run out."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(self.folder / ".lock", patience=1.5 * LEASE))
            except BlockingIOError:
                raise ValueError(
                    f"another trainer is at work in {self.folder}: stop it, or choose another --out"
                ) from None
            yield

    def read_config(self) -> Config:
        if not self.exists():
            raise ValueError(
                f"there is no run to resume in {self.folder}: check --out, or leave out --resume"
            )
        stored = read_settings(self.folder / CONFIG)
        stored.setdefault("last_call_weight", 0)  # before format 4
        return Config(**stored)

    def adjusted_config(self, settings: Mapping[str, Any]) -> Config:
        """The run's config with the settings of a resume, which may change only some."""
        stored = self.read_config().in_use()
        budget, other = ("steps", "minutes") if "steps" in stored else ("minutes", "steps")
        if settings.get(other) is not None:
            raise ValueError(
                f"the run has {budget} = {stored[budget]}, and cannot switch to {other}: resume it with "
                f"--{budget} or with neither, or start a new run with --init {self.folder} --{other} N"
            )
        require_arguments(self.folder / CONFIG, stored, settings)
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
        state = self.read_state()
        if state and state.progress(config) >= 1 and getattr(config, budget) != stored[budget]:
            spent = f"{state.steps:,}" if config.steps else f"{state.seconds / 60:.3g}"
            raise ValueError(
                f"the run has already trained for {spent} {budget}, and a budget is the total: "
                f"give a larger --{budget}, or none"
            )
        return config

    def write_config(self, config: Config) -> None:
        write_atomically(self.folder / CONFIG, tomli_w.dumps(config.in_use()).encode())

    def read_state(self) -> State | None:
        """None if the run was killed before its first save."""
        if not (path := self.folder / STATE).exists():
            return None
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["run"])
                groups = _grouped({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
            if (version := header.pop("version")) <= VERSION:
                header["snapshots"] = [groups[f"snapshots/{n}"] for n in range(header.get("snapshots", 0))]
                header["learners"] = {at: groups[f"learners/{at}"] for at in header.get("learners", ())}
                header["anchor"] = anchor = groups.get("anchor", {})
                tasks, header["tasks"] = header.get("tasks", ()), {}
                for at, progress, number, warmed_up in tasks:
                    weights, snapshot = groups[f"tasks/{at}/weights"], groups.get(f"tasks/{at}/snapshot")
                    header["tasks"][at] = Task(weights, progress, number, warmed_up, snapshot, anchor)
                return State(groups[""], **header)
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError):
            raise ValueError(
                f"{path} is damaged: restore it, or start a new run with --init {self.folder}"
            ) from None
        raise ValueError(f"{self.folder} has run format version {version}, newer than this release: upgrade")

    def write_state(self, state: State) -> None:
        """Write the file whole or not at all."""
        groups = {"anchor": state.anchor}
        groups |= {f"snapshots/{number}": weights for number, weights in enumerate(state.snapshots)}
        groups |= {f"learners/{place}": arrays for place, arrays in state.learners.items()}
        for place, task in state.tasks.items():
            groups |= {f"tasks/{place}/weights": task.weights, f"tasks/{place}/snapshot": task.snapshot or {}}
        arrays = {f"{group}/{name}": array for group in groups for name, array in groups[group].items()}
        header = {name: value for name, value in vars(state).items() if not isinstance(value, dict | list)}
        header |= {
            "version": VERSION,
            "snapshots": len(state.snapshots),
            "learners": list(state.learners),
            "tasks": [(at, task.progress, task.number, task.warmed_up) for at, task in state.tasks.items()],
        }
        data = safetensors.numpy.save(state.weights | arrays, {"run": json.dumps(header)})
        write_atomically(self.folder / STATE, data)

    def log_error(self, error: BaseException) -> None:
        with contextlib.suppress(OSError), (self.folder / ERRORS).open("ab") as file:
            lines = [time.strftime("%Y-%m-%d %H:%M:%S\n"), *traceback.format_exception(error), "\n"]
            file.write("".join(lines).encode(errors="backslashreplace"))

    def log(self, state: State, metrics: dict[str, Any]) -> None:
        """Add a line to the metrics file, over any that a killed run wrote after its last save."""
        with (self.folder / METRICS).open("ab") as file:
            file.truncate(min(state.metrics_bytes, file.tell()))
            file.write(json.dumps(metrics).encode() + b"\n")
        state.metrics_bytes = (self.folder / METRICS).stat().st_size
