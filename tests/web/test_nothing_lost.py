"""Saves from an earlier release, and storage that fails."""

import json
import re
from pathlib import Path

import pytest
from browsing import (
    HISTORY,
    HURRY,
    KEY,
    SUB_PATH,
    button,
    history_of,
    next_duty,
    played,
    replayed,
    save_of,
    saved_match,
    stored,
    tap,
)
from playwright.sync_api import expect

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVE, SAVE_2 = ((FIXTURES / f"browser_save_v{version}.json").read_text() for version in (1, 2))
BLOCK = """Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("", "SecurityError") }
})"""
FILL = """for (let size = 1 << 22, n = 0; size; n++) {
    try { localStorage.setItem(n, "x".repeat(size)) } catch { size >>= 1 }
}"""


def play_a_card(page):
    assert next_duty(page) == "call"
    page.keyboard.type("2\n")
    next_duty(page)
    tap(page, page.locator("#hand .playable").first)
    expect(page.locator("#hand button")).to_have_count(12)


def test_a_version_1_save_resumes(visit):
    page, saved = visit(save=SAVE), json.loads(SAVE)
    assert next_duty(page) == "hand" and saved_match(page) == saved["match"]
    expect(page.locator("#round")).to_have_text("Round 2 of 3")
    expect(page.locator("#hand button")).to_have_count(len(replayed(saved["match"]).hands[0]))
    button(page, "Menu").click()
    button(page, "Settings").click()
    expect(page.get_by_label("Speed")).to_have_value("slow")
    expect(page.get_by_label("Preset")).to_have_value("stars")


@pytest.mark.parametrize(("script", "cause"), [(FILL, "full"), (BLOCK, "blocked")], ids=["full", "blocked"])
def test_storage_that_fails_is_explained_once(visit, script, cause):
    page = visit(save=None, script=f"{HURRY}; if (location.host) {{ {script} }}")
    button(page, "Yes, I know the game").click()
    button(page, "New match").click()
    play_a_card(page)
    expect(page.locator(".notice")).to_have_count(1)
    expect(page.locator(".notice")).to_contain_text(f"storage is {cause}, so the match is not being saved")


def test_a_notice_goes_with_its_cause(visit):
    page = visit(save=save_of(played(0)))
    next_duty(page)
    page.evaluate(f"() => {{ {FILL} }}")
    play_a_card(page)
    button(page, "Unsaved").click()
    expect(page.locator("#notice-board")).to_contain_text("the match is not being saved")
    page.keyboard.press("Escape")
    next_duty(page)
    page.evaluate("() => localStorage.removeItem(0)")
    tap(page, page.locator("#hand .playable").first)
    expect(page.locator(".notice, #open-notices:visible")).to_have_count(0)


def test_full_storage_drops_the_oldest_history_and_never_the_match(visit):
    history = history_of(*[(played(56, "rounds=1"), "easy", 0)] * 3)
    page = visit(save=save_of(played(0)), history=history)
    next_duty(page)
    page.evaluate(f"() => {{ {FILL} }}")
    play_a_card(page)
    assert len(saved_match(page)["actions"][0]) > 4
    assert stored(page, HISTORY)["matches"] == json.loads(history)["matches"][1:]
    expect(page.locator(".notice")).to_have_text([re.compile("full, so Progress has dropped its oldest")])


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (SAVE[:200], "is damaged"),
        ("null", "is damaged"),
        (SAVE.replace('"AS ', '"2S '), "is damaged"),
        (json.dumps(json.loads(SAVE) | {"version": 3}), "version 3, newer than this release"),
    ],
    ids=["cut off", "null", "wrong card", "newer"],
)
def test_an_unreadable_save_is_set_aside(visit, save, message):
    page = visit(save=save)
    expect(page.locator(".notice")).to_contain_text(message)
    button(page, "Yes, I know the game").click()
    button(page, "New match").click()
    play_a_card(page)
    assert page.evaluate("key => localStorage.getItem(key)", f"{KEY} unreadable") == save
    expect(page.locator("#notices")).to_be_empty()


def test_a_match_is_given_up_only_when_asked_twice(visit):
    record = played(0)
    page = visit(save=save_of(record))
    button(page, "Menu").click()
    button(page, "New match").click()
    button(page, "Keep it").click()
    assert saved_match(page) == record
    button(page, "New match").click()
    page.locator("#give-up").get_by_role("button", name="Start a new match").click()
    assert saved_match(page)["deals"] != record["deals"]


def test_a_match_that_was_given_up_comes_back_until_you_call(visit):
    page = visit(save=save_of(record := played(59), "normal"))

    def give_up():
        button(page, "Menu").click()
        page.get_by_role("radio", name="Easy").check()
        button(page, "New match").click()
        page.locator("#restart").click()
        next_duty(page)

    give_up()
    give_up()
    page.reload()
    page.locator("#undo").click()
    assert saved_match(page) == record and stored(page)["level"] == "normal"
    give_up()
    page.keyboard.type("2\n")
    expect(page.locator("#undo")).to_be_hidden()
    assert stored(page)["previous"] is None


def test_a_version_2_save_resumes(visit):
    page, saved = visit(save=SAVE_2), json.loads(SAVE_2)
    assert next_duty(page) == "call"
    expect(page.locator("#open-terms")).to_contain_text("mine.onnx")
    page.locator("#undo").click()
    assert stored(page)["match"] == saved["previous"]["match"]
    assert stored(page)["settings"] == saved["settings"] | {"level": "hard", "served": None}  # none is served


def test_a_beginner_of_version_1_gets_the_later_lessons_too(visit):
    saved = json.loads(SAVE)
    saved["settings"]["lessons"] = ["trumped"]
    page = visit(save=json.dumps(saved))
    button(page, "Menu").dispatch_event("click")
    page.get_by_role("radio", name="Easy", include_hidden=True).dispatch_event("click")
    lessons = stored(page)["settings"]["lessons"]
    assert stored(page)["version"] == 2 and {"trumped", "overtrump"} <= set(lessons) and "call" not in lessons


def second_tab(first):
    second = first.context.new_page()
    second.goto(first.url)
    next_duty(second)
    return second


def test_a_second_tab_follows_the_first_and_writes_nothing_that_could_undo_a_move(visit):
    first = visit(save=save_of(played(0)))
    second = second_tab(first)
    second.evaluate("window.writes = 0; Storage.prototype.setItem = () => writes++; null")
    first.evaluate("const hurried = setTimeout; setTimeout = (then, ms) => hurried(then, 20 * ms); null")
    play_a_card(first)
    expect(second.locator("#hand button")).to_have_count(12)
    assert second.evaluate("writes") == 0


@pytest.mark.parametrize("event", ["focus", "pointerdown", "keydown"])
def test_a_second_tab_takes_over_a_match_left_in_a_bots_turn(visit, event):
    first = visit(save=save_of(played(0)))
    second = second_tab(first)
    first.evaluate("([key, save]) => localStorage.setItem(key, save)", [KEY, save_of(played(1))])
    expect(second.locator("#prompt")).to_contain_text("another tab")
    first.close()
    second.evaluate("name => dispatchEvent(new KeyboardEvent(name))", event)
    assert next_duty(second) == "hand" and replayed(saved_match(second)).turn == 0


@pytest.mark.parametrize("file", ["weights", "rollout"])
def test_without_weights_the_game_still_plays(visit, tmp_path, file):
    (tmp_path / SUB_PATH / f"{file}.safetensors").write_bytes(b"cut off")
    page = visit(save=save_of(played(0)))
    expect(page.locator(".notice")).to_contain_text("the normal one stands in")
    play_a_card(page)
