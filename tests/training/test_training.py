"""The learner's parts, and that it learns."""

import threading

import numpy as np
import pytest
import torch

from callbreak_env import BatchEnv, Rules, evaluate, make_bot
from callbreak_env.bots.built_in import RuleBot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.integrations.torch import load_network
from callbreak_env.policy.checkpoint import Checkpoint, shipped
from callbreak_env.policy.network import NO_OPTION, softmax
from callbreak_env.policy.policy import Policy
from callbreak_env.policy.reward import WIN, chance_to_win, reward
from callbreak_training import Config
from callbreak_training.constants import EVALUATION_SEED
from callbreak_training.decisions import minibatches
from callbreak_training.method import Schedule, Stopwatch
from callbreak_training.model import Device, Model, architecture_of, first_weights
from callbreak_training.opponents import Wild
from callbreak_training.optimiser import muon_step
from callbreak_training.own_network import OwnNetwork
from callbreak_training.run import State, Task
from callbreak_training.simulation.all_hands import lambda_returns
from callbreak_training.simulation.tables import ENDINGS, TrainingTables
from callbreak_training.workers import Learner, Update, WorkerPool

SMALL = {"width": 32, "depth": 1, "scorer": 16, "critic": 32, "tables": 64, "minibatch": 512}


def a_round(learner):
    learner.opponents.seat(learner.tables, np.random.default_rng(0), first_weights(learner.config))
    return learner.collect(Stopwatch())


def test_the_policy_that_trains_is_the_one_that_plays():
    checkpoint = Checkpoint.load(shipped("hard"))
    critic = len(checkpoint.weights["critic.0.bias"])
    weight = checkpoint.setting("last_call_weight")
    model = Model(Config(**vars(checkpoint.architecture), critic=critic, last_call_weight=weight))
    model.load_state_dict({name: torch.tensor(array) for name, array in checkpoint.weights.items()})
    env, bot = BatchEnv(64, "must_win,rounds=2", history=True), make_bot("hard")
    now, device, ruled_out = env.reset(seed=0), Device("cpu"), np.zeros(2)
    device.dtype = torch.float32
    for _ in range(112):
        views = Views.from_observation(now.obs)
        with torch.no_grad():
            theirs = model.judge(model.encode(views, device))
        actions, logits, forecast = bot.network.judge(views)
        np.testing.assert_allclose(softmax(logits), theirs.logits.softmax(1), atol=1e-4)
        np.testing.assert_allclose(logits[logits > NO_OPTION], theirs.logits[logits > NO_OPTION], atol=1e-3)
        np.testing.assert_allclose(forecast, theirs.forecast.softmax(1), atol=1e-4)
        ruled_out[int(views.calling[0])] += np.sum((actions >= 0) & (logits == NO_OPTION))
        now = env.step(bot.act(now.obs))
    assert ruled_out.all()


@pytest.mark.parametrize("model", ["", lambda: load_network("hard")], ids=["ours", "own"])
def test_rollouts_obey_the_proofs_and_the_update_sees_the_same_policy(model):
    config = Config(**SMALL, rules="rounds=2", last_call_weight=0.5, model=model and OwnNetwork.of(model, 0))
    learner = Learner(config, (0,)).method
    learner.device.dtype = torch.float32
    data = a_round(learner)
    assert data.sound.gather(1, data.choices[:, None]).all() and (data.sound != (data.actions >= 0)).any()
    for part, batch in minibatches(data, 512):
        log_probs = learner.model.judge(batch).logits.log_softmax(1).gather(1, part.choices[:, None])
        torch.testing.assert_close(log_probs[:, 0], part.labels["log_probs"], atol=1e-3, rtol=0)


@pytest.mark.slow
def test_it_learns_from_random_weights():
    config = Config(width=64, depth=1, scorer=32, critic=64, tables=128, minibatch=512, rules="standard")
    learner, weights = Learner(config, (0,)), first_weights(config)

    def strength():
        return evaluate(NeuralBot(Policy(architecture_of(config), weights)), "normal", matches=400, seed=1)

    before = strength()
    for iteration in range(80):
        weights = learner.iterate(Task(weights, iteration / 80, iteration)).added_to(weights)
    after = strength()
    assert before.margin.mean < -1.5
    assert after.margin.mean > -0.4
    assert after.call.mean > 1.8


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_steps_as_pytorchs_does(shape, dtype):
    start, *gradients = torch.randn((4, *shape), generator=torch.Generator().manual_seed(0))
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    settings = {"weight_decay": 0.01, "momentum": 0.9, "ns_steps": 4, "adjust_lr_fn": "match_rms_adamw"}
    optimiser, momentum = torch.optim.Muon([theirs], lr=0.5, **settings), torch.zeros(shape)
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        muon_step(ours, momentum, 0.5, dtype)
        optimiser.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_returns_follow_each_seat_along_its_own_table():
    rows, seats = np.array([0, 1, 0]), np.array([[0, 1, 2, 3], [0, 1, 2, 3], [1, 2, 3, 0]])
    values = np.array([[9, 9, 9, 9], [7, 7, 7, 7], [10, 20, 30, 40]], np.float32)
    rewards = np.array([[1, 2, 3, 4], [5, 6, 7, 8]], np.float32)
    returns = lambda_returns(rows, seats, values, rewards, 0.5)
    assert returns.tolist() == [[20.5, 6, 11.5, 17], [5, 6, 7, 8], [2, 3, 4, 1]]


