"""Slips of the finger, the keys, and the browser's Back."""

import pytest
from browsing import (
    HANDS,
    HISTORY,
    after_mayas_lead,
    blundered,
    button,
    card,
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


def spot_on_both(a, b):
    x, y = max(a["x"], b["x"]) + 4, max(a["y"], b["y"]) + 4
    assert all(x < box["x"] + box["width"] and y < box["y"] + box["height"] for box in (a, b))
    return x, y


def test_taps_on_new_match_do_not_reach_its_confirmation(visit):
    page = visit("small", save_of(record := played(0)), clock=True, has_touch=True)
    button(page, "Menu").tap()
    page.clock.run_for(1000)
    start = page.locator("#start").bounding_box()
    button(page, "New match").tap()
    spot = spot_on_both(start, page.locator("#restart").bounding_box())
    page.keyboard.press("Escape")
    for _ in range(4):
        page.clock.run_for(500)
        page.touchscreen.tap(*spot)
        expect(page.locator("#give-up")).to_be_visible()
    assert saved_match(page) == record
    page.clock.run_for(1000)
    page.touchscreen.tap(*spot)
    assert saved_match(page)["deals"] != record["deals"]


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
