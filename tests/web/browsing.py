"""A static host on loopback, and a person at the game's page."""

import functools
import itertools
import json
import threading
from datetime import date, timedelta
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from callbreak_env import Game, make_bot
from callbreak_env.cards import SUIT_NAMES, call_action, parse_cards
from callbreak_env.records import Record
from callbreak_env.records.record import from_fields, to_line

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
SIZES = {
    "phone": (360, 640),
    "small": (320, 500),
    "tiny": (320, 444),
    "sideways": (640, 280),
    "long": (802, 293),
    "tablet": (768, 1024),
    "desktop": (1280, 800),
}
SUB_PATH = "games/call-break/"
KEY = f"callbreak /{SUB_PATH}"
HISTORY = f"{KEY} history"
# The game's pauses are cut short, and each tap or key comes long after the last. Nothing else changes.
HURRY = """{
    const wait = setTimeout;
    window.setTimeout = (then, ms, ...rest) => wait(then, ms / 100, ...rest);
    let time = 0;
    Object.defineProperty(Event.prototype, "timeStamp", { get: () => (time += 1e7) });
}"""
# The same dealer and shuffles in every run.
SAME_LUCK = """{
    let state = 123456789;
    const next = () => (state = (state * 48271) % 2147483647);
    Math.random = () => next() / 2147483647;
    crypto.getRandomValues = (array) => (array.set(array.map(next)), array);
}"""
INSTALLED = "() => navigator.serviceWorker.controller?.state === 'activated'"
YOUR_MOVE = "#call:not([hidden]), #hand .playable, #sheet[open], #outcome[open]"
# You lead the 2C and Maya takes it. She leads the 9H, or the 9D, and it is your turn.
HANDS = [
    "KH 4H 2C 3C 4C 5C 6C 7C 8C 9C 2S JS QS",
    "2H 3H 5H 6H 7H 8H TC 2D 3D 4D 3S 4S 5S",
    "TH JH QH AH JC QC 5D 6D 7D 8D 6S 7S 8S",
    "9H KC AC 9D TD JD QD KD AD 9S TS KS AS",
]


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


def played(steps, rules="standard", seed=0, hands=None, first=(), bot="normal"):
    """The JSON record of a match after `steps` moves: those in `first`, then `bot`'s. Seat 3 deals."""
    game, bot = Game(rules, seed=seed, hands=hands, dealer=3), make_bot(bot)
    for step in range(steps):
        game.step(first[step] if step < len(first) else bot.act(game.observe(game.turn)))
    record = json.loads(to_line(Record.from_game(game, ["You", "Pasang", "Kiran", "Maya"])))
    in_order = [
        [" ".join(sorted(hand.split(), key=parse_cards)) for hand in deal] for deal in record["deals"]
    ]
    return record | {"deals": in_order, "rules": vars(game.rules)}  # as the browser writes them


def after_mayas_lead(lead, rules="standard"):
    first = [call_action(3)] * 4 + parse_cards(f"2C TC JC AC {lead}")
    return played(len(first), rules, hands=HANDS, first=first)


def blundered(rules="rounds=1", steps=56, seed=3):
    """In the first round you call 5, by default on a hand worth 3, and always play your lowest card."""
    game, bot, moves = Game(rules, seed=seed, dealer=3), make_bot("normal"), [call_action(5)]
    game.step(moves[0])
    while len(moves) < 56:
        lowest = min(game.legal_actions(), key=lambda card: card % 13)
        moves.append(bot.act(game.observe(game.turn)) if game.turn else lowest)
        game.step(moves[-1])
    return played(steps, rules, seed, first=moves)


def _void(view):
    """The spade that is winning a trick which the mover cannot follow, 0 for no spade, or None."""
    cards = [card for _, card in view.trick]
    if not cards or any(card // 13 == cards[0] // 13 for card in view.hand):
        return None
    return max([0, *(card for card in cards if card >= 39)])


# For each lesson, when it is due, and what it says.
TAUGHT = {
    "lead": (lambda view: not view.trick, "The others must follow"),
    "overtrump": (lambda view: max(view.hand) > (_void(view) or 99), "Only a higher spade beats it"),
    "outtrumped": (lambda view: 39 <= max(view.hand) < (_void(view) or 0), "Your spades are too low"),
    "discard": (lambda view: _void(view) is not None and max(view.hand) < 39, "but it cannot win"),
    "made": (lambda view: view.won[0] >= view.calls[0], "plus 0.1 for each extra trick"),
    "missed": (lambda view: view.won[0] + len(view.hand) < view.calls[0], "whatever you do"),
}


def teaching(name):
    """A record that stops at a card of yours for which this lesson is due."""
    for seed in itertools.count():
        record = played(56, seed=seed, bot="easy")
        for step in range(4, 56):
            game = from_fields(record).game(step)
            if game.turn == 0 and TAUGHT[name][0](game.view(0)):
                return played(step, seed=seed, bot="easy")


def replayed(record):
    """Python's game at the end of a JSON record, which it checks."""
    return from_fields(record).game()


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def save_of(record, level="hard", **settings):
    settings = {"level": level, "speed": "fast", "rules": record["rules"] if record else {}, **settings}
    return compact({"version": 2, "settings": settings, "level": level, "match": record})


def history_of(*matches):
    """A history of (record, level, points lost) triples, finished a day apart."""
    kept = []
    for n, (record, level, lost) in enumerate(matches):
        game = replayed(record)
        kept.append(
            {
                "id": f"{n:06}",
                "finished": f"{date(2026, 1, 1) + timedelta(n)}T12:00:00.000Z",
                "level": level,
                "place": 1 + sum(total > game.totals[0] for total in game.totals),
                "rounds": len(game.history),
                "made": sum(round_.points[0] > 0 for round_ in game.history),
                "lost": lost,
                "match": record,
            }
        )
    return compact({"version": 2, "matches": kept})


def stored(page, key=KEY):
    return json.loads(page.evaluate("key => localStorage.getItem(key)", key) or "null")


def saved_match(page):
    return stored(page)["match"]


def labels(locator):
    return locator.evaluate_all("all => all.map((one) => one.ariaLabel)")


def words(card):
    rank = {9: "jack", 10: "queen", 11: "king", 12: "ace"}.get(card % 13, card % 13 + 2)
    return f"{rank} of {SUIT_NAMES[card // 13]}"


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


def downloaded(page, locator):
    with page.expect_download() as download:
        locator.click()
    return download.value


def open_record(page, text, name="match.jsonl"):
    data = text.encode() if isinstance(text, str) else text
    page.locator("#replay-file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})


def next_duty(page):
    """Wait for the player's next move, and name it: call, hand, sheet, or done when the match is over."""
    script = """(wanted) => {
        const element = document.querySelector(wanted);
        return element && (element.matches(".final, #outcome") ? "done" : element.id || "hand");
    }"""
    return page.wait_for_function(script, arg=YOUR_MOVE).json_value()


def click_through(page):
    """Play the match, or the round of practice, to its end with the mouse."""
    while (duty := next_duty(page)) != "done":
        if duty == "call":
            page.get_by_role("radio", name="2", exact=True).check()
            button(page, "Call 2").click()
        elif duty == "hand":
            tap(page, page.locator("#hand .playable").first)
        else:
            page.locator("#next").click()
