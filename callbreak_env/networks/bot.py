"""Any PyTorch network as a bot."""

import copy
import inspect
import zlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.nn.utils.parametrize import is_parametrized

from callbreak_env.arrays import Array, Observation, is_lone
from callbreak_env.bots.base import require_history
from callbreak_env.bots.custom import WAYS_TO_A_BOT, takes
from callbreak_env.bots.neural import legal_ratings, vectors_for
from callbreak_env.errors import choose
from callbreak_env.game.history import SHAPES
from callbreak_env.game.views import Views
from callbreak_env.networks.modules import input_size
from callbreak_env.observations.vector import SIZE

Module = TypeVar("Module", bound=nn.Module)


class _CopyingDetached(torch.overrides.TorchFunctionMode):
    """`deepcopy` refuses a tensor that was computed from parameters, such as a value kept by `forward`."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().to("cpu", copy=True)
        return func(*args, **(kwargs or {}))


def frozen_copy(module: Module) -> Module:
    """The module as it is now, on the CPU and in evaluation mode. cloudpickle can send it to a worker."""
    with _CopyingDetached():
        twin = copy.deepcopy(module)
    for part in filter(is_parametrized, twin.modules()):  # as by `weight_norm`, whose class refuses pickling
        names: Any = part.parametrizations
        weights = {name: property(lambda self, name=name: self.parametrizations[name]()) for name in names}  # type: ignore[misc]
        part.__class__ = type(type(part).__name__, type(part).__bases__, weights)
    return twin.cpu().eval()


def _checksum(network: object) -> str:
    if not isinstance(network, nn.Module):
        return ""
    weights = (each for each in network.parameters() if not is_lazy(each))
    return f"-{zlib.crc32(b''.join(each.detach().double().numpy().tobytes() for each in weights)):08x}"


def named_inputs(network: Callable[..., Any]) -> tuple[str, ...]:
    """Which of `moves` and `habits` it has inputs named for. `history = False` declines optional ones."""
    try:
        parameters = inspect.signature(getattr(network, "forward", network)).parameters
    except ValueError:  # compiled, with no signature to show
        return ()
    declines = getattr(network, "history", None) is False
    named = (parameters[key] for key in SHAPES if key in parameters)
    return tuple(each.name for each in named if each.default is each.empty or not declines)


def run(network: Callable[..., Any], inputs: Mapping[str, Tensor]) -> Any:
    """History goes by name, with `moves` as int64, and the rest in order."""
    named = {key: inputs[key].long() if key == "moves" else inputs[key] for key in SHAPES if key in inputs}
    return network(*(part for key, part in inputs.items() if key not in named), **named)


class InOrder(nn.Module):
    """A function or a module that takes the inputs with these `keys`, all of them in order."""

    def __init__(self, network: Callable[..., Any], keys: tuple[str, ...]) -> None:
        super().__init__()
        self.network, self.keys = network, keys

    def forward(self, *inputs: Tensor) -> Any:
        return run(self.network, dict(zip(self.keys, inputs, strict=True)))


def inputs_of(network: Callable[..., Tensor], observation: str) -> tuple[str, ...]:
    """The keys of that view which a network takes, in order. One that cannot take them is refused."""
    by_option = choose("observation", observation, ("dict", "box", "options")) == "options"
    if not callable(network):
        raise ValueError(
            f"a {type(network).__name__} is not a network: give a module, with any saved weights loaded into "
            f"it. {WAYS_TO_A_BOT}"
        )
    inputs = ("position", "options") if by_option else ("observation",)
    named = named_inputs(network)
    if not takes(getattr(network, "forward", network), len(inputs), *named):
        raise ValueError(
            f"with observation={observation!r} the network must take ({', '.join(inputs + named)}), and "
            f"{type(network).__name__} does not: if it reads the other view, give {_other_view(inputs)}"
        )
    return inputs + named


def _other_view(inputs: tuple[str, ...]) -> str:
    return f"observation={'dict' if 'options' in inputs else 'options'!r}"


class TorchBot:
    """Plays the legal action that `network` rates highest. `network` maps observation vectors, (N, size), to
    logits or action values, (N, 65); or for `observation="options"`, positions and options to (N, 13).
    It also gets `moves` and `habits` if it has inputs of those names.

    A module is copied to the CPU as it is now, so the bot can be the opponent while the module goes on
    learning. A function is called as it is, with CPU tensors. Unless it is given a `name`, a checksum of
    its weights tells it from other snapshots."""

    def __init__(
        self, network: Callable[..., Tensor], observation: str = "dict", *, name: str | None = None
    ) -> None:
        self.inputs, self.size = inputs_of(network, observation), input_size(network)
        self.network, self.dtype = network, torch.float32
        if isinstance(network, nn.Module):
            self.network = frozen_copy(network)
            floats = (each.dtype for each in network.parameters() if each.is_floating_point())
            self.dtype = next(floats, self.dtype)
        self.name = f"{type(self).__name__}{_checksum(self.network)}" if name is None else str(name)

    @property
    def history(self) -> bool:
        return any(key in SHAPES for key in self.inputs)

    def __repr__(self) -> str:
        name = getattr(self.network, "__name__", type(self.network).__name__)
        view = "options" if "options" in self.inputs else "dict"
        return f"{type(self).__name__}({name}, observation={view!r})"

    def act(self, obs: Mapping[str, Any]) -> Any:
        require_history(obs, self.inputs, "the network", self.network)
        if "options" in self.inputs:
            view, actions = Views.from_observation(obs).observe_options(history=self.history)
            moves = actions[np.arange(len(actions)), self.rate(view).argmax(axis=1)]
        else:
            moves = self._rate_vectors(obs).argmax(axis=1)
        return int(moves[0]) if is_lone(obs) else moves

    def _rate_vectors(self, obs: Mapping[str, Any]) -> Array:
        vectors = vectors_for(obs, self.size)
        view = {key: np.reshape(obs[key], (-1, *SHAPES[key])) for key in self.inputs if key in SHAPES}
        try:
            return self.rate(
                view | {"observation": vectors, "action_mask": np.atleast_2d(obs["action_mask"])}
            )
        except RuntimeError as error:
            if self.size is None:  # most likely it was built for the shorter observation
                vectors_for(obs, SIZE)
            elif self.size != vectors.shape[1]:
                error.add_note(
                    f"The network's first layer takes {self.size} inputs, and the observation has "
                    f"{vectors.shape[1]}. On the options view, it must take (position, options), "
                    "and TorchBot needs observation='options'."
                )
            raise

    def tensors(self, view: Observation) -> dict[str, Tensor]:
        """The network's inputs, from a batch of its view."""
        parts = {key: torch.tensor(view[key]) for key in self.inputs}
        return {key: part.to(self.dtype) if part.is_floating_point() else part for key, part in parts.items()}

    @torch.no_grad()
    def rate(self, view: Observation) -> Array:
        """The network's output for a batch of its view, with -inf where a move is not legal."""
        output, mask = run(self.network, self.tensors(view)), view["action_mask"]
        if not isinstance(output, Tensor):
            raise ValueError(f"the network returned a {type(output).__name__}: return only its logits")
        ratings = output.detach().cpu().double().numpy()
        if np.atleast_2d(ratings).shape != mask.shape:  # a network may squeeze a batch of one
            raise ValueError(
                f"the network returned the shape {ratings.shape}, and must rate each action: {mask.shape}. "
                f"If it reads the other view, give {_other_view(self.inputs)}"
            )
        return legal_ratings(ratings, mask, "the network")
