"""The checkpoint: one safetensors file, with everything but the weights as JSON in its metadata.

`checkpoint_of` is the one answer to "which weights does this run play?".
"""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
import safetensors.numpy

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.errors import whole_number
from callbreak_env.files import as_path, write_atomically
from callbreak_env.policy.encoders import ENCODERS, LATEST, Encoder
from callbreak_env.policy.network import Architecture
from callbreak_env.policy.policy import Policy

VERSION = 1
# In a run's folder: the weights of the last save, the last to pass an evaluation, and for a run of the user's
# own network, those that play.
NEWEST, BEST, BEST_ONNX = "latest.safetensors", "best.safetensors", "best.onnx"
OWN_KEY = "callbreak_model"  # in the metadata of such a network's weights
SHIPPED = ("hard", "hard-v1", "hard-v2")  # those with a version never change
_KEY = "callbreak"
_GIVE = f"give a .safetensors file or a run's folder, or one of the names {', '.join(SHIPPED)}"
_PACKAGE = Path(__file__).parents[1]


def shipped(name: str) -> Path:
    """A checkpoint that comes with the package: inside it in a wheel, beside it in a checkout."""
    installed = _PACKAGE / "_checkpoints"
    return (installed if installed.is_dir() else _PACKAGE.parent / "checkpoints") / f"{name}.safetensors"


def read_file(path: Path) -> tuple[dict[str, str], dict[str, Array]]:
    """The metadata, and the weights if the trainer wrote them."""
    if not path.is_file():
        raise ValueError(f"there is no checkpoint at {path}: {_GIVE}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            names = file.keys() if metadata.keys() & {_KEY, OWN_KEY} else ()
            return metadata, {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise ValueError(
            f"{path} is cut off, or is not a safetensors file ({error}): copy it again, "
            "or use a checkpoint that `callbreak train` wrote"
        ) from None


def _foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not a Call Break checkpoint: use one that `callbreak train` wrote")


def standing(path: Path) -> tuple[int, bool]:
    """The steps that a run's checkpoint was trained for, and whether it may play."""
    metadata, _ = read_file(path)
    try:
        about = json.loads(metadata.get(_KEY) or metadata[OWN_KEY])
        # Older runs do not say. Those of the user's own network have an ONNX file of `BEST` alone.
        return STEPS * int(about["cost"]["rounds"]), about.get("plays", OWN_KEY not in metadata)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _foreign(path) from None


def checkpoint_of(path: Path) -> Path:
    """A run's folder stands for its newest weights, unless they were shown to be weaker than its best."""
    if not path.is_dir():
        return path
    newest, best = path / NEWEST, path / BEST
    if not (newest.is_file() and best.is_file()):
        return newest if newest.is_file() else best
    steps, plays = standing(newest)
    return newest if plays and steps > standing(best)[0] else best


def playing(path: Path) -> Path:
    """The file that plays for `path`: its checkpoint, or for a run of the user's own network, the ONNX file
    of the same weights."""
    checkpoint, exported = checkpoint_of(path), path / BEST_ONNX
    if not exported.is_file():
        return checkpoint
    return checkpoint if checkpoint.is_file() and OWN_KEY not in read_file(checkpoint)[0] else exported


@dataclass(frozen=True)
class Checkpoint:
    architecture: Architecture
    weights: dict[str, Array]  # the policy's layers, and perhaps `critic.*` to search with and train on
    about: dict[str, Any] = field(default_factory=dict)  # rules, config, seed, cost and results
    encoder: Encoder = LATEST

    def setting(self, name: str) -> float:
        """A weight in the reward that it was trained for, or 0."""
        config = self.about.get("config")
        share = config.get(name) if isinstance(config, dict) else None
        return share if isinstance(share, float) else 0.0

    def policy(self) -> Policy:
        shares = self.setting("match_weight"), self.setting("last_call_weight")
        return Policy(self.architecture, self.weights, self.encoder, *shares)

    def save(self, path: Path) -> None:
        """Write the weights as float16, whole or not at all."""
        header = {
            "version": VERSION,
            "inputs": self.encoder.version,
            "architecture": asdict(self.architecture),
        }
        halves = {name: array.astype(np.float16) for name, array in self.weights.items()}
        write_atomically(path, safetensors.numpy.save(halves, {_KEY: json.dumps({**self.about, **header})}))

    @classmethod
    def named(cls, spec: str | os.PathLike[str]) -> Self:
        """A shipped checkpoint by its name, or any other by its path."""
        if isinstance(spec, str) and (name := spec.strip().lower()) in SHIPPED:
            return cls.load(shipped(name))
        if not isinstance(spec, str | os.PathLike):
            raise ValueError(f"{spec!r:.100} names no checkpoint: {_GIVE}")
        return cls.load(as_path(spec))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a checkpoint file, or the one that a run's folder stands for."""
        path = checkpoint_of(path)
        metadata, weights = read_file(path)
        if OWN_KEY in metadata:
            raise ValueError(
                f"{path} has the weights of a run with --model. To play it, use the {BEST_ONNX} in the run's "
                "folder. To train on, give the same --model"
            )
        try:
            about = json.loads(metadata[_KEY])
            versions = {
                "format": (about.pop("version"), VERSION),
                "input": (about.pop("inputs"), LATEST.version),
            }
            newer = [f"{kind} version {found}" for kind, (found, known) in versions.items() if found > known]
            if not newer:
                sizes, encoder = about.pop("architecture"), ENCODERS[versions["input"][0]]
                architecture = Architecture(**{key: whole_number(key, sizes[key], 0, 65536) for key in sizes})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise _foreign(path) from None
        if newer:
            raise ValueError(
                f"{path} has {newer[0]}, which is newer than this release: upgrade callbreak-env"
            )
        for layer, shape in architecture.layers(encoder).items():
            for name, wanted in ((f"{layer}.weight", shape), (f"{layer}.bias", shape[:1])):
                if (
                    name not in weights
                    or weights[name].shape != wanted
                    or not np.isfinite(weights[name]).all()
                ):
                    raise ValueError(
                        f"{path} is damaged: {name} should be {wanted} finite numbers. Copy it again"
                    )
        return cls(architecture, weights, about, encoder)
