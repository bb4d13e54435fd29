"""Learning from playouts: its labels, its update, its quick network and its settings."""

import copy
import dataclasses

import numpy as np
import pytest
import torch

from callbreak_env import BatchEnv, make_bot
from callbreak_env.game.players import Turn
from callbreak_env.game.views import Views
from callbreak_env.integrations.torch import OptionScorer
from callbreak_env.policy.network import NO_OPTION
from callbreak_training import Config, opponents, playouts, train
from callbreak_training.config import PPO_ONLY
from callbreak_training.decisions import minibatches
from callbreak_training.method import Schedule, Stopwatch
from callbreak_training.run import Run, Task
from callbreak_training.simulation.quantised import QuantisedNetwork
from callbreak_training.start import fresh_start
from callbreak_training.workers import Learner

SMALL = {"width": 32, "depth": 1, "scorer": 16, "critic": 8}


def seated(**settings):
    config, state = fresh_start({"method": "playouts", "workers": 1, "tables": 16} | settings)
    method = Learner(config, (0,)).method
    method.begin(Task(state.weights, 0, anchor=state.anchor), np.random.default_rng(0))
    return method, state


@pytest.fixture
def every_option(monkeypatch):
    monkeypatch.setattr(playouts, "TRIES", 1e30)
    monkeypatch.setattr(playouts, "LATE", 14)


def test_a_gain_is_what_the_option_would_have_been_paid_beyond_the_move_made(every_option):
    """Against a plain replay, under mixed rules, in every round, and with a last call that is paid more."""
    method, _ = seated(init="hard-v2", against="easy", match_weight=0.3, last_call_weight=0.8, tables=24)
    policy, easy, tables, wanted = method._policy, make_bot("easy"), method._start.copies(np.arange(24)), []

    def step(lines):
        views, options = lines.views(), lines.options()
        theirs = np.where(options[1] > 1, easy.decide(views), options[0][:, 0])
        lines.play(np.where(lines.movers == 0, policy.decide(views), theirs))

    def paid(lines, seats, calling):
        while not lines.over.all():
            step(lines)
        return lines.paid(np.arange(len(lines)), seats, calling)

    for number in range(56):
        rows = np.flatnonzero((tables.movers == 0) & (tables.options()[1] > 1))
        actions, logits = policy.rate(tables.views(rows))
        values = np.full(actions.shape, np.nan)
        if number in (0, 3, 9, 30, 47):
            which, options = (logits > NO_OPTION).nonzero()
            lines = tables.copies(rows[which])
            seats, calling = lines.turn.copy(), lines.calling
            lines.play(actions[which, options])
            values[which, options] = paid(lines, seats, calling)
        wanted.append(values - np.take_along_axis(values, logits.argmax(axis=1)[:, None], axis=1))
        step(tables)
    wanted, gains = np.concatenate(wanted), method.collect(Stopwatch()).labels["gains"].numpy()
    known = np.isfinite(wanted)
    assert np.count_nonzero(wanted[known]) > 30
    assert np.isclose(gains[known], wanted[known], atol=1e-4).mean() > 0.97  # a near tie may fall either way


def test_the_move_that_was_made_plays_out_to_the_rounds_own_result(monkeypatch):
    """So each seat of a playout has its own player, style and habits."""
    for chance in ("WILD_CARDS", "HOTTEST"):
        monkeypatch.setattr(opponents, chance, 0.0)
    method, state = seated(init="hard-v2", variety=1.0, tables=128)
    method.collect(Stopwatch())
    method.begin(Task(state.weights, 0), np.random.default_rng(1))
    tables, rows = method.tables, np.arange(128)
    players = method.opponents.players.joined_by({0: method._policy}, 128)
    for number in range(56):
        options, counts = tables.options()
        moves = players.move(tables, np.where(counts > 1, tables.movers, 99), options[:, 0].copy())
        if number == 6:
            seats, lines = tables.turn.copy(), tables.copies(rows)
            assert lines.history["habits"].any() and len(set(lines.players.flat)) == 7
            rewards = lines.rewards_after(moves, players)
        tables.play(moves)
    assert np.mean(rewards == tables.paid(rows, seats, np.zeros(128, bool))) > 0.97


def test_an_option_that_is_seldom_tried_counts_for_more_so_the_mean_is_unbiased(monkeypatch):
    monkeypatch.setattr(playouts, "LATE", 14)
    totals = []
    for tries in (1e30, 1.0):
        monkeypatch.setattr(playouts, "TRIES", tries)
        data = seated(**SMALL, against="normal", tables=512)[0].collect(Stopwatch())
        gains = data.labels["gains"][~data.calling]
        totals.append((gains.count_nonzero().item(), gains.abs().sum().item()))
    assert totals[1][0] < 0.4 * totals[0][0] and totals[1][1] == pytest.approx(totals[0][1], rel=0.1)


