"""The server's bots, in process: time budgets, slow and broken bots, and positions that nearly make sense."""

import json
import random
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient
from serving import asking, network_file, play_request, positions

from callbreak_env import advise, make_bot
from callbreak_env.bots.built_in import RuleBot
from callbreak_env.bots.custom import FunctionBot
from callbreak_env.bots.remote.protocol import CARD_NAMES, CARD_NUMBERS, request_for
from callbreak_env.coach.advice import advice_at
from callbreak_env.rules import as_rules
from callbreak_env.server.app import create_app
from callbreak_env.server.listen import origin_of
from callbreak_env.server.players import SEARCHES, ServedBot, load_players, name_at_the_table


def client_of(bot, rules="tournament", **others):
    players = {name: ServedBot(player) for name, player in {"default": bot, **others}.items()}
    return TestClient(create_app(players, as_rules(rules), [], {}))


def requests(rules, seed):
    for game in positions(rules, seed):
        yield game, *request_for(game.view(game.turn), 1500)


class Thinker(RuleBot):
    """Notes the time that it is given, and if there is any, holds its answer until `go` is set."""

    pure, searches = False, True

    def __init__(self):
        super().__init__(careful=True)
        self.allowed, self.thinking, self.go = [], threading.Semaphore(0), threading.Event()

    def decide(self, views, turn):
        seconds = max(turn.deadline - time.monotonic(), 0)
        self.allowed.append(1000 * seconds)
        if seconds:
            self.thinking.release()
            assert self.go.wait(30)
        return super().decide(views)


@pytest.mark.parametrize("budget", [None, 1500, 400, 0, -20])
def test_a_search_is_given_a_share_of_the_rounds_time(budget):
    bot = Thinker()
    bot.go.set()
    with client_of(bot) as client:
        for game, route, body in requests("tournament,rounds=1", 1):
            if game.turn == 0:
                body["timeBudget"] = None if budget is None else budget - sum(bot.allowed)
                assert client.post(route, json=body).status_code == 200
    usable = max((1500 if budget is None else budget) - 100, 0)
    assert len(bot.allowed) == 14
    assert usable / 4 <= sum(bot.allowed) <= usable


def test_slow_searches_do_not_hold_up_other_requests():
    slow = Thinker()
    with client_of(slow, hard=make_bot("hard")) as client, ThreadPoolExecutor(SEARCHES) as pool:
        long = play_request(timeBudget=60000)
        waiting = [pool.submit(client.post, "/play", json=long) for _ in range(SEARCHES)]
        assert all(slow.thinking.acquire(timeout=30) for _ in waiting)
        hand = "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D"
        assert client.post("/v1/advice", json={"hand": hand, "bot": "hard"}).status_code == 200
        assert client.post("/play", json=play_request()).json() == {"value": "QH"}
        assert slow.allowed[SEARCHES:] == [0]
        assert not any(request.done() for request in waiting)
        slow.go.set()
        assert [request.result().json() for request in waiting] == [{"value": "QH"}] * SEARCHES


@pytest.mark.parametrize("level", ["search", "expert"])
def test_searches_cope_with_broken_forcing_rules(level):
    with client_of(make_bot(level, 0), "tournament,must_trump") as client:
        for game, route, body in requests("rounds=1", 3):
            answer = client.post(route, json=body | {"timeBudget": 400}).json()["value"]
            assert answer in range(1, 9) if game.calling else CARD_NUMBERS[answer] in game.legal_actions()


def test_the_turn_order_is_the_requests_whatever_the_servers_direction():
    with client_of(make_bot("hard"), "tournament,direction=anticlockwise") as client:
        assert client.post("/play", json=play_request()).json() == {"value": "QH"}


def test_a_users_bot_is_served_and_its_illegal_move_is_not():
    with client_of(FunctionBot(lambda obs: obs["action_mask"].argmax())) as client:
        assert client.post("/play", json=play_request()).json() == {"value": "QH"}
    with client_of(FunctionBot(lambda obs: 0)) as client:
        response = client.post("/play", json=play_request())
    assert response.status_code == 500
    assert "the bot made an illegal move: 2C is not legal" in response.text


def test_a_network_that_gives_nan_is_an_error_and_no_message_has_its_path(tmp_path):
    players = load_players(network_file(tmp_path, 0.01), [])
    client = TestClient(create_app(players, as_rules("tournament"), [], {}))
    position = {"seat": 2, "hand": "K73.Q94.AT62.J8", "calls": [2, 4, 2, 3], "played": "5C AC 2C 7C TH"}
    position |= {"round": 2, "totals": [3, 3, 3, 3]}
    answers = [client.post("/play", json=play_request()), client.post("/v1/advice", json=position)]
    assert [(answer.status_code, "NaN" in answer.text) for answer in answers] == [(500, True)] * 2
    answers.append(client.post("/v1/advice", json=position | {"rules": "min_call=2"}))
    assert answers[-1].status_code == 422 and not any(tmp_path.name in answer.text for answer in answers)


