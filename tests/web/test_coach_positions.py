"""Positions at which a coach can easily mislead. Seat 0 is to move, against three of `normal`."""

import dataclasses
import json
import re
from pathlib import Path

import pytest
from coaching import (
    CHANGES,
    FINDINGS,
    Job,
    Position,
    coached,
    forms_of,
    reason_of,
    reasons_in,
    says_what_it_does,
)

from callbreak_env.cards import call_action, parse_card
from callbreak_env.records.record import from_fields

POSITIONS = json.loads((Path(__file__).parents[1] / "fixtures" / "coach_positions.json").read_text())


def job_of(name, *moves):
    record = from_fields(POSITIONS[name] | {"rules": "standard"})
    record = dataclasses.replace(record, actions=(*record.actions[:-1], (*record.actions[-1], *moves)))
    return Job(record, len(record.deals) - 1, 0, "normal")


@pytest.fixture
def coach(files, tmp_path):
    """Coaches the jobs, and reads every sentence back."""

    def coach(*jobs, pairs_from=0):
        coachings = coached(tmp_path, files, jobs, pairs_from)
        for job, coaching in zip(jobs, coachings, strict=True):
            for reason in reasons_in(coaching):
                assert None not in forms_of(job, *reason), reason
        return coachings

    return coach


def test_a_call_has_the_same_figures_in_the_hint_on_the_pad_and_in_the_review(coach):
    calls = range(1, 8)
    coachings = coach(*(job_of("close-or-mistake", call_action(call)) for call in calls))
    [hint], charged = coachings[0]["hints"], 0
    for call, coaching in zip(calls, coachings, strict=True):
        assert coaching["hints"][0] == hint
        for mistake in coaching["mistakes"]:
            assert mistake["better"] == hint["action"] and f"of {call} is about as good" not in hint["reason"]
            tricks, percent = map(int, re.search(r"make (\d+) about (\d+)%", mistake["reason"]).groups())
            assert percent == pytest.approx(100 * hint["chances"][tricks], abs=1)
            charged += 1
    assert charged >= 4


def test_a_last_call_is_priced_by_the_match_and_names_the_call_that_passes_the_leader(coach):
    [coaching] = coach(job_of("long-shot-with-an-ace", call_action(1)))
    [hint], [mistake] = coaching["hints"], coaching["mistakes"]
    assert hint["action"] == mistake["better"] == call_action(6)
    for reason in (hint["reason"], mistake["reason"]):
        assert reason.startswith(
            "Maya’s call would put her on 14.4, 5.1 above your 9.3: it takes 6 to pass her. You win the match"
        )


def test_a_hint_that_declines_a_long_shot_names_it_and_a_call_that_gives_up_is_charged(coach):
    [coaching] = coach(job_of("long-shot-call", call_action(1)))
    [hint], [mistake] = coaching["hints"], coaching["mistakes"]
    assert hint["action"] == mistake["better"] == call_action(4) and hint["other"] == call_action(6)
    standing = "Maya’s call would put her on 14.4, 5.1 above your 9.3: it takes 6 to pass her."
    assert hint["reason"].startswith(f"{standing} But you make 6 about")
    assert mistake["reason"].startswith(f"{standing} You win the match")


def test_the_call_of_one_who_trails_is_told_by_what_favours_it(coach):
    [coaching] = coach(job := job_of("lower-call-behind"))
    [hint] = coaching["hints"]
    position, a, b = Position(job, hint["step"]), hint["action"] - 51, hint["other"] - 51
    assert hint["reason"].startswith("A call of 2 would put Maya on 11.4, 4.8 above your 6.6: it takes 5 to")
    figures = position.call_wins if "win the match" in hint["reason"] else position.call_scores
    assert figures[a] > figures[b]


def test_a_hint_is_backed_by_its_playouts_and_says_what_its_card_does(coach):
    [coaching] = coach(job := job_of("against-its-playouts"))
    hint = coaching["hints"][-1]
    position = Position(job, hint["step"])
    assert says_what_it_does(job, *reason_of(hint))
    assert min(position.gain(hint["action"], card) for card in position.legal) > -0.15


def test_of_two_losers_that_do_as_well_the_hint_is_the_lower(coach):
    [coaching] = coach(job_of("higher-loser"))
    hint = coaching["hints"][-1]
    assert hint["action"] == parse_card("3D")
    assert hint["reason"] == "Neither card beats the ace, so give up the 3 and keep the 6."


def test_a_top_card_that_must_meet_a_void_is_said_to_risk_a_trump(coach):
    [coaching] = coach(job_of("seems-a-winner"), pairs_from=11)
    kings = [pair["reason"] for pair in coaching["pairs"] if pair["action"] == parse_card("KC")]
    assert kings and all(re.match(r"The king( of clubs)? is likely to lose the trick", one) for one in kings)
    assert any("the others hold only 1 club and it may be trumped" in one for one in kings)


def test_a_review_says_what_the_card_does_and_which_tricks_change_hands(coach):
    [coaching] = coach(job := job_of("only-a-percentage"))
    assert coaching["mistakes"]
    for reason in map(reason_of, coaching["mistakes"]):
        forms = set(forms_of(job, *reason))
        assert says_what_it_does(job, *reason) and forms & CHANGES.keys() and forms & FINDINGS.keys(), reason
