import shutil

import pytest
from browsing import CHROMIUM_FLAGS, HURRY, KEY, SAME_LUCK, SIZES, Host, write_site
from playwright.sync_api import expect, sync_playwright

from callbreak_env.web import site_files

expect.set_options(timeout=30_000)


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
    """Opens the game in a new profile. A console error, or a request to another host, fails the test."""
    contexts, problems = [], []

    def visit(size="phone", save=None, script=HURRY, worker=False, **options):
        width, height = SIZES[size]
        stored = {"origin": host.url, "localStorage": [{"name": KEY, "value": save}] if save else []}
        context = browser.new_context(
            viewport={"width": width, "height": height},
            storage_state={"origins": [stored]},
            service_workers="allow" if worker else "block",
            **{"reduced_motion": "reduce", **options},
        )
        contexts.append(context)
        context.add_init_script(SAME_LUCK)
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
