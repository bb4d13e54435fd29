"""Finished matches: their history, the Progress screen, and downloads."""

import json
import re
from pathlib import Path

import pytest
from browsing import (
    HISTORY,
    HURRY,
    blundered,
    button,
    downloaded,
    history_of,
    next_duty,
    played,
    save_of,
    stored,
)
from playwright.sync_api import expect

from callbreak_env.records import read_records
from callbreak_env.records.record import from_fields

ALL_REVIEWED = "key => !localStorage[key].includes('null')"
FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1, VERSION_2 = ((FIXTURES / f"browser_history_v{version}.json").read_text() for version in (1, 2))


def test_a_version_1_history_gives_the_figures_and_the_matches(visit):
    page, kept = visit(history=VERSION_1), json.loads(VERSION_1)["matches"]
    button(page, "Progress").click()
    rows = [row.split("\t") for row in page.locator("#figures tbody tr").all_inner_texts()]
    assert rows == [
        ["Easy", "1 of 2", "67%", "1.5"],
        ["Normal", "–", "–", "–"],
        ["Hard", "0 of 1", "100%", "0.4"],
    ]
    expect(page.locator(".lost .bars")).to_have_attribute("aria-label", re.compile(r": 3\.5, 0\.5, 0\.4$"))
    expect(page.locator(".made .bars")).to_have_attribute("aria-label", re.compile(": 0%, 100%, 100%$"))

    files = [downloaded(page, one) for one in page.locator("#kept").get_by_text("Download").all()]
    records = [from_fields(one["match"]) for one in kept]
    assert [list(read_records(file.path())) for file in reversed(files)] == [[record] for record in records]
    assert list(read_records(downloaded(page, button(page, "Download all")).path())) == records

    page.locator("#kept").get_by_text("Replay").last.click()
    expect(page.locator("#replay-place")).to_have_text("Round 1 of 1 · The deal")
    page.keyboard.press("Escape")
    page.locator("#kept").get_by_text("Review").last.click()
    button(page, "Your call: try again").click()
    assert next_duty(page) == "call"
    button(page, "Leave practice").click()
    page.keyboard.press("Escape")
    expect(page.locator("#home")).to_be_visible()
    assert stored(page, HISTORY)["matches"] == kept


def test_two_matches_of_one_minute_get_different_names(visit):
    names = set()
    for seed in (0, 1):
        page = visit(save=save_of(played(59, seed=seed), "easy"), clock=True, timezone_id="Asia/Kathmandu")
        button(page, "Scores").click()
        names.add(downloaded(page, button(page, "Download")).suggested_filename)
    assert len(names) == 2
    assert all(re.fullmatch(r"callbreak-1970-01-12-1916-easy-\w{6}\.jsonl", name) for name in names)


def test_the_latest_hundred_are_kept_once_each(visit):
    history, record = history_of(*[(played(56, "rounds=1"), "easy", 0)] * 100), blundered("rounds=2", 112)
    page = visit(save=save_of(record, "normal"), history=history)
    page.reload()
    next_duty(page)
    *older, newest = stored(page, HISTORY)["matches"]
    [expected] = json.loads(history_of((record, "normal", None)))["matches"]
    assert older == json.loads(history)["matches"][1:]
    assert all(newest[name] == expected[name] for name in ("level", "place", "rounds", "made", "match"))


def test_a_missing_review_is_made_up_and_a_damaged_match_is_explained(visit):
    history = json.loads(history_of((blundered(), "easy", None), (blundered(), "hard", None)))
    history["matches"][1]["match"]["dealer"] = 7
    page = visit(history=json.dumps(history))
    button(page, "Progress").click()
    expect(page.locator(".lost .bars")).to_have_attribute("aria-label", re.compile(r": \d+\.\d, –$"))
    page.locator("#kept").get_by_text("Replay").first.click()
    expect(page.locator("#kept .error:visible")).to_contain_text("its dealer is not a seat")


@pytest.mark.parametrize(
    ("history", "message"),
    [(VERSION_1.replace('"easy"', "7"), "is damaged"), ('{"version": 3}', "is of version 3")],
    ids=["damaged", "newer"],
)
def test_an_unreadable_history_is_set_aside(visit, history, message):
    page = visit(save=save_of(played(56, "rounds=1")), history=history)
    expect(page.locator(".notice")).to_contain_text(f"Your history of matches {message}")
    assert stored(page, f"{HISTORY} unreadable") == json.loads(history)
    assert len(stored(page, HISTORY)["matches"]) == 1


def restore(page, text):
    page.locator("#restore").set_input_files({"name": "all.jsonl", "mimeType": "text/plain", "buffer": text})


def figures(page):
    return page.locator("#figures table, #kept p").all_inner_texts()


