"""The search over a user's bot, with given opponents, and as a bound on exploitability."""

import json

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from callbreak_env import BatchEnv, OptionsBot, advise, compare, evaluate, exploit, make_bot
from callbreak_env.bots.expert import ExpertBot
from callbreak_env.cli import build_app
from callbreak_env.game.players import Turn
from callbreak_env.game.views import Views
from callbreak_env.integrations.torch import OptionScorer, TorchBot


class Recurrent(torch.nn.Module):
    hidden_size = 8

    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(328, 8), torch.nn.Linear(8, 65)

    def forward(self, observation, hidden):
        hidden = self.cell(observation, hidden)
        return self.head(hidden) - torch.arange(65).clip(min=52), hidden


def untrained(kind):
    torch.manual_seed(0)
    return TorchBot(Recurrent()) if kind == "recurrent" else TorchBot(OptionScorer(), observation="options")


def test_it_improves_a_users_network():
    base = untrained("recurrent")
    result = compare([ExpertBot(base, deals=32), base], "normal", matches=64, rules="rounds=1", seed=0)
    assert result.differences[0].margin.low > 0


@pytest.mark.parametrize("kind", ["recurrent", "options"])
def test_with_no_time_it_makes_the_moves_of_a_users_network(kind):
    class Hurried(ExpertBot):
        def decide(self, views, turn):
            return super().decide(views, turn._replace(deadline=0.0))

    base = untrained(kind)
    result = compare([Hurried(base), base], "easy", matches=8, rules="rounds=2")
    assert result.standings[0].outcomes == result.standings[1].outcomes


def test_near_the_end_it_tries_a_card_that_hard_all_but_rules_out():
    played = (
        "4S 2S 9S JS 8C 2C 9C JC 8D 9D JD QD 3C AC 6C KC 4C TC 5S 7S 6D 3S 2D 4D 5C QC 6S TS TD QS 3D 5D "
        "7C 2H 3H 8H 6H QH AH 9H JH 4H KH 5H 7H 8S 7D"
    )
    position = {"seat": 2, "opener": 1, "calls": [2, 3, 2, 2], "played": played}
    assert [advise("KD AS", **position, bot=bot).action for bot in ("hard", "expert")] == ["KD", "AS"]


def test_given_opponents_see_only_their_own_seats_and_sit_in_no_other():
    env, hard, hands = BatchEnv(1, "rounds=1"), make_bot("hard"), []
    now = env.reset(seed=0)
    for _ in range(24):
        now = env.step(hard.act(now.obs))

    class Watched:
        def act(self, obs):
            hands.extend(Views.from_observation(obs).state["hand"].tolist())
            return hard.act(obs)

    ExpertBot("hard", opponents=Watched(), deals=4).act(now.obs)
    own = Views.from_observation(now.obs).state["hand"][0, 0]
    assert hands and not any(hand[0] & own or any(hand[1:]) for hand in hands)


@pytest.mark.parametrize("opponents", [None, "normal", "random", "hard"])
def test_a_move_does_not_depend_on_its_batch(opponents, monkeypatch):
    monkeypatch.setattr("callbreak_env.bots.searching.AT_ONCE", 5)
    env, hard = BatchEnv(12, history=True), make_bot("hard")
    now = env.reset(seed=0)
    for _ in range(56 + 28):
        now = env.step(hard.act(now.obs))
    bot, views = ExpertBot("hard", opponents=opponents, deals=40), Views.from_observation(now.obs)
    alone = [bot.decide(views.views(np.array([row])), Turn())[0] for row in range(12)]
    assert bot.decide(views).tolist() == alone


@pytest.mark.parametrize("bot", ["normal", "expert", OptionsBot(lambda view: view["action_mask"].argmax(1))])
def test_a_bot_with_no_ratings_is_refused(bot):
    with pytest.raises(ValueError, match="has no ratings of its moves"):
        ExpertBot(bot)


def test_opponents_in_the_place_of_the_seed_are_refused_with_the_fix():
    with pytest.raises(ValueError, match="give a bot as opponents="):
        ExpertBot("hard", "normal")


def test_exploit_gives_the_better_bound_of_a_search_and_a_response():
    settings, seen = {"matches": 400, "rules": "rounds=1"}, []
    found = exploit("easy", deals=16, response="random", progress=seen.append, **settings)
    assert found.knows_policy and found.complete and found.seconds > 0 and seen[-1].search == found.search
    assert found.response == evaluate("random", "easy", matches=8 * 400, rules="rounds=1")
    assert found.margin == found.search.margin and found.margin.low > 0
    assert "A trained best response" in str(found) and "Lower bound" in found.as_html()


def test_exploit_asks_the_bot_itself_about_the_last_seven_tricks_alone():
    easy, tricks = make_bot("easy"), set()

    class Watched:
        def act(self, obs):
            if len(obs["observation"]) > 4:  # more than the matches in play
                tricks.update((Views.from_observation(obs).state["step"] // 4).tolist())
            return easy.act(obs)

    exploit(Watched(), matches=4, deals=16, rules="rounds=1")
    assert min(tricks) == 7


@pytest.mark.parametrize("bot", ["varied", "search"])
def test_exploit_guesses_at_a_population_and_at_a_slow_bot(bot):
    found = exploit(bot, matches=4, deals=2, rules="rounds=1")
    assert not found.knows_policy and "guesses at its policy" in str(found)


def run(*arguments):
    quick = ["--matches", "4", "--deals", "2", "--rules", "rounds=1", "--workers", "1", "--json"]
    return CliRunner().invoke(build_app("exploit"), ["exploit", *map(str, arguments), *quick])


def test_the_command_prints_the_bound_and_its_cost(tmp_path):
    found = json.loads(run("normal").stdout)
    assert (found["kind"], found["response"], found["workers"]) == ("exploitation", None, 1)
    assert "give its minutes with --train" in str(run("normal", "--out", tmp_path / "run").exception)
    assert "unknown bot" in str(run("nromal", "--train", 5, "--out", tmp_path / "run").exception).lower()
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_command_trains_a_best_response_on_request(tmp_path):
    found = json.loads(run("easy", "--train", 0.02, "--out", tmp_path / "run").stdout)
    assert found["response"]["players"] == [str(tmp_path / "run"), "easy", "easy", "easy"]
    assert 'against = "easy"' in (tmp_path / "run" / "config.toml").read_text("utf-8")
