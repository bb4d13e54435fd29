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
    monkeypatch.setattr(proclimits, "describe", lambda: SimpleNamespace(memory_limit_level="a Windows job"))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8000))
    assert machine.free_memory() == free


@pytest.mark.parametrize(
    "stat",
    [
        "anon 300\ninactive_file 90\nactive_file 3300\nactive_anon 200\n",
        "inactive_file 9\nactive_file 7\ntotal_inactive_file 90\ntotal_active_file 3300\n",
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_a_containers_active_file_cache_is_free(monkeypatch, tmp_path, stat):
    (tmp_path / "memory.stat").write_text(stat)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: SimpleNamespace(available=400))
    monkeypatch.setattr(proclimits, "describe", lambda: SimpleNamespace(memory_limit_level=str(tmp_path)))
    assert machine.free_memory() == 3700
