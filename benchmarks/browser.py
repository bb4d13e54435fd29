"""The browser game's weight and speed: a first visit, a hard move, a review, and the longest freeze.

    python benchmarks/results.py browser

It needs Playwright, and `chromium` on PATH.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from callbreak_env.web import site_files

sys.path.append(str(Path(__file__).parents[1] / "tests" / "web"))
from browsing import (
    CHROMIUM_FLAGS,
    HISTORY,
    HURRY,
    INSTALLED,
    KEY,
    Host,
    click_through,
    history_of,
    played,
    save_of,
    write_site,
)

# Chromium's own throttle waits by the wall clock, so on a busy machine it slows a page far more than asked.
SLOWER = 4
# The network, loaded as the game loads it.
LOAD = """async () => {
    const names = ["bots", "cards", "constants", "match"];
    const modules = await Promise.all(names.map((name) => import(`./engine/${name}.js`)));
    window.engine = Object.assign({}, ...modules);
    window.network = engine.warmNetwork(await (await fetch("weights.safetensors")).arrayBuffer());
}"""
# One match, with a task for each move.
MATCH = """async (rounds) => {
    const match = new engine.Match({ ...engine.PRESETS.standard, rounds }, 0, [], engine.shuffledHands());
    while (!match.over) {
        if (match.table.over) match.deal(engine.shuffledHands());
        await new Promise((resolve) => setTimeout(resolve));
        match.step(engine.neuralAction(network, match.table, 0));
    }
}"""
# Choose a round that the coach has not seen, and wait until its review is on the screen.
REVIEW = """async (round) => {
    const [menu, verdict] = ["review-round", "review-verdict"].map((id) => document.getElementById(id));
    menu.selectedIndex = round;
    menu.dispatchEvent(new Event("change"));
    await new Promise((resolve) => new MutationObserver(resolve).observe(verdict, { childList: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}"""


@contextmanager
def tasks_of(page: Page) -> Iterator[list[float]]:
    """Fills a list with the CPU time of each task of the page's thread, in ms and times SLOWER."""
    browser, tasks = page.context.browser, []
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    yield tasks
    events = json.loads(browser.stop_tracing())["traceEvents"]
    pages = {(one["pid"], one["tid"]) for one in events if one.get("args") == {"name": "CrRendererMain"}}
    for one in events:
        if one["name"] == "RunTask" and "tdur" in one and (one["pid"], one["tid"]) in pages:
            tasks.append(SLOWER * one["tdur"] / 1e3)


def longest(tasks: list[float]) -> str:
    return f"{max(tasks):.0f} ms"


def time_the_screens(page: Page, rounds: int) -> dict[str, str]:
    """With a full history, whose latest match has rounds in which `easy` played every seat."""
    latest = played(56 * (rounds + 1), f"rounds={rounds + 1}", bot="easy")
    history = json.loads(history_of((played(280), "hard", 1), (latest, "hard", 1)))
    history["matches"][:1] *= 99
    items = {KEY: save_of(None, rules="rounds=1"), HISTORY: json.dumps(history)}
    page.evaluate("(items) => void Object.assign(localStorage, items)", items)
    page.add_init_script(HURRY)
    page.reload()
    page.locator("#home").wait_for()
    page.wait_for_function("() => true")  # Playwright's own script loads now, and not within a measure

    with tasks_of(page) as opening:
        page.click("#open-progress")
        page.wait_for_timeout(1000)

    page.click("#kept button")
    page.wait_for_selector("#review-verdict:not(:has-text('…'))")
    reviews = []
    for number in range(rounds):
        with tasks_of(page) as tasks:
            page.evaluate(REVIEW, number)
        reviews.append(tasks)
    cpu = np.array([sum(tasks) for tasks in reviews])

    for _ in range(2):
        page.keyboard.press("Escape")
    with tasks_of(page) as playing:
        page.click("#start")
        click_through(page)
    return {
        f"A review, over {rounds} rounds of `easy`": f"{cpu.mean():.0f} ms, and {cpu.max():.0f} ms at most",
        "The longest freeze in a review": longest([task for tasks in reviews for task in tasks]),
        "The same in a one-round match": longest(playing),
        "The same as Progress opens with 100 matches": longest(opening),
    }


def section(brief: bool = False) -> str:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_site(Path(folder), site_files())
        host = Host(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(host.url)
        page.wait_for_function(INSTALLED)
        rows = {"A first visit, uncompressed, with the offline copy": f"{sum(host.sent) / 1e6:.2f} MB"}
        page.evaluate(LOAD)
        with tasks_of(page) as tasks:
            page.evaluate(MATCH, rounds := 1 if brief else 5)
        mean = sum(tasks) / (56 * rounds)
        rows[f"A move of `hard`, over {56 * rounds}"] = f"{mean:.0f} ms, and {longest(tasks)} at most"
        rows |= time_the_screens(page, 1 if brief else 10)
        host.stop()
    return (
        "## The browser game\n\nIn Chromium, at a quarter of the processor's speed: each time is four times "
        "the CPU time of the page's thread. The coach takes the opponents for `hard`, which is its slowest. "
        "The targets are 3 MB for a visit, 50 ms for a move and 3 s for a review.\n\n"
        "| Measure | Result |\n|---|---|\n" + "".join(f"| {name} | {row} |\n" for name, row in rows.items())
    )
