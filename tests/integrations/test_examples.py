"""The examples that need no more than the development install. `make test-adapters` runs the rest."""

import runpy

import pytest
from example_runs import EXAMPLES, UNSKILLED, margin_of

from callbreak_env import BatchEnv, make_bot
from callbreak_env.integrations.torch import TorchBot, export_onnx


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plain_ppo", "sb3_maskable_ppo", "batch_self_play"])
def test_a_short_run_learns_to_call_and_to_play(name):
    assert margin_of(name, 200_000) > UNSKILLED


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps"),
    [("sequence_network", 130_000), ("opponent_modelling", 160_000), ("deep_monte_carlo", 800_000)],
)
def test_a_short_run_learns_to_play(name, steps):
    assert margin_of(name, steps, cards_only=True) > UNSKILLED


@pytest.mark.slow
def test_a_short_recurrent_run_learns_and_plays_from_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert margin_of("recurrent_ppo", 200_000) > UNSKILLED and make_bot("recurrent.onnx").remembers


@pytest.mark.slow
def test_the_attention_network_is_exported(tmp_path):
    bot = TorchBot(runpy.run_path(EXAMPLES / "attention_network.py")["Attention"](), "options")
    export_onnx(bot, tmp_path / "attention.onnx")
    obs = BatchEnv(5).reset(seed=0).obs
    assert make_bot(tmp_path / "attention.onnx").act(obs).tolist() == bot.act(obs).tolist()