def test_the_update_raises_a_better_card_that_the_policy_rejects_and_the_anchor_holds_the_rest():
    method, _ = seated(init="hard-v2")
    part, _ = next(minibatches(method.collect(Stopwatch()), 32))
    part = part._replace(actions=torch.zeros(3, 13, dtype=torch.int64))
    logits = torch.tensor([[0.0, -6.0]] * 3, requires_grad=True)
    gains, anchor = (
        torch.tensor([[0, 0.5], [0, -0.04], [0, -0.04]]),
        torch.tensor([[0, -6], [0, -6], [0, 0.0]]),
    )
    part = part._replace(labels={"gains": gains, "anchor": anchor})
    method._policy_loss(logits, part, torch.ones(3), Schedule.at(method.config, 0))[0].backward()
    better, as_rated, drifted = -3 * logits.grad[:, 1]
    assert better > 0.04 and abs(as_rated) < 1e-6 and drifted > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("network", [SMALL, {"model": lambda: OptionScorer(32)}], ids=["ours", "own"])
def test_it_learns(network):
    settings = {
        "method": "playouts",
        "against": "normal",
        "tables": 256,
        "minibatch": 256,
        "entropy": 0.01,
        "workers": 1,
    }
    config, state = fresh_start(settings | network)
    learner, weights, rewards = Learner(config, (0,)), state.weights, []
    for number in range(16):
        weights = learner.iterate(Task(weights, number / 16, number, anchor=state.anchor)).added_to(weights)
        if number in (0, 15):
            data = learner.method.collect(Stopwatch())
            made = data.actions.gather(1, data.choices[:, None])[data.calling] - 52
            rewards.append(data.hindsight[data.calling].gather(1, made).mean().item())
    assert rewards[1] > rewards[0] / 2 and rewards[0] < -1


def test_the_quantised_network_differs_only_on_near_ties():
    exact = make_bot("hard-v2")
    quick = copy.deepcopy(exact)
    quick.network.layers = QuantisedNetwork(exact.network.layers)
    env, losses = BatchEnv(40, "rounds=2", history=True), []
    now = env.reset(seed=0)
    for _ in range(112):
        views = Views.from_observation(now.obs)
        logits = exact.logits(views)
        losses.append(logits.max(axis=1) - logits[np.arange(40), quick.decide(views, Turn())])
        now = env.step(logits.argmax(axis=1))
    assert 0 < np.mean(np.array(losses) > 0) < 0.03 and np.max(losses) < 1


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({}, "ppo"),
        ({"init": "hard"}, "playouts"),
        ({"init": "hard", "fine_tune": False}, "ppo"),
        ({"init": "hard", "guidance": 0}, "ppo"),
        ({"init": "hard", "against": "expert"}, "ppo"),
        ({"init": "hard", "device": " CUDA"}, "ppo"),
        ({"fine_tune": True, "model": "mine:Net"}, "ppo"),
        ({"method": " Playouts ", "model": "mine:Net"}, "playouts"),
    ],
)
def test_the_method_follows_the_other_settings_and_is_stored_with_only_its_own(settings, method):
    config = Config(**settings)
    assert config.method == method and (set(PPO_ONLY) <= config.in_use().keys()) == (method == "ppo")
    assert Config(**config.in_use()).in_use() == dataclasses.replace(config).in_use() == config.in_use()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gae_lambda": 0.9}, "gae_lambda is a setting of PPO"),
        ({"against": "easy,expert"}, "'expert' searches"),
    ],
)
def test_what_playouts_cannot_use_is_refused(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", method="playouts", **settings)
    assert not (tmp_path / "run").exists()


def test_the_anchor_is_the_first_policy_through_a_resume(tmp_path, threads):
    train(tmp_path, init="hard-v2", steps=1, tables=16, workers=1, eval_matches=8, learning_rate=0.1)
    state = Run(train(tmp_path, resume=True, steps=2000)).read_state()
    first = fresh_start({"init": "hard-v2"})[1].weights
    assert np.array_equal(threads.tasks[-1].anchor["stem.weight"], first["stem.weight"])
    assert not np.allclose(state.weights["stem.weight"], first["stem.weight"], atol=1e-4)
    assert np.array_equal(state.weights["critic.0.weight"], first["critic.0.weight"])


class Reading(OptionScorer):
    def forward(self, position, options, habits):
        return super().forward(position, options) + habits.flatten(1).mean(1, keepdim=True)


@pytest.mark.parametrize("network", [SMALL, {"model": Reading}], ids=["ours", "own"])
def test_a_turn_from_which_no_decision_is_kept_does_no_harm(network, monkeypatch):
    monkeypatch.setattr(playouts, "LATE", 1)
    config, state = fresh_start({"method": "playouts", "against": "easy", "tables": 16} | network)
    change = Learner(config, (0,)).iterate(Task(state.weights, 0, anchor=state.anchor)).change
    assert all(np.isfinite(each).all() for each in change.values()) and any(map(np.any, change.values()))
