"""The browser's coach against Python's, and its reasons against the plain rules."""

import re

import numpy as np
import pytest
from browsing import played
from coaching import (
    CALLS,
    CHANGES,
    CLOSE,
    FACTS,
    FINDINGS,
    OBJECTIONS,
    STANDINGS,
    Job,
    Position,
    careless_round,
    coached,
    forms_of,
    reason_of,
    reasons_in,
    says_what_it_does,
    would_do_for_the_other,
)

from callbreak_env import make_bot
from callbreak_env.cards import call_action, parse_card, parse_cards
from callbreak_env.records.record import from_fields


@pytest.fixture(scope="module")
def rounds(files, tmp_path_factory):
    """Every fifth is left unfinished."""
    jobs = [careless_round(number, 56 if number % 5 else 30) for number in range(36)]
    return list(zip(jobs, coached(tmp_path_factory.mktemp("coach"), files, jobs, pairs_from=8), strict=True))


def test_hints_and_costs_are_those_that_python_finds_from_the_seats_view_alone(rounds):
    found, in_browser = [], []
    for job, coaching in rounds:
        coach, moves = make_bot("coach").against(job.level), job.record.moves
        costs = {mistake["step"]: mistake["cost"] for mistake in coaching["mistakes"]}
        for hint in coaching["hints"]:
            step, view = hint["step"], job.record.game(hint["step"]).mover_view()
            cost = coach.costs(view, np.array([moves[step]]))[0] if step < len(moves) else 0
            found.append((coach.decide(view)[0], cost))
            in_browser.append((hint["action"], round(job.record.rules.score_scale * costs.get(step, 0), 2)))
    assert len(found) > 300 and sum(cost > 0 for _, cost in found) > 20
    differing = [pair for pair in zip(found, in_browser, strict=True) if pair[0] != pair[1]]
    assert len(differing) <= 1, "only a rare tie in the rollout network may round the other way"


def test_a_review_advises_the_hint_and_never_charges_it_or_a_move_that_it_called_close(rounds):
    close = 0
    for job, coaching in rounds:
        mistakes = {mistake["step"]: mistake for mistake in coaching["mistakes"]}
        for hint in coaching["hints"]:
            free = [hint["action"]]
            if CLOSE.keys() & forms_of(job, *reason_of(hint)):
                free, close = [*free, hint["other"]], close + 1
                coach, view = make_bot("coach").against(job.level), Position(job, hint["step"]).view
                assert not coach.costs(view, np.array(free)).any(), hint
            if mistake := mistakes.get(hint["step"]):
                assert mistake["better"] == hint["action"] and mistake["played"] not in free
    assert close > 20


def test_the_costliest_come_first_and_none_is_slight(rounds):
    reviews = [[mistake["cost"] for mistake in coaching["mistakes"]] for _, coaching in rounds]
    assert any(len(set(costs)) > 1 for costs in reviews)
    for costs in reviews:
        assert costs == sorted(costs, reverse=True) and all(cost >= 0.15 for cost in costs)


def test_every_sentence_is_true_and_no_fact_would_do_for_the_other_card(rounds):
    seen = set()
    for job, coaching in rounds:
        for reason in reasons_in(coaching):
            seen.update(forms := forms_of(job, *reason))
            assert None not in forms and not would_do_for_the_other(job, *reason), (reason, job)
            assert re.fullmatch(r"([A-Z][^.]*(\.\d[^.]*)*\. ?)+", reason[1]), reason
    for kind in (FACTS, OBJECTIONS, FINDINGS, CHANGES, STANDINGS, CALLS):  # the benchmark meets the rarest
        assert len(seen & kind.keys()) >= 2 * len(kind) / 3, kind.keys() - seen


def test_a_hint_fits_the_table_says_what_its_card_does_and_answers_why_not_a_lower_one(rounds):
    weighed = 0
    for job, coaching in rounds:
        assert all(len(hint["reason"]) <= 160 for hint in coaching["hints"] + coaching["pairs"])
        for hint in (hint for hint in coaching["hints"] if hint["action"] < 52 and "other" in hint):
            position, card = Position(job, hint["step"]), hint["action"]
            assert says_what_it_does(job, *reason_of(hint)), hint
            if not position.none_lower(card):
                weighed += 1
                assert position.keeps(hint["other"], card), hint
            if not position.none_lower(card) and not position.takes(card):
                assert position.gain(card, hint["other"]) > 0.04, hint
    assert weighed > 20


def test_a_last_call_is_told_of_the_leader(rounds):
    calls = [
        (Position(job, hint["step"]).last, bool(STANDINGS.keys() & forms_of(job, *reason_of(hint))))
        for job, coaching in rounds
        for hint in coaching["hints"]
        if hint["action"] > 51 and "other" in hint
    ]
    assert set(calls) == {(True, True), (False, False)}


def test_a_costly_card_is_told_what_the_better_one_does_and_where_the_points_went(rounds):
    costly = [
        (job, *reason_of(mistake))
        for job, coaching in rounds
        for mistake in coaching["mistakes"]
        if mistake["cost"] >= 1 and mistake["played"] < 52
    ]
    assert len(costly) > 3
    assert all(says_what_it_does(*reason) and FINDINGS.keys() & forms_of(*reason) for reason in costly)


# Kiran leads the jack of hearts, Maya covers it, and you hold the ace, king, 10 and 8.
HANDS = ["J62.AKT8.Q73.942", "AT5.643.AJ92.KJ7", "K94.J92.K85.AT63", "Q873.Q75.T64.Q85"]
MOVES = [*map(call_action, (2, 4, 3, 1)), *parse_cards("2C 7C AC 5C JH QH")]
EIGHT, TEN, KING = parse_cards("8H TH KH")


def test_a_card_that_ducks_is_told_of_the_one_that_wins_and_a_low_call_of_its_worth(files, tmp_path):
    moves = [call_action(1), *MOVES[1:]]
    jobs = [Job(from_fields(played(11, hands=HANDS, first=[*first, EIGHT]))) for first in (MOVES, moves)]
    ducked, low = (
        {one["step"]: one["reason"] for one in each["mistakes"]} for each in coached(tmp_path, files, jobs)
    )
    assert ducked[10].startswith("The king")
    assert re.match(
        r"With 1 ace, 1 king and 3 spades, a call of 2 scores about 1\.\d on average, and 1", low[0]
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
        ("The ace is still out and could beat the king, so keep that back.", EIGHT, KING),
        (
            "The king is likely to win the trick, though Pasang is out of hearts and may trump it.",
            KING,
            EIGHT,
        ),
        ("The king is likely to lose the trick.", KING, EIGHT),
        ("The king wins the trick.", KING, EIGHT),
        ("The 8 leaves the trick to Maya.", EIGHT, KING),  # Pasang is still to play
        ("The 8 is about as good.", KING, EIGHT),
        ("After the king, you make your call in 99% of playouts; after the 8, in 1%.", KING, EIGHT),
        ("With the king, you win 2.0 more tricks with hearts, on average.", KING, EIGHT),
        ("Pasang is on course for 4.0, 2.0 above your 2.0.", KING, EIGHT),  # it is not the last round
    ],
)
def test_the_reader_finds_a_false_sentence(reason, advised, other):
    job = Job(from_fields(played(10, hands=HANDS, first=MOVES)))
    true = "The king beats the queen, and wins the trick unless it is trumped. The 8 cannot win."
    assert None not in forms_of(job, 10, true, KING, EIGHT)
    assert forms_of(job, 10, reason, advised, other) == [None]
