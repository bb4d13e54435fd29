"""Outside bots, played by small servers on loopback."""

import contextlib
import json
import pickle
import socket
import subprocess
import sys
import threading
import time

import gymnasium
import pytest
from serving import outside_bot, positions

from callbreak_env import BatchEnv, Game, make_bot
from callbreak_env.arena import evaluate
from callbreak_env.cards import card_name

pytestmark = pytest.mark.filterwarnings("ignore:the bot at")
RANKS = "23456789TJQK1"
PATIENT = "#budget=60000"


def follower(body, _handler=None):
    """Calls 2, and plays its highest card of the suit led: legal under the standard rules."""
    if "played" not in body:
        return 2
    following = [card for card in body["cards"] if body["played"] and card[1] == body["played"][0][1]]
    return (following or body["cards"])[0]


def play_a_round(bot):
    """Seat 0's moves against `normal`."""
    game, normal, moves = Game("rounds=1", seed=1), make_bot("normal"), []
    while not game.over:
        action = (normal if game.turn else bot).act(game.observe(game.turn))
        moves += [action] * (game.turn == 0)
        game.step(action)
    return moves


@pytest.fixture(scope="module")
def sound_moves():
    with outside_bot(follower) as server:
        return play_a_round(make_bot(server.url + PATIENT))


def test_requests_tell_the_game_as_the_protocol_has_it():
    def names(cards):
        return [card_name(card).replace("A", "1") for card in cards]

    seen = []
    with outside_bot(lambda body, handler: seen.append((handler.path, body)) or follower(body)) as server:
        bot = make_bot(server.url + "/" + PATIENT)
        for game in positions("direction=anticlockwise", 1):
            bot.act(game.observe(game.turn))
            route, body = seen.pop()
            seats = [(game.turn - place) % 4 for place in range(4)]
            assert (route, body["playerId"]) == ("/bid" if game.calling else "/play", body["playerIds"][0])
            order = sorted(
                names(game.hands[game.turn]), key=lambda c: ("SHCD".index(c[1]), -RANKS.index(c[0]))
            )
            assert body["cards"] == order
            assert body["context"]["round"] == game.round + 1
            assert [body["context"]["players"][name] for name in body["playerIds"]] == [
                {"totalPoints": game.totals[seat], "bid": game.calls[seat] or 0, "won": game.won[seat]}
                for seat in seats
            ]
            if not game.calling:
                leaders = [
                    seats.index(trick[0].seat if trick else game.turn) for trick in (*game.tricks, game.trick)
                ]
                assert body["played"] == names(card for _, card in game.trick)
                assert body["history"] == [
                    [leaders[n], names(card for _, card in trick), leaders[n + 1]]
                    for n, trick in enumerate(game.tricks)
                ]
    assert not bot.faults


def test_the_budget_runs_down_through_a_round_and_is_renewed():
    budgets = []
    with outside_bot(lambda body, _: budgets.append(body["timeBudget"]) or follower(body)) as server:
        bot = make_bot(server.url + PATIENT)
        play_a_round(bot), play_a_round(bot)
    assert budgets[0] == budgets[14] == 60000 > budgets[13]
    assert budgets[:14] == sorted(budgets[:14], reverse=True)


class Rememberer:
    """A bot that keeps its hand from /bid, and needs every /play in order."""

    def __init__(self):
        self.hand, self.rounds, self.points = [], 0, []

    def __call__(self, body, _handler):
        if "played" not in body:
            assert not self.hand
            self.hand, self.rounds = body["cards"], self.rounds + 1
            self.points.append(
                [body["context"]["players"][name]["totalPoints"] for name in body["playerIds"]]
            )
            return 2
        assert body["cards"] == self.hand
        self.hand.remove(card := follower(body))
        return card


@contextlib.contextmanager
def rememberers(count):
    bots = [Rememberer() for _ in range(count)]
    with contextlib.ExitStack() as stack:
        yield "+".join(stack.enter_context(outside_bot(bot)).url for bot in bots) + PATIENT, bots


