"""Every screen at every size: axe's audit, and nothing cut off or covered.

Each screen is also saved as a picture, in the folder that SCREENSHOTS names."""

import os
from pathlib import Path

import pytest
from browsing import SIZES, button, next_duty, played, replayed, save_of, tap, unfold
from playing import ALL_VERSION_1_RULES

from callbreak_env.cards import call_action

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"], preload: false })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.target)}`)"""
MISPLACED = """() => {
    const dialog = [...document.querySelectorAll("dialog[open]")].pop();
    const parts = dialog
        ? [...dialog.querySelectorAll(":scope > :is(header, footer) > *")]
        : [...document.querySelectorAll(".plate, #call, #trick .card, #prompt, .tool, h1, #home button")];
    const boxes = parts.map((part) => [part, part.getBoundingClientRect()]).filter(([, box]) => box.width);
    const before = (a, b) => a.right <= b.left + 1 || a.bottom <= b.top + 1;
    const covered = (a) => boxes.some(([, b]) => a !== b && !before(a, b) && !before(b, a));
    const outside = (a) => a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight;
    const wide = [...document.querySelectorAll("dialog[open], dialog[open] .body")]
        .filter((part) => part.scrollWidth > part.clientWidth);
    return boxes.filter(([, a]) => outside(a) || covered(a))
        .map(([part]) => part).concat(wide).map((part) => part.outerHTML.slice(0, 80));
}"""


def last_to_play():
    records = (played(steps, seed=3) for steps in range(67, 280, 4))
    return next(record for record in records if replayed(record).turn == 0)


@pytest.mark.parametrize("size", SIZES)
def test_every_screen(visit, tmp_path, size):
    folder, faults = Path(os.environ.get("SCREENSHOTS", tmp_path)), []

    def look(page, name):
        page.screenshot(path=folder / f"{size}-{name}.png")
        if not page.evaluate("() => 'axe' in window"):
            page.evaluate(AXE.read_text())
        faults.extend(f"{name}: {fault}" for fault in page.evaluate(SERIOUS) + page.evaluate(MISPLACED))

    page = visit(size)
    look(page, "menu")
    for name in ("Settings", "How to play", "Replays"):
        button(page, name).click()
        look(page, name.lower().replace(" ", "-"))
        page.keyboard.press("Escape")

    page = visit(size, save_of(played(59, seed=3)))
    next_duty(page)
    button(page, "Hint").click()
    look(page, "calling")

    every_rule = f"{ALL_VERSION_1_RULES},must_beat,must_win,must_trump,hidden_calls"
    page = visit(size, save_of(played(59, every_rule, seed=3)))
    next_duty(page)
    look(page, "calling-under-house-rules")
    button(page, "Menu").click()
    look(page, "menu-under-house-rules")
    button(page, "Settings").click()
    for group in ("The match", "Scoring"):
        unfold(page, group)
        look(page, f"settings-{group.split()[-1].lower()}")

    page = visit(size, save_of(last_to_play()))
    next_duty(page)
    look(page, "mid-trick")
    tap(page, page.locator("#hand .forbidden").first)
    look(page, "forbidden")
    button(page, "Last trick").click()
    look(page, "last-trick")

    page = visit(size, save_of(played(280, seed=3, first=[call_action(8)])))
    next_duty(page)
    look(page, "score-sheet")
    button(page, "Review").click()
    page.locator("#review-round").select_option("Round 1")
    look(page, "review")
    page.locator("#review li button").first.click()
    look(page, "replay")
    assert faults == []


@pytest.mark.parametrize(("motion", "moves"), [("reduce", False), ("no-preference", True)])
def test_cards_move_only_if_the_player_allows_it(visit, motion, moves):
    page = visit(reduced_motion=motion)
    running = page.evaluate(
        "() => (document.getElementById('start').click(), document.getAnimations().length)"
    )
    assert bool(running) == moves
