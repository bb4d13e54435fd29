"""`Rules`, card names, and the worked cases of the manual."""

import dataclasses
import pickle
import re
import typing
import zlib
from pathlib import Path

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import MIXED_DEAL, SUITS_DEAL, random_rules

from callbreak_env import BatchEnv, Game, IllegalActionError, Rules
from callbreak_env.cards import action_name, call_action, card_name, parse_card, parse_cards
from callbreak_env.game.views import Views, blank_rows
from callbreak_env.kernel.table import SCORES, TABLE
from callbreak_env.observations.vector import MAX_TOTAL
from callbreak_env.rules import (
    ALL_SWITCHES,
    MAX_EXTRA_ROUNDS,
    MAX_ROUNDS,
    PRESETS,
    REDEALS,
    RULES,
    SCORINGS,
    as_rules,
    rules_of,
)

MANUAL = Path(__file__).parents[1] / "docs" / "rules.md"
COLUMNS = ["standard", "must_beat", "must_win", "must_trump", "must_win,must_trump"]
WORKED = """\
| 9H | KH 4H 2S | KH 4H | KH | KH | KH 4H | KH |
| 9H 3S | KH 4H 5S | KH 4H | KH 4H | KH 4H | KH 4H | KH 4H |
| 9H | 2S JS 4D | all | all | 2S JS | 2S JS | 2S JS |
| 9H 8S | 2S JS 4D | all | all | JS | 2S JS | JS |
| 9H QS | 2S JS 4D | all | all | all | 2S JS | 2S JS |
| 9S | 2S JS 4D | 2S JS | JS | JS | 2S JS | JS |
| 9H AD | TH 4H | TH 4H | TH | TH | TH 4H | TH |
"""
WORKED_RUFFS = """\
| 9H | KH 4H 2S | KH 4H |
| 9H 8S | 2S JS 4D | JS |
| 9H QS | 2S JS 4D | all |
| 9S | 2S JS 4D | 2S JS |
"""
WORKED_SCORINGS = ["standard", "overtricks=nothing", "big_call_score=13"]
WORKED_SCORES = """\
| 3 | 5 | 3.2 | 3 | 3.2 |
| 8 | 10 | 8.2 | 8 | 13 |
| 8 | 7 | −8 | −8 | −8 |
"""


def cells(row):
    return [cell.strip() for cell in row.strip("|").split("|")]


