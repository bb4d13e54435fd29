"""Every screen at every size: nothing is cut off or covered, and axe finds no fault.

With SCREENSHOTS set to a folder, each is also saved there as a picture."""

import json
import os
from pathlib import Path

import pytest
from browsing import (
    SIZES,
    blundered,
    button,
    click_through,
    history_of,
    next_duty,
    open_record,
    played,
    replayed,
    save_of,
    tap,
    teaching,
    unfold,
    write_site,
)
from playing import ALL_VERSION_1_RULES
from playwright.sync_api import expect

from callbreak_env.web import site_files

FOLDER = os.environ.get("SCREENSHOTS")
AUDITED = ["phone", "desktop"]
AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"], preload: false })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.target)}`)"""
MISPLACED = """() => {
    const seen = (one) => one.checkVisibility({ visibilityProperty: true });
    const all = (selector) => [...document.querySelectorAll(selector)].filter(seen);
    const top = "dialog[open]:not(.under, #lesson)";
    const parts = all(top).length
        ? all(`${top} > .error:not(:empty), ${top} > :is(header, footer) :is(h2, p, button, select, label)`)
        : all(`.plate, .avatar *, #call, #trick .card, #hand text, #hand use:first-of-type,
            #prompt:not(:empty), #proceed, #lesson, .tool, .title, .menu :is(h1, h2, p, button)`);
    const boxes = parts.map((part) => [part, part.getBoundingClientRect()]);
    const before = (a, b) => a.right <= b.left + 1 || a.bottom <= b.top + 1;
    const covered = ([one, a]) => boxes.some(([other, b]) =>
        !(one.closest(".seat, #hand") ?? one).contains(other) && !before(a, b) && !before(b, a));
    const outside = ([, a]) => a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight;
    return [
        ...boxes.filter((box) => outside(box) || covered(box)).map(([part]) => part),
        ...all("dialog, .body, .menu, .title, #round, .scores td, button:not(#open-terms, #hand *)")
            .filter((part) => part.scrollWidth > part.clientWidth),
        ...all("#lesson .body, .podium").filter((part) => part.scrollHeight > part.clientHeight + 1),
        ...all(".podium span").filter((name) => name.offsetTop < name.closest(".podium").offsetTop - 1),
        ...all(".card").filter((card) => card.offsetWidth < 28),
    ].map((part) => part.outerHTML.slice(0, 80));
}"""
LONG_REASON = (  # as long as a hint may be
    " The queen of diamonds is your last diamond, so you can then trump diamonds. After the queen, you make "
    "your call in 100% of playouts; after the 8 of clubs, 60%."
)
LONG_NAMES = [f"runs/a-long-experiment/with-seed-{n}" for n in (1, 2)] + ["easy"] * 2
EVERY_RULE = f"{ALL_VERSION_1_RULES},must_beat,must_win,must_trump,hidden_calls"


@pytest.fixture
def look():
    faults = []

    def look(page, name):
        if not page.evaluate("() => 'axe' in window"):
            page.evaluate(AXE.read_text())
        for size, (width, height) in SIZES.items():
            page.set_viewport_size({"width": width, "height": height})
            if FOLDER:
                page.screenshot(path=Path(FOLDER) / f"{size}-{name}.png")
            found = page.evaluate(MISPLACED) + (page.evaluate(VIOLATIONS) if size in AUDITED else [])
            faults.extend(f"{name}, {size}: {fault}" for fault in found)

    yield look
    assert not faults, "\n".join(faults)


def last_to_play():
    records = (played(steps, seed=3) for steps in range(67, 280, 4))
    return next(record for record in records if replayed(record).turn == 0)


def test_a_first_visit(visit, look):
    page = visit(save=None)
    look(page, "welcome")
    button(page, "No, teach me").click()
    expect(page.locator("#lesson")).to_be_visible()
    look(page, "lesson")


@pytest.mark.parametrize("name", ["outtrumped", "made"])
def test_a_lesson_leaves_the_trick_and_the_hand_in_sight(visit, look, name):
    page = visit(save=save_of(teaching(name), lessons=[name]))
    expect(page.locator("#lesson")).to_be_visible()
    look(page, f"lesson-{name}")


@pytest.mark.parametrize("calling", [True, False])
def test_a_notice_covers_nothing(visit, look, calling):
    page = visit(save=save_of(played(59, seed=3) if calling else last_to_play()), history="damaged")
    next_duty(page)
    assert page.locator("#notices").bounding_box()["width"] < 20
    look(page, f"notice-{'calling' if calling else 'playing'}")
    if calling:
        button(page, "Set aside").click()
        look(page, "notices")
        return
    button(page, "Menu").click()
    for size, (width, height) in SIZES.items():
        page.set_viewport_size({"width": width, "height": height})
        notice, menu = (page.locator(part).bounding_box() for part in (".notice", "#home"))
        assert notice["height"] > 40 and notice["y"] + notice["height"] <= menu["y"], size
        expect(page.locator("#resume")).to_be_in_viewport(ratio=1)


