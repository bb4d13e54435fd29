"""The rules that need version 1 of the observation, in each part of the product that takes rules."""

import io
import json
import re

import gymnasium
import httpx
import numpy as np
import pytest
from playing import (
    ALL_VERSION_1_RULES,
    EACH_VERSION_1_RULE,
    SUITS_DEAL,
    long_in_spades,
    positions,
    random_actions,
    random_rules,
    same,
)
from rich.console import Console
from serving import served
from test_advice import described

import callbreak_env
from callbreak_env import BatchEnv, Game, Rules, View, make_bot
from callbreak_env.cards import CALL_ZERO, card_name
from callbreak_env.cli import main
from callbreak_env.coach.advice import advise
from callbreak_env.records import Record, read_records, write_records
from callbreak_env.records.record import from_fields, to_line
from callbreak_env.rules import VERSION_1_RULES
from callbreak_env.terminal import Match

# Every seat has a spade, and seat 0 nothing above a ten.
NO_FACES = [
    "2S 2H 3H 4H 5H 2D 3D 4D 5D 2C 3C 4C TC",
    "3S 4S 5S 6S 6H 7H JH 6D 7D 8D 5C 6C 7C",
    "7S 8S 9S TS 8H 9H TH 9D TD JD 8C 9C JC",
    "JS QS KS AS QH KH AH QD KD AD QC KC AC",
]
THROWN_IN = [
    ("no_spade", SUITS_DEAL.tolist(), "gives seat 0 no spade, so redeal=no_spade would throw it in"),
    ("no_face", NO_FACES, "gives seat 0 no jack, queen, king or ace, so redeal=no_face would throw it in"),
    ("either", NO_FACES, "gives seat 0 no jack, queen, king or ace, so redeal=either would throw it in"),
]
ENVS = {
    "aec": callbreak_env.env,
    "batch": lambda **settings: BatchEnv(1, **settings),
    "single": lambda **settings: gymnasium.make("callbreak_env:CallBreak-v0", **settings),
    "vector": lambda **settings: gymnasium.make_vec("callbreak_env:CallBreak-v0", 1, **settings),
}


def finished(rules, seed=0):
    *_, game = positions(Game(rules, seed=seed), seed)
    return game


@pytest.mark.parametrize(("redeal", "hands", "message"), THROWN_IN, ids=lambda value: str(value)[:8])
def test_hands_that_would_be_thrown_in_are_refused(redeal, hands, message):
    rules = Rules(redeal=redeal)
    with pytest.raises(ValueError, match=f"deal 2 {message}"):
        Game(rules, hands=[long_in_spades(0), hands])
    record = json.loads(to_line(Record.from_game(Game(hands=hands, seed=0))))
    with pytest.raises(ValueError, match=f"deal 1 {message}"):
        from_fields(record | {"rules": str(rules)})
    for name, make in ENVS.items():
        env, twin = make(rules=rules), make(rules=rules)
        env.reset(seed=0), twin.reset(seed=0)
        for options in ({"hands": [hands]}, {"position": {"hands": hands}}):
            with pytest.raises(ValueError, match=message):
                env.reset(seed=1, options=options)
        assert same(env.reset(), twin.reset()) and np.array_equal(*map(state_of, (env, twin))), name


def state_of(env):
    return getattr(env, "unwrapped", env).state()


def test_each_redeal_lets_the_other_kind_of_hand_stand():
    assert Game("redeal=no_face", hands=SUITS_DEAL).hands[0] == tuple(range(13))
    assert card_name(Game("redeal=no_spade", hands=NO_FACES).hands[0][-1]) == "2S"


@pytest.mark.parametrize("rule", EACH_VERSION_1_RULE)
def test_version_0_is_refused_under_a_rule_that_it_cannot_express(rule):
    for make in (Game, *ENVS.values()):
        with pytest.raises(ValueError, match=f"version=0 has no room for the rule {rule.split('=')[0]}"):
            make(rules=rule, observation_version=0)


@pytest.mark.parametrize("seed", range(1, 13))
def test_a_view_reads_the_rules_back(seed):
    rules = random_rules(seed, rounds=1)
    for game in positions(Game(rules, seed=seed), seed):
        view = View.from_observation(obs := game.observe(0))
        assert same(view.observation(), obs)
    assert all(getattr(view.rules, name) == getattr(rules, name) for name in VERSION_1_RULES)


@pytest.mark.parametrize("rules", ["tournament", *EACH_VERSION_1_RULE, ALL_VERSION_1_RULES])
def test_a_record_keeps_the_rules(rules, tmp_path):
    game, path = finished(f"{rules},rounds=2"), tmp_path / "match.jsonl"
    write_records(path, [Record.from_game(game)])
    [record] = read_records(path)
    assert (record.rules, record.game().history) == (game.rules, game.history)


