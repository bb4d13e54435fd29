"""A real `callbreak serve` on loopback."""

import json
import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx
import numpy as np
import pytest
from serving import play_request, positions, served

from callbreak_env import BatchEnv, make_bot
from callbreak_env.bots.remote.protocol import CARD_NUMBERS, request_for
from callbreak_env.coach.advice import advise
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.web import site_files

ORIGIN = "https://sandbox.example"
HAND = play_request()["cards"]
NO_BID = {"bid": 0, "won": 0}
POSITION = {"hand": "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D", "seat": 1, "calls": [3, None, None, None]}


@pytest.fixture(scope="module")
def url():
    offers = ["--offer", "normal", "--offer", f"mine={shipped('hard')}"]
    with served(*offers, "--allow-origin", ORIGIN + "/") as url:
        yield url


@pytest.fixture(scope="module")
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
        yield client


def bid_request(**changes):
    body = play_request(
        **{"cards": [*HAND, "2C"], "west": {"won": 0}, "north": NO_BID, "east": NO_BID} | changes
    )
    return {key: body[key] for key in ("playerId", "playerIds", "cards", "context")}


def test_it_speaks_the_protocol_on_loopback(url, client):
    assert url.startswith("http://127.0.0.1:")
    assert client.get("/hi").json() == {"value": "hello"}
    assert client.post("/play", json=play_request(matchId="M1")).json() == {"value": "QH"}
    assert client.post("/bid", json=bid_request()).json()["value"] in range(1, 9)


@pytest.mark.slow
def test_hard_makes_the_same_moves_as_in_process(url):
    remote, hard, normal = make_bot(url + "#budget=60000"), make_bot("hard"), make_bot("normal")
    env, seats = BatchEnv(200, rules="tournament"), np.arange(200) % 4
    now, compared = env.reset(seed=1), 0
    for _ in range(5 * 56):
        actions = normal.act(now.obs)
        for row in np.flatnonzero(now.seat == seats):
            obs = {key: rows[row] for key, rows in now.obs.items()}
            actions[row] = remote.act(obs)
            assert actions[row] == hard.act(obs)
            compared += 1
        now = env.step(actions)
    assert now.done.all()
    assert (compared, remote.faults) == (200 * 5 * 14, Counter())


def test_a_history_from_a_table_without_forcing_rules_gets_a_legal_move(client):
    for game in positions("standard", 2):
        route, body = request_for(game.view(game.turn), 1500)
        answer = client.post(route, json=body).json()["value"]
        assert answer in range(1, 9) if game.calling else CARD_NUMBERS[answer] in game.legal_actions()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cards": ["1C", *HAND[1:]]}, "1C appears twice"),
        ({"cards": HAND[1:]}, "the hand has 11 cards, but 'north' has played 1"),
        ({"cards": ["AS", *HAND[1:]]}, "'AS' is not a card"),
        ({"cards": 13}, "cards: Input should be a valid array"),
        ({"cards": "KS 7S"}, "'KS 7S' is not a card"),
        ({"played": []}, "not the turn of 'north': 'west' moves next"),
        ({"played": ["TH", "2H", "3H", "5H"]}, "played: List should have at most 3"),
        ({"history": [[0, ["5C", "1C", "2C", "7C"], 3]]}, "trick 1 was won by 'west', not by 'east'"),
        ({"history": [[0, ["5C", "1C", "2C"], 1]]}, "history.0.1: List should have at least 4"),
        ({"history": [[0, ["5C", "1C", "2H", "7C"], 1]]}, "'north' did not follow clubs while holding 8C"),
        (
            {"history": [[0, ["5C", "1C", "2C", "7C"], 1], [2, ["3D", "4D", "5D", "7D"], 1]]},
            "'west' won trick 1, but 'north' led the next",
        ),
        ({"east": {"won": 1}}, "'east' has won 1, but the history gives them 0"),
        ({"east": {"bid": 0}}, "'east' has no bid"),
        ({"east": {"totalPoints": 1e300}}, "context.players.east.totalPoints"),
        ({"playerId": "nobody"}, "'nobody' is not among playerIds"),
        ({"playerIds": ["north"] * 4}, "four different names"),
        ({"playerIds": ["west", "west", "north", "east"]}, "two players of one name would share a bid"),
        ({"playerIds": ["south", "west", "north", "up"]}, "no entry for 'up'"),
    ],
)
def test_an_impossible_play_names_its_cause(client, change, message):
    response = client.post("/play", json=play_request(**change))
    assert response.status_code == 422
    assert message in response.json()["detail"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"north": {"bid": 2}}, "not the turn of 'north' to bid"),
        ({"west": NO_BID}, "'south' has called before 'west'"),
        ({"cards": HAND}, "the hand has 12 cards"),
    ],
)
def test_an_impossible_bid_names_its_cause(client, change, message):
    response = client.post("/bid", json=bid_request(**change))
    assert response.status_code == 422
    assert message in response.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 60_000, b'{"hand": "\\ud800"}', b'{"round": NaN}'],
    ids=range(8),
)
def test_garbage_is_refused(client, body):
    for route in ("/bid", "/play", "/v1/advice"):
        response = client.post(route, content=body)
        assert response.status_code == 422 and isinstance(response.json()["detail"], str)


def test_rules_nested_about_as_deeply_as_python_allows_are_refused(client):
    for depth in range(900, 1000):
        body = json.dumps({**POSITION, "rules": {"direction": "?"}}).replace('"?"', "[" * depth + "]" * depth)
        assert client.post("/v1/advice", content=body).status_code == 422


