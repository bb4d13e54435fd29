"""One request, as people and the JSON writers of other languages send it."""

import json

import pytest
from fastapi.testclient import TestClient
from serving import play_request, positions

from callbreak_env import make_bot
from callbreak_env.bots.remote.protocol import request_for
from callbreak_env.rules import as_rules
from callbreak_env.server.app import create_app
from callbreak_env.server.players import ServedBot

HAND = ["KS", "7S", "3S", "QH", "9H", "4H", "JC", "8C", "2C", "AD", "TD", "6D", "2D"]
RULES = {"rounds": 3, "max_call": 5, "must_beat": True, "direction": "clockwise"}
ADVICE = {"hand": HAND, "seat": 1, "calls": [3, None, None, None], "played": [], "round": 2, "rules": RULES}
ADVICE["totals"] = [3.1, -4, 2.2, 3]


@pytest.fixture(scope="module")
def client():
    players = {"default": ServedBot(make_bot("hard"))}
    with TestClient(create_app(players, as_rules("tournament"), [], {})) as client:
        yield client


def respelt(value, spell):
    if isinstance(value, dict):
        return {key: respelt(item, spell) for key, item in value.items()}
    if isinstance(value, list):
        return spell([respelt(item, spell) for item in value])
    return spell(value)


def boxed(value):
    """As R's jsonlite writes it: a scalar is a vector of one."""
    if isinstance(value, dict):
        return {key: boxed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(boxed, value)) if any(isinstance(item, list) for item in value) else value
    return [value]


WRITERS = {
    "points": lambda body: respelt(body, lambda value: float(value) if type(value) is int else value),
    "quoted": lambda body: respelt(body, lambda value: str(value) if type(value) in (int, float) else value),
    "one for true": lambda body: respelt(body, lambda value: 1 if value is True else value),
    "null for empty": lambda body: respelt(body, lambda value: None if value == [] else value),
    "object for empty": lambda body: respelt(body, lambda value: {} if value == [] else value),
    "empty left out": lambda body: {key: value for key, value in body.items() if value != []},
    "zero for no call": lambda body: respelt(body, lambda value: 0 if value is None else value),
    "boxed": boxed,
    "unboxed": lambda body: body | {k: body[k][0] for k in ("cards", "played") if len(body.get(k, "")) == 1},
}


@pytest.mark.parametrize("writer", WRITERS)
def test_other_json_writers_get_the_same_answers(client, writer):
    asked = [request_for(game.view(game.turn), 1500) for game in positions("tournament,rounds=1", 0)]
    for route, body in [*asked[2:10], asked[-3], ("/v1/advice", ADVICE)]:
        answer = client.post(route, json=WRITERS[writer](body))
        assert (answer.status_code, answer.text) == (200, client.post(route, json=body).text)


def test_null_is_a_field_left_out(client):
    unset = dict.fromkeys(["seat", "opener", "calls", "played", "totals", "round", "rules", "bot", "costs"])
    assert client.post("/v1/advice", json=unset | {"hand": HAND}).json()["legal"] == list(range(1, 9))
    rules = {"rounds": None, "max_call": 2}
    assert client.post("/v1/advice", json={"hand": HAND, "rules": rules}).json()["legal"] == [1, 2]
    body = play_request(timeBudget=None, west={"won": None})
    assert client.post("/play", json=body).json() == {"value": "QH"}


@pytest.mark.parametrize("empty", [{}, []])
def test_rules_with_no_fields_are_the_standard_ones(client, empty):
    assert client.post("/v1/advice", json={"hand": HAND, "rules": empty}).json()["legal"][-1] == 13


def test_players_may_be_numbered(client):
    body = play_request(playerId=2, playerIds=[0, 1, 2, 3])
    body["context"]["players"] = dict(enumerate(body["context"]["players"].values()))
    assert client.post("/play", json=body).json() == {"value": "QH"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            json.dumps(ADVICE | {"rules": {"rounds": 2.5}}),
            "rounds must be a whole number from 1 to 100, not 2.5",
        ),
        (json.dumps({"hand": None}), "hand: Field required"),
        (json.dumps(json.dumps(ADVICE)), "as if it was encoded twice"),
        (str(ADVICE), "Expecting property name enclosed in double quotes (character 1)"),
        (f"'{json.dumps(ADVICE)}'", "Expecting value (character 0)"),
        (json.dumps(ADVICE | {"bot": "é"}, ensure_ascii=False).encode("cp1252"), "send JSON in UTF-8"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_names_its_cause(client, body, message):
    response = client.post("/v1/advice", content=body)
    assert response.status_code == 422 and message in response.json()["detail"]
