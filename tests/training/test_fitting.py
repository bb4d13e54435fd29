"""Training on other machines: less memory, several GPUs, a cluster, and Windows."""

import contextlib
import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from callbreak_env import machine
from callbreak_training import Config, compute, learner_process, ray_workers, start, train, workers
from callbreak_training.fitting import fitted, memory_needed
from callbreak_training.run import Run
from callbreak_training.workers import LocalWorker, spread_over

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def free(monkeypatch):
    """Sets the free memory to what a run of these settings needs."""

    def set_to(config, **changes):
        room = memory_needed(dataclasses.replace(config, **changes))
        monkeypatch.setattr(machine, "free_memory", lambda: room)

    return set_to


@pytest.mark.parametrize(
    ("room", "line"),
    [
        ({"workers": 3}, "Using workers = 3, not 8: only"),
        ({"workers": 1, "tables": 128}, "Using workers = 1, not 8, and tables = 128, not 512: only"),
    ],
)
def test_a_default_that_does_not_fit_is_lowered_with_a_line(free, caplog, room, line):
    config = Config(workers=8)
    free(config, **room)
    assert fitted(config, chosen=["seed"]) == Config(**room)
    assert [message[: len(line)] for message in caplog.messages] == [line]


@pytest.mark.parametrize("chosen", ["workers", "tables"])
def test_a_chosen_value_that_does_not_fit_is_refused(free, chosen):
    free(Config(), workers=1, tables=128)
    with pytest.raises(ValueError, match="GB is free: use fewer workers or tables"):
        fitted(Config(workers=8), [chosen])


def test_the_defaults_fit_a_container_of_one_core_and_2_gb(monkeypatch, caplog):
    monkeypatch.setattr(machine, "free_memory", lambda: 1.5e9)  # the trainer itself has taken the rest
    monkeypatch.setattr(machine, "cores", lambda: 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    assert fitted(Config(workers=1), []) == Config(workers=1)
    assert caplog.messages == ["Using workers = 1: this process may not use all 64 cores."]


@pytest.mark.parametrize(
    "settings",
    [
        {"width": 4096, "depth": 32},
        {"critic": 4096, "workers": 8},
        {"width": 2048, "tables": 8192, "minibatch": 1 << 20},
    ],
)
def test_a_network_that_does_not_fit_is_refused_before_it_is_built(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(machine, "free_memory", lambda: 8e9)
    monkeypatch.setattr(start, "first_weights", None)
    with pytest.raises(ValueError, match="a smaller network or minibatch"):
        train(tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_a_resume_loses_workers_only_if_that_breaks_no_promise(tmp_path, free):
    in_minutes = Run(shutil.copytree(FIXTURES / "run-v1", tmp_path / "run"))
    in_minutes.write_config(dataclasses.replace(in_minutes.read_config(), workers=4))
    free(in_minutes.read_config(), workers=1)
    assert start.resumed_start(in_minutes, {})[0].workers == 1
    for run, settings in ((in_minutes, {"workers": 4}), (Run(FIXTURES / "run-v2"), {})):
        with pytest.raises(ValueError, match="use fewer workers"):
            start.resumed_start(run, settings)


@pytest.fixture
def processes(monkeypatch):
    """Stands in for the workers' processes."""
    monkeypatch.setattr(subprocess, "Popen", mock.MagicMock())
    return subprocess.Popen


def test_local_workers_take_turns_at_the_gpus_and_a_replacement_fills_the_gap(processes):
    start_worker = spread_over(2)
    started = [start_worker(Config(), (number,), None) for number in range(4)]
    assert [worker.gpu for worker in started] == [0, 1, 0, 1]
    started[3].stop()
    assert start_worker(Config(), (9,), None).gpu == 1


def test_a_worker_chooses_its_gpu_before_it_builds_its_networks(processes, monkeypatch):
    calls = mock.Mock()
    monkeypatch.setattr(torch.cuda, "set_device", calls.set_device)
    monkeypatch.setattr(learner_process, "Learner", calls.build)
    (sent,) = LocalWorker("config", (0,), None, 1)._unsent
    learner_process.LearnerProcess(*sent).answer("task")
    assert calls.mock_calls[:2] == [mock.call.set_device(1), mock.call.build("config", (0,), None)]


def test_on_windows_ctrl_c_does_not_reach_the_workers(processes, monkeypatch):
    monkeypatch.setattr(workers.subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    LocalWorker(Config(), (0,), None)
    assert processes.call_args.kwargs["creationflags"] == 0x200


@pytest.fixture
def cluster(monkeypatch):
    """What the back end asks for on nodes of these cores and GPUs: the workers, and each one's GPU share."""

    def ask(nodes, chosen=("workers",), **settings):
        listed = [{"Alive": True, "Resources": {"CPU": cores, "GPU": gpus}} for cores, gpus in nodes]
        listed.append({"Alive": False, "Resources": {"CPU": 99, "GPU": 9}})
        ray = SimpleNamespace(nodes=lambda: listed, remote=mock.Mock(), __spec__=True)
        monkeypatch.setitem(sys.modules, "ray", ray)
        monkeypatch.setattr(ray_workers, "_connected", contextlib.nullcontext)
        with ray_workers.ray_workers(Config(**settings), chosen) as (config, _):
            return config.workers, ray.remote().options.call_args.kwargs["num_gpus"]

    return ask


@pytest.mark.parametrize(
    ("nodes", "count", "share"),
    [
        ([(8, 2)], 3, 0.5),
        ([(8, 2)], 2, 1),
        ([(8, 4)], 1, 1),
        ([(8, 2)], 5, 0.3333),
        ([(256, 1)], 200, 0.005),
        ([(1, 1), (8, 1)], 6, 0.2),
    ],
)
def test_on_ray_every_worker_gets_a_share_of_one_gpu(cluster, nodes, count, share):
    assert cluster(nodes, workers=count, device="cuda") == (count, share)


def test_workers_are_fitted_to_the_clusters_cores(cluster, caplog):
    assert cluster([(2, 0), (1, 0)], chosen=(), workers=8) == (3, 0)
    assert caplog.messages == ["Using workers = 3, not 8: the cluster has 3 cores."]
    with pytest.raises(ValueError, match="has 4 cores on nodes with a GPU for 8 workers"):
        cluster([(16, 0), (4, 1)], workers=8, device="cuda")
    with pytest.raises(ValueError, match="has no GPU"):
        cluster([(16, 0)], workers=8, device="cuda")


@pytest.mark.parametrize(("native", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_a_gpu_that_only_emulates_bfloat16_does_not_use_it(monkeypatch, native, dtype):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: native or including_emulation
    )
    assert compute.Device("cuda").dtype == dtype


def test_a_processor_whose_features_are_unknown_trains_in_float32(monkeypatch):
    monkeypatch.setattr(compute, "get_host_cpu_features", mock.Mock(side_effect=RuntimeError))
    assert compute.Device("cpu").dtype == torch.float32
