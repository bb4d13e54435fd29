"""Slips of the finger, the keys, and the browser's Back."""

import pytest
from browsing import (
    HANDS,
    HISTORY,
    SIZES,
    after_mayas_lead,
    blundered,
    button,
    card,
    next_duty,
    played,
    replayed,
    save_of,
    saved_match,
    stored,
)
from playwright.sync_api import expect


def run_until(page, selector):
    while not page.locator(selector).count():
        page.clock.run_for(100)


@pytest.mark.parametrize("size", SIZES)
def test_no_tap_on_new_match_reaches_its_confirmation(visit, size):
    page = visit(size, save_of(played(0)))
    button(page, "Menu").click()
    for opener in ("#start", "#settings-start"):
        finger = page.locator(opener).bounding_box()
        page.locator(opener).click()
        danger = page.locator("#restart").bounding_box()
        assert danger["y"] > finger["y"] + finger["height"] or finger["y"] > danger["y"] + danger["height"]
        button(page, "Keep it").click()
        button(page, "Settings").dispatch_event("click")


@pytest.mark.parametrize(
    ("save", "control"),
    [(save_of(played(0), lessons=["call"]), "#lesson-done"), (save_of(played(55), autoplay=True), "#next")],
    ids=["lesson", "next round"],
)
@pytest.mark.parametrize("by_key", [False, True])
def test_the_guard_ends_however_often_it_is_tried(visit, save, control, by_key):
    page, heeded = visit(save=save, clock=True, has_touch=True), []
    run_until(page, "dialog[open]")
    for _ in range(3):
        page.keyboard.press("Enter") if by_key else page.locator(control).tap()
        heeded.append(not page.locator("dialog[open]").count())
        page.clock.run_for(500)
    assert heeded == [False, False, True]


@pytest.mark.parametrize(("control", "dialog"), [("Scores", "#sheet"), ("Last trick", "#last")])
def test_your_turn_does_not_take_the_focus_from_a_control(visit, control, dialog):
    record = after_mayas_lead("9H")
    record["actions"][0].pop()
    page = visit(save=save_of(record, "easy"), clock=True)
    while not button(page, control).evaluate("button => button === document.activeElement"):
        page.keyboard.press("Tab")
    run_until(page, "#hand .playable")
    page.keyboard.press("Enter")
    expect(page.locator(dialog)).to_be_visible()
    assert len(saved_match(page)["actions"][0]) == 9


@pytest.mark.parametrize("key", ["Enter", "Space"])
def test_a_key_pressed_twice_acts_on_one_screen(visit, key):
    page = visit(save=save_of(played(0)), clock=True)
    button(page, "Scores").press(key)
    page.clock.run_for(500)
    page.keyboard.press(key)
    expect(page.locator("#sheet")).to_be_visible()
    page.clock.run_for(1000)
    page.keyboard.press(key)
    expect(page.locator("#sheet")).to_be_hidden()


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_result_outlasts_a_late_key_or_tap(visit, rounds):
    seed = next(seed for seed in range(50) if replayed(played(55, seed=seed)).turn == 0)
    page = visit(save=save_of(played(55, f"rounds={rounds}", seed)), clock=True)
    run_until(page, "#hand .playable")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    run_until(page, "#sheet[open]")
    page.keyboard.press("Enter")
    page.clock.run_for(300)
    page.locator("#next").click()
    expect(page.locator("#sheet")).to_be_visible()
    ended = saved_match(page)
    assert ended["actions"] == played(56, "rounds=1", seed)["actions"]

    page.clock.run_for(5000)
    page.keyboard.press("Enter")  # by now it is meant for the next round, but never for a new match
    assert saved_match(page)["actions"] == ended["actions"] + [[]] * (rounds - 1)
    if rounds == 1:
        button(page, "Play again").click()
        assert saved_match(page)["actions"] == [[]]
        assert [kept["match"] for kept in stored(page, HISTORY)["matches"]] == [ended]


