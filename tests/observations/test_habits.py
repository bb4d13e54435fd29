"""The habits, against a slow, plain count of the same things."""

import re
from pathlib import Path

import numpy as np
import pytest
from playing import random_rules

from callbreak_env import Game, make_bot
from callbreak_env.bots.built_in import VariedBot
from callbreak_env.game.views import blank_rows
from callbreak_env.kernel.table import play
from callbreak_env.kernel.worth import expected_tricks
from callbreak_env.observations.habits import HABIT_LAYOUT, HABIT_SIZE, TALLIES, tally_round, write_habits

USUAL = {field.name: -field.low / 4 for field in HABIT_LAYOUT[:-1]}


def chances_in(view, card, careful):
    """Whether the mover took each chance that it had. Touching cards count as the lowest of them."""
    best = max(
        view.trick,
        key=lambda p: (p.card >= 39, p.card // 13 == view.trick[0].card // 13, p.card),
        default=None,
    )
    live = {*view.hand, *view.unseen, *([best.card] if best else [])}

    def option(card):
        lower = max((other for other in live if other < card and other // 13 == card // 13), default=None)
        return option(lower) if lower in view.legal_actions else card

    def in_suit(cards, suit):
        return sorted(each for each in cards if each // 13 == suit)

    def is_best(card):
        return all(other < card for other in in_suit(view.unseen, card // 13))

    card, options = option(card), sorted(set(map(option, view.legal_actions)))
    if len(options) == 1:
        return {}
    mine, is_spade = in_suit(options, card // 13), card >= 39
    winners = [c for c in options if best and c > best.card and (c >= 39 or c // 13 == best.card // 13)]
    found = {"middle_cards": (len(mine) > 2, card not in (mine[0], mine[-1], *winners[:1]))}
    if not best:
        masters = [c for c in options if c < 39 and is_best(c) and c == in_suit(options, c // 13)[-1]]
        early, mixed = len(view.hand) > 7, options[0] < 39 <= options[-1]
        found |= {
            "careful_leads": (True, card == option(careful)),
            "cashes": (early and masters, card in masters),
            "early_trumps" if early else "late_trumps": (mixed, is_spade),
            "underleads": (len(mine) > 1 and mine[-1] in masters, card not in masters),
            "high_leads": (len(mine) > 1 and not is_best(card), card == mine[-1]),
        }
    else:
        following, last = (
            options[0] // 13 == view.trick[0].card // 13 == options[-1] // 13,
            len(view.trick) == 3,
        )
        choice, takes = 0 < len(winners) < len(options), card in winners
        likely, alike = (
            last or not following or is_best(options[-1]),
            [c for c in mine if (c in winners) == takes],
        )
        at_stake = 0 < view.calls[best.seat] - view.won[best.seat] <= len(view.hand)
        lengths = [n for suit in range(3) if (n := len(in_suit(view.hand, suit)))]
        discards = not following and not is_spade
        found |= {
            "takes_needed" if view.won[0] < view.calls[0] else "takes_extra": (choice and likely, takes),
            "sinks" if at_stake else "robs": (choice, takes),
            "overspends": (len(alike) > 1 and not (takes and following), card != alike[0]),
            "high_follows": (winners and not likely, card == options[-1]),
            "risky_ruffs": (choice and not following and not last, takes),
            "best_discards": (discards, is_best(card)),
            "long_discards": (
                discards and len(set(lengths)) > 1,
                len(in_suit(view.hand, card // 13)) == max(lengths, default=0),
            ),
        }
    return {name: taken for name, (chance, taken) in found.items() if chance}


def one_round(rules, seed, bot):
    """The finished row, and by seat and habit, a list of whether each chance was taken."""
    game, normal = Game(rules, seed=seed), make_bot("normal")
    rows, noted, hands = (
        game._tables.state.copy(),
        [{name: [] for name in USUAL} for _ in range(4)],
        game.hands,
    )
    for _ in range(56):
        obs = game.observe(game.turn)
        action = bot.act(obs)
        if not game.calling:
            for name, taken in chances_in(game.view(game.turn), action, normal.act(obs)).items():
                noted[game.turn][name].append(taken)
        play(rows[0], action)
        game.step(action)
    for seat, hand in enumerate(hands):
        call, worth = rows["calls"][0, seat], expected_tricks(sum(1 << card for card in hand))
        noted[seat]["bold_calls"] = [np.clip((call - worth + 1.4) / 2, 0, 1)]
        noted[seat]["calls_made"] = [rows["won"][0, seat] >= call]
    return rows, noted


def habits_after(rounds):
    tallies, habits = np.zeros((4, TALLIES), np.float32), np.full((4, HABIT_SIZE), np.nan, np.float32)
    for rows in rounds:
        tally_round(rows[0], blank_rows(random_rules(99))[0], tallies)
    write_habits(tallies, habits)
    return habits


def test_before_any_round_all_are_0():
    assert not habits_after([]).any()


@pytest.mark.parametrize("seed", range(20))
def test_two_rounds_give_what_a_plain_count_does(seed):
    bots = make_bot("random", seed), VariedBot(seed)
    (first, older), (second, newer) = (
        one_round(random_rules(seed), seed + n, bot) for n, bot in enumerate(bots)
    )
    for seat, habits in enumerate(habits_after([first, second])):
        expected = {}
        for name, usual in USUAL.items():
            taken, chances = (
                2 / 3 * count(older[seat][name]) + count(newer[seat][name]) for count in (sum, len)
            )
            expected[name] = 4 * (taken - usual * chances) / (chances + 2)
        named = {field.name: value for field, value in zip(HABIT_LAYOUT, habits, strict=True)}
        assert named == pytest.approx(expected | {"evidence": 5 / 9}, abs=1e-5)


def test_the_longest_match_stays_within_the_bounds():
    low, high = np.array([(field.low, field.high) for field in HABIT_LAYOUT], np.float32).T
    for seed, bot in enumerate(("random", "normal", "easy")):
        habits = habits_after([one_round("standard", seed, make_bot(bot, 0))[0]] * 110)
        assert ((low <= habits) & (habits <= high)).all()


def test_a_card_that_breaks_a_forcing_rule_is_no_choice():
    rows, _ = one_round("standard", 0, make_bot("random", 0))
    free = habits_after([rows])
    rows["must_win"] = rows["must_beat"] = rows["must_trump"] = 1
    forced, column = habits_after([rows]), list(USUAL).index("risky_ruffs")
    assert free[:, column].any() and not forced[:, column].any()


def test_the_manual_lists_the_frozen_columns():
    page = (Path(__file__).parents[2] / "docs" / "history.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", page, re.MULTILINE)
    assert [(name, float(usual)) for name, usual in listed] == list(USUAL.items())
