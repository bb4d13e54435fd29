"""Training against a pool, and history for the opponents and networks that ask for it."""

import numpy as np
import pytest
import torch
from torch import nn

from callbreak_env import make_bot
from callbreak_env.integrations.torch import OptionScorer
from callbreak_training import Config, train
from callbreak_training.model import first_weights
from callbreak_training.own_network import OwnNetwork, read_weights
from callbreak_training.rollout import Stopwatch
from callbreak_training.run import Run, Task
from callbreak_training.workers import Learner

TINY = {"critic": 8, "tables": 16, "minibatch": 256, "eval_matches": 8, "workers": 1}
ITERATION = 16 * 56  # steps


def rounds_of(learner, count):
    """Each round's match numbers, players and decisions."""
    rng, tables = np.random.default_rng(0), learner.tables
    for _ in range(count):
        learner.opponents.seat(tables, rng)
        yield tables.state["match"].copy(), tables.players.copy(), learner.rollouts.collect(rng, Stopwatch())


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.scorer, self.last_round = OptionScorer(8), nn.Embedding(66, 13)
        self.tilt = nn.Parameter(torch.zeros(13))

    def forward(self, position, options, moves, habits):
        remembered = self.last_round(moves[:, 0, :, 1] + 1).mean(1) + self.tilt * habits.mean((1, 2))[:, None]
        return self.scorer(position, options) + remembered


@pytest.mark.parametrize("settings", [{"against": "easy=3,varied=1"}, {"model": Remembering, "variety": 1}])
def test_players_keep_their_seats_for_a_match(settings):
    if "model" in settings:
        settings = settings | {"model": OwnNetwork.of(Remembering, 0)}
    learner = Learner(Config(**TINY | {"tables": 256}, rules="rounds=2", **settings), (0,))
    (match, players, _), (next_match, next_players, _) = rounds_of(learner, 2)
    same_match, same_players = match == next_match, (players == next_players).all(axis=1)
    assert same_match.any() and same_players[same_match].all()
    assert same_players[~same_match].mean() < 0.5
    if "against" in settings:
        assert np.mean(players == 1) / np.mean(players > 0) == pytest.approx(0.75, abs=0.06)


class Watching:
    """It notes whether it was shown an earlier round, and any habits."""

    history, seen = True, []

    def act(self, obs):
        Watching.seen.append((obs["moves"][:, 0].min(axis=(1, 2)) >= 0, obs["habits"].any(axis=(1, 2))))
        return obs["action_mask"].argmax(axis=1)


@pytest.mark.parametrize("lookahead", [0, 2])
def test_an_opponent_that_asks_for_history_gets_that_of_its_match(lookahead):
    config = Config(**TINY, against=f"{__name__}:Watching", rules="rounds=2", lookahead=lookahead)
    learner = Learner(config, (0,))
    learner.tables.state["round"] = 0
    Watching.seen.clear()
    for number, _ in enumerate(rounds_of(learner, 3)):
        assert set(np.concatenate(Watching.seen, axis=None)) == {number == 1}
        Watching.seen.clear()


def test_a_network_learns_from_the_history_that_it_reads():
    config = Config(**TINY, model=OwnNetwork.of(Remembering, 0), rules="standard")
    learner, weights = Learner(config, (0,)), first_weights(config)
    first, second = (learner.iterate(Task(weights, 0, number)).change for number in range(2))
    assert not first["network.tilt"].any() and second["network.tilt"].any()
    ((*_, data),) = rounds_of(learner, 1)
    calls_seen = (data.earlier_moves[:, 1, :4, 0] >= 0).sum(1)
    assert torch.equal(calls_seen < 4, data.actions[:, 0] > 51)


@pytest.mark.slow
def test_a_run_with_history_and_a_bot_object_repeats_through_a_resume_and_exports_its_inputs(
    tmp_path, threads
):
    pool = {make_bot("easy"): 1, "3xvaried": 1}
    given, settings = {"model": Remembering, "against": pool}, TINY | {"steps": 4 * ITERATION}
    whole = train(tmp_path / "whole", **given, **settings)

    def interrupt(_metrics):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", **given, **settings, on_progress=interrupt)
    with pytest.raises(ValueError, match="pass against= to train again"):
        train(tmp_path / "broken", resume=True, model=Remembering)
    broken = train(tmp_path / "broken", resume=True, **given)
    assert Run(broken).read_state().iteration == 4
    assert all(
        np.array_equal(array, read_weights(broken)[name]) for name, array in read_weights(whole).items()
    )
    assert len(make_bot(whole).network.shapes) == 4 and make_bot(whole).history


def test_a_pool_is_stored_as_text_and_must_be_the_same_on_a_resume(tmp_path, threads):
    opponent = train(tmp_path / "first", **TINY, steps=1, width=8)
    run = train(tmp_path / "second", **TINY, steps=1, width=8, against={opponent: 1, "varied": 2.5})
    assert Run(run).read_config().against == f"{opponent}=1,varied=2.5"
    train(run, resume=True, steps=2 * ITERATION)
    with pytest.raises(ValueError, match="the run has against"):
        train(run, resume=True, against="varied")
