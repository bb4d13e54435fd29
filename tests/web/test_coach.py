"""The browser's coach against Python's costs, and its reasons against the plain rules."""

import random

import pytest
from coaching import CALL, CLAIMS, coached, reasons_in, true_claim
from playing import long_in_spades, random_rules

from callbreak_env import Game, make_bot
from callbreak_env.cards import action_name, parse_card
from callbreak_env.coach.advice import advice_at
from callbreak_env.records import Record


def first_round(number):
    """Careful moves mixed with wild ones, under any rules. Every fifth round is left unfinished."""
    rng, bot = random.Random(number), make_bot("normal")
    hands = long_in_spades(number) if number % 8 == 0 else None
    game = Game(random_rules(number), seed=number, hands=hands)
    for _ in range(56 if number % 5 else 30):
        game.step(
            rng.choice(game.legal_actions()) if rng.random() < 0.3 else bot.act(game.observe(game.turn))
        )
    return Record.from_game(game)


@pytest.fixture(scope="module")
def rounds(files, tmp_path_factory):
    jobs = [(first_round(number), number % 4) for number in range(32)]
    coachings = coached(tmp_path_factory.mktemp("coach"), files, jobs)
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
    assert len(costs) > 350 and sum(cost > 0 for cost in costs) > 8


def test_the_costliest_come_first_and_none_is_slight(rounds):
    reviews = [[mistake["cost"] for mistake in coaching["mistakes"]] for _, coaching in rounds]
    assert any(len(set(costs)) > 1 for costs in reviews)
    for costs in reviews:
        assert costs == sorted(costs, reverse=True) and all(cost >= 0.15 for cost in costs)


def test_every_reason_is_true_of_its_position(rounds):
    forms = set()
    for record, coaching in rounds:
        for reason in reasons_in(coaching) + coaching["compared"]:
            forms.add(form := true_claim(record, *reason))
            assert form, (reason, record.game(reason[0]).view(record.game(reason[0]).turn))
            assert reason[1][0].isupper() and reason[1].endswith(".") and len(reason[1]) <= 120
    assert {CALL, *CLAIMS} - forms == set()


def test_the_check_of_reasons_can_fail():
    game = Game(seed=0, hands=[range(13 * suit, 13 * suit + 13) for suit in (2, 0, 1, 3)], dealer=3)
    for action in (52, 52, 52, 52, parse_card("2H"), parse_card("2C"), parse_card("2D")):
        game.step(action)
    record, two, three = Record.from_game(game), parse_card("2S"), parse_card("3S")
    assert true_claim(
        record, 7, "The 2 of spades is your cheapest sure winner, and you need 1 more trick.", two
    )
    for reason, card in [
        ("The 2 of spades is your cheapest sure winner, and you need 2 more tricks.", two),
        ("The 3 of spades is your cheapest sure winner.", three),
        ("Kiran is out of hearts and may overtrump the 2 of spades.", two),
        ("The 2 of spades is lucky.", two),
    ]:
        assert not true_claim(record, 7, reason, card, card)
