"""A first visit, and the settings of this match and the next."""

import pytest
from browsing import (
    HANDS,
    TAUGHT,
    after_mayas_lead,
    button,
    card,
    next_duty,
    played,
    save_of,
    saved_match,
    stored,
    tap,
    teaching,
    unfold,
)
from playwright.sync_api import expect

from callbreak_env import Rules
from callbreak_env.rules import as_rules

LESSONS = ["call", "lead", "trick", "trump", "overtrump", "outtrumped", "discard", "duty", "made", "missed"]
LESSONS += ["trumped"]


def test_a_beginner_starts_on_easy_and_learns_to_call_once(visit):
    page = visit(save=None)
    button(page, "No, teach me").click()
    expect(page.locator("#lesson-title")).to_have_text("Call the tricks you’ll win")
    expect(page.locator("#lesson")).to_contain_text("A trick is a card from each player")
    expect(page.locator("#lesson")).to_contain_text("plus 0.1 for each extra trick")
    expect(page.locator("#call")).to_be_visible()
    assert saved_match(page)["players"][1] == "Pasang (easy)"
    page.reload()
    button(page, "Got it").click()
    page.reload()
    assert next_duty(page) == "call" and not page.locator("dialog[open]").count()
    page.keyboard.type("2\n")
    expect(page.locator("#lesson")).to_be_visible()


def test_a_player_who_knows_the_game_is_asked_once_and_never_taught(visit):
    page = visit(save=None)
    button(page, "Yes, I know the game").click()
    page.reload()
    button(page, "New match").click()
    assert next_duty(page) == "call" and not page.locator("dialog[open]").count()


def test_trumping_is_explained_when_it_first_comes_up(visit):
    page = visit(save=save_of(after_mayas_lead("9H"), lessons=["trump", "trumped"]))
    assert next_duty(page) == "hand" and not page.locator("dialog[open]").count()

    page = visit(save=save_of(after_mayas_lead("9D"), lessons=LESSONS))
    expect(page.locator("#lesson")).to_contain_text("You have no diamonds, so you may play a spade.")
    page.keyboard.press("Escape")
    assert stored(page)["settings"]["lessons"] == [name for name in LESSONS if name != "trump"]

    moves = [3, 3, 3, 3, "2C", "TC", "JC", "AC", "KC", "3C"]  # Pasang has no club left, and must trump
    record = played(0, "must_trump", hands=HANDS) | {"actions": [moves]}
    page = visit(save=save_of(record, "easy", lessons=LESSONS))
    for _ in range(2):
        expect(page.locator("#lesson")).to_contain_text("Pasang has no clubs, and played the 3 of spades.")
        assert saved_match(page)["actions"] == [[*moves, "3S"]]
        page.reload()


def test_a_lesson_outlasts_a_reload_and_one_tap_plays_a_card(visit):
    page = visit(save=save_of(after_mayas_lead("9H"), lessons=["trick"]), clock=True)
    for reload in (page.reload, lambda: None):
        while not page.locator("#lesson[open]").count():
            page.clock.run_for(100)
        reload()
    page.clock.run_for(1000)
    tap(page, card(page, "4 of hearts"))
    assert saved_match(page)["actions"][0][9] == "4H" and stored(page)["settings"]["lessons"] == []
    expect(page.locator("#lesson")).to_be_hidden()


def test_a_lesson_words_the_rule_that_greys_a_card_out(visit):
    page = visit(save=save_of(after_mayas_lead("9H", "must_beat"), lessons=LESSONS))
    expect(page.locator("#lesson")).to_contain_text("by a house rule you must beat the 9 of hearts")
    page = visit(save=save_of(played(4, "no_spade_opening", hands=HANDS), lessons=LESSONS))
    expect(page.locator("#lesson")).to_contain_text("the first trick may not be led with a spade")


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("standard", "A trick is one card|after the dealer|1 to 13|follow, play what you like|is shared"),
        ("tournament,min_call=2", "2 to 8|that beats the winning one|a spade that takes the lead"),
        ("stars,must_trump,hidden_calls", "before the dealer|even one that loses|Nobody sees a call"),
        (
            "no_spade_opening,redeal=no_spade,big_call_score=13,tiebreak=extra_round,direction=anticlockwise",
            "but a spade|no spade, the cards are dealt again|scores 13 if made|played off|anticlockwise",
        ),
    ],
)
def test_how_to_play_tells_the_rules_in_force(visit, rules, said):
    page = visit(save=save_of(None, rules=rules))
    button(page, "How to play").click()
    text = page.locator("#rules").inner_text()
    assert [words for words in said.split("|") if words not in text] == []
    assert ("to 13" in text) != ("tournament" in rules)


