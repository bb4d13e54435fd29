"""The rollout network: its features, its twin in PyTorch, and how like `hard` it plays."""

import numpy as np
import pytest
import safetensors.numpy
import torch
from typer import BadParameter

from callbreak_env import make_bot
from callbreak_env.game.tables import Tables
from callbreak_env.policy import rollout
from callbreak_env.policy.rollout import CARD_ROWS, POSITION_ROWS, rollout_card, scratch, shipped_rollout
from callbreak_training import rollout_network
from callbreak_training.simulation.rollout_examples import features_of


def choices(rules, player):
    """The views of a round in which there is a choice of cards, with their options."""
    tables, bot = Tables(24, rules), make_bot(player, 0)
    tables.reset(3)
    for step in range(52):
        options, counts = tables.views().options()
        if step >= 4 and len(rows := np.flatnonzero(counts > 1)):
            yield tables.views(rows), options[rows]
        tables.step(bot.decide(tables.views()))


def cards_of(views, network):
    return np.array([rollout_card(view, network, scratch()) for view in views.state])


@pytest.mark.parametrize("rules", ["standard", "must_win,must_trump,direction=anticlockwise,max_call=13"])
def test_every_feature_stays_among_its_own_rows(rules):
    """Nothing checks an index as the network runs."""
    for views, options in choices(rules, "random"):
        for features, starts in zip(features_of(views, options), (POSITION_ROWS, CARD_ROWS), strict=True):
            fields = np.searchsorted(starts, features, side="right") - 1
            assert (fields == fields[0]).all()
            assert set(fields[0]) == set(range(len(starts) - 1))


def test_the_compiled_layers_choose_as_the_plain_network_does():
    torch.manual_seed(0)
    twin = rollout_network.RolloutNetwork().half().float()
    network = rollout.Rollout(*(weights.astype(np.float32) for weights in twin.stored()))
    assert [weights.shape for weights in network] == [weights.shape for weights in shipped_rollout()]
    for views, options in choices("standard", "random"):
        logits = (
            twin(rollout_network.Examples(*features_of(views, options), options >= 0, None)).detach().numpy()
        )
        chosen = logits[options == cards_of(views, network)[:, None]]
        assert chosen == pytest.approx(logits.max(axis=1), abs=1e-6)


def test_it_mostly_plays_the_cards_of_hard_and_normal_does_not():
    hard, normal, agreed = make_bot("hard"), make_bot("normal"), []
    for views, _ in choices("standard", "hard"):
        agreed.append([cards_of(views, shipped_rollout()), normal.decide(views)] == hard.decide(views))
    by_network, by_normal = np.hstack(agreed).mean(axis=1)
    assert by_network > 0.83 > by_normal + 0.15


def test_distilling_learns_and_writes_a_file_with_its_version(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(rollout_network, "TABLES", 32)
    rollout_network.main(out := tmp_path / "rollout.safetensors", iterations=25)
    assert float(capsys.readouterr().out.split(" on ")[1].split("%")[0]) > 52
    with safetensors.safe_open(out, "np") as file:
        assert (file.metadata(), set(file.keys())) == ({"rollout": "1"}, set(rollout.Rollout._fields))
    with pytest.raises(BadParameter, match="no folder"):
        rollout_network.main(tmp_path / "none" / "rollout.safetensors")
