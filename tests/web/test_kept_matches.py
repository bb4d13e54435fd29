"""Finished matches: their history, the Progress screen, and downloads."""

import json
import re
from pathlib import Path

import pytest
from browsing import (
    HISTORY,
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

VERSION_1 = (Path(__file__).parents[1] / "fixtures" / "browser_history_v1.json").read_text()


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
        page = visit(save=save_of(played(0, seed=seed), "easy"), clock=True, timezone_id="Asia/Kathmandu")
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
    [(VERSION_1.replace('"easy"', "7"), "is damaged"), ('{"version": 2}', "is of version 2")],
    ids=["damaged", "newer"],
)
def test_an_unreadable_history_is_set_aside(visit, history, message):
    page = visit(save=save_of(played(56, "rounds=1")), history=history)
    expect(page.locator(".notice")).to_contain_text(f"Your history of matches {message}")
    assert stored(page, f"{HISTORY} unreadable") == json.loads(history)
    assert len(stored(page, HISTORY)["matches"]) == 1
