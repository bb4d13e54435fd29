"""Clients that stall, leave or crowd in, and the server's end. All of it is on loopback."""

import asyncio
import contextlib
import errno
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest
from serving import in_thread, play_request

from callbreak_env.bots.built_in import RuleBot
from callbreak_env.server import listen, players
from callbreak_env.server.players import SEARCHES, ServedBot

ADVICE = {"hand": "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D"}
HI = b"GET /hi HTTP/1.1\r\nHost: test\r\n\r\n"


def post(route, body, headers=""):
    content = json.dumps(body)
    head = f"POST {route} HTTP/1.1\r\nHost: test\r\n{headers}Content-Length: {len(content)}\r\n\r\n"
    return (head + content).encode()


def send(port, data):
    client = socket.create_connection(("127.0.0.1", port), timeout=60)
    client.sendall(data)
    return client


def answer(client):
    with client, http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status, json.load(response), response.headers


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Slow(RuleBot):
    """Counts its decisions, and holds each until `go` is set."""

    pure = False

    def __init__(self):
        super().__init__(careful=True)
        self.asked, self.go = [], threading.Event()

    def decide(self, views, turn):
        self.asked.append(views)
        assert self.go.wait(60)
        return super().decide(views)


class SlowTimed(Slow):
    searches = True

    def decide(self, views, turn):
        return super().decide(views, turn) if turn.deadline else RuleBot.decide(self, views)


@contextlib.contextmanager
def running(bot, site=None):
    """The port of a server in a thread, the bot's queue, and the open connections."""
    with in_thread(player := ServedBot(bot), site) as (server, port):
        try:
            yield port, player.queue, server.server_state.connections
        finally:
            bot.go.set()


def test_a_full_queue_refuses_and_those_who_leave_it_cost_no_work(monkeypatch, caplog):
    monkeypatch.setattr(players, "MAX_WAITING", 3)
    with running(bot := Slow()) as (port, line, _):
        clients = [send(port, post("/v1/advice", ADVICE)) for _ in range(SEARCHES)]
        until(lambda: len(bot.asked) == SEARCHES)
        clients += [
            send(port, post("/v1/advice", ADVICE)),
            *(send(port, post("/play", play_request())) for _ in "ab"),
        ]
        until(lambda: line.waiting == 3)
        for request in (post("/v1/advice", ADVICE), post("/play", play_request())):
            status, body, headers = answer(send(port, request))
            assert (status, headers["Retry-After"]) == (503, "1") and "ask again" in body["detail"]
        for client in clients:
            client.close()
        until(lambda: line.waiting == 0)
        live = send(port, post("/play", play_request()))
        until(lambda: line.waiting == 1)  # the threads are still at work for clients that have gone
        bot.go.set()
        assert answer(live)[:2] == (200, {"value": "QH"})
    assert len(bot.asked) == SEARCHES + 1
    assert not caplog.records


def test_a_client_that_has_already_gone_gets_no_thread():
    async def left():
        pass

    done = []
    with pytest.raises(players.Gone):
        asyncio.run(players.Queue(1).run(lambda: done.append(1), left))
    assert not done


def test_a_move_on_a_clock_skips_a_full_queue_and_its_search(monkeypatch):
    monkeypatch.setattr(players, "MAX_WAITING", 0)
    with running(bot := SlowTimed()) as (port, _, _):
        assert answer(send(port, post("/play", play_request(timeBudget=60000))))[:2] == (200, {"value": "QH"})
    assert not bot.asked


@pytest.mark.parametrize(
    "sent",
    [b"", HI[:20], post("/play", play_request())[:-9], HI + HI[:20]],
    ids=["idle", "head", "body", "next"],
)
def test_a_stalled_connection_is_closed(monkeypatch, caplog, sent):
    monkeypatch.setattr(listen, "PATIENCE", 0.1)
    with (
        running(Slow()) as (port, _, _),
        send(port, sent) as client,
        contextlib.suppress(ConnectionResetError),
    ):
        while client.recv(4096):
            pass
    assert not caplog.records


def test_a_trickle_does_not_keep_a_connection_open(monkeypatch):
    monkeypatch.setattr(listen, "PATIENCE", 0.1)
    with (
        running(Slow()) as (port, _, _),
        send(port, HI[:-2] + b"Slow: ") as client,
        pytest.raises(ConnectionError),
    ):
        until(lambda: client.sendall(b"a"))


def test_a_client_that_never_reads_is_dropped(monkeypatch):
    monkeypatch.setattr(listen, "PATIENCE", 0.5)
    site, request = {"large": bytes(20_000_000)}, HI.replace(b"/hi", b"/large")
    with running(Slow(), site) as (port, _, connections), send(port, request) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        until(lambda: not connections)


def test_a_client_that_waits_for_a_slow_bot_is_not_dropped(monkeypatch):
    monkeypatch.setattr(listen, "PATIENCE", 0.5)
    with running(bot := Slow()) as (port, _, _):
        patient = send(port, post("/play", play_request()))
        until(lambda: bot.asked)
        with send(port, b"") as idle:
            assert idle.recv(1) == b""  # so the time has run out for both
        bot.go.set()
        assert answer(patient)[:2] == (200, {"value": "QH"})


@pytest.mark.parametrize("headers", ["Connection: Upgrade\r\nUpgrade: h2c\r\n", "Expect: 100-continue\r\n"])
def test_the_headers_of_java_and_dotnet_clients_lose_no_body(headers):
    with running(bot := Slow()) as (port, _, _):
        bot.go.set()
        assert answer(send(port, post("/play", play_request(), headers)))[:2] == (200, {"value": "QH"})


STUCK = """
import threading
from callbreak_env.bots.custom import FunctionBot
from callbreak_env.rules import as_rules
from callbreak_env.server import app, listen, players

listen.GRACE = 0.5
bot = FunctionBot(lambda obs: print("thinking", flush=True) or threading.Event().wait())
routes = app.create_app({"default": players.ServedBot(bot)}, as_rules("tournament"), [], {})
try:
    listen.run(routes, listen.bind("127.0.0.1", 0), False)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_despite_half_a_body_and_a_bot_that_never_returns(stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STUCK], **pipes) as server:
        try:
            port, request = (
                int(re.search(r":(\d+)", server.stdout.readline())[1]),
                post("/play", play_request()),
            )
            with send(port, request[:-9]), send(port, request):
                assert "thinking\n" in server.stdout
                server.send_signal(stop)
                assert server.communicate(timeout=60)[1] == ""
        finally:
            server.kill()


@pytest.mark.parametrize(("port", "named"), [(7000, True), (5000, True), (7001, False)])
def test_airplay_is_named_when_its_port_is_taken(monkeypatch, port, named):
    def taken(listener, _address):
        listener.close()
        raise OSError(errno.EADDRINUSE, "Address already in use")

    monkeypatch.setattr(socket.socket, "bind", taken)
    with pytest.raises(ValueError, match="choose another --port") as refusal:
        listen.bind("127.0.0.1", port)
    assert ("AirPlay" in str(refusal.value)) == named


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the second `bind` already fails")
def test_a_port_taken_while_the_bots_load_gets_the_same_message():
    with listen.bind("127.0.0.1", 0) as first, listen.bind("127.0.0.1", first.getsockname()[1]) as second:
        first.listen()
        with pytest.raises(ValueError, match="choose another --port"):
            listen.run(None, second, False)
