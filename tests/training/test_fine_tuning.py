"""Going on from a trained policy: the defaults that suit it, and which weights the run then plays."""

import dataclasses
import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from typer.testing import CliRunner

from callbreak_env import make_bot
from callbreak_env.cli import build_app
from callbreak_env.integrations.torch import OptionScorer, load_network
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_training import Config, ppo, train, trainer
from callbreak_training.config import FINE_TUNING, PPO_ONLY, read_settings
from callbreak_training.run import Run
from callbreak_training.start import fresh_start

ROOT = Path(__file__).parents[2]
WEAK_RUN = ROOT / "tests/fixtures/run-v2"
FROM_RANDOM = {name: getattr(Config(), name) for name in FINE_TUNING}
BY_PLAYOUTS = FINE_TUNING | {"minibatch": 8192} | dict.fromkeys(PPO_ONLY)
ITERATION = 16 * 56  # steps
SHORT = {"init": "hard", "tables": 16, "workers": 1, "eval_matches": 100, "steps": 3 * ITERATION}


def tuned(config):
    return {name: getattr(config, name) for name in FINE_TUNING}


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"init": "hard"}, BY_PLAYOUTS),
        ({"init": "hard", "method": "ppo"}, FINE_TUNING),
        ({"init": "hard", "learning_rate": 4e-3}, BY_PLAYOUTS | {"learning_rate": 4e-3}),
        ({"init": "hard-v1", "against": "easy"}, FINE_TUNING | {"match_weight": 0, "last_call_weight": 0}),
        ({"init": WEAK_RUN}, BY_PLAYOUTS),
        ({"init": WEAK_RUN, "fine_tune": False}, FROM_RANDOM),
        ({"model": lambda: load_network("hard"), "fine_tune": True}, FINE_TUNING),
        ({"model": OptionScorer}, FROM_RANDOM),
    ],
)
def test_init_means_fine_tuning_unless_the_run_is_told_otherwise(settings, wanted):
    assert tuned(fresh_start(settings)[0]) == wanted


def test_a_config_tells_a_choice_from_a_default():
    assert tuned(Config(init="hard")) == tuned(dataclasses.replace(Config(), init="hard")) == BY_PLAYOUTS
    assert tuned(dataclasses.replace(Config(), init="hard", fine_tune=False)) == FROM_RANDOM
    chosen = dataclasses.replace(Config(guidance=0.8), init="hard", learning_rate=4e-3)
    assert chosen.given() == {"init": "hard", "guidance": 0.8, "learning_rate": 4e-3}


@pytest.mark.slow
def test_a_choice_wins_through_a_config_and_outlives_a_resume(tmp_path, threads):
    train(tmp_path, Config(variety=0.3), **SHORT)
    train(tmp_path, Config(steps=4 * ITERATION), resume=True)
    assert tuned(Run(tmp_path).read_config()) == BY_PLAYOUTS | {"variety": 0.3}
    with pytest.raises(ValueError, match=r"the run has variety = 0\.3"):
        train(tmp_path, Config(variety=0.2), resume=True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [([], "Fine-tuning"), (["--no-fine-tune"], "Training from scratch")],
)
def test_a_run_prints_the_defaults_that_it_took(tmp_path, threads, flags, words):
    tiny = ["--steps=1", "--tables=16", "--workers=1", "--eval-matches=8", "--variety=0.5"]
    command = ["train", f"--out={tmp_path}", f"--init={WEAK_RUN}", *tiny, *flags]
    (line,) = (x for x in CliRunner().invoke(build_app("train"), command).stderr.splitlines() if words in x)
    stored = Run(tmp_path).read_config()
    assert f"learning_rate {stored.learning_rate}," in line and "variety" not in line
    assert stored.fine_tune == (not flags)


