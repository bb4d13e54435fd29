"""The game as `callbreak serve` delivers it."""

import subprocess
import sys

from browsing import HURRY, INSTALLED, button, next_duty


def test_the_server_carries_the_game_beside_its_routes(browser):
    command = [sys.executable, "-m", "callbreak_env", "serve", "--port", "0", "--offer", "normal"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, errors = server.stdout.readline().split()[-1], []
            with browser.new_context() as context:
                context.add_init_script(HURRY)
                context.on("console", lambda line: line.type == "error" and errors.append(line.text))
                page = context.new_page()
                page.goto(url)
                page.wait_for_function(INSTALLED)
                button(page, "Yes, I know the game").click()
                button(page, "New match").click()
                assert next_duty(page) == "call" and not page.locator(".notice").count() and not errors
                assert page.goto(f"{url}/hi").json() == {"value": "hello"}
        finally:
            server.terminate()
