"""The browser game's weight and speed: a first visit, a hard move, a review, and the longest freeze.

On a busy machine, read the CPU times, which include the throttling.
Needs Playwright, and `chromium` on PATH. Run: python benchmarks/browser.py [--bot CHECKPOINT]
"""

import argparse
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

# The milliseconds of every move in one match, with the network loaded as the game loads it.
MATCH = """async (level) => {
    const names = ["bots", "cards", "constants", "match", "table", "warm"];
    const modules = await Promise.all(names.map((name) => import(`./engine/${name}.js`)));
    const engine = Object.assign({}, ...modules);
    const network = engine.warmNetwork(await (await fetch("weights.safetensors")).arrayBuffer());
    const match = new engine.Match(engine.PRESETS.standard, 0, [], engine.shuffledHands());
    const times = [];
    while (!match.over) {
        if (match.table.step === engine.STEPS) match.deal(engine.shuffledHands());
        await new Promise((resolve) => setTimeout(resolve));
        const start = performance.now();
        if (level === "hard") match.step(engine.neuralAction(network, match.table, 0));
        else match.step(engine.ruleAction(level, match.table, 0));
        times.push(performance.now() - start);
    }
    return times;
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
def tasks_of(page: Page) -> Iterator[list[tuple[float, float, float]]]:
    """Fills a list with each task of the page's thread: its start, its end and its CPU time, in ms."""
    browser, tasks = page.context.browser, []
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    yield tasks
    events = json.loads(browser.stop_tracing())["traceEvents"]
    pages = {(one["pid"], one["tid"]) for one in events if one.get("args") == {"name": "CrRendererMain"}}
    for one in events:
        if one["name"] == "RunTask" and "tdur" in one and (one["pid"], one["tid"]) in pages:
            tasks.append((one["ts"] / 1e3, (one["ts"] + one["dur"]) / 1e3, one["tdur"] / 1e3))


def report_freeze(during: str, tasks: list[tuple[float, float, float]]) -> None:
    start, end, cpu = np.array(tasks).T
    print(f"Longest task while {during}: {(end - start).max():.0f} ms; in CPU time {cpu.max():.0f} ms")


def time_the_screens(page: Page) -> None:
    """With a full history, whose latest match has 11 rounds in which `easy` played every seat."""
    usual, latest = (played(280), "hard", 1), (played(616, "rounds=11", bot="easy"), "hard", 1)
    items = {KEY: save_of(None, rules="rounds=1"), HISTORY: history_of(*[usual] * 99, latest)}
    page.evaluate("(items) => void Object.assign(localStorage, items)", items)
    page.add_init_script(HURRY)
    page.reload()
    page.locator("#home").wait_for()
    page.wait_for_function("() => true")  # Playwright's own script loads now, and not within a measure

    with tasks_of(page) as tasks:
        page.click("#open-progress")
        page.wait_for_timeout(1000)
    report_freeze("opening Progress with 100 matches", tasks)

    page.click("#kept button")
    page.wait_for_selector("#review-verdict:not(:has-text('…'))")
    reviews = []
    for number in range(10):
        with tasks_of(page) as tasks:
            page.evaluate(REVIEW, number)
        reviews.append(np.array(tasks))
    wall = np.array([tasks[:, 1].max() - tasks[:, 0].min() for tasks in reviews])
    cpu = np.array([tasks[:, 2].sum() for tasks in reviews])
    print(
        f"A round's review: mean {wall.mean():.0f} ms, slowest {wall.max():.0f} ms of {len(wall)}; "
        f"in CPU time {cpu.mean():.0f} ms and {cpu.max():.0f} ms"
    )
    report_freeze("reviewing", [task for tasks in reviews for task in tasks])

    for _ in range(2):
        page.keyboard.press("Escape")
    with tasks_of(page) as tasks:
        page.click("#start")
        click_through(page)
    report_freeze("playing a one-round match against hard", tasks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bot", default="hard")
    files = site_files(parser.parse_args().bot)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_site(Path(folder), files)
        host = Host(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.goto(host.url)
        page.wait_for_function(INSTALLED)
        weights = len(files["weights.safetensors"])
        print(f"First visit, uncompressed: {sum(host.sent) / 1e6:.2f} MB; weights {weights / 1e6:.2f} MB")

        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
        print("With the CPU throttled 4 times:")
        times = {level: np.array(page.evaluate(MATCH, level)) for level in ("hard", "normal")}
        for level, ms in times.items():
            print(
                f"A {level} move: mean {ms.mean():.2f} ms, slowest {ms.max():.1f} ms "
                f"of {len(ms)}; {ms.mean() / times['normal'].mean():.1f} times normal's mean"
            )
        time_the_screens(page)
        host.stop()


if __name__ == "__main__":
    main()