def test_each_seat_keeps_its_own_server_through_a_match():
    with rememberers(4) as (spec, bots):
        game, bot, totals = Game(seed=2), make_bot(spec), [[], [], [], []]
        while not game.over:
            if game.calling:
                totals[game.turn].append([game.totals[(game.turn + place) % 4] for place in range(4)])
            game.step(bot.act(game.observe(game.turn)))
    assert not bot.faults
    assert sorted(bot.points for bot in bots) == sorted(totals)


def test_bots_that_keep_state_play_in_the_arena():
    with rememberers(3) as (spec, bots):
        evaluate("normal", spec, matches=8, rules="rounds=2", seed=0)
    assert [(bot.rounds, bot.hand) for bot in bots] == [(16, [])] * 3


def test_bots_that_keep_state_play_in_an_env():
    with rememberers(3) as (spec, bots):
        env, normal = gymnasium.make("callbreak_env:CallBreak-v0", opponents=spec), make_bot("normal")
        (obs, _), done = env.reset(seed=1), False
        while not done:
            obs, _, done, _, _ = env.step(normal.act(obs))
    assert [(bot.rounds, bot.hand) for bot in bots] == [(5, [])] * 3


def test_too_few_servers_for_the_seats_is_an_error():
    with rememberers(2) as (spec, _), pytest.raises(ValueError, match="give one for each seat"):
        bot = make_bot(spec)
        for game in positions("standard", 1):
            bot.act(game.observe(game.turn))


def test_one_server_plays_a_batch_and_survives_pickling():
    with outside_bot(follower) as server:
        bot, env = pickle.loads(pickle.dumps(make_bot(server.url + PATIENT))), BatchEnv(3, rules="rounds=1")
        now = env.reset(seed=1)
        for _ in range(56):
            now = env.step(bot.act(now.obs))
    assert now.done.all()
    assert not bot.faults


def keeping_alive(answer, ports):
    """`answer`, from a server that keeps its connections open. `ports` gets the client's, for each move."""

    def kept(body, handler):
        ports.append(handler.client_address[1])
        content = json.dumps({"value": answer(body, handler)}).encode()
        handler.close_connection = False
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(content), content))

    return kept


def test_bots_of_one_server_share_one_connection(sound_moves):
    with outside_bot(keeping_alive(follower, ports := [])) as server:
        bots = [make_bot(server.url + PATIENT) for _ in range(2)]
        assert list(map(play_a_round, bots)) == [sound_moves] * 2
    assert ports == ports[:1] * 28


def test_a_connection_that_the_server_closed_costs_no_move(sound_moves):
    def then_close(body, handler):
        keeping_alive(follower, ports)(body, handler)
        handler.close_connection = True

    ports = []
    with outside_bot(then_close) as server:
        bot = make_bot(server.url + PATIENT)
        assert play_a_round(bot) == sound_moves
    assert len(ports) == 14 and not bot.faults


def test_a_late_answer_is_not_taken_for_the_next(sound_moves):
    gave_up = threading.Event()

    def late_once(body, _handler):
        return follower(body) if len(body["cards"]) > 10 or gave_up.is_set() else gave_up.wait(60)

    with outside_bot(keeping_alive(late_once, [])) as server:
        bot = make_bot(server.url + "#budget=500")
        play_a_round(bot)
        gave_up.set()
        bot.budget = 60000
        assert play_a_round(bot) == sound_moves
    assert list(bot.faults) == ["timeouts"]


def test_localhost_is_looked_up_once_even_if_the_server_closes_each_connection(monkeypatch, sound_moves):
    """On Windows, each try of its IPv6 address takes two seconds to be refused."""
    hosts, look_up = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: hosts.append(host) or look_up(host, *rest))
    with outside_bot(follower) as server:
        assert play_a_round(make_bot(server.url.replace("127.0.0.1", "localhost") + PATIENT)) == sound_moves
    assert hosts == ["localhost"] + ["127.0.0.1"] * 14


def not_http(_body, handler):
    handler.wfile.write(b"hello\r\n")