@pytest.mark.parametrize("kind", ["text/plain", "application/x-www-form-urlencoded", "nonsense"])
def test_json_is_read_whatever_its_content_type(client, kind):
    assert client.post("/play", json=play_request(), headers={"Content-Type": kind}).json() == {"value": "QH"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_windows_saves_it_and_without_a_content_type(client, encoding):
    assert client.post("/play", content=json.dumps(play_request()).encode(encoding)).json() == {"value": "QH"}


def test_a_body_of_64_kb_is_the_largest(client):
    body = json.dumps(play_request()).encode().ljust(65536)
    assert client.post("/play", content=body).status_code == 200
    refused = client.post("/play", content=body + b" ")
    assert refused.status_code == 413 and "over 64 KB" in refused.json()["detail"]


@pytest.mark.parametrize(
    "start",
    [b"Content-Length: 1000000000\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n10001\r\n" + b" " * 65537],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(client, start):
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=10) as connection:
        connection.sendall(b"POST /v1/advice HTTP/1.1\r\nHost: test\r\n" + start)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_only_the_allowed_origin_passes_a_preflight(client):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type"}
    allowed = client.options("/play", headers={"Origin": ORIGIN, **asking})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, ORIGIN)
    refused = client.options("/play", headers={"Origin": "https://other.example", **asking})
    assert "access-control-allow-origin" not in refused.headers


@pytest.mark.parametrize(
    ("name", "spec"),
    [("default", "hard"), ("Kiran", "hard:kiran"), ("normal:pasang", "normal:pasang"), ("mine", "hard")],
)
def test_advice_is_the_python_functions(client, name, spec):
    for asked, rules in [(None, "tournament"), ("stars", "stars"), ({"max_call": 4}, "max_call=4")]:
        answer = client.post("/v1/advice", json={**POSITION, "bot": name, "rules": asked}).json()
        assert answer == json.loads(json.dumps(vars(advise(**POSITION, bot=spec, rules=rules))))


def test_costs_are_the_python_functions(client):
    answer = client.post("/v1/advice", json={**POSITION, "costs": True}).json()
    assert answer["costs"] == list(advise(**POSITION, rules="tournament", costs=True).costs)
    assert answer["costs"][-1] > 5  # for a call of 8


def test_the_coach_is_told_the_level_of_the_opponents(client):
    lead = POSITION | {"seat": 0, "opener": 0, "calls": [3] * 4, "costs": True}
    answers = [client.post("/v1/advice", json=lead | {"opponents": level}) for level in ("Easy", "hard", "x")]
    easy, hard = (
        list(advise(**lead, rules="tournament", opponents=level).costs) for level in ("easy", "hard")
    )
    assert [answer.json().get("costs") for answer in answers] == [easy, hard, None] and easy != hard
    assert answers[2].status_code == 422 and "easy, normal" in answers[2].json()["detail"]


def test_a_request_chooses_only_among_the_loaded_bots(url, client):
    names = client.get("/v1/bots").json()["bots"]
    assert {name.partition(":")[0] for name in names} == {
        "default",
        "pasang",
        "maya",
        "kiran",
        "normal",
        "mine",
    }
    for spec in ["easy", str(shipped("hard")), "callbreak_env.bots.built_in:RandomBot", url]:
        response = client.post("/v1/advice", json={**POSITION, "bot": spec})
        assert response.status_code == 422
        assert response.json()["detail"].endswith("Choose from: " + ", ".join(names))


def test_advice_takes_whole_numbers_written_with_a_point(client):
    def ask(**changes):
        return client.post("/v1/advice", json=POSITION | changes)

    assert ask(seat=1.0, round=1.0, calls=[3.0, None, None, None]).json() == ask().json()
    assert (ask(seat=1.5).status_code, ask(seat=True).status_code) == (422, 422)


@pytest.mark.parametrize("rules", ["cls=1", {"self": 1}, "rounds=0", {"direction": [1]}, 3, ""])
def test_bad_rules_are_refused(client, rules):
    assert client.post("/v1/advice", json={**POSITION, "rules": rules}).status_code == 422


def test_a_misspelt_field_of_advice_is_named(client):
    assert "Did you mean 'rules'" in client.post("/v1/advice", json={**POSITION, "rule": "stars"}).text


def test_the_game_is_served_with_its_media_types(client):
    files = site_files("hard", served=True)
    assert client.get("/").content == files["index.html"]
    types = {}
    for name, content in files.items():
        response = client.get(f"/{name}")
        assert response.content == content
        types[Path(name).suffix] = response.headers["content-type"].partition(";")[0]
    assert (types[".html"], types[".js"], types[".css"]) == ("text/html", "text/javascript", "text/css")


def test_the_specs_examples_are_good_requests(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    for route, name in {"/bid": "BidRequest", "/play": "PlayRequest", "/v1/advice": "AdviceRequest"}.items():
        assert client.post(route, json=schemas[name]["examples"][0]).status_code == 200
    assert client.get("/docs").status_code == 200


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(url, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,status_code_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{url}/openapi.json",
        "--checks",
        checks,
    ]
    options = ["--phases", "examples,coverage,fuzzing", "--max-examples", "30", "--seed", "1"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Tested: 5" in done.stdout


def test_the_manuals_examples_run(url):
    page = (Path(__file__).parents[2] / "docs" / "serving.md").read_text()
    [curl] = re.findall(r"```sh\n(curl .*?)```", page, re.DOTALL)
    answer = json.loads(subprocess.check_output(curl.replace("http://127.0.0.1:7000", url), shell=True))
    [python] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(python, names := {})
    assert answer == json.loads(json.dumps(vars(names["advice"])))
    assert answer["action"] == "QH"


def test_a_port_in_use_gets_one_message(client):
    command = [sys.executable, "-m", "callbreak_env", "serve", "--port", str(client.base_url.port)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert re.fullmatch(r"Error: cannot listen on .* choose another --port or --host\n", done.stderr)
