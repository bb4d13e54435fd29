"""A match, a review and a download in WebKit, Safari's engine.

Playwright can drive it only in a build of its own, so this speaks WebDriver to the system's."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from http.client import HTTPConnection

import pytest
from browsing import HURRY, INSTALLED, KEY, SAME_LUCK, save_of

from callbreak_env.records import read_records
from callbreak_env.records.record import from_fields

NOTE_ERRORS = """window.errors = [];
    for (const type of ["error", "unhandledrejection"])
        addEventListener(type, ({ error, reason }) => errors.push(String(error ?? reason)));"""


def until(found):
    deadline = time.monotonic() + 120
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class WebKit:
    def __init__(self, port):
        self.port, self.session = port, ""

    def send(self, path, body=None, method="POST"):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, f"/session{self.session}{path}", json.dumps(body or {}))
            answer = connection.getresponse()
            value = json.load(answer)["value"]
        assert answer.status == 200, value
        return value

    def start(self):
        with contextlib.suppress(ConnectionRefusedError):
            self.session = f"/{self.send('', {'capabilities': {}})['sessionId']}"
        return self.session

    def run(self, script, *args):
        return self.send("/execute/sync", {"script": script, "args": args})

    def find(self, selector):
        return until(lambda: self.run("return document.querySelector(arguments[0])", selector))

    def tap(self, selector):
        """Near the top left corner, where a card shows from under its neighbours."""
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", self.find(selector))
        steps = [{"type": "pointerMove", "x": int(box["x"]) + 14, "y": int(box["y"]) + 14}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.send("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]})


@pytest.fixture
def webkit(tmp_path):
    """Its home, which gets the downloads, is `tmp_path`."""
    assert shutil.which("WebKitWebDriver") and shutil.which("xvfb-run"), "install webkit2gtk-driver and xvfb"
    (settings := tmp_path / ".config" / "gtk-3.0").mkdir(parents=True)
    (settings / "settings.ini").write_text("[Settings]\ngtk-enable-animations=false\n")  # reduced motion
    with socket.create_server(("127.0.0.1", 0)) as free:
        browser = WebKit(free.getsockname()[1])
    command = [
        "xvfb-run",
        "--auto-servernum",
        "WebKitWebDriver",
        "--host=127.0.0.1",
        f"--port={browser.port}",
    ]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, start_new_session=True) as driver:
        try:
            until(browser.start)
            yield browser
        finally:
            os.killpg(driver.pid, signal.SIGTERM)


def test_a_match_a_review_and_a_download(webkit, host, tmp_path):
    webkit.send("/url", {"url": f"{host.url}icons/icon.svg"})
    webkit.run("localStorage.setItem(...arguments)", KEY, save_of(None, rules="rounds=1"))
    webkit.send("/url", {"url": host.url})
    until(lambda: webkit.run(f"return ({INSTALLED})()"))
    webkit.run(NOTE_ERRORS + HURRY + SAME_LUCK)
    assert webkit.run("return matchMedia('(prefers-reduced-motion)').matches"), "moving cards dodge taps"
    webkit.tap("#home:not([hidden]) #start")

    webkit.tap("#call:not([hidden]) label:last-child")
    webkit.tap("#confirm-call")
    for _ in range(13):
        webkit.tap("#hand .playable")
    webkit.find("#sheet.final[open]")
    record = from_fields(json.loads(webkit.run("return localStorage[arguments[0]]", KEY))["match"])
    totals = webkit.run("return [...document.querySelectorAll('#sheet tfoot td')].map((td) => td.innerText)")
    assert len(record.moves) == 56
    assert [float(total.replace("−", "-")) for total in totals] == list(record.game().totals)

    webkit.tap("#download")
    file = until(lambda: [path for path in tmp_path.glob("callbreak-*.jsonl") if path.stat().st_size])[0]
    assert list(read_records(file)) == [record]
    webkit.tap("#open-review")
    review = webkit.find("#mistakes:has(li)")
    assert "You called 13" in webkit.run("return arguments[0].textContent", review)
    assert webkit.run("return [...errors, ...document.querySelectorAll('.notice')]") == []
