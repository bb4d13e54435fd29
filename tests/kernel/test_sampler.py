"""Sampled deals: each replays legally, and all that could be are equally likely."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest
import reference
from playing import RULE_SETS, SUITS_DEAL, game_after, long_in_spades, positions, random_rules, same

from callbreak_env import Game, View
from callbreak_env.cards import members
from callbreak_env.observations.vector import AT
from callbreak_env.policy.beliefs import shipped_beliefs
from callbreak_env.search.deals import believed_deals, likely_deals


def replays(rules, tricks, hands):
    """Whether the reference allows the deal and every card of `tricks`, had each seat also held `hands`."""
    hands = [set(hand) for hand in hands]
    for seat, card in itertools.chain(*tricks):
        hands[seat].add(card)
    if list(map(len, hands)) != [13] * 4 or len(set.union(*hands)) != 52 or reference.thrown_in(rules, hands):
        return False
    for number, trick in enumerate(tricks):
        for n, (seat, card) in enumerate(trick):
            before = [play.card for play in trick[:n]]
            if card not in reference.legal_cards(rules, hands[seat], before, first_trick=number == 0):
                return False
            hands[seat].remove(card)
    return True


def as_hands(held):
    return tuple(tuple(np.flatnonzero(cards).tolist()) for cards in held)


@pytest.mark.parametrize("rules", RULE_SETS, ids=str)
def test_every_sampled_deal_replays_legally(rules):
    for step, game in enumerate(positions(Game(rules, seed=1), seed=len(str(rules)))):
        seat = step // 2 % 4
        view, obs = game.view(seat), game.observe(seat)
        for hands in map(as_hands, view.sample_hands(3, seed=step)):
            assert hands[0] == view.hand
            assert replays(rules, (*view.tricks, view.trick), hands)
        for twin, viewer in ((game.redeal(seat, step), seat), (Game.from_view(view, step), 0)):
            assert same(twin.observe(viewer), obs)
            assert replays(rules, (*twin.tricks, twin.trick), twin.hands)


@pytest.mark.parametrize("seed", range(1, 17))
def test_every_way_of_guessing_a_deal_keeps_to_all_the_rules(seed):
    """The other seats are short of spades, so that most deals from a plain shuffle would be thrown in."""
    rules = random_rules(seed, rounds=1, tiebreak="shared")
    for step, game in enumerate(positions(Game(rules, seed=0, hands=long_in_spades(seed)), seed)):
        if game.over:
            break
        view, state = game.view(game.turn), game.mover_view().state
        for hands in map(as_hands, view.sample_hands(3, seed=step)):
            assert replays(rules, (*view.tricks, view.trick), hands)
        believed = believed_deals(state, shipped_beliefs().weigh(game.mover_view()), 3, step)[0]["hand"]
        likely, twin = likely_deals(state, 0, 3, step), game.redeal(game.turn, step)
        for hands in (twin.hands, *(tuple(map(members, row)) for row in (*believed, *likely["hand"]))):
            assert hands[game.turn] == view.hand
            assert replays(rules, (*game.tricks, game.trick), hands)
        calls = {*twin.calls, *Game.from_view(view, step).calls, *likely["calls"].flat} - {0, None}
        assert calls <= set(range(rules.min_call, rules.max_call + 1))


def test_a_spade_that_opens_the_round_shows_a_hand_of_spades():
    game = Game("no_spade_opening", hands=SUITS_DEAL, dealer=2, seed=0)
    for action in (52, 52, 52, 52, 39):
        game.step(action)
    assert game.view(0).sample_hands(20, seed=0)[:, 3, 40:].all()


def every_deal(view):
    played = collections.Counter(seat for seat, _ in itertools.chain(*view.tricks, view.trick))
    for first in itertools.combinations(view.unseen, 13 - played[1]):
        rest = [card for card in view.unseen if card not in first]
        for second in itertools.combinations(rest, 13 - played[2]):
            hands = (view.hand, first, second, tuple(card for card in rest if card not in second))
            if replays(view.rules, (*view.tricks, view.trick), hands):
                yield hands


@pytest.mark.parametrize("rules", [rules for rules in RULE_SETS if not rules.hidden_calls], ids=str)
def test_frequencies_match_enumeration(rules):
    chi_square = freedom = 0
    for seed in range(6):
        game = game_after(45 + seed % 3, rules, seed)
        view = game.view(game.turn)
        deals = set(every_deal(view))
        held = view.sample_hands(100 * len(deals), seed)
        boards, counts = np.unique(held @ (1 << np.arange(52)), axis=0, return_counts=True)
        assert {tuple(map(members, row)) for row in boards} == deals
        chi_square += ((counts - 100) ** 2 / 100).sum()
        freedom += len(deals) - 1
    assert freedom > 20
    assert abs(chi_square - freedom) < 4 * np.sqrt(2 * freedom)


@pytest.mark.parametrize(
    ("redeal", "count"), [("never", 20), ("no_spade", 12), ("no_face", 16), ("either", 12)]
)
def test_frequencies_match_enumeration_where_redeal_rules_deals_out(redeal, count):
    """Seats 0 and 1 ruff each other's leads for ten tricks. Then JS, QS and four low hearts lie with seats 2
    and 3. Neither has played a spade, and seat 2 has played no face card."""
    hands = [
        "2S 3S 4S 5S 6S 7S 8C 9C TC JC QC KC AC",
        "8S 9S TS KS AS 7D 8D 9D TD JD QD KD AD",
        "JS 2C 3C 4C 2D 3D 4D 2H 3H 4H 5H 6H 7H",
        "QS 5C 6C 7C 5D 6D 8H 9H TH JH QH KH AH",
    ]
    game = Game(f"redeal={redeal}", hands=hands, dealer=3, seed=0)
    for _ in range(44):
        legal, ruffs = game.legal_actions(), game.turn < 2 and game.trick
        game.step(legal[0] if game.calling else max(card for card in legal if ruffs or card < 39))
    view = game.view(0)
    deals = set(every_deal(view))
    boards, counts = np.unique(
        view.sample_hands(1000 * count, seed=0) @ (1 << np.arange(52)), axis=0, return_counts=True
    )
    assert len(deals) == count
    assert {tuple(map(members, row)) for row in boards} == deals
    assert abs(counts - 1000).max() < 4 * np.sqrt(1000)


def test_redeal_draws_as_sample_hands_does():
    game = game_after(47, "must_win", seed=2)
    deals = set(every_deal(game.view(0)))
    counts = collections.Counter(game.redeal(0, seed).hands for seed in range(60 * len(deals)))
    assert len(deals) > 3
    assert set(counts) == deals
    assert all(abs(count - 60) < 4 * np.sqrt(60) for count in counts.values())


def test_before_any_play_each_card_is_anywhere_alike():
    view = Game(seed=0).view(0)
    shares = view.sample_hands(30_000, seed=0).mean(axis=0)[1:, view.unseen]
    assert abs(shares - 1 / 3).max() < 0.012


def test_a_redeal_keeps_nothing_that_the_seat_has_not_seen():
    first = Game("hidden_calls,rounds=2", seed=0, dealer=3, hands=[Game(seed=5).hands] * 2)
    second = Game("hidden_calls,rounds=2", seed=1, dealer=3, hands=first.redeal(2, seed=0).hands)
    for game, call in ((first, 52), (second, 64)):
        game.step(call)
    before = first.hands
    stories = [
        [(now.hands, now.calls) for now in positions(game.redeal(2, seed=np.array(9)))]
        for game in (first, second)
    ]
    assert stories[0] == stories[1]
    assert first.hands == before != second.hands


def test_a_game_from_a_view_plays_to_the_same_end():
    game = game_after(56 + 20, "rounds=3,direction=anticlockwise")
    twin = Game.from_view(game.view(1), seed=0)
    assert sum(1 for _ in positions(twin)) == 36 + 56 + 1
    gained = np.sum([past.points for past in twin.history], axis=0)
    assert np.allclose(twin.totals, gained + game.view(1).totals)


def test_a_history_that_breaks_the_forcing_rules_still_gets_a_deal():
    game = game_after(44, seed=0)
    vector = game.observe(0)["observation"]
    vector[AT.rules : AT.rules + 3] = 1
    view = View.from_observation(vector)
    assert not list(every_deal(view))
    unforced = dataclasses.replace(view.rules, must_win=False, must_trump=False)
    for hands in map(as_hands, view.sample_hands(20, seed=0)):
        assert replays(unforced, (*view.tricks, view.trick), hands)


def test_samples_follow_the_seed():
    view = game_after(10).view(0)
    assert same(view.sample_hands(5, seed=1), view.sample_hands(9, seed=1)[:5])
    assert not same(view.sample_hands(5, seed=1), view.sample_hands(5, seed=2))


@pytest.mark.parametrize("count", [0, 1.5, 10**9])
def test_a_bad_count(count):
    with pytest.raises(ValueError, match="count must be a whole number from 1 to"):
        Game().view(0).sample_hands(count)
