"""Training on other machines: less memory, other GPUs, and a cluster."""

import contextlib
import dataclasses
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
import torch

from callbreak_env import machine
from callbreak_env.integrations.torch import OptionScorer
from callbreak_training import Config, model, start, train, workers
from callbreak_training import ray as back_end
from callbreak_training.run import Run, Task

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"tables": 2048, "guidance": 0, "final_guidance": 0, "width": 64}])
def test_the_estimate_is_near_what_a_real_worker_takes(settings):
    """Against the memory that is the worker's alone: the libraries' pages are shared, and are cache."""
    config = Config(**settings)
    worker = workers.local_worker(workers.RemoteLearner(config, (0,), None, 0))
    try:
        worker(Task(model.first_weights(config), 0))
        held = psutil.Process(worker.pid).memory_info()
    finally:
        worker.stop()
    assert 0.75 < start.memory_needed(config)[1] / (held.rss - held.shared) < 2


def test_workers_that_were_not_chosen_are_fitted_to_the_memory(monkeypatch, caplog):
    monkeypatch.setattr(machine, "free_memory", lambda: 2e9)
    assert start.fitted(Config(workers=8), keep_workers=False) == Config(workers=3)
    assert "Using workers = 3, not 8" in caplog.text
    with pytest.raises(ValueError, match="Give --workers 3"):
        start.fitted(Config(workers=8), keep_workers=True)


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
    with pytest.raises(ValueError, match="no room for"):
        train(tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_a_resume_loses_workers_only_if_that_breaks_no_promise(tmp_path, monkeypatch):
    in_minutes = Run(shutil.copytree(FIXTURES / "run-v1", tmp_path / "run"))
    in_minutes.write_config(dataclasses.replace(in_minutes.read_config(), workers=4))
    monkeypatch.setattr(machine, "free_memory", lambda: 0.7e9)
    assert start.resumed_start(in_minutes, {})[0].workers == 1
    for run, settings in ((in_minutes, {"workers": 4}), (Run(FIXTURES / "run-v2"), {})):
        with pytest.raises(ValueError, match="Give --workers 1"):
            start.resumed_start(run, settings)


@pytest.fixture
def gpus(monkeypatch):
    """Stands in for a torch that is built for CUDA 13.0, and for cards of these compute capabilities."""

    def install(*cards, builds="sm_75 sm_80 sm_90 sm_100 sm_120"):
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        for name, answer in {
            "is_available": lambda: bool(cards),
            "device_count": lambda: len(cards),
            "get_arch_list": builds.split,
            "get_device_capability": cards.__getitem__,
            "get_device_name": "Card {}".format,
        }.items():
            monkeypatch.setattr(torch.cuda, name, answer)

    return install


@pytest.mark.parametrize(
    ("cards", "message"),
    [([], "driver for its CUDA 13.0"), ([(8, 6), (6, 1)], "Card 1, .* 6.1"), ([(13, 0)], "Card 0, .* 13.0")],
)
def test_an_old_driver_or_an_unsupported_card_is_named(gpus, tmp_path, cards, message):
    gpus(*cards)
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", device="cuda")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("builds", ["sm_80 sm_90a sm_120", "sm_75 compute_75", "gfx90a gfx1100"])
def test_local_workers_take_turns_at_the_gpus_before_they_build_their_networks(gpus, monkeypatch, builds):
    gpus((8, 9), (12, 1), builds=builds)
    calls = mock.Mock()
    monkeypatch.setattr(torch.cuda, "set_device", calls.set_device)
    monkeypatch.setattr(workers, "Learner", calls.build)
    monkeypatch.setattr(workers, "take_over_process", lambda: None)
    for place in range(3):
        workers.RemoteLearner(Config(device="cuda"), (0,), None, place)("task")
    assert [name for name, *_ in calls.mock_calls[:2]] == ["set_device", "build"]
    assert calls.set_device.mock_calls == [mock.call(0), mock.call(1), mock.call(0)]


@pytest.mark.parametrize("settings", [{}, {"model": OptionScorer}])
def test_the_callers_generators_are_left_alone(monkeypatch, settings):
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseed := mock.Mock())
    before = torch.get_rng_state()
    start.fresh_start(settings)
    assert not reseed.called and torch.equal(before, torch.get_rng_state())


@pytest.fixture
def cluster(monkeypatch):
    """What the back end asks for on nodes of these cores and GPUs: the workers, and each one's GPU share."""

    def ask(nodes, keep_workers=True, **settings):
        listed = [{"Alive": True, "Resources": {"CPU": cores, "GPU": gpus}} for cores, gpus in nodes]
        listed.append({"Alive": False, "Resources": {"CPU": 99, "GPU": 9}})
        listed = [node | {"NodeID": str(number)} for number, node in enumerate(listed)]
        ray = SimpleNamespace(nodes=lambda: listed, remote=mock.Mock(), __spec__=True)
        monkeypatch.setitem(sys.modules, "ray", ray)
        monkeypatch.setattr(back_end, "_connected", contextlib.nullcontext)
        with back_end.ray_workers(Config(**settings), keep_workers) as (config, start_worker):
            start_worker(None)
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
    assert cluster([(2, 0), (1, 0)], keep_workers=False, workers=8) == (3, 0)
    assert caplog.messages == ["Using workers = 3, not 8: the cluster has 3 cores."]
    with pytest.raises(ValueError, match=r"no room for 8 workers.* has 4 cores on nodes with a GPU"):
        cluster([(16, 0), (4, 1)], workers=8, device="cuda")
    with pytest.raises(ValueError, match="has no GPU"):
        cluster([(16, 0)], workers=8, device="cuda")


@pytest.mark.parametrize(("native", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_a_gpu_that_only_emulates_bfloat16_does_not_use_it(monkeypatch, native, dtype):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: native or including_emulation
    )
    assert model.Device("cuda").dtype == dtype


def test_a_processor_whose_features_are_unknown_trains_in_float32(monkeypatch):
    monkeypatch.setattr(model, "get_host_cpu_features", mock.Mock(side_effect=RuntimeError))
    assert model.Device("cpu").dtype == torch.float32
