import pytest

from callbreak_env import make_bot
from callbreak_env.bots.remote import client as remote


@pytest.mark.parametrize(
    ("spec", "shown"),
    [
        ("random", "RandomBot()"),
        ("easy:kiran", "RuleBot(level='easy', boldness=1.0)"),
        ("search", "SearchBot(deals=400, boldness=0.0)"),
        (min, "FunctionBot(min)"),
    ],
)
def test_a_bot_shows_its_settings(spec, shown):
    assert repr(make_bot(spec, seed=0)) == shown


def test_a_neural_bot_shows_the_size_of_its_network():
    bot = make_bot("expert", seed=0)
    assert repr(bot).startswith(f"ExpertBot(width={bot.network.layers.architecture.width}, depth=")
    assert "deals=320" in repr(bot)


def test_a_remote_bot_shows_its_spec(monkeypatch):
    monkeypatch.setattr(remote, "_greet", lambda url: None)
    spec = "http://127.0.0.1:7000#budget=900"
    assert repr(make_bot(spec)) == f"RemoteBot({spec!r})"
