"""What the tests of serving share: real servers on loopback, and positions to ask about."""

import contextlib
import copy
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import uvicorn

from callbreak_env import Game, make_bot
from callbreak_env.cards import card_name, card_names
from callbreak_env.observations import OBSERVATION_FIELDS
from callbreak_env.rules import as_rules
from callbreak_env.server import listen
from callbreak_env.server.app import create_app
from callbreak_env.server.players import ServedBot

_PLAY = {
    "playerId": "north",
    "playerIds": ["south", "west", "north", "east"],
    "cards": ["KS", "7S", "3S", "QH", "9H", "4H", "JC", "8C", "1D", "TD", "6D", "2D"],
    "played": ["TH"],
    "history": [[0, ["5C", "1C", "2C", "7C"], 1]],
    "timeBudget": 1320,
    "context": {
        "round": 2,
        "players": {
            "south": {"totalPoints": 3.1, "bid": 2, "won": 0},
            "west": {"totalPoints": -4, "bid": 4, "won": 1},
            "north": {"totalPoints": 2.2, "bid": 2, "won": 0},
            "east": {"totalPoints": 3, "bid": 3, "won": 0},
        },
    },
}


def play_request(**changes):
    """A request to /play whose only legal answer is QH. A player's name changes that player's standing."""
    body = copy.deepcopy(_PLAY)
    for name, standing in body["context"]["players"].items():
        standing.update(changes.pop(name, {}))
    return body | changes


def network_file(folder, bias):
    """An ONNX file with likes of its own. It adds the root of `bias` less the totals, which may be NaN."""
    by_totals = np.zeros((328, 65), np.float32)
    by_totals[OBSERVATION_FIELDS["totals"]] = -1
    likes = np.random.default_rng(0).normal(size=(328, 65)).astype(np.float32)
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        mine (float[N, 328] observation) => (float[N, 65] logits) {
            liked = MatMul(observation, likes)
            summed = Gemm(observation, by_totals, bias)
            root = Sqrt(summed)
            logits = Add(liked, root)
        }""")
    for name, array in {"likes": likes, "by_totals": by_totals, "bias": np.float32([bias])}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, folder / "mine.onnx")
    return str(folder / "mine.onnx")


def positions(rules, seed, bot="random"):
    """One game, before each of its moves."""
    game, player = Game(rules, seed=seed), make_bot(bot, seed)
    while not game.over:
        yield game
        game.step(player.act(game.observe(game.turn)))


def asking(game, **more):
    """The request with which the page asks for the mover's move."""
    view = game.view(game.turn)
    earlier = [
        {"calls": each.calls, "played": [card_name(card) for trick in each.tricks for _, card in trick]}
        for each in game.history
    ]
    played = [card_name(card) for trick in (*view.tricks, view.trick) for _, card in trick]
    way = 1 if game.rules.direction == "clockwise" else -1  # a view counts the seats from its own
    calls, opener = (
        [view.calls[way * (seat - game.turn) % 4] for seat in range(4)],
        game.turn + way * view.opener,
    )
    position = {"seat": game.turn, "opener": opener % 4, "calls": calls, "played": played}
    return position | {"hand": card_names(view.hand), "rules": vars(game.rules), "earlier": earlier} | more


@contextlib.contextmanager
def in_thread(player, site=None):
    """A server in this process, and its port."""
    app = create_app({"default": player}, as_rules("tournament"), [], site or {})
    limits = {"http": listen.TimedConnection, "timeout_keep_alive": 600}
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, **limits))
    with listen.bind("127.0.0.1", 0) as listener:
        listener.listen()
        port, thread = listener.getsockname()[1], threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield server, port
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def serving_in_thread(bot):
    with in_thread(ServedBot(bot)) as (_, port):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def served(*options, cwd=None):
    """The address of a real `callbreak serve`."""
    command = [sys.executable, "-m", "callbreak_env", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextlib.contextmanager
def outside_bot(answer, greeting=b'{"value": "hello"}'):
    """A server whose `answer(body, handler)` returns a value, or bytes, or None after writing for itself."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(greeting)

        def do_POST(self):
            value = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self)
            if value is not None:
                self.send(value if isinstance(value, bytes) else json.dumps({"value": value}).encode())

        def send(self, content, status=200):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # the client hangs up on late answers
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