def test_the_reward_follows_the_standings():
    assert chance_to_win((0, 0, 0, 0), 2, 3) == pytest.approx(0.25)
    assert [chance_to_win((31, 31, 30, 0), seat, 0) for seat in range(4)] == pytest.approx([0.5, 0.5, 0, 0])
    assert chance_to_win((30, 0, 0, 0), 0, 1) > chance_to_win((30, 0, 0, 0), 0, 4) > 0.25
    state = Tables(1, Rules(rounds=1)).state
    state["calls"], state["won"] = (3, 4, 2, 2), (4, 3, 2, 4)
    assert reward(state[0], 0, 0.0) == pytest.approx(3.1 - (-4 + 2 + 2.2) / 3)
    assert [reward(state[0], seat, 1.0) / WIN for seat in range(4)] == pytest.approx(
        [0.75, -0.25, -0.25, -0.25]
    )


def test_minibatches_keep_each_decision_with_its_own_moves():
    learner = Learner(Config(**SMALL), (0,)).method
    data = a_round(learner)
    for part, batch in minibatches(data, 512):
        cards = part.actions.flatten()[batch.slots]
        ranks = part.moves[: len(cards), -1].float() * 6 + 6  # a move's last input is its rank
        assert torch.equal(ranks.round().long(), cards % 13)


def test_loss_and_gradients_stay_finite_with_one_legal_action():
    config = Config(**SMALL)
    learner = Learner(config, (0,)).method
    part, batch = next(minibatches(a_round(learner), 512))
    part.sound[:, 0], part.actions[:, 1:], part.choices[:], part.labels["log_probs"][:] = True, -1, 0, 0
    part.sound[:, 1:], batch = False, batch._replace(slots=batch.slots[batch.slots % 13 == 0])
    with learner.device.autocast():
        loss, log = learner.loss(part, batch, Schedule.at(config, 0.5))
    loss.backward()
    assert loss.isfinite()
    assert log["entropy"] == 0
    assert all(parameter.grad.isfinite().all() for parameter in learner.model.parameters())


def test_a_slow_worker_holds_up_nobody_and_its_report_still_counts():
    gates = [threading.Semaphore(0), threading.Semaphore(3)]

    class Gated:
        def __init__(self, learner):
            self.place = learner.place

        def __call__(self, task):
            assert gates[self.place].acquire(timeout=30)
            return Update({}, {"place": self.place, "progress": task.progress}, {})

        def stop(self):
            gates[self.place].release()

    pool, state = WorkerPool(Gated, Config(workers=2)), State({}, tasks={0: Task({}, 0.1, 0)})
    for progress in (0.1, 0.2, 0.3):
        state.tasks[1] = Task({}, progress, 1)
        assert pool.next_update(state)[1].metrics == {"place": 1, "progress": progress}
    gates[0].release()
    assert pool.next_update(state)[1].metrics == {"place": 0, "progress": 0.1}
    pool.close()


@pytest.mark.parametrize(("first", "last"), [(0, 0), (0, 0.1), (0.1, 0)])
def test_playouts_are_made_only_for_a_run_that_uses_them(first, last):
    learner = Learner(Config(**SMALL, guidance=first, final_guidance=last), (0,)).method
    assert a_round(learner).labels["guidance"].any() == bool(first or last)


def test_a_calls_advantage_comes_from_the_rounds_reward_and_not_from_later_values():
    learner = Learner(Config(**SMALL, gae_lambda=0, variety=0), (0,)).method
    learner.model.critic[4].weight.data[:] = learner.model.critic[4].bias.data[:] = 0
    data = a_round(learner)
    by_seat = data.labels["advantages"][data.actions[:, 0] > 51].view(4, 64)
    assert by_seat.abs().mean() > 0.5 and by_seat.sum(0).abs().max() < 1e-4  # margins add up to 0


