"""All that a resumed run needs, and its form on disk: one safetensors file, with the counters as JSON.

The weights have their own names in the file, and every other array has a path, such as
`snapshots/0/stem.bias`. Format 1 had only the weights and the first six counters.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.files import write_atomically
from callbreak_env.policy.critic import ALL_HANDS
from callbreak_env.policy.encoders import LATEST
from callbreak_training.workers import Arrays, Task, Weights

VERSION = 2
_INPUTS = {"stem.weight": LATEST.position_size, "critic.0.weight": ALL_HANDS}


@dataclass
class State:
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
    snapshots: list[Weights] = field(default_factory=list)  # of the opponent pool, oldest first
    learners: dict[int, Arrays] = field(default_factory=dict)  # by worker: its optimiser and its tables
    tasks: dict[int, Task] = field(default_factory=dict)  # by worker, oldest first: the work under way

    @property
    def steps(self) -> int:
        return self.rounds * STEPS

    def save(self, path: Path) -> None:
        """Write the file whole or not at all."""
        groups = {f"snapshots/{number}": weights for number, weights in enumerate(self.snapshots)}
        groups |= {f"learners/{place}": arrays for place, arrays in self.learners.items()}
        for place, task in self.tasks.items():
            groups |= {f"tasks/{place}/weights": task.weights, f"tasks/{place}/snapshot": task.snapshot or {}}
        arrays = {f"{group}/{name}": array for group in groups for name, array in groups[group].items()}
        header = {name: value for name, value in vars(self).items() if not isinstance(value, dict | list)}
        header |= {
            "version": VERSION,
            "snapshots": len(self.snapshots),
            "learners": list(self.learners),
            "tasks": [(at, task.progress, task.number, task.warmed_up) for at, task in self.tasks.items()],
        }
        write_atomically(path, safetensors.numpy.save(self.weights | arrays, {"run": json.dumps(header)}))

    @classmethod
    def load(cls, path: Path) -> "State":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["run"])
                groups = _grouped({name: widened(name, file.get_tensor(name)) for name in file.keys()})  # noqa: SIM118
            if (version := header.pop("version")) <= VERSION:
                header["snapshots"] = [groups[f"snapshots/{n}"] for n in range(header.get("snapshots", 0))]
                header["learners"] = {at: groups[f"learners/{at}"] for at in header.get("learners", ())}
                tasks, header["tasks"] = header.get("tasks", ()), {}
                for at, progress, number, warmed_up in tasks:
                    weights, snapshot = groups[f"tasks/{at}/weights"], groups.get(f"tasks/{at}/snapshot")
                    header["tasks"][at] = Task(weights, progress, number, warmed_up, snapshot)
                return cls(groups[""], **header)
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
            raise ValueError(
                f"{path} is damaged: restore it, or start a new run with --init {path.parent}"
            ) from None
        raise ValueError(f"{path.parent} has run format version {version}, newer than this release: upgrade")


def widened(name: str, array: Array) -> Array:
    """A first layer's weights or moments, with zeros for the inputs that were added after it was saved."""
    inputs = _INPUTS.get(name.rpartition("/")[2].partition(":")[0], 0)
    return (
        np.pad(array, ((0, 0), (0, inputs - array.shape[1])))
        if array.ndim == 2 and array.shape[1] < inputs
        else array
    )


def _grouped(arrays: Arrays) -> dict[str, Arrays]:
    groups: dict[str, Arrays] = defaultdict(dict)
    for path, array in arrays.items():
        group, _, name = path.rpartition("/")
        groups[group][name] = array
    return dict(groups)