def facing(rules, table, hand):
    """A game in which `table` has been played, to a seat that holds `hand` and otherwise only clubs."""
    table, hand = parse_cards(table), parse_cards(hand)
    hand += range(13 - len(hand))
    hands = [[card] for card in table] + [hand] + [[] for _ in range(3 - len(table))]
    rest = [card for card in range(52) if card not in table + hand]
    rest.sort(key=lambda card: card // 13 == 1)  # diamonds and clubs go first to seat 1, which may be void
    rest.sort(key=lambda card: card // 13 > 1)
    for seat in (1, 0, 2, 3):
        while len(hands[seat]) < 13:
            hands[seat].append(rest.pop(0))
    game = Game(rules, hands=hands, dealer=3, seed=0)
    for action in [52] * 4 + table:
        game.step(action)
    return game


@pytest.mark.parametrize(
    ("row", "columns"),
    [(row, COLUMNS) for row in WORKED.splitlines()]
    + [(row, ["trump_to_win"]) for row in WORKED_RUFFS.splitlines()],
)
def test_worked_cases(row, columns):
    table, hand, *answers = cells(row)
    for rules, answer in zip(columns, answers, strict=True):
        wanted = sorted(parse_cards(hand if answer == "all" else answer))
        game = facing(rules, table, hand)
        clubs = [card for card in game.hands[game.turn] if card < 13] if answer == "all" else []
        assert list(game.legal_actions()) == clubs + wanted
        assert reference.legal_cards(as_rules(rules), parse_cards(hand), parse_cards(table)) == wanted


@pytest.mark.parametrize("row", WORKED.splitlines())
def test_trump_to_win_with_must_beat_is_must_win(row):
    both, must_win = (facing(rules, *cells(row)[:2]) for rules in ("must_beat,trump_to_win", "must_win"))
    assert both.legal_actions() == must_win.legal_actions()


@pytest.mark.parametrize("row", WORKED_SCORES.splitlines())
def test_worked_scores(row):
    call, won, *answers = (float(cell.replace("−", "-")) for cell in cells(row))
    call, won = int(call), int(won)
    # Seat 3 wins with each of its top spades, and loses each of its low clubs to seat 0.
    hands = SUITS_DEAL.copy()
    hands[[0, 3], : 13 - won] = hands[[3, 0], : 13 - won]
    for rules, answer in zip(WORKED_SCORINGS, answers, strict=True):
        game = Game(rules, hands=hands, dealer=2, seed=0)
        assert play_out(game, [1, 1, 1, call])[3] == answer
        assert game.history[0].won[3] == won
        assert reference.tenths(game.rules, call, won) == round(10 * answer)


def test_every_table_of_scores_agrees_with_the_reference():
    for rules in SCORINGS:
        plain = [[reference.tenths(rules, call, won) for won in range(14)] for call in range(1, 14)]
        assert rules.scores[1:].tolist() == plain
    assert abs(SCORES).max() * (MAX_ROUNDS + MAX_EXTRA_ROUNDS) <= 10 * MAX_TOTAL  # what observations can show
    assert SCORES.nbytes < 2**16  # what a GPU has room for among its constants


@pytest.mark.parametrize("form", ["dict", "packed"])
def test_views_decoded_from_observations_have_the_scores_of_their_rules(form):
    env = BatchEnv(10 * len(SCORINGS), list(SCORINGS), observation=form)
    views = Views.from_observation(env.reset(seed=0).obs)
    rules = [env._tables.rules_at(row) for row in range(len(views))]
    assert set(rules) == set(SCORINGS)
    assert np.array_equal(views.scores(), [each.scores for each in rules])
    assert np.array_equal(views.scores(np.array([7, 2])), [rules[7].scores, rules[2].scores])


@pytest.mark.parametrize("name", RULES)
def test_each_value_of_a_rule_fits_a_row_and_only_scoring_rules_change_the_scores(name):
    values = list(RULES[name].codes)
    every = [Rules(**{name: value}) for value in values]
    assert [rules_of(blank_rows(rules)[0]) for rules in every] == every
    assert (len({rules.scores.tobytes() for rules in every}) > 1) == RULES[name].scoring
    if isinstance(values[0], str):
        assert list(typing.get_args(Rules.__annotations__[name])) == values


def test_a_row_gives_back_any_rules():
    for rules in map(random_rules, range(100)):
        expected = dataclasses.replace(rules, must_beat=rules.must_beat and not rules.must_win)
        assert rules_of(blank_rows(rules)[0]) == expected


def test_rows_have_the_layout_that_stored_runs_hold():
    """A run that was stored under another layout resumes with new matches at all its tables."""
    assert (TABLE.itemsize, zlib.crc32(str(TABLE.descr).encode())) == (472, 0x71312E9F)


def test_the_manual_has_the_worked_cases_and_every_rule():
    text = MANUAL.read_text(encoding="utf-8")
    assert WORKED in text and WORKED_RUFFS in text and WORKED_SCORES in text
    for name in [*PRESETS, *(field.name for field in dataclasses.fields(Rules))]:
        assert f"| `{name}` |" in text


@pytest.mark.parametrize(
    ("rules", "table", "hand", "card", "message"),
    [
        ("standard", "9H", "KH 4H 2S", "2S", "2S is not legal: you must follow hearts; legal cards are 4H"),
        ("must_beat", "9H", "KH 4H 2S", "4H", "4H is not legal: you must beat 9H; legal cards are KH (37)"),
        ("must_win", "9H 8S", "2S JS 4D", "4D", "you must beat 8S"),
        ("must_trump", "9H", "2S JS 4D", "4D", "you must play a spade"),
        ("must_win,must_trump", "9H 8S", "2S JS 4D", "2S", "you must beat 8S"),
        ("trump_to_win", "9H 8S", "2S JS 4D", "4D", "you must beat 8S; legal cards are JS (48)"),
        ("trump_to_win", "9H", "2S JS 4D", "4D", "you must beat 9H; legal cards are 2S (39), JS (48)"),
        (
            "no_spade_opening",
            "",
            "KH 2S",
            "2S",
            "2S is not legal: the first trick may not be led with a spade",
        ),
        ("standard", "9H", "KH 4H 2S", "AS", "you do not hold it"),
    ],
)
def test_an_illegal_card_is_explained(rules, table, hand, card, message):
    with pytest.raises(IllegalActionError, match=re.escape(message)):
        facing(rules, table, hand).step(parse_card(card))


@pytest.mark.parametrize(("call", "reason"), [(1, "the lowest call is 2"), (9, "the highest call is 8")])
def test_an_illegal_call_is_explained(call, reason):
    message = f"call {call} is not legal: {reason}; legal actions are 53 to 59, which call 2 to 8"
    with pytest.raises(IllegalActionError, match=message):
        Game("min_call=2,max_call=8", seed=0).step(call_action(call))


def play_out(game, calls):
    """Finish the round with the lowest cards. `calls` is by seat."""
    for _ in range(56):
        points = game.step(call_action(calls[game.turn]) if game.calling else game.legal_actions()[0])
    return points


@pytest.mark.parametrize(("call", "points"), [(13, 13.0), (11, 11.2), (3, 4.0)])
def test_scores(call, points):
    assert play_out(Game(hands=SUITS_DEAL, seed=0), [4, 1, 13, call]) == (-4, -1, -13, points)
    assert play_out(Game("score_scale=10", hands=SUITS_DEAL, seed=0), [4, 1, 13, call]) == (
        (-40, -10, -130, 10 * points)
    )


def test_the_reference_scores_the_worked_cases():
    assert [reference.tenths(Rules(), *case) for case in [(3, 3), (3, 5), (4, 3)]] == [30, 32, -40]


@pytest.mark.parametrize(
    ("rules", "openers"),
    [
        ("standard", [2, 3, 0]),
        ("direction=anticlockwise", [0, 3, 2]),
        ("stars", [0, 1, 2]),
        ("stars,direction=anticlockwise", [2, 1, 0]),
    ],
)
def test_who_opens_when_seat_1_deals_first(rules, openers):
    game = Game(rules, seed=0, dealer=1)
    assert game.dealer == 1
    for opener in openers:
        assert game.turn == game.opener == opener
        play_out(game, [1] * 4)


def test_a_tie_is_shared():
    game = Game("rounds=1", hands=MIXED_DEAL, seed=0)
    play_out(game, [13] * 4)
    assert game.over
    assert game.winners == (0, 1, 2, 3)


def test_a_tie_is_played_off_until_one_leads():
    game = Game("rounds=1,tiebreak=extra_round", hands=[MIXED_DEAL, MIXED_DEAL, SUITS_DEAL], seed=0)
    for calls in ([12, 12, 13, 13], [13] * 4):
        play_out(game, calls)
        assert not game.over
    play_out(game, [13] * 4)
    assert (game.winners, len(game.history)) == ((3,), 3)


def test_a_tie_below_first_is_not_played_off():
    game = Game("rounds=1,tiebreak=extra_round", hands=SUITS_DEAL, seed=0)
    play_out(game, [1] * 4)
    assert game.winners == (3,)


def test_a_play_off_stops_after_ten_rounds():
    game = Game("rounds=2,tiebreak=extra_round", seed=0)
    while not game.over:
        play_out(game, [13] * 4)
    assert (game.winners, len(game.history)) == ((0, 1, 2, 3), 12)


def test_presets():
    assert as_rules(None) == as_rules(" Standard ") == Rules()
    assert as_rules("STARS") == Rules(must_beat=True, opener="before_dealer")
    assert as_rules("tournament") == Rules(must_win=True, max_call=8)
    assert as_rules("rounds = 3, Must-Trump, tournament, must_win=false") == Rules(
        rounds=3, must_trump=True, max_call=8
    )
    assert as_rules({"rounds": np.int8(2), "must_win": np.True_}) == Rules(rounds=2, must_win=True)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.builds(
        lambda **chosen: Rules(**chosen),
        rounds=st.integers(1, 100),
        min_call=st.integers(1, 4),
        max_call=st.integers(4, 13),
        overtricks=st.sampled_from(["tenth", "nothing"]),
        big_call_score=st.sampled_from([0, 13, 26]),
        redeal=st.sampled_from(REDEALS),
        score_scale=st.sampled_from([1, 10]),
        direction=st.sampled_from(["clockwise", "anticlockwise"]),
        opener=st.sampled_from(["after_dealer", "before_dealer"]),
        tiebreak=st.sampled_from(["shared", "extra_round"]),
        **{name: st.booleans() for name in ALL_SWITCHES},
    )
)
def test_rules_survive_text_a_dict_and_a_pickle(rules):
    assert as_rules(str(rules)) == as_rules(dataclasses.asdict(rules)) == rules
    assert pickle.loads(pickle.dumps(rules)) == rules


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("turnament", "Did you mean 'tournament'"),
        ("", "Choose from: standard"),
        ("stars,tournament", "one preset"),
        ("round=3", "unknown rule 'round'. Did you mean 'rounds'"),
        ("rounds=-1", "from 1 to 100, not -1"),
        ("rounds=101", "from 1 to 100"),
        ("rounds=" + "9" * 5000, "from 1 to 100"),
        ("max_call=2.5", "from 1 to 13"),
        ("direction=anticlokwise", "Did you mean 'anticlockwise'"),
        ("tournament,min_call=9", "min_call 9 is above max_call 8"),
        ("min_call=0", "from 1 to 13"),
        ("big_call_score=12", "from 13 to 26, or 0 for none, not 12"),
        ("big_call_score=27", "from 13 to 26"),
        ({"big_call_score": False}, "from 13 to 26"),
        ("redeal=no_spades", "Did you mean 'no_spade'"),
        ("overtricks=false", "tenth, nothing"),
        ({"trump_to_win": 1}, "true or false"),
        ({"mustwin": True}, "Did you mean 'must_win'"),
        ({"must_win": "no"}, "true or false"),
        ({"rounds": True}, "whole number"),
        (5, "name of a preset"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_rules_name_the_fix(rules, message):
    with pytest.raises(ValueError, match=message):
        as_rules(rules)


def test_card_names():
    assert [parse_card(card_name(card)) for card in range(52)] == list(range(52))
    assert set(parse_cards("10h, TH ♥10 h10 ♡t ♥\ufe0f10")) == {34}
    assert [action_name(action) for action in (0, 51, 52, 64)] == ["2C", "AS", "call 1", "call 13"]


@pytest.mark.parametrize("name", ["", "1H", "11S", "AX", "ASS", 52, -1, 3.0, True, None])
def test_what_is_not_a_card(name):
    with pytest.raises(ValueError, match="card"):
        parse_card(name)
