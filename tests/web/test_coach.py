"""The browser's coach against Python's costs, and its reasons against the plain rules."""

import re

import pytest
from browsing import played
from coaching import (
    FACTS,
    FINDINGS,
    Position,
    careless_round,
    coached,
    forms_of,
    reasons_in,
    would_do_for_the_other,
)

from callbreak_env import make_bot
from callbreak_env.cards import action_name, call_action, parse_card, parse_cards
from callbreak_env.coach.advice import advice_at
from callbreak_env.records.record import from_fields


@pytest.fixture(scope="module")
def rounds(files, tmp_path_factory):
    """Every fifth is left unfinished."""
    jobs = [(careless_round(number, 56 if number % 5 else 30), number % 4) for number in range(24)]
    rare = (1294, 1333, 1394, 1523, 1556, 1626)  # for their rare sentences and costly mistakes
    jobs += [(careless_round(number), number % 4) for number in rare]
    coachings = coached(tmp_path_factory.mktemp("coach"), files, jobs, every_pair=True)
    return [(record, coaching) for (record, _), coaching in zip(jobs, coachings, strict=True)]


def test_a_review_has_the_costs_that_python_finds_from_the_seats_view_alone(rounds):
    hard, costs = make_bot("hard"), []
    for record, coaching in rounds:
        mistakes = {mistake["step"]: mistake for mistake in coaching["mistakes"]}
        for hint in coaching["hints"]:
            game, played = record.game(hint["step"]), record.actions[0][hint["step"]]
            advice = advice_at(game.mover_view(), hard, costs=True)
            if advice.action != advice.legal[game.legal_actions().index(hint["action"])]:
                continue  # the browser's weights are rounded, which can turn a near tie
            costs.append(advice.costs[game.legal_actions().index(played)] / record.rules.score_scale)
            mistake = mistakes.get(hint["step"], {"cost": 0, "played": played, "better": hint["action"]})
            where = f"{action_name(played)} in {game}"
            assert mistake["cost"] == pytest.approx(costs[-1], abs=1e-9), where
            assert (mistake["played"], mistake["better"]) == (played, hint["action"]), where
    assert len(costs) > 300 and sum(cost > 0 for cost in costs) > 8


def test_the_costliest_come_first_and_none_is_slight(rounds):
    reviews = [[mistake["cost"] for mistake in coaching["mistakes"]] for _, coaching in rounds]
    assert any(len(set(costs)) > 1 for costs in reviews)
    for costs in reviews:
        assert costs == sorted(costs, reverse=True) and all(cost >= 0.15 for cost in costs)


def test_every_sentence_is_true_and_no_fact_would_do_for_the_other_card(rounds):
    seen = set()
    for record, coaching in rounds:
        for reason in reasons_in(coaching):
            seen.update(forms := forms_of(record, *reason))
            where = (reason, record.game(reason[0]))
            assert None not in forms and not would_do_for_the_other(record, *reason), where
            assert re.fullmatch(r"([A-Z][^.]*(\.\d[^.]*)*\. ?)+", reason[1]), where
    assert seen >= {*FACTS, *FINDINGS}


def test_a_hint_fits_the_table_and_answers_why_not_a_lower_card(rounds):
    weighed = 0
    for record, coaching in rounds:
        for hint in coaching["hints"]:
            position, card = Position(record, hint["step"]), hint["action"]
            assert len(hint["reason"]) <= 160
            if card < 52 and not position.none_lower(card):
                weighed += 1
                assert position.keeps(hint["other"], card), hint
    assert weighed > 20


def test_a_costly_mistake_is_told_where_the_points_went(rounds):
    costly = [
        forms_of(record, one["step"], one["reason"], one["better"], one["played"])
        for record, coaching in rounds
        for one in coaching["mistakes"]
        if one["cost"] >= 1
    ]
    assert len(costly) > 3 and all(FINDINGS.keys() & forms for forms in costly)


# Kiran leads the jack of hearts, Maya covers it, and you hold the ace, king, 10 and 8.
HANDS = ["J62.AKT8.Q73.942", "AT5.643.AJ92.KJ7", "K94.J92.K85.AT63", "Q873.Q75.T64.Q85"]
MOVES = [*map(call_action, (2, 4, 3, 1)), *parse_cards("2C 7C AC 5C JH QH")]
EIGHT, TEN, KING = parse_cards("8H TH KH")


def test_a_card_that_ducks_is_told_of_the_one_that_wins_and_a_low_call_of_its_worth(files, tmp_path):
    moves = [call_action(1), *MOVES[1:]]
    jobs = [(from_fields(played(11, hands=HANDS, first=[*first, EIGHT])), 0) for first in (MOVES, moves)]
    ducked, low = (
        {one["step"]: one["reason"] for one in each["mistakes"]} for each in coached(tmp_path, files, jobs)
    )
    assert ducked[10].startswith("The king beats the queen, and wins the trick")
    assert re.match(
        r"In the playouts, your call of 1 scores 1\.\d on average, and a call of 2 scores", low[0]
    )


@pytest.mark.parametrize(
    ("reason", "advised", "other"),
    [
        ("The 8 of hearts is the highest heart left, and is wasted on this trick.", KING, EIGHT),
        ("The king beats the queen, and wins the trick.", KING, EIGHT),  # Pasang may trump
        ("The king beats the jack, and wins the trick unless it is trumped.", KING, EIGHT),
        ("The king beats the queen, and wins the trick unless it is trumped.", KING, parse_card("AH")),
        ("The 10 is your cheapest card that beats the queen, and keeps the king for later.", TEN, KING),
        ("Neither card beats the queen, so give up the 10 and keep the 8.", TEN, EIGHT),
        ("The ace is still out and could beat the king, so keep it back and play the 8.", EIGHT, KING),
        ("Pasang is out of hearts and may trump, so risk the 8 and not the king.", EIGHT, KING),
        ("The choice between the king and the 8 is close.", KING, EIGHT),
        (
            "In the playouts, you make your call 99% of the time after the king, and 1% after the 8.",
            KING,
            EIGHT,
        ),
    ],
)
def test_the_reader_finds_a_false_sentence(reason, advised, other):
    record = from_fields(played(10, hands=HANDS, first=MOVES))
    true = "The king beats the queen, and wins the trick unless it is trumped. The 8 cannot win."
    assert None not in forms_of(record, 10, true, KING, EIGHT)
    assert forms_of(record, 10, reason, advised, other) == [None]