def test_a_double_tap_plays_one_card(visit):
    """At the fastest speed, on a card that wins the trick last, so that the turn comes straight back."""
    record = played(0, hands=HANDS) | {"dealer": 0, "actions": [[3, 3, 3, 3, "2D", "5D", "9D"]]}
    page = visit(save=save_of(record), clock=True, has_touch=True)
    run_until(page, "#hand .playable")
    box = card(page, "jack of spades").bounding_box()
    for wait in (120, 500, 500):
        page.touchscreen.tap(box["x"] + 25, box["y"] + 25)
        page.clock.run_for(wait)
    assert saved_match(page)["actions"][0][7:] == ["JS"]
    card(page, "queen of spades").tap(position={"x": 12, "y": 14})
    assert saved_match(page)["actions"][0][8] == "QS"


def test_a_card_chosen_early_stays_chosen(visit):
    record = after_mayas_lead("9H")
    record["actions"][0].pop()
    page = visit(save=save_of(record, "easy"), clock=True)
    for _ in range(5):
        page.keyboard.press("ArrowRight")
    expect(card(page, "4 of hearts")).to_be_focused()
    run_until(page, "#hand .playable")
    expect(card(page, "4 of hearts")).to_be_focused()


def test_any_call_can_be_typed_and_it_stays_chosen(visit):
    page = visit(save=save_of(played(0)), clock=True)
    run_until(page, "#call:not([hidden])")
    for keys, call in [
        ("10", 10),
        ("11", 11),
        ("12", 12),
        ("15", 5),
        ("1", 1),
        ("2", 2),
        ("113", 3),
        ("13", 13),
    ]:
        page.clock.run_for(1500)
        page.keyboard.type(keys)
        expect(page.locator("#confirm-call")).to_have_text(f"Call {call}")
    button(page, "Menu").click()
    button(page, "Back to the match").click()
    run_until(page, "#call:not([hidden])")
    button(page, "Call 13").click()
    assert saved_match(page)["actions"] == [[13]]


@pytest.mark.parametrize("lessons", [[], ["call"]])
def test_enter_alone_chooses_a_call_and_then_makes_it(visit, lessons):
    page = visit(save=save_of(played(0, "min_call=2"), lessons=lessons))
    next_duty(page)
    for _ in range(1 + len(lessons)):
        page.keyboard.press("Enter")
    expect(page.locator("#confirm-call")).to_have_text("Call 2")
    assert saved_match(page)["actions"] == [[]]
    page.keyboard.press("Enter")
    assert saved_match(page)["actions"][0][0] == 2


def test_enter_shows_a_card_before_it_plays_it(visit):
    page = visit(save=save_of(record := after_mayas_lead("9H")))
    next_duty(page)
    page.keyboard.press("Enter")
    expect(card(page, "king of hearts")).to_be_focused()
    assert saved_match(page) == record


@pytest.mark.parametrize("rounds", [1, 2])
def test_enter_brings_back_a_sheet_that_was_closed(visit, rounds):
    page = visit(save=save_of(played(55, f"rounds={rounds}"), autoplay=True))
    next_duty(page)
    page.keyboard.press("Escape")
    expect(page.locator("#proceed")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#sheet")).to_be_visible()


def test_back_closes_one_layer_at_a_time_and_then_leaves(visit):
    page = visit(save=save_of(blundered()))

    def settle(*dialogs, practice=False):
        page.wait_for_function("n => (history.state?.layers ?? 0) === n", arg=len(dialogs) + practice)
        expect(page.locator("dialog[open]")).to_have_count(len(dialogs))
        assert page.locator("dialog[open]").evaluate_all("all => all.map(({ id }) => id)") == list(dialogs)

    def back_to(*dialogs):
        page.evaluate("() => history.back()")
        settle(*dialogs)

    button(page, "Review").click()
    button(page, "Your call: try again").click()
    settle(practice=True)
    back_to("sheet", "review")
    button(page, "Your call: see all hands").click()
    settle("sheet", "review", "replay")
    back_to("sheet", "review")
    page.reload()
    settle("sheet")
    back_to()
    button(page, "Last trick").click()
    page.keyboard.press("Escape")
    settle()
    page.go_back()
    assert page.url == "about:blank", "a closed dialog leaves no entry behind"