@pytest.mark.parametrize("level", ["random", "search", "expert"])
def test_advice_has_one_answer_for_one_position(level):
    position = {"hand": "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D", "calls": [3, 3, 3, 3]}
    with client_of(make_bot(level)) as client:
        answers = {client.post("/v1/advice", json=position).json()["action"] for _ in range(4)}
    assert answers == {advise(**position, rules="tournament", bot=level).action}


def test_totals_that_no_play_gives_are_refused_on_every_route():
    client, hand = client_of(make_bot("easy")), "K73.Q94.AT62.J82"
    position = {"hand": hand, "round": 2, "totals": [12.1, 9.0, 11.3, 4.2], "rules": "score_scale=100"}
    for route, body in [("/v1/advice", position), ("/play", play_request(east={"totalPoints": 3.14}))]:
        answer = client.post(route, json=body)
        assert answer.status_code == 422 and "no play gives" in answer.text
    assert client.post("/play", json=play_request(east={"totalPoints": 1.1 + 2.2})).status_code == 200


def test_no_origin_is_allowed_by_default():
    response = client_of(make_bot("easy")).get("/hi", headers={"Origin": "https://other.example"})
    assert "access-control-allow-origin" not in response.headers


def test_real_positions_with_two_cards_swapped_get_a_card_in_hand_or_a_refusal():
    rng, statuses = random.Random(0), set()
    with client_of(make_bot("hard")) as client:
        for _, route, body in requests("tournament", 4):
            if route == "/play":
                swap = dict(zip(pair := rng.sample(CARD_NAMES, 2), pair[::-1], strict=True))
                for cards in (body["cards"], body["played"], *(trick[1] for trick in body["history"])):
                    cards[:] = [swap.get(card, card) for card in cards]
                response = client.post(route, json=body)
                statuses.add(response.status_code)
                assert response.status_code == 422 or response.json()["value"] in body["cards"]
    assert statuses == {200, 422}


@pytest.mark.parametrize(
    ("offers", "message"),
    [
        (["runs/first"], "give a level, or a name and a bot"),
        (["mine="], "give a level, or a name and a bot"),
        (["kiran=easy"], "two bots are named 'kiran'"),
        (["mine=hrad"], "Did you mean 'hard'"),
    ],
)
def test_a_bad_offer_is_refused(offers, message):
    with pytest.raises(ValueError, match=message):
        load_players("easy", offers)


def test_an_origin_needs_its_scheme():
    assert origin_of(" HTTP://Localhost:3000/") == "http://localhost:3000"
    with pytest.raises(ValueError, match="is not an origin"):
        origin_of("example.org")


LATE_COMPILES = """
import gc, json, sys
from fastapi.testclient import TestClient
from numba.core.dispatcher import Dispatcher
from callbreak_env.rules import as_rules
from callbreak_env.server.app import create_app
from callbreak_env.server.players import load_players

def compiled():
    functions = [thing for thing in gc.get_objects() if issubclass(type(thing), Dispatcher)]
    return {(function.__name__, types) for function in functions for types in function.overloads}

app = create_app(load_players(sys.argv[1], []), as_rules("tournament"), [], {})
before = compiled()
assert before
with TestClient(app) as client:
    for route, body in json.load(sys.stdin):
        assert client.post(route, json=body).status_code == 200
print(sorted({name for name, _ in compiled() - before}))
"""