def test_a_finish_under_many_house_rules(visit, look):
    page = visit(save=save_of(played(56, f"{EVERY_RULE},rounds=1", seed=3)))
    next_duty(page)
    look(page, "finish-under-house-rules")


def test_the_menu(visit, look):
    page = visit()
    look(page, "menu")
    for name in ("Settings", "How to play", "Progress", "Replays"):
        button(page, name).click()
        look(page, name.lower().replace(" ", "-"))
        page.keyboard.press("Escape")
    button(page, "Replays").click()
    open_record(page, f"cut off\n{json.dumps(played(280) | {'players': LONG_NAMES})}")
    expect(page.locator("#replay-error")).to_be_visible()
    look(page, "replay-damaged")
    page.get_by_role("spinbutton").press("ArrowUp")
    page.get_by_role("slider").fill("70")
    look(page, "replay-file")
    page.locator("#replay-flip").dispatch_event("click")
    look(page, "replay-file-scores")


def test_the_table(visit, look):
    page = visit(save=save_of(played(59, seed=3)))
    next_duty(page)
    button(page, "Hint").click()
    expect(advice := page.locator("#prompt.advice")).to_contain_text("on average")
    advice.evaluate("(prompt, text) => (prompt.lastChild.data = text)", LONG_REASON)
    look(page, "calling")

    page = visit(save=save_of(last_to_play()))
    next_duty(page)
    look(page, "mid-trick")
    tap(page, page.locator("#hand .forbidden").first)
    look(page, "forbidden")
    button(page, "Hint").click()
    page.locator("#prompt.advice").evaluate("(prompt, text) => (prompt.lastChild.data = text)", LONG_REASON)
    look(page, "hint")
    for name in ("Last trick", "Scores"):
        button(page, name).click()
        look(page, name.lower().replace(" ", "-"))
        page.keyboard.press("Escape")


def test_house_rules(visit, look):
    page = visit(save=save_of(played(59, EVERY_RULE, seed=3), rules="stars,rounds=3"))
    next_duty(page)
    look(page, "calling-under-house-rules")
    page.locator("#open-terms").click()
    look(page, "this-match")
    page.keyboard.press("Escape")
    button(page, "Menu").click()
    look(page, "menu-in-a-match")
    button(page, "New match").click()
    look(page, "give-up")
    page.keyboard.press("Escape")
    button(page, "Settings").click()
    unfold(page, "The match")
    look(page, "settings-unfolded")


def test_a_served_bot_with_a_long_name(visit, look, tmp_path):
    offer = b'{"bot": "my_package.networks.attention:make_bot #3f9a1c"}'
    write_site(tmp_path, site_files(served=True) | {"v1/move": offer})
    page = visit()
    page.route("**/v1/move", lambda route: route.fulfill(json={"detail": "it cannot read these rules, " * 9}))
    look(page, "menu-with-a-served-bot")
    button(page, "New match").click()
    page.locator("#prompt.trouble, #call:not([hidden])").wait_for()
    page.keyboard.type("2\n")
    expect(page.locator("#prompt")).to_contain_text("The match is kept")
    look(page, "waiting")


def test_after_a_match(visit, look):
    rounds = [played(168, "rounds=3", seed) for seed in range(12)]
    history = history_of(*((one, ("easy", "hard")[n % 2], 9 - n / 2) for n, one in enumerate(rounds)))
    page = visit(save=save_of(blundered("standard", 280)), history=history)
    next_duty(page)
    look(page, "finish")
    button(page, "Review").click()
    page.locator("#review-round").select_option("Round 1")
    expect(page.locator("#review-verdict")).to_contain_text("in all")
    look(page, "review")
    card = page.locator("#mistakes li", has_text="Trick").first
    card.get_by_text("See all hands").click()
    look(page, "replay")
    page.set_viewport_size({"width": 360, "height": 640})
    page.locator("#replay-flip").click()
    look(page, "replay-scores")
    page.keyboard.press("Escape")
    card.get_by_text("Try again").click()
    next_duty(page)
    look(page, "practice")
    click_through(page)
    look(page, "practice-over")
    button(page, "Done").click()
    for dialog in ("#review", "#sheet"):
        page.locator(dialog).get_by_label("Close").click()
    look(page, "table-at-the-end")
    button(page, "Menu").click()
    button(page, "Progress").click()
    look(page, "progress-with-matches")


@pytest.mark.parametrize(("motion", "moves"), [("reduce", False), ("no-preference", True)])
def test_cards_move_only_if_the_player_allows_it(visit, motion, moves):
    page = visit(reduced_motion=motion)
    running = page.evaluate(
        "() => (document.getElementById('start').click(), document.getAnimations().length)"
    )
    assert bool(running) == moves


def test_every_card_of_the_logo_shows_its_corner(visit):
    on_top = """(cards) => cards.map((card) => {
        const { x, y, width, height } = card.querySelector("text").getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2).closest(".card") === card;
    })"""
    assert visit().locator("#home .emblem .card").evaluate_all(on_top) == [True] * 5
