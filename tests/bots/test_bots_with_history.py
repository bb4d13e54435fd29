"""History reaches the bots and networks that ask for it, and no others."""

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

from callbreak_env import BatchEnv, OptionsBot, as_options, evaluate, make_bot
from callbreak_env.integrations.torch import OptionScorer, TorchBot, export_onnx, position_critic
from callbreak_env.observations import HABIT_SIZE

NORMAL = make_bot("normal")


@pytest.fixture(scope="module")
def obs():
    """The calls of a second round."""
    env = BatchEnv(30, history=True)
    now = env.reset(seed=0)
    for _ in range(57):
        now = env.step(NORMAL.act(now.obs))
    return now.obs


def without_history(obs):
    return {key: obs[key] for key in ("observation", "action_mask")}


@pytest.mark.parametrize("wants", [False, True])
@pytest.mark.parametrize("kind", ["object", "function", "options"])
def test_a_bot_is_shown_it_only_if_it_asks(kind, wants):
    seen = []

    def function(obs):
        seen.append(obs.keys() >= {"moves", "habits"} and bool(obs["habits"].any()))
        return obs["action_mask"].argmax(-1)

    class Mine:
        history, act = wants, staticmethod(function)

    function.history = wants
    bot = {"object": Mine, "function": function, "options": OptionsBot(function)}[kind]
    evaluate(bot, matches=4, rules="rounds=2")
    assert (seen[0], seen[-1]) == (False, wants)
    envs = gymnasium.make_vec("CallBreak-v0", 2, opponents=bot)
    now = envs.reset(seed=0)[0]
    assert not seen[-1]
    for _ in range(15):
        now = envs.step(now["action_mask"].argmax(1))[0]
    assert seen[-1] == wants and "habits" not in now


class ByMoves(nn.Module):
    """Calls what was called first in the round before."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(torch.eye(66)[:, 1:])

    def forward(self, vectors, *, moves):
        return self.table(moves[:, 0, 0, 1] + 1) + 0 * vectors[:, :65]


def scorer_of_habits():
    torch.manual_seed(0)
    scorer = OptionScorer(habits=True)
    nn.init.normal_(scorer.table.boldness)
    return scorer


def check_reads(bots, obs, wanted, key):
    for bot in bots:
        assert bot.history is True and len(set(wanted)) > 1 and bot.act(obs).tolist() == wanted
        assert bot.act({name: rows[3] for name, rows in obs.items()}) == wanted[3]
        with pytest.raises(ValueError, match=f"reads {key}.*history=True"):
            bot.act(without_history(obs))


@pytest.mark.slow
def test_a_network_and_its_file_get_the_moves(obs, tmp_path):
    export_onnx(ByMoves(), tmp_path / "mine.onnx")
    bots = TorchBot(ByMoves()), make_bot(tmp_path / "mine.onnx")
    check_reads(bots, obs, obs["moves"][:, 0, 0, 1].tolist(), "moves")


@pytest.mark.slow
def test_the_scorer_and_its_file_get_the_habits(obs, tmp_path):
    scorer, (view, actions) = scorer_of_habits(), as_options(obs)
    best = scorer(*(torch.tensor(view[key]) for key in ("position", "options", "habits"))).argmax(1)
    export_onnx(scorer, tmp_path / "mine.onnx", "options")
    bots = TorchBot(scorer, "options"), make_bot(tmp_path / "mine.onnx")
    check_reads(bots, obs, actions[range(30), best].tolist(), "habits")
    first, second = (evaluate(bot, matches=8, rules="rounds=2").margin for bot in bots)
    assert first == second


def test_the_scorer_takes_habits_only_when_built_for_them(obs):
    position, options = (torch.tensor(as_options(obs)[0][key]) for key in ("position", "options"))
    habits = torch.tensor(obs["habits"])
    assert not TorchBot(OptionScorer(), "options").history
    assert position_critic(habits=True)(position, habits).shape == (30, 1) and habits.shape[-1] == HABIT_SIZE
    for network, inputs in ((OptionScorer(habits=True), [options]), (position_critic(habits=True), [])):
        with pytest.raises(ValueError, match=r"given none.*history=True"):
            network(position, *inputs)
    with pytest.raises(ValueError, match="habits=True"):
        OptionScorer()(position, options, habits)
    with pytest.raises(ValueError, match="history=True"):
        OptionsBot(lambda view: np.zeros(30, int), history=True).act(without_history(obs))