@pytest.mark.parametrize(("rounds_played", "weight"), [(1, 0.2), (2, 0.9), (3, 0.9)])
def test_only_a_last_rounds_call_is_paid_by_the_last_call_weight(rounds_played, weight):
    config = Config(tables=16, rules="rounds=3", match_weight=0.2, last_call_weight=0.9)
    tables = TrainingTables(config, np.random.default_rng(0))
    tables.state["round"], tables.state["calls"], tables.state["won"] = (
        rounds_played,
        (3, 4, 2, 2),
        (4, 3, 2, 4),
    )
    rewards, hindsight = tables.rewards(), tables.hindsight()
    assert rewards[0, 0] == pytest.approx(reward(tables.state[0], 0, 0.2))
    assert hindsight[0, 0, 3 - 1] == pytest.approx(reward(tables.state[0], 0, weight))


@pytest.mark.parametrize(
    ("settings", "share"),
    [({"last_call_weight": 0.5}, ENDINGS), ({}, 0), ({"last_call_weight": 0.5, "against": "easy"}, 0)],
)
def test_close_endings_are_dealt_where_self_play_trains_the_last_call(settings, share):
    tables = TrainingTables(Config(tables=1000, rules="rounds=2", **settings), np.random.default_rng(0))
    tables.state["round"], tables.state["totals"], hands = 1, (0, 300, 600, 900), tables.state["hand"].copy()
    for _ in range(56):
        tables.play(rule_moves(tables.views()))
    tables.next_round()
    again = tables.round == 2
    assert again.mean() == pytest.approx(share, abs=0.05) and not tables.round[~again].any()
    assert (np.ptp(tables.state["totals"], axis=1) < 90).all() and (tables.state["hand"] != hands).all()
    assert (tables.history["finished"] == again).all()


def test_rare_hands_turn_up_in_whole_deals_that_the_rules_would_keep():
    tables, hands = TrainingTables(Config(tables=2000, rules="redeal=no_spade"), np.random.default_rng(0)), []
    for _ in range(3):
        tables.next_round()
        hands.append(tables.state["hand"].copy())
    spades = np.bitwise_count((hands := np.concatenate(hands)) >> 39)
    assert (np.bitwise_count(hands) == 13).all() and (hands.sum(axis=1) == 2**52 - 1).all()
    assert spades.min() == 1 and np.mean(spades.max(axis=1) >= 8) > 0.004  # fair deals give under 0.002


def test_the_wild_player_makes_every_call_and_only_legal_moves():
    env, wild, normal = BatchEnv(1000, "must_win"), Wild(np.random.default_rng(0)), make_bot("normal")
    now, unusual = env.reset(seed=0), []
    assert set(wild.act(now.obs) - 51) == set(range(1, 14))
    for _ in range(56):
        actions = wild.act(now.obs)
        assert now.obs["action_mask"][np.arange(1000), actions].all()
        unusual.append(np.mean(actions != normal.act(now.obs)))
        now = env.step(actions)
    assert np.mean(unusual[:4]) > 0.3 > 0.1 > np.mean(unusual[4:]) > 0.01


def test_against_seats_one_learner_at_each_table():
    learner = Learner(Config(**SMALL, against="easy"), (0,)).method
    calls = a_round(learner).actions[:, 0] > 51
    assert ((learner.tables.players == 0).sum(axis=1) == 1).all()
    assert calls.sum() == 64


class CallsNine(RuleBot):
    def __init__(self):
        super().__init__(careful=True)

    def act(self, obs):
        return np.where(obs["action_mask"][..., 60], 60, super().act(obs))[()]


def test_an_opponent_with_its_own_act_is_obeyed():
    config = Config(tables=16, rules="standard", against=f"{__name__}:CallsNine")
    data = a_round(Learner(config, (0,)).method)
    assert data.positions[-1, 175] == (9 - 3) / 2  # the next seat's call


@pytest.mark.parametrize("seed", [0, 1, EVALUATION_SEED])
def test_no_table_trains_on_the_deals_of_the_evaluation(seed):
    evaluated = Tables(200, Rules())
    evaluated.reset(EVALUATION_SEED)
    trained_on = Learner(Config(**SMALL, seed=seed), (0,)).method.tables
    assert not np.intersect1d(evaluated.state["hand"], trained_on.state["hand"]).size


def test_mixed_tables_cover_every_switch_and_several_lengths():
    tables = Learner(Config(**{**SMALL, "tables": 512}), (0,)).method.tables.state
    for switch in ("must_beat", "must_win", "must_trump", "hidden_calls"):
        assert 0.1 < tables[switch].mean() < 0.6
    for rule in ("min_call", "trump_to_win", "no_spade_opening", "overtricks", "big_call_score", "redeal"):
        assert 0.05 < np.mean(tables[rule] != np.median(tables[rule])) < 0.25
    assert len(set(tables["rounds"])) > 5
    assert (Learner(Config(**SMALL, rules="tournament"), (0,)).method.tables.state["must_win"] == 1).all()
