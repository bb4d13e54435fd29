"""A static host on loopback, and a person at the game's page."""

import functools
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from callbreak_env import Game, make_bot
from callbreak_env.records import Record
from callbreak_env.records.lines import from_fields, to_line

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
SIZES = {"phone": (360, 640), "desktop": (1280, 800), "landscape": (640, 360)}
SUB_PATH = "games/call-break/"
KEY = f"callbreak /{SUB_PATH}"
# The game's pauses, cut short. Nothing else about it changes.
HURRY = "{const wait = setTimeout; window.setTimeout = (then, ms, ...rest) => wait(then, ms / 100, ...rest)}"
# The same dealer and shuffles in every run.
SAME_LUCK = """{
    let state = 123456789;
    const next = () => (state = (state * 48271) % 2147483647);
    Math.random = () => next() / 2147483647;
    crypto.getRandomValues = (array) => (array.set(array.map(next)), array);
}"""
INSTALLED = "() => navigator.serviceWorker.controller?.state === 'activated'"
YOUR_MOVE = "#call:not([hidden]), #hand .playable, #sheet[open]"


class Host:
    """Serves a folder as any static host would, and counts the bytes that it sends."""

    def __init__(self, root):
        self.sent = sent = []

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def copyfile(self, source, target):
                sent.append(target.write(source.read()))

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Server(("127.0.0.1", 0), functools.partial(Handler, directory=root))
        self.url = f"http://127.0.0.1:{self._server.server_port}/{SUB_PATH}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


def write_site(root, files):
    for name, data in files.items():
        (root / SUB_PATH / name).parent.mkdir(parents=True, exist_ok=True)
        (root / SUB_PATH / name).write_bytes(data)


def played(steps, rules="standard", seed=0, hands=None, first=()):
    """The JSON record of a match after `steps` moves: those in `first`, then `normal`'s. Seat 3 deals."""
    game, bot = Game(rules, seed=seed, hands=hands, dealer=3), make_bot("normal")
    for step in range(steps):
        game.step(first[step] if step < len(first) else bot.act(game.observe(game.turn)))
    return json.loads(to_line(Record.from_game(game, ["You", "Pasang", "Kiran", "Maya"])))


def replayed(record):
    """Python's game at the end of a JSON record, which it checks."""
    return from_fields(record).game()


def save_of(record, level="hard"):
    settings = {"level": level, "speed": "fast", "rules": record["rules"]}
    return json.dumps({"version": 1, "settings": settings, "level": level, "match": record})


def saved_match(page):
    return json.loads(page.evaluate("key => localStorage.getItem(key)", KEY))["match"]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def unfold(page, group):
    """Open a group of house rules in Settings."""
    page.locator("#house-rules summary", has=page.get_by_text(group, exact=True)).click()


def card(page, words):
    return page.locator(f"#hand button[aria-label='{words}']")


def tap(page, locator):
    """Click a card where it shows from under its neighbours: near the top left corner."""
    box = locator.bounding_box()
    page.mouse.click(box["x"] + 12, box["y"] + 14)


def open_record(page, text, name="match.jsonl"):
    data = text.encode() if isinstance(text, str) else text
    page.locator("#replay-file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})


def next_duty(page):
    """Wait for the player's next move, and name it: call, hand, sheet, or done when the match is over."""
    script = """(wanted) => {
        const element = document.querySelector(wanted);
        return element && (element.matches(".final") ? "done" : element.id || "hand");
    }"""
    return page.wait_for_function(script, arg=YOUR_MOVE).json_value()


def click_through(page):
    """Play the match to its end with the mouse."""
    while (duty := next_duty(page)) != "done":
        if duty == "call":
            page.get_by_role("radio", name="2", exact=True).check()
            button(page, "Call 2").click()
        elif duty == "hand":
            tap(page, page.locator("#hand .playable").first)
        else:
            page.locator("#next").click()
