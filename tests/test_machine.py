"""The cores and memory that are ours."""

import os
from types import SimpleNamespace

import proclimits
import psutil
import pytest

from callbreak_env import machine


@pytest.mark.parametrize(("limit", "cores"), [(None, 8), (0.5, 1), (1.0, 1), (2.9, 2), (32.0, 8)])
def test_cores_are_within_the_containers_limit_and_the_affinity(monkeypatch, limit, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: limit)
    assert machine.cores() == cores


def test_cores_are_counted_without_an_affinity_as_on_windows_and_macos(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: None)
    assert machine.cores() == 10


@pytest.mark.parametrize(("room", "free"), [(None, 8000), (2000, 2000), (0, 0), (9000, 8000)])
def test_memory_is_what_both_the_container_and_the_machine_have_free(monkeypatch, room, free):
    budget = None if room is None else SimpleNamespace(available=room)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: budget)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8000))
    assert machine.free_memory() == free