@pytest.mark.parametrize("rules", [*EACH_VERSION_1_RULE, f"{ALL_VERSION_1_RULES},min_call=9,hidden_calls"])
def test_every_bot_is_legal(rules):
    levels = ["random", "easy", "normal:pasang", "hard:pasang", "hard:kiran", "search:pasang", "expert"]
    bots, env, rng = (
        [make_bot(level, seed=0) for level in levels],
        BatchEnv(3, rules),
        np.random.default_rng(0),
    )
    bots[-1].deals = bots[-2].deals = 4
    now = env.reset(seed=0, options={"hands": [long_in_spades(n) for n in range(3)], "dealer": [3, 0, 1]})
    for step in range(56):
        for level, bot in zip(levels, bots if step % 8 < 2 else bots[:-1], strict=False):
            assert now.obs["action_mask"][range(3), bot.act(now.obs)].all(), level
        now = env.step(random_actions(now.obs, rng))


def opening_calls(bot, rules):
    return make_bot(bot).act(BatchEnv(20_000, rules).reset(seed=0).obs) - CALL_ZERO


@pytest.mark.parametrize("bot", ["normal", "hard"])
def test_a_prize_for_8_draws_more_calls_of_8(bot):
    usual, prized = opening_calls(bot, "standard"), opening_calls(bot, "big_call_score=16")
    assert (prized == 8).sum() > 2 * (usual == 8).sum() > 0


def test_normal_never_risks_more_than_8_for_the_same_prize():
    usual, prized = (
        Game(rules, hands=SUITS_DEAL, dealer=2).observe(3) for rules in (None, "big_call_score=13")
    )
    assert make_bot("normal").act(usual) - CALL_ZERO > 8 == make_bot("normal").act(prized) - CALL_ZERO


def test_the_server_plays_and_advises_by_its_rules():
    rules, hard = f"{ALL_VERSION_1_RULES},rounds=1", make_bot("hard")
    with served("--rules", rules) as url, httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        remote = make_bot(url + "#budget=60000")
        for game in positions(Game(rules, seed=0, hands=long_in_spades(1), dealer=3)):
            if game.over:
                break
            assert remote.act(game.observe(game.turn)) == hard.act(game.observe(game.turn))
            position = described(game) | {"rules": rules}
            answer, advice = client.post("/v1/advice", json=position).json(), advise(**position)
            assert (answer["action"], tuple(answer["legal"])) == (advice.action, advice.legal)
        assert not any(remote.faults.values())


def test_the_terminal_game_tells_the_rules_and_keeps_to_them(monkeypatch, tmp_path, capsys):
    game = Game(f"{ALL_VERSION_1_RULES},rounds=1", seed=0, hands=long_in_spades(3), dealer=3)
    normal = make_bot("normal")
    typed, screen = ["1", "hint", "8", card_name(game.hands[0][-1])], io.StringIO()
    monkeypatch.setattr(
        "builtins.input", lambda _: typed.pop(0) if typed else card_name(normal.act(game.observe(0)))
    )
    Match(game, [normal] * 3, Console(file=screen, width=80), pause=0).play()
    for words in (
        "trump if that takes the lead",
        "Extra tricks score nothing.",
        "A call of 8 or more scores 16 if it is made.",
        "A hand with no spade is dealt again.",
        "Call a number from 2 to 13",
        "Hint: call 8",
        "♠: the first trick may not be led with a spade",
    ):
        assert words in screen.getvalue()
    assert re.search(r"Total +16\.0", screen.getvalue())

    write_records(tmp_path / "match.jsonl", [Record.from_game(game)])
    monkeypatch.setattr("sys.argv", ["callbreak", "replay", str(tmp_path / "match.jsonl")])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "16.0" in capsys.readouterr().out


@pytest.mark.slow
def test_the_trainer_learns_under_them():
    from callbreak_training import Config
    from callbreak_training.model import bot_of, first_weights
    from callbreak_training.run import Task
    from callbreak_training.workers import Learner

    rules = ALL_VERSION_1_RULES
    config = Config(width=32, depth=1, scorer=16, critic=32, tables=64, minibatch=256, rules=rules)
    learner, weights = Learner(config, (0,)), first_weights(config)

    def margin():
        return callbreak_env.evaluate(bot_of(config, weights), "normal", matches=200, rules=rules).margin

    before = margin()
    for iteration in range(50):
        weights = learner.iterate(Task(weights, iteration / 50, iteration)).added_to(weights)
    assert margin().low > max(before.high + 1, -1)
