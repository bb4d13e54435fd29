"""The replay viewer, and the files that it opens."""

import json
import re

import pytest
from browsing import button, labels, open_record, played, replayed, words
from playwright.sync_api import expect

from callbreak_env.records.record import from_fields


def viewer(visit, size="phone"):
    page = visit(size)
    button(page, "Replays").click()
    return page


def test_the_viewer_replays_a_file_of_agents_matches(visit):
    records = [played(280, seed=1), played(70, "stars,direction=anticlockwise", seed=2)]
    page = viewer(visit, "desktop")
    text = f"# as an editor may leave it\n{json.dumps(records[0], indent=2)}\n\n{json.dumps(records[1])}\n"
    open_record(page, text.replace("\n", "\r\n").encode("utf-16"))
    expect(page.locator("#replay .held .card")).to_have_count(52)
    page.get_by_role("slider").press("End")
    expect(page.locator("#replay-caption")).to_contain_text(re.compile(r"wins?[.!]$|share first place"))
    totals = page.locator("#replay tfoot td").all_inner_texts()
    assert [float(text.replace("−", "-")) for text in totals] == list(replayed(records[0]).totals)

    page.get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    page.locator("#replay-round").select_option("Round 2")
    for name in ("Next trick", "Next trick", "Previous move", "Previous trick", "Next move", "Next move"):
        button(page, name).click()
    expect(page.locator("#replay-place")).to_have_text("Round 2 of 5 · Trick 1 · Card 2")
    for seat, hand in enumerate(from_fields(records[1]).game(62).hands):
        assert sorted(labels(page.locator(".held").nth(seat).locator(".card"))) == sorted(map(words, hand))
    rules = "5 rounds · Direction: anticlockwise · Who opens: before the dealer · Must beat"
    expect(page.get_by_text(rules)).to_be_visible()
    button(page, "Play").click()
    expect(page.locator("#replay .held .card")).not_to_have_count(50)


def test_the_arrow_keys_work_wherever_the_focus_is(visit):
    page = viewer(visit)
    open_record(page, f"{json.dumps(played(70))}\n" * 2)
    expect(page.locator("#replay-place")).to_have_text("Round 1 of 5 · The deal")
    controls = page.locator("#replay :is(input, select, button, [tabindex]):visible").all()
    for moves, control in enumerate(controls, 1):
        control.press("ArrowRight")
        expect(page.get_by_role("slider")).to_have_value(str(moves))
    page.get_by_role("slider").fill("54")
    page.evaluate("() => document.activeElement.blur()")
    for key, place in [
        ("Shift+ArrowRight", "1 of 5 · Trick 13 · Card 4"),
        ("Shift+ArrowRight", "2 of 5 · The deal"),
        ("Shift+ArrowRight", "2 of 5 · Call 4"),
        ("ArrowLeft", "2 of 5 · Call 3"),
    ]:
        page.keyboard.press(key)
        expect(page.locator("#replay-place")).to_have_text(f"Round {place}")


def test_a_damaged_match_says_so_in_view_and_the_others_open(visit):
    good, page = played(60), viewer(visit, "small")
    cut_off = json.dumps(good, indent=2)[:200]
    open_record(
        page, "\n".join([cut_off, json.dumps(good), json.dumps(good | {"dealer": 9}), json.dumps(good)])
    )
    error = page.locator("#replay-error")
    for number, problem in enumerate(["cut off", None, "dealer is not a seat", None], 1):
        if problem:
            expect(error).to_have_text(re.compile(f"Match {number} cannot be shown: .*{problem}"))
            expect(error).to_be_in_viewport(ratio=1)
        else:
            expect(error).to_be_empty()
        expect(page.locator("#replay .held .card:visible")).to_have_count(0 if problem else 52)
        page.get_by_role("spinbutton").press("ArrowUp")


def test_a_wrong_file_is_explained_and_changes_nothing(visit, files):
    record, page = played(60), viewer(visit)
    open_record(page, json.dumps(record))
    for data, message in [
        (b"", "it is empty"),
        (files["icons/icon-192.png"], "not a Call Break record"),
        (json.dumps(record)[:300], "cut off"),
        (json.dumps(record | {"version": 7}), "it has version 7"),
        ("[1, 2]", "not a Call Break record"),
        (json.dumps(record | {"actions": [[3, 3, 3, 3, 3], []]}), "move 5 of round 1 is not legal"),
    ]:
        open_record(page, data)
        expect(page.locator("#replay-error")).to_contain_text(message)
        expect(page.locator("#replay .held .card:visible")).to_have_count(52)


def test_names_in_a_record_stay_text(visit):
    names = ["<img src=x onerror=f()>", "<i>Bold</i> &amp;", "सीता", "x" * 5000]
    page = viewer(visit)
    open_record(page, json.dumps(played(8) | {"players": names}), name="<i>a</i>.jsonl")
    for place in ("#replay-hands bdi", "#replay thead th + th"):
        expect(page.locator(place)).to_have_text([*names[:3], "x" * 23 + "…"])
    expect(page.locator("#replay-caption")).to_contain_text(names[0])
    open_record(page, "?", name="<i>a</i>.jsonl")
    expect(page.locator("#replay-error")).to_contain_text("<i>a</i>.jsonl")
    expect(page.locator("#replay :is(img, i)")).to_have_count(0)


@pytest.mark.parametrize(
    "names", [["hard", "easy", "easy", "easy"], [f"runs/long-name-{n}" * 2 for n in "abcd"]]
)
def test_players_can_be_told_apart_in_narrow_columns(visit, names):
    page = viewer(visit, "small")
    open_record(page, json.dumps(played(60) | {"players": names}))
    whole = "all => all.map((one) => one.scrollWidth <= one.closest('th').clientWidth && one.innerText)"
    seats = [f"seat {seat}" for seat in range(4)]
    expect(page.locator("#replay-hands bdi + span")).to_have_text(seats)
    button(page, "Scores").click()
    assert page.locator("#replay thead small").evaluate_all(whole) == seats


@pytest.mark.parametrize("rest", ["", "/checkpoints/best.onnx"])
def test_long_names_show_where_they_differ(visit, rest):
    page, names = viewer(visit, "tiny"), [f"runs/a-long-experiment/with-seed-{n}{rest}" for n in "1234"]
    open_record(page, json.dumps(played(60) | {"players": names}))
    uncut = """(names) => names.map((name) => {
        const range = new Range();
        range.selectNode(name.lastChild);
        const [tail, room] = [range, name.closest("th, header")].map((one) => one.getBoundingClientRect());
        return tail.left >= room.left && tail.right <= room.right && name.lastChild.data;
    })"""
    expect(page.locator("#replay-caption")).to_contain_text("-1")
    for place in ("#replay-hands .name", "#replay thead .name"):
        tails = page.locator(place).evaluate_all(uncut)
        assert [re.search(r"\d", tail)[0] for tail in tails] == list("1234")
        page.locator("#replay-flip").click()
