"""A whole match in Firefox, through a reload and a start with no connection."""

import json
import shutil
import subprocess
from pathlib import Path

from browsing import HURRY, INSTALLED, KEY, SAME_LUCK, YOUR_MOVE, replayed


def in_firefox(profile, url, *steps):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    assert firefox, "this test needs `firefox-esr` or `firefox` on PATH"
    job = {"firefox": firefox, "profile": str(profile), "url": url, "steps": steps, "key": KEY}
    job |= {"script": HURRY + SAME_LUCK, "installed": INSTALLED, "yourMove": YOUR_MOVE}
    command = ["node", Path(__file__).with_name("firefox.js")]
    done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
    seen = json.loads(done.stdout)
    assert seen["errors"] == seen["notices"] == []
    return seen


def test_a_match_outlasts_a_reload_and_a_restart_offline(host, tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    online = in_firefox(profile, host.url, "start", "reload")
    assert online["after"] == online["before"] and len(online["before"]["match"]["actions"][0]) >= 16

    host.stop()
    shutil.rmtree(profile / "cache2", ignore_errors=True)  # the browser's own cache
    offline = in_firefox(profile, host.url, "finish")
    game = replayed(offline["match"])
    assert offline["resumed"] == online["before"] and game.over and len(game.history) == 5
    assert [float(total.replace("−", "-")) for total in offline["totals"]] == list(game.totals)