def in_chunks(size):
    def answer(body, handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        content = json.dumps({"value": follower(body)}).encode().ljust(16)
        handler.wfile.write(b"%s\r\n%s\r\n0\r\n\r\n" % (size, content))

    return answer


def test_answers_may_come_in_chunks_as_node_sends_them(sound_moves):
    with outside_bot(in_chunks(b"10")) as server:
        assert play_a_round(make_bot(server.url + PATIENT)) == sound_moves


def endless(_body, handler):
    handler.send(b"")
    while True:
        handler.wfile.write(b" " * 4096)


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        *(
            (lambda *_, value=value: value, "illegal answers")
            for value in ["XX", "AS", 3, True, ["QS"], b"", b"<html>", b"[1]", b"\xff", b"[" * 50_000]
        ),
        (lambda body, _: body["history"][0][1][0], "illegal answers"),
        (endless, "illegal answers"),
        (lambda *_: None, "failed requests"),
        (
            lambda body, handler: handler.send(b'{"value": "%s"}' % follower(body).encode(), 500),
            "failed requests",
        ),
        (not_http, "failed requests"),
        (in_chunks(b"-5"), "failed requests"),
    ],
)
def test_a_bad_answer_costs_one_move(spoil, kind, sound_moves):
    with outside_bot(lambda body, h: (spoil if len(body["cards"]) == 8 else follower)(body, h)) as server:
        bot = make_bot(server.url + PATIENT)
        with pytest.warns(UserWarning, match=kind):
            moves = play_a_round(bot)
    assert moves[:6] == sound_moves[:6]
    assert bot.faults == {kind: 1}


@pytest.mark.parametrize("call", [0, 14, 2.5, "3", True])
def test_a_bad_call_becomes_one(call):
    with outside_bot(lambda body, _: follower(body) if "played" in body else call) as server:
        bot = make_bot(server.url + PATIENT)
        assert play_a_round(bot)[0] == 52
    assert bot.faults == {"illegal answers": 1}


@pytest.mark.parametrize("trickle", [False, True])
def test_a_hang_costs_the_rest_of_that_round_only(trickle, sound_moves):
    hung, over = threading.Event(), threading.Event()

    def hang_once(body, handler):
        if len(body["cards"]) > 10 or hung.is_set():
            return follower(body)
        hung.set()
        while not over.is_set():
            handler.wfile.write(b"H" * trickle)
            time.sleep(0.02)

    with outside_bot(hang_once) as server:
        bot = make_bot(server.url + "#budget=1000")
        play_a_round(bot)
        over.set()
        assert bot.faults == {"timeouts": 10}
        bot.budget = 60000
        assert play_a_round(bot) == sound_moves
    assert bot.faults == {"timeouts": 10}


@pytest.mark.slow
def test_a_bot_that_dies_mid_match_is_played_for_and_reported():
    def die_at_nine_cards(body, handler):
        if len(body["cards"]) == 9:
            handler.server.shutdown()
            handler.server.socket.close()
        return follower(body)

    with outside_bot(die_at_nine_cards) as server:
        command = [sys.executable, "-m", "callbreak_env", "eval", server.url + PATIENT, "normal"]
        done = subprocess.run([*command, "--matches", "8"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert f"failed requests {8 * 5 * 14 - 6}" in " ".join(done.stdout.split())


def test_a_bot_that_cannot_be_reached_is_a_clear_error():
    with socket.socket() as taken:  # bound but not listening, so that the port is ours and refuses
        taken.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match=r"cannot reach a bot at http://127.* start its server"):
            make_bot(f"http://127.0.0.1:{taken.getsockname()[1]}")
    with outside_bot(follower, b"<html>") as server, pytest.raises(ValueError, match="not a Call Break bot"):
        make_bot(server.url)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("http://", "not a bot's address"),
        ("{url}0000", "not a bot's address"),
        ("{url}/my bot", "not a bot's address"),
        ("{url}?budget=3", "not a bot's address"),
        ("{url}+{url}/", "names a server twice"),
        ("{url}#budgt=3", "Did you mean 'budget'"),
        ("{url}#budget=0", "the budget in milliseconds must be a whole number"),
        ("{url}#budget=1.5s", "the budget in milliseconds must be a whole number"),
    ],
)
def test_a_bad_spec_is_refused(spec, message):
    with outside_bot(follower) as server, pytest.raises(ValueError, match=message):
        make_bot(spec.format(url=server.url))
