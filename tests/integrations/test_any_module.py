"""Modules as people write them, in `TorchBot` and `export_onnx`; and networks that have diverged."""

import random

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

from callbreak_env import BatchEnv, Game, advise, evaluate, make_bot
from callbreak_env.arena import BotError
from callbreak_env.integrations.torch import OptionScorer, TorchBot, export_onnx, mlp

OBS = BatchEnv(40).reset(seed=0).obs


class ActorCritic(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor, self.critic = mlp(65), mlp(1)

    def forward(self, vectors):
        self.value = self.critic(vectors)
        self.kept = {"logits": [logits := self.actor(vectors)]}
        return logits


class Squeezes(nn.Sequential):
    def forward(self, vectors):
        return super().forward(vectors).squeeze()


MODULES = {
    "keeps its value": ActorCritic,
    "weight_norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(328, 65)),
    "the older weight_norm": lambda: nn.utils.weight_norm(nn.Linear(328, 65)),
    "a bare squeeze": lambda: Squeezes(mlp(65)),
    "bfloat16": lambda: mlp(65).bfloat16(),
    "half": lambda: mlp(65).half(),
    "double": lambda: mlp(65).double(),
}


def after_a_training_pass(kind):
    torch.manual_seed(0)
    module = MODULES[kind]()
    logits = module(torch.tensor(OBS["observation"]).to(next(module.parameters()).dtype))
    logits.sum().backward()
    return module, np.where(OBS["action_mask"], logits.detach().double(), -np.inf)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", MODULES)
def test_the_bot_is_a_frozen_copy_that_a_worker_can_have(kind):
    module, logits = after_a_training_pass(kind)
    bot = TorchBot(module)
    for weights in module.parameters():
        nn.init.ones_(weights)
    module(torch.zeros(2, 328, dtype=weights.dtype))
    for each in (bot, cloudpickle.loads(cloudpickle.dumps(bot))):
        assert each.act(OBS).tolist() == logits.argmax(axis=1).tolist()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", [kind for kind in MODULES if kind not in ("half", "double")])
def test_the_file_plays_as_the_module_does_and_no_generator_moves(kind, tmp_path):
    def states():
        return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()

    (module, logits), before = after_a_training_pass(kind), states()
    export_onnx(module, tmp_path / "mine.onnx")
    assert states() == before
    bot = make_bot(tmp_path / "mine.onnx")
    alone = [bot.act({key: rows[row] for key, rows in OBS.items()}) for row in range(len(logits))]
    assert alone == bot.act(OBS).tolist()
    assert logits[range(40), alone] == pytest.approx(logits.max(axis=1), abs=2e-3 * (kind == "bfloat16"))


def always(rating):
    return TorchBot(lambda vectors: torch.full((len(vectors), 65), rating))


@pytest.mark.parametrize(("rating", "word"), [(np.nan, "NaN"), (np.inf, "infinite"), (-np.inf, "infinite")])
def test_ratings_that_are_not_finite_are_a_bot_error_wherever_it_sits(rating, word):
    bot = always(rating)
    for play in (
        lambda: bot.act(OBS),
        lambda: advise("KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D", bot=bot),
        lambda: gymnasium.make("CallBreak-v0", opponents=bot, seat=0).reset(seed=0, options={"dealer": 0}),
        lambda: gymnasium.make_vec("CallBreak-v0", 8, opponents=bot).reset(seed=0),
        lambda: evaluate(bot, matches=4),
    ):
        with pytest.raises(BotError, match=word):
            play()


def test_one_nan_among_the_options_is_enough():
    scorer = OptionScorer()
    bot = TorchBot(lambda *view: scorer(*view).index_fill(1, torch.tensor(5), torch.nan), "options")
    with pytest.raises(BotError, match="NaN"):
        bot.act(OBS)


def test_a_network_may_rule_out_some_legal_moves_and_say_anything_of_the_illegal_ones():
    ratings = torch.tensor([torch.nan] * 52 + [-torch.inf] * 12 + [-1e30])
    assert TorchBot(lambda vectors: ratings[None]).act(Game(seed=0, dealer=3).observe(0)) == 64
