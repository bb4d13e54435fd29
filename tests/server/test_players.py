"""The server's bots, in process: time budgets, slow and broken bots, and positions that nearly make sense."""

import json
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from serving import network_file, play_request, positions

from callbreak_env import advise, make_bot
from callbreak_env.bots.built_in import RuleBot
from callbreak_env.bots.custom import FunctionBot
from callbreak_env.bots.remote.protocol import CARD_NAMES, CARD_NUMBERS, request_for
from callbreak_env.rules import as_rules
from callbreak_env.server.app import create_app
from callbreak_env.server.listen import origin_of
from callbreak_env.server.players import SEARCHES, ServedBot, load_players


def client_of(bot, rules="tournament", **others):
    players = {name: ServedBot(player) for name, player in {"default": bot, **others}.items()}
    return TestClient(create_app(players, as_rules(rules), [], {}))


def requests(rules, seed):
    for game in positions(rules, seed):
        yield game, *request_for(game.view(game.turn), 1500)


class Thinker(RuleBot):
    """Notes the time that it is given, and if there is any, holds its answer until `go` is set."""

    def __init__(self):
        super().__init__(careful=True)
        self.allowed, self.thinking, self.go = [], threading.Semaphore(0), threading.Event()

    def decide_within(self, tables, seconds):
        self.allowed.append(1000 * seconds)
        if seconds:
            self.thinking.release()
            assert self.go.wait(30)
        return self.decide(tables)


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
