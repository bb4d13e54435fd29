"""Storage that fails, files that are wrong, and releases that change."""

import json
from pathlib import Path

import pytest
from browsing import (
    HURRY,
    INSTALLED,
    KEY,
    SUB_PATH,
    button,
    next_duty,
    open_record,
    played,
    replayed,
    save_of,
    saved_match,
    tap,
    write_site,
)
from playwright.sync_api import expect

from callbreak_env.policy.checkpoint import Checkpoint, shipped
from callbreak_env.web import site_files

SAVE = (Path(__file__).parents[1] / "fixtures" / "browser_save_v1.json").read_text()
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
    page = visit(script=f"{HURRY}; if (location.host) {{ {script} }}")
    button(page, "New match").click()
    play_a_card(page)
    expect(page.locator(".notice")).to_have_count(1)
    expect(page.locator(".notice")).to_contain_text(f"storage is {cause}, so the match is not being saved")


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (SAVE[:200], "is damaged"),
        ("null", "is damaged"),
        (SAVE.replace('"AS ', '"2S '), "is damaged"),
        (json.dumps(json.loads(SAVE) | {"version": 2}), "version 2, newer than this release"),
    ],
    ids=["cut off", "null", "wrong card", "newer"],
)
def test_an_unreadable_save_is_set_aside(visit, save, message):
    page = visit(save=save)
    expect(page.locator(".notice")).to_contain_text(message)
    button(page, "New match").click()
    play_a_card(page)
    assert page.evaluate("key => localStorage.getItem(key)", f"{KEY} unreadable") == save


def test_a_wrong_file_is_explained_and_changes_nothing(visit, files):
    record = played(60)
    page = visit(save=save_of(played(0)))
    button(page, "Menu").click()
    button(page, "Replays").click()
    open_record(page, json.dumps(record) + "\nnonsense")
    for data, message in [
        (b"", "it is empty"),
        (files["icons/icon-192.png"], "not a Call Break record"),
        ("[1, 2]", "not a Call Break record"),
        (json.dumps(record)[:300], "cut off"),
        (json.dumps(record | {"version": 7}), "it has version 7"),
        (json.dumps(record | {"actions": [[3, 3, 3, 3, 3], []]}), "move 5 of round 1 is not legal"),
    ]:
        open_record(page, data)
        expect(page.locator("#replay-error")).to_contain_text(message)
        expect(page.locator("#replay .held .card")).to_have_count(52)
    page.get_by_role("spinbutton").press("ArrowUp")
    expect(page.locator("#replay-error")).to_contain_text("Match 2 cannot be shown")
    page.keyboard.press("Escape")
    button(page, "Back to the match").click()
    play_a_card(page)


def test_names_in_a_record_stay_text(visit):
    names = ["<img src=x onerror=f()>", "<b>Bold</b> &amp;", "सीता", "x" * 5000]
    page = visit()
    button(page, "Replays").click()
    open_record(page, json.dumps(played(8) | {"players": names}), name="<i>a</i>.jsonl")
    expect(page.locator("#replay bdi")).to_have_text([*names[:3], "x" * 23 + "…"])
    expect(page.locator("#replay-caption")).to_contain_text(names[0])
    open_record(page, "?", name="<i>a</i>.jsonl")
    expect(page.locator("#replay-error")).to_contain_text("<i>a</i>.jsonl")
    expect(page.locator("#replay :is(img, b, i)")).to_have_count(0)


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


def test_a_second_tab_follows_the_first(visit, host):
    first = visit(save=save_of(played(0)))
    second = first.context.new_page()
    second.goto(host.url)
    next_duty(second)
    play_a_card(first)
    expect(second.locator("#hand button")).to_have_count(12)


def test_without_weights_the_game_still_plays(visit, tmp_path):
    (tmp_path / SUB_PATH / "weights.safetensors").write_bytes(b"cut off")
    page = visit(save=save_of(played(0)))
    expect(page.locator(".notice")).to_contain_text("the normal one stands in")
    play_a_card(page)


def test_a_new_release_replaces_the_old_and_keeps_the_match(visit, host, tmp_path):
    page = visit(save=save_of(record := played(0)), worker=True)
    page.wait_for_function(INSTALLED)
    assert sum(host.sent) < 3e6, "the first load, with the worker's own copy"
    assert page.context.new_cdp_session(page).send("Page.getAppManifest")["errors"] == []
    page.evaluate("() => caches.open('another site')")
    old = page.evaluate("() => caches.keys()")

    checkpoint = Checkpoint.load(shipped("hard"))
    checkpoint.weights["logit.bias"] = checkpoint.weights["logit.bias"] + 1
    checkpoint.save(tmp_path / "mine.safetensors")
    write_site(tmp_path, site_files(str(tmp_path / "mine.safetensors")))
    page.goto(host.url, wait_until="commit")
    expect(page.locator("#summary")).to_contain_text("“mine”")
    assert next_duty(page) == "call" and saved_match(page) == record
    new = page.evaluate("() => caches.keys()")
    assert len(new) == 2 and set(new) & set(old) == {"another site"}
