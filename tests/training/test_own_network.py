"""`--model`: the user's own network, trained by our self-play."""

import shutil
import sys

import numpy as np
import pytest
import torch
from torch import nn

from callbreak_env import BatchEnv, evaluate, make_bot
from callbreak_env.game.views import Views
from callbreak_env.integrations.torch import OptionScorer, TorchBot, export_onnx
from callbreak_env.policy.checkpoint import checkpoint_of, standing
from callbreak_training import Config, train, trainer
from callbreak_training.model import bot_of, first_weights
from callbreak_training.own_network import OwnNetwork, read_weights, save_weights
from callbreak_training.run import Run, Task
from callbreak_training.start import fresh_start
from callbreak_training.workers import Learner

SHORT = {"steps": 3 * 16 * 56, "tables": 16, "critic": 8, "workers": 1, "eval_matches": 8, "variety": 1.0}
SOURCE = """
from torch import nn
from callbreak_env.integrations.torch import OptionScorer

class Mine(OptionScorer):
    def __init__(self):
        super().__init__(8)
        self.unused, self.norm = nn.Linear(3, 3), nn.BatchNorm1d(272)
        self.option = nn.utils.parametrizations.weight_norm(self.option)
        self.alike = nn.Sequential(nn.LayerNorm(272), nn.LayerNorm(272), nn.LayerNorm(272))
        self.alike[2].weight = self.alike[0].weight
        self.kept = 2 * self.unused.weight

    def forward(self, position, options):
        self.kept = self.alike(self.norm(position))
        return super().forward(self.kept, options)
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run's folder, and its model's class. The model's file is gone by the time that a test runs."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "my_own_network.py").write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        run = train(folder / "run", model="my_own_network:Mine", **SHORT)
    (folder / "my_own_network.py").unlink()
    return run, sys.modules.pop("my_own_network").Mine


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_plays(run, module, checkpoint):
    ours = {
        name[8:]: torch.tensor(a) for name, a in read_weights(checkpoint).items() if name[:8] == "network."
    }
    assert not module.load_state_dict(ours, strict=False).unexpected_keys
    env, bot, twin = BatchEnv(8), make_bot(run), TorchBot(module, "options")
    now = env.reset(seed=0)
    for _ in range(12):
        views = Views.from_observation(now.obs)
        np.testing.assert_allclose(bot.rate(views)[1], twin.rate(views)[1], atol=1e-5)
        now = env.step(bot.act(now.obs))


@pytest.mark.slow
def test_the_run_is_a_bot_with_no_code_and_its_weights_load_into_the_module(trained):
    run, mine = trained
    assert_plays(run, mine(), run / "latest.safetensors")
    with pytest.raises(ValueError, match=r"use the best\.onnx"):
        make_bot(run / "latest.safetensors")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "never imports code.* give --model my_own_network:Mine"),
        (OptionScorer, "not 'callbreak_env"),
    ],
)
def test_a_resume_needs_the_same_model_and_changes_nothing_without_it(trained, model, message):
    before = files_in(trained[0])
    with pytest.raises(ValueError, match=message):
        train(trained[0], resume=True, model=model)
    assert files_in(trained[0]) == before


@pytest.mark.slow
def test_a_resume_goes_on_with_the_same_model_but_not_with_one_that_has_changed(
    trained, tmp_path, monkeypatch
):
    run = shutil.copytree(trained[0], tmp_path / "run")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_own_network.py").write_text(SOURCE.replace("(8)", "(16)"))
    with pytest.raises(ValueError, match="do not fit the model my_own_network:Mine, as network"):
        train(run, resume=True, model="my_own_network:Mine")
    (tmp_path / "my_own_network.py").write_text(SOURCE)
    del sys.modules["my_own_network"]
    train(run, resume=True, model="my_own_network:Mine", steps=5 * 16 * 56)
    del sys.modules["my_own_network"]
    assert Run(run).read_state().iteration == 5
    assert (run / "best.onnx").read_bytes() != (trained[0] / "best.onnx").read_bytes()


@pytest.mark.slow
def test_a_run_that_is_extended_and_killed_plays_its_newest_weights(trained, tmp_path, threads, monkeypatch):
    run, mine = shutil.copytree(trained[0], tmp_path / "run"), trained[1]
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(trainer, "LOG_SECONDS", 0)

    def kill(metrics):
        if metrics["steps"] == 6 * 16 * 56:
            raise LookupError  # which saves nothing

    with pytest.raises(LookupError):
        train(run, resume=True, model=mine, steps=10**6, on_progress=kill)
    assert standing(checkpoint_of(run))[0] == 5 * 16 * 56
    assert_plays(run, mine(), run / "latest.safetensors")


@pytest.mark.slow
def test_an_older_run_plays_its_onnx_file_only_if_that_has_its_best_weights(tmp_path):
    module = OptionScorer(8)
    export_onnx(module, tmp_path / "best.onnx", "options")
    weights = {f"network.{name}": tensor.numpy() for name, tensor in module.state_dict().items()}
    later = {name: array + 0.01 for name, array in weights.items()}
    save_weights(tmp_path / "best.safetensors", weights, {"cost": {"rounds": 16}})
    save_weights(tmp_path / "latest.safetensors", later, {"cost": {"rounds": 32}})
    assert_plays(tmp_path, OptionScorer(8), tmp_path)
    save_weights(tmp_path / "best.safetensors", later, {"cost": {"rounds": 32}})
    with pytest.raises(ValueError, match="older than the run's checkpoint"):
        make_bot(tmp_path)


class Answering(nn.Module):
    def __init__(self, change):
        super().__init__()
        self.scorer, self.change = OptionScorer(4), change

    def forward(self, position, options):
        return self.change(self.scorer(position, options))


class Remembering(OptionScorer):
    hidden_size = 4

    def forward(self, position, options, hidden):
        return super().forward(position, options), hidden


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": Answering(lambda logits: logits[:, :5])}, r"returns the shape \(8, 5\).*\(N, 13\)"),
        ({"model": Answering(lambda logits: (logits, 0))}, "returns tuple"),
        ({"model": Answering(lambda logits: logits * torch.nan)}, "not finite"),
        ({"model": Answering(torch.Tensor.detach)}, "nothing to learn"),
        ({"model": nn.Linear(3, 3)}, "fails on the options view"),
        ({"model": Remembering}, "the model .*Remembering is recurrent"),
        ({"model": nn.Linear}, "with no arguments"),
        ({"model": "no_such_module:Net"}, "cannot load the model"),
        ({"model": OptionScorer, "width": 64}, "leave width out"),
        ({"model": OptionScorer, "init": "hard"}, "holds no weights for this model"),
    ],
)
def test_a_model_that_cannot_train_is_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", **SHORT, **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_it_learns_and_leaves_the_callers_module_alone():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = OptionScorer(32)
    start = module.option.weight.detach().clone()
    config = Config(model=OwnNetwork.of(module, 0), critic=32, tables=128, minibatch=512, rules="standard")
    learner, weights = Learner(config, (0,)), first_weights(config)
    assert np.array_equal(weights["network.option.weight"], start)
    for iteration in range(100):  # in 50, some seeds have not yet learned to call more than 1
        weights = learner.iterate(Task(weights, iteration / 100, iteration)).added_to(weights)
    assert evaluate(bot_of(config, weights), "normal", matches=400, seed=1).margin.mean > -0.5
    assert torch.equal(module.option.weight, start)


def test_init_widens_the_critic_of_an_older_run(tmp_path):
    settings = {"model": OptionScorer, "critic": 8}
    weights = fresh_start(settings)[1].weights
    save_weights(
        tmp_path / "old", weights | {"critic.0.weight": weights["critic.0.weight"][:, :-57].copy()}, {}
    )
    weights["critic.0.weight"][:, -57:] = 0  # the habits
    np.testing.assert_equal(fresh_start(settings | {"init": tmp_path / "old"})[1].weights, weights)