def test_progress_is_restored_from_its_own_download(visit):
    page = visit(history=re.sub(r'"lost":[\d.]+', '"lost":null', VERSION_2))
    button(page, "Progress").click()
    page.wait_for_function(ALL_REVIEWED, arg=HISTORY)
    kept = stored(page, HISTORY)["matches"]
    before, copy = figures(page), Path(downloaded(page, button(page, "Download all")).path()).read_bytes()
    assert "mine.onnx" in before[0]

    page = visit()
    button(page, "Progress").click()
    for text, message in [
        (b"a shopping list", "cannot be restored: it is not a Call Break record"),
        (json.dumps(played(60)).encode(), "cannot be restored: it is not a finished match of this game"),
        (copy.splitlines()[-1] + b"\n{cut off", "Restored 1 of 1. 1 could not be read"),
        (copy.decode().replace("\n", "\r\n").encode("utf-16"), "Restored 1 of 2."),
        (copy, "Every match in the file is here already."),
    ]:
        restore(page, text)
        expect(page.locator("#restored")).to_contain_text(message)
    page.wait_for_function(ALL_REVIEWED, arg=HISTORY)
    assert stored(page, HISTORY)["matches"] == kept and figures(page) == before


def test_an_earlier_releases_download_is_restored_and_pushes_nothing_out(visit):
    old = [one["match"] for one in json.loads(VERSION_1)["matches"]]
    old = [one | {"players": ["You", *(f"{name} (easy)" for name in one["players"][1:])]} for one in old]
    history = history_of(*[(played(56, "rounds=1"), "hard", 0)] * 98)
    page = visit(history=history)
    button(page, "Progress").click()
    restore(page, "\n".join(map(json.dumps, old)).encode())
    expect(page.locator("#restored")).to_have_text(
        "Restored 2 of 3. There is no room for 1 more, older or undated."
    )
    kept = stored(page, HISTORY)["matches"]
    assert [one for one in kept if one["level"] == "hard"] == json.loads(history)["matches"]
    assert [one["match"]["deals"] for one in kept if one["level"] == "easy"] == [
        one["deals"] for one in old[1:]
    ]


def test_a_full_history_keeps_the_newest_of_its_own_and_the_files(visit):
    page = visit(history=(history := history_of(*[(played(56, "rounds=1"), "hard", 0)] * 100)))
    names = {"players": ["You", "Pasang (easy)", "Kiran (easy)", "Maya (easy)"]}
    dates = [f"{year}-01-01T00:00:00.000Z" for year in (2025, 2027, 2028)]
    lines = [played(56, "rounds=1", n) | names | {"finished": date} for n, date in enumerate(dates)]
    button(page, "Progress").click()
    restore(page, "\n".join(map(json.dumps, lines)).encode())
    expect(page.locator("#restored")).to_have_text(
        "Restored 2 of 3. The oldest 2 here made way. There is no room for 1 more, as the newest are kept."
    )
    kept = stored(page, HISTORY)["matches"]
    assert (
        kept[:98] == json.loads(history)["matches"][2:]
        and [one["finished"] for one in kept[98:]] == dates[1:]
    )


def test_a_history_that_an_older_tab_set_aside_comes_back(visit):
    page = visit()
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [f"{HISTORY} unreadable", VERSION_2])
    page.reload()
    page.locator("#home").wait_for()
    assert stored(page, HISTORY) == json.loads(VERSION_2) and stored(page, f"{HISTORY} unreadable") is None


@pytest.mark.parametrize("granted", [True, False])
def test_lasting_storage_is_asked_for_and_a_refusal_is_told(visit, granted):
    answer = (
        f"(navigator.storage ?? {{}}).persist = async () => (window.asked = true, {json.dumps(granted)});"
    )
    page = visit(save=save_of(played(55, "rounds=1"), autoplay=True), script=f"{HURRY};{answer}")
    assert next_duty(page) == "done" and page.evaluate("() => window.asked")
    assert ("may erase" in page.locator("#sheet").inner_text()) != granted
    page.keyboard.press("Escape")
    button(page, "Menu").click()
    button(page, "Progress").click()
    expect(page.locator("#at-risk")).to_be_visible(visible=not granted)


def test_progress_and_the_review_count_in_the_same_points(visit):
    page = visit(save=save_of(blundered("rounds=1,score_scale=10")))
    button(page, "Review").click()
    expect(page.locator("#review-verdict")).to_contain_text("in all")
    [lost] = re.findall(r"about (\d+) points", page.locator("#review-verdict").inner_text())
    for _ in range(2):
        page.keyboard.press("Escape")
    button(page, "Menu").click()
    button(page, "Progress").click()
    expect(page.locator("#figures td").last).to_have_text(lost)


def test_a_download_holds_no_hand_of_the_round_in_play(visit):
    page = visit(save=save_of(played(0)))
    button(page, "Scores").click()
    expect(page.locator("#download")).to_be_hidden()
    page = visit(save=save_of(record := played(59)))
    button(page, "Scores").click()
    saved = json.loads(Path(downloaded(page, button(page, "Download")).path()).read_text())
    assert saved == record | {"deals": record["deals"][:1], "actions": record["actions"][:1]}
