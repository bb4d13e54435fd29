"""A JAX function of the options view as a bot."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxlib.xla_client import make_cpu_client

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots.base import wants_history
from callbreak_env.bots.network import NetworkBot
from callbreak_env.cards import OPTIONS
from callbreak_env.errors import IllegalActionError
from callbreak_env.game.history import SHAPES
from callbreak_env.game.views import Rows, blank_rows
from callbreak_env.rules import Rules

SIZES = (8, 128)  # of the only batches that a function meets


@functools.cache
def _own_cpu() -> Any:
    """A device with threads of its own. As an opponent in the JAX env, a bot is called while JAX's threads
    wait for the step, so on one of JAX's devices it could wait for ever."""
    return jax.sharding.SingleDeviceSharding(make_cpu_client(asynchronous=False).local_devices()[0])


def _as_given(view: Observation) -> Observation:
    """With a mask like that of a `State`."""
    return view | {"action_mask": view["action_mask"] != 0}


def _compile(function: Callable[[Any], Any], view: Observation) -> Any:
    size = len(view["action_mask"])
    try:
        lowered = jax.jit(function).lower(jax.device_put(view, _own_cpu()))
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise ValueError(
            f"JaxBot takes a function that jax.jit can trace, of one dict with {', '.join(view)}, such as "
            "lambda view: network.apply(params, view). For moves and habits, give history=True. Take weights "
            f"off any mesh with jax.device_get. This one raised {error!r:.200}"
        ) from error
    shape = getattr(answer := lowered.out_info, "shape", None)
    if shape != (size, OPTIONS) and not (shape == (size,) and jnp.issubdtype(answer.dtype, jnp.integer)):
        given = f"a {type(answer).__name__}" if shape is None else f"{answer.dtype} shaped {shape}"
        raise ValueError(
            f"for a batch of {size}, the function returned {given}: return only its logits, "
            f"({size}, {OPTIONS}), or an option's index for each row"
        )
    return lowered.compile()


class _Compiled:
    """A function as it is now, compiled for the CPU, and then given any batch in pieces of `SIZES`."""

    def __init__(self, function: Callable[[Any], Any], history: bool) -> None:
        views = [_as_given(Rows(blank_rows(Rules(), size)).empty("options", history)[0]) for size in SIZES]
        self._arguments, self._keys = (function, history), tuple(views[0])
        with ThreadPoolExecutor(1) as thread:  # which is outside any mesh that the caller has set
            self._programs = list(thread.map(functools.partial(_compile, function), views))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Compiled, self._arguments

    def __call__(self, view: Observation) -> Array:
        view, count = _as_given({key: view[key] for key in self._keys}), len(view["action_mask"])
        size, program = SIZES[large := count > SIZES[0]], self._programs[large]
        pieces = np.resize(np.arange(count), (-(-count // size), size))  # filled out with repeated rows
        answers = [program({key: part[rows] for key, part in view.items()}) for rows in pieces]
        return np.concatenate(answers)[:count]


class JaxBot(NetworkBot):
    """`function` takes a batch of the options view, as a dict of `position`, `options` and `action_mask`, and
    returns logits, (N, 13), or an option's index for each row. With `history`, or if the function has
    `history = True`, the view has `moves` and `habits`."""

    title = "the function"

    def __init__(
        self, function: Callable[[Any], Any], history: bool = False, *, name: str | None = None
    ) -> None:
        history = history or wants_history(function)
        super().__init__(("position", "options", *(SHAPES if history else ())), None, 0, None)
        self.function, self.name = function, name or self.name or type(self).__name__
        self._compiled = _Compiled(function, history)

    def __repr__(self) -> str:
        return f"JaxBot({getattr(self.function, '__name__', type(self.function).__name__)})"

    def run(self, view: Observation) -> tuple[Array, None]:
        answers = self._compiled(view)
        if answers.ndim == 2:
            return answers.astype(np.float64), None
        chosen = (answers[:, None] == np.arange(OPTIONS)) & (view["action_mask"] != 0)
        for row in np.flatnonzero(~chosen.any(axis=1))[:1]:
            raise IllegalActionError(
                f"the function chose option {answers[row]} where there are {view['action_mask'][row].sum()}: "
                "choose under action_mask, or return the logits"
            )
        return np.where(chosen, 0, -np.inf), None
