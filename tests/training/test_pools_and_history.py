"""Training against a pool, and history for the opponents and networks that ask for it."""

import numpy as np
import pytest
import torch
from torch import nn

from callbreak_env import make_bot
from callbreak_env.game.players import Turn
from callbreak_env.integrations.torch import OptionScorer
from callbreak_training import Config, train
from callbreak_training.method import Stopwatch
from callbreak_training.model import Device, first_weights, quick_bot, weights_of
from callbreak_training.opponents import Snapshot
from callbreak_training.own_network import OwnNetwork, read_weights
from callbreak_training.run import Run, Task
from callbreak_training.simulation.tables import TrainingTables
from callbreak_training.start import fresh_start
from callbreak_training.workers import Learner

TINY = {"critic": 8, "tables": 16, "minibatch": 256, "eval_matches": 8, "workers": 1}
ITERATION = 16 * 56  # steps


def rounds_of(learner, count):
    """Each round's match numbers, players and decisions."""
    rng, tables = np.random.default_rng(0), learner.tables
    for _ in range(count):
        learner.opponents.seat(tables, rng, weights_of(learner.model))
        yield tables.state["match"].copy(), tables.players.copy(), learner.collect(Stopwatch())


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.scorer, self.last_round = OptionScorer(8), nn.Embedding(66, 13)
        self.tilt = nn.Parameter(torch.zeros(13))

    def forward(self, position, options, moves, habits):
        remembered = self.last_round(moves[:, 0, :, 1] + 1).mean(1) + self.tilt * habits.mean((1, 2))[:, None]
        return self.scorer(position, options) + remembered


def test_a_pools_players_keep_their_seats_for_a_match():
    learner = Learner(
        Config(**TINY | {"tables": 256}, rules="rounds=2", against="easy=3,varied=1"), (0,)
    ).method
    (match, players, _), (next_match, next_players, _) = rounds_of(learner, 2)
    same_match, same_players = match == next_match, (players == next_players).all(axis=1)
    assert same_match.any() and same_players[same_match].all()
    assert same_players[~same_match].mean() < 0.5
    assert np.mean(players == 1) / np.mean(players > 0) == pytest.approx(0.75, abs=0.06)


def test_self_play_seats_every_mix_for_a_match_and_a_few_change_their_style():
    learner = Learner(Config(**TINY | {"tables": 2000}, rules="rounds=2", variety=0.8), (0,)).method
    tables, rng = learner.tables, np.random.default_rng(0)
    learner.opponents.seat(tables, rng, weights_of(learner.model))
    players, styles, unread = tables.players.copy(), tables.styles.copy(), tables.unread.copy()
    assert not players[:, 0].any() and {-1, 0, 1, 2, 3, 4, 5} == set(players.flat)
    assert np.bincount((players > 0).sum(axis=1)).min() > 150  # from no soft player to three
    assert np.mean(~players.any(axis=1)) == pytest.approx(0.24, abs=0.05)
    learner.opponents.seat(tables, rng, weights_of(learner.model))
    changed, going_on = styles != tables.styles, tables.round > 0
    assert changed[~going_on].all() and changed[going_on].mean() == pytest.approx(0.12, abs=0.05)
    assert (players == tables.players)[~changed].all() and (unread == tables.unread)[going_on].all()


def test_the_policy_and_the_critic_get_the_habits_of_the_seats_that_are_read():
    learner = Learner(Config(**TINY | {"tables": 128}, rules="rounds=3", variety=0), (0,)).method
    tables = learner.tables
    tables.state["round"] = 0
    ((*_, first),) = rounds_of(learner, 1)
    assert not first.positions[:, -57:].any() and not first.labels["all_hands"][:, -57:].any()
    assert 0.05 < tables.unread.mean() < 0.3
    assert (tables.history["habits"].any(axis=2) == ~tables.unread).all()
    shown = torch.tensor(tables.observe(history=True)["habits"]).flatten(1).to(learner.device.dtype)
    second = learner.collect(Stopwatch())
    assert torch.equal(second.positions[:128, -57:], shown)
    assert torch.equal(second.labels["all_hands"][:128, -57:], shown / 4)


def test_a_snapshot_plays_as_its_network_does_unless_its_style_leans_or_samples():
    config, start = fresh_start({"init": "hard"})
    snapshot = Snapshot(quick_bot(config, Device("cpu"), start.weights), rng := np.random.default_rng(0))
    tables, agreed = TrainingTables(config, rng), []
    for _ in range(12):
        views = tables.views()
        usual = make_bot("hard").decide(views)
        styles = (np.full(len(views), style) for style in (127, 255, 127 + (255 << 8)))
        agreed.append([np.mean(snapshot.decide(views, Turn(drawn=each)) == usual) for each in styles])
        tables.play(usual)
    calls, cards = np.mean(agreed[:4], axis=0), np.mean(agreed[4:], axis=0)
    assert min(calls[0], calls[2], cards[0]) > 0.97 and max(calls[1], cards[2]) < 0.93


class Watching:
    """It notes whether it was shown an earlier round, and any habits."""

    history, seen = True, []

    def act(self, obs):
        Watching.seen.append((obs["moves"][:, 0].min(axis=(1, 2)) >= 0, obs["habits"].any(axis=(1, 2))))
        return obs["action_mask"].argmax(axis=1)


def test_an_opponent_that_asks_for_history_gets_that_of_its_match():
    config = Config(**TINY, against=f"{__name__}:Watching", rules="rounds=2")
    learner = Learner(config, (0,)).method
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
    ((*_, data),) = rounds_of(learner.method, 1)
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
