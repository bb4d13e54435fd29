"""The belief network: its clues, its deals, and that it has learned."""

import itertools
from collections import Counter

import numpy as np
import pytest
import safetensors.numpy

from callbreak_env import BatchEnv, make_bot
from callbreak_env.game.views import Views
from callbreak_env.kernel.sampler import sample_hands
from callbreak_env.kernel.table import TABLE, play
from callbreak_env.policy.beliefs import (
    CLUE,
    EASY,
    KINDS,
    LEADS,
    LOSES,
    NETWORK,
    NORMAL,
    TAKES,
    VARIED,
    Beliefs,
    clues_of,
    shipped_beliefs,
    unseen_cards,
)
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.search.deals import believed_deals
from callbreak_env.search.playouts import Playouts


def cards(*numbers):
    return sum(1 << number for number in numbers)


def tables_at(step, count, bot="hard"):
    env, bot = BatchEnv(count, history=True), make_bot(bot, 0)
    now = env.reset(seed=3)
    for _ in range(step):
        now = env.step(bot.act(now.obs))
    return Playouts(env._tables.state, np.zeros((count, 4), np.int64), 0.0, env._tables.history)


def deal(view, count, beliefs=None):
    return believed_deals(view.state, (beliefs or shipped_beliefs()).weigh(view), count, 7)


def squared_error(hands, table):
    held, truth = (each[..., None] >> np.arange(52) & 1 for each in (hands, table["hand"]))
    return ((held.mean(axis=0) - truth) ** 2).sum()


def each_view(tables):
    return [(tables.state[row], tables.views(np.array([row]))) for row in range(len(tables))]


def test_each_play_is_counted_against_the_cards_that_it_bears_on():
    """Seat 3 is in turn after the six, the four and the ten of one suit, and holds none of it."""
    tables = np.zeros(1, TABLE)
    tables["step"], tables["direction"] = 4, 1
    for card in (4, 2, 8):
        play(tables[0], card)
    clues, order = clues_of(tables, 0)[0], unseen_cards(tables[0])

    def counted(place, way):
        return [sorted(order[clues[:, place, CLUE.plays + 6 * way + kind] > 0]) for kind in range(6)]

    assert counted(0, LEADS) == [[3], [0, 1], [], [5], [6, 7, 9, 10, 11, 12], []]
    assert counted(1, LOSES) == [[1], [], [0], [3], [5, 6, 7, 9, 10, 11, 12], []]
    assert counted(2, TAKES) == [[7], [5, 6], [0, 1, 3], [9], [10, 11, 12], []]
    assert sorted(order[clues[:, 0, CLUE.not_led + 1] > 0]) == [25, 38, 51]


def test_with_nothing_learned_every_possible_deal_is_equally_likely():
    weights = safetensors.numpy.load_file(shipped("beliefs"))
    blank = Beliefs({name: np.zeros_like(array) for name, array in weights.items()})
    for table, view in each_view(tables_at(48, 4)):
        others, possible = [seat for seat in range(4) if seat != table["turn"]], set()
        hidden = [card for card in range(52) if any(table["hand"][others] >> card & 1)]
        for order in itertools.permutations(hidden):
            hands = table["hand"].copy()
            hands[others] = cards(*order[:2]), cards(*order[2:4]), cards(*order[4:])
            if not (hands & table["lacks"]).any():
                possible.add(tuple(hands))
        counts = Counter(map(tuple, deal(view, 10_000, blank)[0]["hand"]))
        assert counts.keys() == possible
        assert np.array([*counts.values()]) / 10_000 == pytest.approx(1 / len(possible), abs=0.015)


def test_deals_turn_up_as_often_as_the_network_in_pytorch_says():
    import torch

    from callbreak_training.beliefs import BeliefNetwork
    from callbreak_training.simulation.belief_examples import examples_at

    network = BeliefNetwork()
    weights = safetensors.numpy.load_file(shipped("beliefs"))
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    for _, view in each_view(tables_at(3 * 56 + 48, 4, "easy")):
        deals, players = deal(view, 10_000)
        _, first, counts = np.unique(
            np.c_[deals["hand"], players], axis=0, return_index=True, return_counts=True
        )
        examples = examples_at(
            Playouts(deals, players, 0.0, view.history.repeat(len(deals))), first, np.arange(KINDS)
        )
        by_chance = np.take_along_axis(examples.odds, examples.holders[..., None], 2).prod((1, 2)) / KINDS**3
        np.testing.assert_allclose(
            counts / 10_000, by_chance * sum(network(examples)).exp().detach().numpy(), atol=0.015
        )


@pytest.mark.parametrize(("bot", "kind"), [("hard", NETWORK), ("normal", NORMAL), ("easy", EASY)])
def test_beliefs_place_the_cards_better_than_the_rules_alone_and_know_the_players(bot, kind):
    errors, kinds = np.zeros(2), np.zeros(KINDS)
    for table, view in each_view(tables_at(32, 60, bot)):
        uniform, (deals, players) = np.empty((100, 4), np.int64), deal(view, 100)
        sample_hands(table, table["turn"], 7, uniform)
        kinds += np.bincount(np.delete(players, table["turn"], 1).ravel(), minlength=KINDS)
        errors += squared_error(deals["hand"], table), squared_error(uniform, table)
    assert errors[0] < 0.9 * errors[1]
    assert kinds.argmax() == kind


@pytest.mark.parametrize(("bot", "kind"), [("hard", NETWORK), ("easy", EASY), ("varied", VARIED)])
def test_habits_tell_the_players_before_a_card_is_played(bot, kind):
    views = [view for _, view in each_view(tables_at(3 * 56 + 4, 30, bot))]
    read = np.mean([shipped_beliefs().weigh(view).kinds for view in views], axis=(0, 1))
    unread = np.mean(
        [shipped_beliefs().weigh(view.views(history=False)).kinds for view in views], axis=(0, 1)
    )
    assert read.argmax() == kind and read[kind] > unread[kind] + 0.15


def test_a_history_that_no_deal_fits_still_gives_whole_hands():
    view = Views.from_observation(BatchEnv(1).reset(seed=0).obs)
    view.state["lacks"] = cards(*range(52))
    hands = deal(view, 50)[0]["hand"]
    assert (np.bitwise_count(hands) == 13).all()
    assert (hands.sum(axis=1) == cards(*range(52))).all()


@pytest.mark.slow
def test_a_little_training_places_the_cards_better_than_no_beliefs(tmp_path, monkeypatch):
    from callbreak_training import beliefs

    monkeypatch.setattr(beliefs, "TABLES", 256)
    beliefs.main(tmp_path / "beliefs.safetensors", iterations=4)
    weights, errors = safetensors.numpy.load_file(tmp_path / "beliefs.safetensors"), np.zeros(2)
    trained, blank = Beliefs(weights), Beliefs({name: 0 * array for name, array in weights.items()})
    for table, view in each_view(tables_at(32, 60)):
        errors += [squared_error(deal(view, 100, each)[0]["hand"], table) for each in (trained, blank)]
    assert errors[0] < 0.99 * errors[1]