@pytest.mark.parametrize("name", TAUGHT)
def test_each_kind_of_decision_has_its_lesson(visit, name):
    page = visit(save=save_of(teaching(name), lessons=[name]))
    expect(page.locator("#lesson")).to_contain_text(TAUGHT[name][1])


def test_changes_are_marked_as_for_the_next_match(visit):
    page = visit(save=save_of(played(0, "must_trump,rounds=3"), "normal"))
    button(page, "Menu").click()
    page.get_by_role("radio", name="Easy").check()
    button(page, "Settings").click()
    expect(page.locator("#settings .pending:visible")).to_have_count(0)
    unfold(page, "Playing")
    page.get_by_label("Must trump").uncheck()
    expect(page.locator("#settings .pending:visible")).to_have_text(
        ["Changed for the next match.", "For the next match. In this one: on."]
    )
    button(page, "Done").click()
    expect(page.locator("#standing")).to_have_text("Round 1 of 3 · Normal · Must trump")
    expect(page.get_by_role("group", name="Next match")).to_contain_text("3 rounds · Standard rules")

    button(page, "Back to the match").click()
    button(page, "Normal · Must trump").click()
    terms = page.locator("#terms dd").all_inner_texts()
    assert terms[:3] == ["Normal\nNext match: easy", "3", "On\nNext match: off"]
    assert len(terms) == 1 + len(vars(Rules()))


def test_a_preset_changes_only_what_it_is_about(visit):
    own = "rounds=3,direction=anticlockwise,score_scale=10,hidden_calls,redeal=either"
    page = visit(save=save_of(None, rules=f"{own},min_call=9"))
    button(page, "Settings").click()
    for preset, lowest in (("stars", 9), ("tournament", 8), ("standard", 8)):
        page.get_by_label("Preset").select_option(preset)
        assert as_rules(stored(page)["settings"]["rules"]) == as_rules(f"{preset},{own},min_call={lowest}")
        expect(page.get_by_label("Preset")).to_have_value(preset)
    button(page, "Reset every rule").click()
    assert as_rules(stored(page)["settings"]["rules"]) == Rules()


def test_a_reset_or_a_preset_can_be_undone(visit):
    page = visit("small", save_of(None, rules=(own := "rounds=3,min_call=9,must_win")))
    button(page, "Settings").click()
    for replace in (
        button(page, "Reset every rule").dblclick,
        lambda: page.select_option("#preset", "tournament"),
    ):
        replace()
        assert as_rules(stored(page)["settings"]["rules"]) != as_rules(own)
        button(page, "Undo").click()
        assert as_rules(stored(page)["settings"]["rules"]) == as_rules(own)


def test_each_screen_words_the_rule_in_force_in_the_tables_points(visit):
    page = visit(save=save_of(played(0, "redeal=no_spade,big_call_score=13,score_scale=10,must_win")))
    next_duty(page)
    expect(page.locator("#prompt")).to_contain_text("scores 130")
    page.locator("#open-terms").click()
    terms = dict(zip(*(page.locator(f"#terms {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert terms["Deal again\nIf a hand has no spade."] == "No spade" and terms["Must beat"].startswith("On")
    assert (terms["A call of 8 or more scores"], terms["An extra trick scores"]) == ("130", "1")
    page.keyboard.press("Escape")
    button(page, "Menu").click()
    button(page, "How to play").click()
    expect(page.locator("#rules")).to_contain_text("scores 30 if you make it, plus 1 for each extra trick")
    page.keyboard.press("Escape")
    button(page, "Settings").click()
    unfold(page, "Scoring")
    expect(page.locator("[name=big_call_score] :checked")).to_have_text("130")
    page.get_by_label("A call of 3 scores").select_option("1")
    expect(page.locator("[name=big_call_score] :checked")).to_have_text("13")
    unfold(page, "The match")
    page.get_by_label("Deal again").select_option("no_face")
    expect(page.locator("label", has_text="Deal again")).to_contain_text("If a hand has no jack, queen, king")