@pytest.mark.slow
@pytest.mark.parametrize("level", ["hard", "search", "expert"])
def test_no_move_waits_for_the_compiler(level):
    """In a process of its own, where no other test has compiled anything."""
    asked = [(route, body) for game, route, body in requests("tournament,rounds=1", 1) if game.turn == 0]
    asked.append(("/v1/advice", {"hand": "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D", "costs": True}))
    command = [sys.executable, "-c", LATE_COMPILES, level]
    done = subprocess.run(command, input=json.dumps(asked), capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


class Watcher:
    """Notes what it is shown, and plays its lowest move."""

    history = True

    def __init__(self):
        self.seen = []

    def act(self, obs):
        self.seen.append(obs)
        return obs["action_mask"].argmax(axis=-1)


class Rememberer(Watcher):
    def act_at(self, obs, seats):
        if seats.first[0]:
            self.seen.clear()
        return np.array([self.act({key: rows[0] for key, rows in obs.items()})])


def table_of(bot):
    return TestClient(create_app({"default": ServedBot(bot)}, as_rules("tournament"), [], {}, "mine"))


@pytest.mark.parametrize("route", ["/v1/advice", "/v1/move"])
def test_a_bot_with_history_is_shown_the_earlier_rounds_and_only_its_own_seat(route):
    with table_of(bot := Watcher()) as client:
        for game in positions("rounds=3,hidden_calls,direction=anticlockwise,score_scale=10", 5):
            if game.view(game.turn).calls.count(None) or len(game.hands[game.turn]) % 6 == 1:
                name = "mine" if route == "/v1/move" else "default"
                assert client.post(route, json=asking(game, bot=name)).status_code == 200
                np.testing.assert_equal(bot.seen[-1], game.observe(game.turn, history=True))
    assert bot.seen[-1]["habits"].any()


def test_a_bot_that_remembers_is_shown_each_turn_of_its_seat():
    turns = [[], [], [], []]
    with table_of(bot := Rememberer()) as client:
        for step, game in enumerate(positions("rounds=2,direction=anticlockwise", 6)):
            turns[game.turn].append(game.observe(game.turn, history=True))
            if step in (0, 2, 7, 56, 58, 61, 111):
                assert client.post("/v1/move", json=asking(game, bot="mine")).status_code == 200
                np.testing.assert_equal(bot.seen, turns[game.turn])


def test_earlier_rounds_that_do_not_fit_are_refused_with_the_cause():
    game = next(game for game in positions("rounds=2", 1) if game.history)
    [first] = (good := asking(game))["earlier"]
    for change, words in [
        ({"totals": [3, 3, 3, 3]}, "the earlier rounds give the totals"),
        ({"round": 1}, "earlier lists 1"),
        ({"earlier": [first | {"played": first["played"][1:]}]}, "each of the 52 cards once"),
        ({"earlier": [first | {"call": 3}]}, "calls"),
        ({"earlier": [[[[]]]]}, "earlier.0"),
    ]:
        answer = client_of(make_bot("easy")).post("/v1/advice", json=good | change)
        assert answer.status_code == 422 and words in answer.json()["detail"]


def test_a_style_that_is_offered_brings_its_personalities():
    served = load_players("easy", ["varied:40", "varied:test:kiran"])
    assert {"varied:40", "varied:40:pasang", "varied:test:kiran"} <= served.keys()


def test_varied_is_served_in_the_style_of_its_seed():
    client = TestClient(create_app(load_players("varied", ["easy"], 7), as_rules("tournament"), [], {}))
    for game in positions("rounds=1", 2):
        advised = client.post("/v1/advice", json=asking(game)).json()["action"]
        assert advised == advice_at(game.mover_view(), make_bot("varied", 7)).action


def test_no_other_bot_plays_on_in_a_match():
    body = asking(next(positions("standard", 0)), bot="yours")
    answer = table_of(make_bot("easy")).post("/v1/move", json=body)
    assert (answer.status_code, answer.json()) == (409, {"detail": "the server now runs mine"})


@pytest.mark.parametrize(("asked", "status"), [("mine #abc", 200), ("mine #def", 409), ("mine", 200)])
def test_a_match_goes_on_under_its_mark_or_an_earlier_releases_name(asked, status):
    app = create_app({"default": ServedBot(make_bot("easy"))}, as_rules("standard"), [], {}, "mine #abc")
    client, body = TestClient(app), asking(next(positions("standard", 0)), bot=asked)
    assert client.get("/v1/move").json() == {"bot": "mine #abc"}
    assert client.post("/v1/move", json=body).status_code == status


def seated(spec, seed=0):
    return name_at_the_table(spec, make_bot("easy" if "://" in spec else spec, seed))


def test_a_level_sits_under_its_own_name():
    assert [seated(spec) for spec in (" Hard", "expert", "easy:kiran")] == [None, "expert", "easy:kiran"]


def test_bots_of_one_name_get_marks_that_last_and_show_no_folder_or_address(tmp_path, monkeypatch):
    def network(bias):
        (tmp_path / str(bias)).mkdir(exist_ok=True)
        return seated(network_file(tmp_path / str(bias), bias))

    def code(source):
        (tmp_path / "marked.py").write_text(source)
        sys.modules.pop("marked", None)
        return seated("marked:play")

    def network_in_code(bias):
        network_file(tmp_path, bias)
        return code(f"import callbreak_env; play = callbreak_env.make_bot({str(tmp_path / 'mine.onnx')!r})")

    monkeypatch.syspath_prepend(tmp_path)
    for name, seat in [
        ("mine.onnx", network),
        ("marked:play", lambda n: code(f"play = lambda obs: {n}")),
        ("marked:play", network_in_code),
        ("varied", lambda n: seated("varied", n)),
        ("outside bot", lambda n: seated(f"http://127.0.0.1:{n}/key")),
    ]:
        first, other, again = map(seat, (1000, 20000, 1000))
        assert first == again != other and re.fullmatch(f"{name} #[0-9a-f]{{6}}", first)
