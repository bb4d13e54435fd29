"""The user's own network over the options view: finding it, checking it, and its files in a run's folder.

Code is imported only for a `model` that the caller gives. A run stores just its name, which is never run.
"""

import contextlib
import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import safetensors.numpy
import torch
from torch import Tensor, nn

from callbreak_env.bots.custom import import_named, takes
from callbreak_env.bots.onnx import import_extra, trial_views
from callbreak_env.cards import OPTIONS
from callbreak_env.files import as_path, write_atomically
from callbreak_env.networks.bot import frozen_copy, named_inputs, run
from callbreak_env.networks.export import onnx_model
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE
from callbreak_env.policy.checkpoint import OWN_KEY, checkpoint_of
from callbreak_training.run import Weights

PREFIX = "network."  # of its weights' names, beside the critic's
_SIGNATURE = (
    f"Give a torch module whose forward maps (position, options), shaped (N, {POSITION_SIZE}) and "
    f"(N, {OPTIONS}, {OPTION_SIZE}), to one tensor of logits, (N, {OPTIONS}). "
    "It may also take moves and habits"
)


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw from `seed` on the CPU, and leave all of the caller's generators as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


class OwnNetwork(str):
    """The `model` setting, once the caller's network has been built: its name, carrying it to the workers."""

    pickled: bytes

    @classmethod
    def of(cls, model: Any, seed: int) -> "OwnNetwork":
        """`model` is a module, a class or function that makes one, or `package.module:name` of either."""
        own, thing = cls(name_of(model)), import_named(model, "model") if isinstance(model, str) else model
        with seeded(seed):
            if not isinstance(thing, nn.Module) and callable(thing) and takes(thing, 0):
                thing = thing()
            if not isinstance(thing, nn.Module):
                raise ValueError(
                    f"the model {own} is not a torch module, or a class or function that makes one with no "
                    f"arguments. {_SIGNATURE}"
                )
            if hasattr(thing, "hidden_size") and "hidden" in inspect.signature(thing.forward).parameters:
                raise ValueError(
                    f"the model {own} is recurrent, and this trainer shuffles single decisions, so it cannot "
                    "carry `hidden` through a match. Train it in a loop of your own, or give it inputs "
                    "named moves and habits in place of hidden"
                )
            network = frozen_copy(thing).float()
            own.pickled = cloudpickle.dumps(network)  # before a pass leaves its tensors in the module
            _check(network, own)
        return own

    def build(self, weights: Weights | None = None) -> nn.Module:
        network: nn.Module = cloudpickle.loads(self.pickled)
        ours = {
            name.removeprefix(PREFIX): a for name, a in (weights or {}).items() if name.startswith(PREFIX)
        }
        network.load_state_dict({name: torch.tensor(array) for name, array in ours.items()}, strict=False)
        return network


class Exporter:
    """An export takes seconds, so the graph is made once, and each save only puts new weights in it."""

    def __init__(self, own: OwnNetwork) -> None:
        self._own = own
        self._model = onnx_model(own.build(), "options", optimize=False)  # which keeps the weights' names

    def write(self, path: Path, weights: Weights) -> None:
        named = self._own.build(weights).state_dict(prefix=PREFIX)  # tied weights under each of their names
        from_array = import_extra("onnx.numpy_helper").from_array
        for tensor in self._model.graph.initializer:
            if tensor.name in named:
                tensor.CopyFrom(from_array(named[tensor.name].numpy(), tensor.name))
        write_atomically(path, self._model.SerializeToString())


def name_of(model: Any) -> str:
    if isinstance(model, str | None):
        return (model or "").strip()
    named = model if hasattr(model, "__qualname__") else type(model)
    return f"{named.__module__}:{named.__qualname__}"


def _check(network: nn.Module, name: str) -> None:
    view, keys = (
        trial_views().observe_options(history=True)[0],
        ("position", "options", *named_inputs(network)),
    )
    try:
        logits = run(network, {key: torch.tensor(view[key]) for key in keys})
    except Exception as error:
        raise ValueError(f"the model {name} fails on the options view ({error}). {_SIGNATURE}") from error
    if not isinstance(logits, Tensor) or logits.shape != view["action_mask"].shape:
        found = f"the shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else type(logits).__name__
        raise ValueError(
            f"the model {name} returns {found} for {len(view['position'])} positions. {_SIGNATURE}"
        )
    if not logits[torch.tensor(view["action_mask"] > 0)].isfinite().all():
        raise ValueError(
            f"the model {name} gives logits that are not finite: look for a division by zero, or for a "
            "softmax or a norm over the rows of zeros that stand where there is no option"
        )
    if not logits.requires_grad:
        raise ValueError(f"the model {name} has nothing to learn: its logits must depend on its parameters")


def save_weights(path: Path, weights: Weights, about: dict[str, Any]) -> None:
    write_atomically(path, safetensors.numpy.save(weights, {OWN_KEY: json.dumps({"version": 1, **about})}))


def read_weights(run: str | Path) -> Weights:
    """Those that a run plays, or those of a checkpoint's file."""
    try:
        return safetensors.numpy.load_file(checkpoint_of(as_path(run)))
    except (OSError, safetensors.SafetensorError):
        raise ValueError(
            f"{run} holds no weights for this model: give a run that was trained with it"
        ) from None
