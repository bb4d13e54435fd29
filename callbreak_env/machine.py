"""The cores and memory that this process may use, which in a container are not the machine's."""

import os
import re
from pathlib import Path

import proclimits
import psutil


def cores() -> int:
    """Whole cores, and at least one."""
    ours = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(int(min(proclimits.get_cpu_limit() or ours, ours)), 1)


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