def test_a_runs_folder_records_the_constants_and_any_change_to_them(tmp_path, threads, monkeypatch):
    train(tmp_path, init=WEAK_RUN, steps=1, tables=16, workers=1, eval_matches=8)
    train(tmp_path, resume=True)
    monkeypatch.setattr(ppo, "CLIP", 0.3)
    train(tmp_path, resume=True)
    first, second = map(json.loads, (tmp_path / "constants.jsonl").read_text().splitlines())
    assert (first["from_step"], second["from_step"]) == (0, ITERATION)
    assert second["constants"] == first["constants"] | {"CLIP": 0.3} != first["constants"]
    assert {"version", "SOFT_SHARES", "ENDINGS", "SNAPSHOTS", "WIN", "HOPELESS"} < first["constants"].keys()


@pytest.mark.parametrize("path", sorted(ROOT.glob("checkpoints/*.toml")), ids=lambda path: path.stem)
def test_the_recipe_keeps_its_meaning(path):
    settings = read_settings(path)
    assert Config(**settings).in_use().keys() & FINE_TUNING.keys() <= settings.keys()


def test_a_run_of_an_older_format_keeps_its_reward_and_loses_only_its_look_ahead(tmp_path):
    (tmp_path / "config.toml").write_text('init = "hard"\nlookahead = 2\nguidance = 0.85\nmatch_weight = 0.5')
    assert tuned(Run(tmp_path).read_config()) == FINE_TUNING | {"match_weight": 0.5, "last_call_weight": 0}


def assert_plays(run, file):
    """For a bot, for `init` and for `load_network` alike."""
    wanted = Checkpoint.load(run / file).weights["stem.bias"]
    assert np.array_equal(make_bot(run).network.layers.biases["stem"], wanted)
    assert np.array_equal(fresh_start({"init": run})[1].weights["stem.bias"], wanted)
    assert np.array_equal(load_network(run).stem.bias.detach(), wanted)


def closing_line(run, *flags):
    return CliRunner().invoke(build_app("train"), ["train", "--out", str(run), *flags]).stdout


def test_a_run_that_is_killed_between_evaluations_plays_its_last_save(tmp_path, threads, monkeypatch):
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(trainer, "LOG_SECONDS", 0)

    def kill(metrics):
        if metrics["steps"] == 3 * ITERATION:
            raise LookupError  # which saves nothing

    with pytest.raises(LookupError):
        train(tmp_path, **SHORT | {"steps": 10**6}, learning_rate=0.01, on_progress=kill)
    assert Checkpoint.load(tmp_path).about["cost"]["steps"] == 2 * ITERATION
    assert_plays(tmp_path, "latest.safetensors")


@pytest.mark.slow
def test_a_lucky_score_against_normal_does_not_hold_the_newest_weights_back(tmp_path, threads):
    state = Run(train(tmp_path, **SHORT)).read_state()
    Run(tmp_path).write_state(dataclasses.replace(state, best_margin=5.0))
    assert "step 4,480, its last" in closing_line(tmp_path, "--resume", f"--steps={5 * ITERATION}")
    assert_plays(tmp_path, "latest.safetensors")


@pytest.mark.slow
def test_weights_that_are_shown_to_be_weaker_do_not_play(tmp_path, threads):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, **SHORT, on_progress=mock.Mock(side_effect=KeyboardInterrupt))
    state = Run(tmp_path).read_state()
    state.weights["logit.weight"] *= -1
    Run(tmp_path).write_state(state)
    train(tmp_path, resume=True)
    assert "step 896, as those of step 2,688 were shown to be weaker" in closing_line(tmp_path, "--resume")
    assert json.loads(closing_line(tmp_path, "--resume", "--json"))["plays_step"] == ITERATION
    assert_plays(tmp_path, "best.safetensors")


def test_an_older_run_with_a_stale_best_plays_its_newest_weights(tmp_path):
    run = shutil.copytree(WEAK_RUN, tmp_path / "run")
    dataclasses.replace(Checkpoint.named("hard"), about={"cost": {"rounds": 16}}).save(
        run / "best.safetensors"
    )
    assert_plays(run, "latest.safetensors")
