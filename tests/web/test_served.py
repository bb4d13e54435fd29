"""The game as `callbreak serve` delivers it, and its bot at the table."""

import contextlib
import re
import socket

import pytest
from browsing import HURRY, INSTALLED, SAME_LUCK, button, click_through, next_duty, save_of, stored, tap
from playwright.sync_api import expect
from serving import network_file, served

from callbreak_env import make_bot
from callbreak_env.cards import parse_cards
from callbreak_env.records.record import from_fields

KEY = "callbreak /"
HIGHEST = """
def play(obs):
    return int(obs["action_mask"].nonzero()[0][-1 if obs["action_mask"][:52].any() else 1])
"""


@pytest.fixture
def page(browser):
    with browser.new_context(reduced_motion="reduce") as context:
        context.add_init_script(HURRY + SAME_LUCK)
        errors = []
        context.on("weberror", lambda error: errors.append(str(error.error)))
        yield context.new_page()
        assert not errors


def test_the_server_carries_the_game_beside_its_routes(page):
    with served("--offer", "normal") as url:
        page.goto(url)
        page.wait_for_function(INSTALLED)
        button(page, "Yes, I know the game").click()
        expect(page.locator("#levels input:visible")).to_have_count(3)
        button(page, "New match").click()
        assert next_duty(page) == "call" and not page.locator(".notice").count()
        assert page.goto(f"{url}/hi").json() == {"value": "hello"}


@pytest.mark.parametrize("name", ["mine.onnx", "highest:play"])
def test_a_match_against_a_served_bot_outlasts_a_reload_and_a_restart(
    page, tmp_path, monkeypatch, files, name
):
    (tmp_path / "highest.py").write_text(HIGHEST)
    monkeypatch.syspath_prepend(tmp_path)
    spec = network_file(tmp_path, 1000) if name.endswith("onnx") else name
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = ("--port", str(free.getsockname()[1]), "--offer", "easy", "--bot", spec)
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.post_data_json))

    with served(*options, cwd=tmp_path) as url:
        page.goto(f"{url}/hi")  # a player who was here before the bot was
        page.evaluate("items => Object.assign(localStorage, items)", {KEY: save_of(None, rules="rounds=2")})
        page.goto(url)
        page.wait_for_function(INSTALLED)
        assert page.request.get(f"{url}/weights.safetensors").body() == files["weights.safetensors"]
        assert tmp_path.name not in page.request.get(f"{url}/engine/constants.js").text()
        button(page, "New match").click()
        expect(page.locator("#open-terms")).to_contain_text(name)
        next_duty(page)
        page.keyboard.type("2\n")
        page.reload()
        assert next_duty(page) == "hand"

    for _ in range(2):  # the first card may end a trick, and win it
        with contextlib.suppress(AssertionError):
            expect(page.locator("#hand .playable").first).to_be_visible(timeout=1000)
            tap(page, page.locator("#hand .playable").first)
    expect(page.locator("#prompt")).to_contain_text(re.compile(f"for {name} #.*: the server does not"))
    waiting = stored(page, KEY)
    page.reload()
    expect(page.locator("#prompt")).to_contain_text("The match is kept")
    assert stored(page, KEY) == waiting

    with served(*options, cwd=tmp_path):
        click_through(page)
    record, bot = from_fields(stored(page, KEY)["match"]), make_bot(spec)
    assert record.players[1].startswith(f"Pasang (served {name} #") and len(record.moves) == 112
    game, views = record.game(0), set()
    for action in record.moves:
        if game.turn:
            assert action == bot.act(game.observe(game.turn))
            views.add((game.turn, game.hands[game.turn]))
        game.step(action)
    assert {(body["seat"], tuple(parse_cards(body["hand"]))) for body in asked} == views
    assert len(asked[-1]["earlier"]) == 1


def test_another_bot_of_the_same_name_gets_the_menu_but_not_the_match(page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = ("--port", str(free.getsockname()[1]), "--offer", "easy", "--bot")
    with served(*options, network_file(tmp_path, 1000)) as url:
        page.goto(url)
        page.wait_for_function(INSTALLED)
        button(page, "Yes, I know the game").click()
        first = page.locator("#served").inner_text()
        button(page, "New match").click()
        next_duty(page)
        button(page, "Menu").click()

    with served(*options, network_file(tmp_path, 2000)):
        expect(page.locator("#served")).not_to_have_text(first)
        second = page.locator("#served").inner_text()
        expect(page.get_by_role("radio", name=second)).to_be_checked()
        button(page, "Back to the match").click()
        while (
            page.locator("#call:not([hidden]), .playable, #prompt.trouble").first.get_attribute("id")
            != "prompt"
        ):
            page.keyboard.type("2\n")
        expect(page.locator("#prompt")).to_contain_text(f"Waiting for {first}: the server now runs {second}.")
        button(page, "Menu").click()
        button(page, "New match").click()
        page.locator("#restart").click()
        next_duty(page)
        page.keyboard.type("2\n")
        assert next_duty(page) == "hand" and stored(page, KEY)["level"] == f"served {second}"
        expect(page.locator("#notices")).to_be_empty()
