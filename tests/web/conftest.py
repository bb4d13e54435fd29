import json
import shutil

import pytest
from browsing import CHROMIUM_FLAGS, HISTORY, HURRY, KEY, SAME_LUCK, SIZES, Host, save_of, write_site
from playwright.sync_api import expect, sync_playwright

from callbreak_env.web import site_files

expect.set_options(timeout=30_000)
NO_MATCH = save_of(None)
STORE_ONCE = """(items) => {
    if (location.host && !localStorage.visited) Object.assign(localStorage, items, { visited: true });
}"""


@pytest.fixture(scope="session")
def files():
    return site_files()


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def host(files, tmp_path):
    write_site(tmp_path, files)
    host = Host(tmp_path)
    yield host
    host.stop()


@pytest.fixture
def visit(browser, host):
    """Opens the game in a new profile. A console error, or a request to another host, fails the test.

    With `clock`, the page's time stands still until the test moves it."""
    contexts, problems = [], []

    def visit(size="phone", save=NO_MATCH, history=None, script=HURRY, worker=False, clock=False, **options):
        width, height = SIZES[size]
        context = browser.new_context(
            viewport={"width": width, "height": height},
            service_workers="allow" if worker else "block",
            **{"reduced_motion": "reduce", **options},
        )
        contexts.append(context)
        items = json.dumps({key: text for key, text in ((KEY, save), (HISTORY, history)) if text})
        context.add_init_script(f"{SAME_LUCK}; ({STORE_ONCE})({items})")
        if clock:
            context.clock.install(time=0)
            context.clock.pause_at(1_000_000)
        else:
            context.add_init_script(script)
        context.on("console", lambda line: line.type == "error" and problems.append(line.text))
        context.on("weberror", lambda error: problems.append(str(error.error)))
        context.on(
            "request", lambda request: request.url.startswith(host.url) or problems.append(request.url)
        )
        page = context.new_page()
        page.goto(host.url)
        expect(page.locator("#loading")).to_be_hidden()
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems
