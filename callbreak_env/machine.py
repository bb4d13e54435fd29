"""The cores and memory that this process may use, which in a container are not the machine's."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from pathlib import Path

import proclimits
import psutil
from threadpoolctl import ThreadpoolController

# Clusters set these. OpenMP then binds the thread that loads it, as `import torch` does, to one core.
BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def cores() -> int:
    """Whole cores, and at least one."""
    ours = len(allowed_cores())
    return max(int(min(proclimits.get_cpu_limit() or ours, ours)), 1)


def allowed_cores() -> set[int]:
    """Those of the calling thread, or where OpenMP has bound it to one of its places, those of them all."""
    if not hasattr(os, "sched_getaffinity"):
        return set(range(os.cpu_count() or 1))
    own = os.sched_getaffinity(0)
    places = list(_openmp_places()) if os.environ.keys() & BINDING_VARIABLES else []
    return own.union(*places) if own in places else own


def _openmp_places() -> Iterator[set[int]]:
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        for place in range(library.dynlib.omp_get_num_places()):
            numbers = (ctypes.c_int * library.dynlib.omp_get_place_num_procs(place))()
            library.dynlib.omp_get_place_proc_ids(place, numbers)
            yield set(numbers)


@contextlib.contextmanager
def unbound() -> Iterator[None]:
    """A process that starts in this block inherits every allowed core, whatever OpenMP has done."""
    with contextlib.ExitStack() as undo:
        if hasattr(os, "sched_setaffinity") and (own := os.sched_getaffinity(0)) != allowed_cores():
            os.sched_setaffinity(0, allowed_cores())
            undo.callback(os.sched_setaffinity, 0, own)
        yield


def free_memory() -> int:
    """In bytes. File cache is free, since the kernel reclaims it."""
    free, budget = psutil.virtual_memory().available, proclimits.get_memory_budget()
    return min(free, budget.available + _active_cache()) if budget else free


def _active_cache() -> int:
    """The container's file cache that was read lately, as after an install. proclimits counts it as used."""
    stat = Path(proclimits.describe().memory_limit_level or "", "memory.stat")
    found = (
        re.findall(r"(?m)^(?:total_)?active_file (\d+)", stat.read_text("ascii")) if stat.is_file() else []
    )
    return max(map(int, found), default=0)
