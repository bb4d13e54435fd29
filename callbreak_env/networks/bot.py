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

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots.base import is_set
from callbreak_env.bots.custom import WAYS_TO_A_BOT, takes
from callbreak_env.bots.network import HIDDEN, NetworkBot, vectors_for
from callbreak_env.errors import choose, whole_number
from callbreak_env.game.history import SHAPES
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


def _parameters(network: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(getattr(network, "forward", network)).parameters
    except ValueError:  # compiled, with no signature to show
        return {}


def named_inputs(network: Callable[..., Any]) -> tuple[str, ...]:
    """Which of `moves` and `habits` it has inputs named for. `history = False` declines optional ones."""
    parameters, declines = _parameters(network), getattr(network, "history", None) is False
    named = (parameters[key] for key in SHAPES if key in parameters)
    return tuple(each.name for each in named if each.default is each.empty or not declines)


def hidden_size_of(network: Callable[..., Any]) -> int:
    """The length of its state, or 0 if it is not recurrent."""
    state, size = _parameters(network).get(HIDDEN), getattr(network, "hidden_size", None)
    if state is None or (size is None and state.default is not state.empty):
        return 0
    return whole_number("the hidden_size of a network that takes hidden", size, 1)


def run(network: Callable[..., Any], inputs: Mapping[str, Tensor]) -> Any:
    """History and any state go by name, with `moves` as int64, and the rest in order."""
    named = {key: inputs[key] for key in (*SHAPES, HIDDEN) if key in inputs}
    if "moves" in named:
        named["moves"] = named["moves"].long()
    return network(*(part for key, part in inputs.items() if key not in named), **named)


class InOrder(nn.Module):
    """A function or a module that takes the inputs with these `keys`, all of them in order."""

    def __init__(self, network: Callable[..., Any], keys: tuple[str, ...]) -> None:
        super().__init__()
        self.network, self.keys = network, keys

    def forward(self, *inputs: Tensor) -> Any:
        return run(self.network, dict(zip(self.keys, inputs, strict=True)))


def inputs_of(network: Callable[..., Any], observation: str) -> tuple[str, ...]:
    """The keys of that view which a network takes, in order. One that cannot take them is refused."""
    by_option = choose("observation", observation, ("dict", "box", "options")) == "options"
    if not callable(network):
        raise ValueError(
            f"a {type(network).__name__} is not a network: give a module, with any saved weights loaded into "
            f"it. {WAYS_TO_A_BOT}"
        )
    inputs = ("position", "options") if by_option else ("observation",)
    named = named_inputs(network) + (HIDDEN,) * bool(hidden_size_of(network))
    if not takes(getattr(network, "forward", network), len(inputs), *named):
        raise ValueError(
            f"with observation={observation!r} the network must take ({', '.join(inputs + named)}), and "
            f"{type(network).__name__} does not: if it reads the other view, give {_other_view(inputs)}"
        )
    return inputs + named


def _other_view(inputs: tuple[str, ...]) -> str:
    return f"observation={'dict' if 'options' in inputs else 'options'!r}"


class TorchBot(NetworkBot):
    """Plays the legal action that `network` rates highest. `network` maps observation vectors, (N, size), to
    logits or action values, (N, 65); or for `observation="options"`, positions and options to (N, 13).
    It also gets `moves` and `habits` if it has inputs of those names.

    A recurrent network has `hidden_size`, takes `hidden`, and returns its ratings and the next state. That
    steps at forced moves too if `forced_moves`, which by default holds for the vector alone.

    A module is copied to the CPU as it is now, so the bot can be the opponent while the module goes on
    learning. A function is called as it is, with CPU tensors. Unless it is given a `name`, a checksum of
    its weights tells it from other snapshots."""

    def __init__(
        self,
        network: Callable[..., Any],
        observation: str = "dict",
        *,
        name: str | None = None,
        forced_moves: bool | None = None,
    ) -> None:
        inputs = inputs_of(network, observation)
        super().__init__(inputs, input_size(network), hidden_size_of(network), forced_moves)
        self.history_optional, self.guarded = is_set(network, "history_optional"), is_set(network, "guarded")
        self.network, self.dtype = network, torch.float32
        if isinstance(network, nn.Module):
            self.network = frozen_copy(network)
            floats = (each.dtype for each in network.parameters() if each.is_floating_point())
            self.dtype = next(floats, self.dtype)
        self.name = name or self.name or f"{type(self).__name__}{_checksum(self.network)}"

    def __repr__(self) -> str:
        name = getattr(self.network, "__name__", type(self.network).__name__)
        view = "options" if "options" in self.inputs else "dict"
        return f"{type(self).__name__}({name}, observation={view!r})"

    def tensors(self, view: Observation) -> dict[str, Tensor]:
        """The network's inputs, from a batch of its view."""
        parts = {key: torch.tensor(view[key]) for key in self.inputs}
        return {key: part.to(self.dtype) if part.is_floating_point() else part for key, part in parts.items()}

    @torch.no_grad()
    def run(self, view: Observation) -> tuple[Array, Array | None]:
        try:
            output = run(self.network, self.tensors(view))
        except RuntimeError as error:
            if "observation" in self.inputs:
                self._explain(error, view["observation"])
            raise
        if not self.remembers:
            return self._as_array(output, "its logits", view["action_mask"]), None
        if not isinstance(output, tuple | list) or len(output) != 2:
            raise ValueError(
                "a network that takes hidden must return two things: its logits, and the next hidden"
            )
        logits = self._as_array(output[0], "its logits", view["action_mask"])
        return logits, self._as_array(output[1], "the next hidden", view[HIDDEN])

    def _explain(self, error: RuntimeError, vectors: Array) -> None:
        if self.size is None:  # most likely it was built for the shorter observation
            vectors_for(vectors, SIZE)
        elif self.size != vectors.shape[1] and not self.remembers:
            error.add_note(
                f"The network's first layer takes {self.size} inputs, and the observation has "
                f"{vectors.shape[1]}. On the options view, it must take (position, options), "
                "and TorchBot needs observation='options'."
            )

    def _as_array(self, output: object, what: str, like: Array) -> Array:
        if not isinstance(output, Tensor):
            raise ValueError(
                f"the network returned a {type(output).__name__}: return only {what}, as a tensor"
            )
        numbers = output.detach().cpu().double().numpy()
        if np.atleast_2d(numbers).shape != like.shape:  # a network may squeeze a batch of one
            raise ValueError(
                f"the network returned the shape {numbers.shape} for {what}, and must return {like.shape}. "
                f"If it reads the other view, give {_other_view(self.inputs)}"
            )
        return numbers.reshape(like.shape)
