"""The offline copy, as the host moves from one release to the next."""

import hashlib

import pytest
from browsing import INSTALLED, button, next_duty, played, save_of, saved_match, write_site
from playwright.sync_api import expect

from callbreak_env.policy.checkpoint import Checkpoint, shipped
from callbreak_env.web import site_files

# Ask the host for its release, and wait for the verdict on it.
TRY_TO_INSTALL = """async () => {
    const registration = await navigator.serviceWorker.register("sw.js");
    const worker = registration.installing ?? (await registration.update()).installing;
    while (!["redundant", "activated"].includes(worker.state))
        await new Promise((resolve) => (worker.onstatechange = resolve));
    return worker.state;
}"""
HASH_OF_THE_WEIGHTS = """async () => {
    const kept = await (await caches.match("weights.safetensors")).arrayBuffer();
    return [...new Uint8Array(await crypto.subtle.digest("SHA-256", kept))];
}"""
UNTIL_WHOLE = """async (files) => {
    for (const end = Date.now() + 30_000; Date.now() < end; await new Promise(requestAnimationFrame))
        for (const name of await caches.keys())
            if ((await (await caches.open(name)).keys()).length === files) return;
    throw new Error("the copy is not whole");
}"""
COME_BACK = "() => document.dispatchEvent(new Event('visibilitychange'))"


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    checkpoint, path = Checkpoint.load(shipped("hard")), tmp_path_factory.mktemp("bot") / "mine.safetensors"
    checkpoint.weights["logit.bias"] = checkpoint.weights["logit.bias"] + 1
    checkpoint.save(path)
    return site_files(str(path))


def all_but_the_weights(files):
    return {name: data for name, data in files.items() if name != "weights.safetensors"}


def test_a_new_release_replaces_the_old_and_keeps_the_match(visit, host, tmp_path, newer):
    page = visit(save=save_of(record := played(0)), worker=True)
    page.wait_for_function(INSTALLED)
    assert sum(host.sent) < 3e6, "the first load, with the worker's own copy"
    assert page.context.new_cdp_session(page).send("Page.getAppManifest")["errors"] == []
    page.evaluate("() => caches.open('another site')")
    old = page.evaluate("() => caches.keys()")

    write_site(tmp_path, newer)
    page.goto(host.url, wait_until="commit")
    expect(page.locator("#summary")).to_contain_text("“mine”")
    assert next_duty(page) == "call" and saved_match(page) == record
    new = page.evaluate("() => caches.keys()")
    assert len(new) == 2 and set(new) & set(old) == {"another site"}


@pytest.mark.parametrize("first_visit", [False, True])
def test_half_a_release_is_refused_and_an_open_page_learns_of_the_whole(visit, tmp_path, newer, first_visit):
    if first_visit:
        write_site(tmp_path, all_but_the_weights(newer))
    page = visit(worker=True)
    page.keyboard.press("Tab")  # a page that is in use does not reload by itself
    if not first_visit:
        page.wait_for_function(INSTALLED)
        write_site(tmp_path, all_but_the_weights(newer))
    assert page.evaluate(TRY_TO_INSTALL) == "redundant"
    expect(page.locator("#notices")).to_be_empty()

    write_site(tmp_path, newer)
    page.evaluate(COME_BACK)
    with page.expect_navigation():
        button(page, "Reload").click()
    expect(page.locator("#summary")).to_contain_text("“mine”")
    assert bytes(page.evaluate(HASH_OF_THE_WEIGHTS)) == hashlib.sha256(newer["weights.safetensors"]).digest()


@pytest.mark.parametrize(
    "lose", ["caches.delete(name)", "(await caches.open(name)).delete('icons/icon-512.png')"]
)
def test_a_copy_that_was_cleared_is_made_again(visit, host, files, lose):
    page = visit(worker=True)
    page.wait_for_function(INSTALLED)
    assert page.evaluate(f"async () => {{ const [name] = await caches.keys(); return {lose} }}")
    page.reload()
    page.evaluate(UNTIL_WHOLE, len(files) - 1)
    host.stop()
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.reload()
    button(page, "New match").click()
    assert next_duty(page) == "call"
