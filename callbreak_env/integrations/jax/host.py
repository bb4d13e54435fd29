"""One trip from JAX to the host's processor, for all the tables of any `vmap`s."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from callbreak_env.arrays import Array


def on_host(fill: Callable[..., None], sample: Any, *arguments: Any, reused: int = 0) -> Any:
    """Call a method of `PureTables`. `sample` is what it fills, for a batch of one. The first `reused` arrays
    of that may lie in the memory of as many of the arguments' arrays."""
    given, in_tree = jax.tree.flatten(arguments)
    samples, out_tree = jax.tree.flatten(sample)
    shapes, own_axes = [jax.ShapeDtypeStruct(rows.shape[1:], rows.dtype) for rows in samples], given[0].ndim

    def in_place(_context: object, out: Any, *buffers: Any) -> None:
        axes = len(buffers[0].shape) - own_axes

        def rows(buffer: Any) -> Array:
            array = np.asarray(buffer)
            return array if axes == 1 else array.reshape(-1, *array.shape[axes:])

        if all(buffers[0].shape):
            fill(out_tree.unflatten(map(rows, out)), *in_tree.unflatten(map(rows, buffers)))

    def by_copy(*arrays: Any) -> list[Array]:
        batch = arrays[0].shape[: arrays[0].ndim - own_axes]
        in_place(None, out := [np.empty(batch + each.shape, each.dtype) for each in shapes], *arrays)
        return out

    # On a CPU the kernel writes straight into XLA's buffers. Any other device's arrays travel to the host.
    aliases = {number: number for number in range(reused)}
    results = jax.lax.platform_dependent(
        *given,
        cpu=buffer_callback(in_place, shapes, vmap_method="broadcast_all", input_output_aliases=aliases),
        default=functools.partial(jax.pure_callback, by_copy, shapes, vmap_method="broadcast_all"),
    )
    return out_tree.unflatten(_sharded_like(given, results))


def _sharded_like(given: list[jax.Array], results: list[jax.Array]) -> list[jax.Array]:
    """JAX does not know how a callback's results lie over devices. So each is multiplied by a 1 that comes
    from the arguments, which gives it their sharding in any kind of mesh."""
    mixed = functools.reduce(jnp.bitwise_or, (part[(0,) * part.ndim].astype(jnp.int32) for part in given))
    one = mixed == mixed if jax.device_count() == 1 else mixed | 1 != 0  # XLA compiles only the first away
    return [
        (jax.lax.bitwise_and if part.dtype == bool else jax.lax.mul)(part, one.astype(part.dtype))
        for part in results
    ]
