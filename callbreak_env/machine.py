"""The cores and memory that this process may use, which in a container are not the machine's."""

import os

import proclimits
import psutil


def cores() -> int:
    """Whole cores, and at least one."""
    ours = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(int(min(proclimits.get_cpu_limit() or ours, ours)), 1)


def free_memory() -> int:
    """In bytes."""
    free, budget = psutil.virtual_memory().available, proclimits.get_memory_budget()
    return min(free, budget.available) if budget else free
