"""The browser's engine against the kernel, on matches that Python plays here and now."""

import hashlib
import json
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from browsing import HANDS, SUB_PATH, played, replayed, write_site
from playing import long_in_spades, random_rules

from callbreak_env import Game, make_bot
from callbreak_env.bots.lookup import PERSONALITIES
from callbreak_env.cards import RANKS
from callbreak_env.game.views import Views
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.network import Architecture
from callbreak_env.records import Record
from callbreak_env.records.record import from_fields, to_line
from callbreak_env.search.judgement import call_worths
from callbreak_env.web import site_files

STYLES = ("pasang", "maya", "kiran")  # replay.js takes them in the same turn


def in_node(folder, files, lines, stride=1):
    write_site(folder, files | {"package.json": b'{"type": "module"}'})
    (folder / "records").write_text("\n".join(lines))
    command = [
        "node",
        Path(__file__).with_name("replay.js"),
        folder / SUB_PATH,
        folder / "records",
        str(stride),
    ]
    with (folder / "results").open("w") as results:
        subprocess.run(command, check=True, stdout=results)
    return [json.loads(line) for line in (folder / "results").read_text().splitlines()]


def seen_at(game):
    return [game.observe(seat) for seat in range(4)]


def as_bytes(seen):
    return b"".join(obs["observation"].tobytes() + obs["action_mask"].tobytes() for obs in seen)


def generate(number):
    """A match of careful moves mixed with wild ones: the game, a digest of all that each seat saw, and
    the movers' observations."""
    rng, bot = random.Random(number), make_bot("normal")
    hands = long_in_spades(number) if number % 4 == 0 else None
    rules = random_rules(number, rounds=rng.choice([1] * 15 + [2, 2, 2, 3, 5]))
    game, digest, movers = Game(rules, seed=number, hands=hands), hashlib.sha1(), []
    while True:
        digest.update(as_bytes(seen := seen_at(game)))
        if game.over:
            return (
                game,
                digest.hexdigest(),
                {key: np.array([obs[key] for obs in movers]) for key in movers[0]},
            )
        movers.append(game.observe(game.turn, history=True))
        game.step(rng.choice(game.legal_actions()) if rng.random() < 0.3 else bot.act(seen[game.turn]))


def compare(folder, bot, matches, stride):
    """Returns the games, and the largest difference in the network's outputs."""
    generated, worst = [generate(number) for number in range(matches)], 0
    records = [Record.from_game(game) for game, _, _ in generated]
    results = in_node(folder, site_files(bot), map(to_line, records), stride)
    network = make_bot(bot).network
    for number, ((game, digest, movers), result) in enumerate(zip(generated, results, strict=True)):
        where, style = f"match {number}, under {game.rules}", STYLES[number % 3]
        assert result.get("seen") == digest, where
        assert result["over"] and tuple(result["winners"]) == game.winners, where
        points = np.cumsum([round_.points for round_ in game.history], axis=0)
        assert np.allclose(np.array(result["totals"]) * game.rules.score_scale / 10, points), where
        assert Record.from_game(replayed(result["record"])) == records[number], where
        assert result["record"]["rules"] == vars(game.rules), where
        assert np.allclose(result["habits"], movers["habits"][-1], atol=1e-5), where
        views = Views.from_observation(movers)
        for level in ("easy", "normal"):
            assert result[level] == make_bot(f"{level}:{style}").decide(views).tolist(), f"{level}, {where}"

        asked = views.views(np.arange(number % stride, len(views), stride))
        actions, counts = asked.options()
        _, logits, forecast = network.layers(network.encoder.encode(asked))
        offered = np.arange(actions.shape[1]) < counts[:, None]
        theirs = {
            key: np.concatenate([row[key] for row in result["outputs"]]) for key in result["outputs"][0]
        }
        assert theirs["actions"].tolist() == actions[offered].tolist(), where
        gaps = np.concatenate([theirs["logits"] - logits[offered], theirs["forecast"] - forecast.ravel()])
        worst = max(worst, abs(gaps).max())
        assert abs(gaps).max() < 1e-3, where

        last = views.views(np.arange(len(views) - 56, len(views) - 52))
        judged = network.judge(last)
        called = judged.logits[judged.actions == np.array(result["lastCalls"])[:, None]]
        assert np.allclose(called, judged.logits.max(axis=1), rtol=0, atol=1e-3), where

        calls, worths = call_worths(last, network)
        in_browser = np.concatenate([sorted(prospects) for prospects in result["worths"]])
        assert in_browser[:, 0].tolist() == calls[calls > 0].tolist(), where
        if np.ptp(last.state["totals"]) <= 120:  # Python reads a lead from its tanh, which blurs a larger one
            assert np.allclose(in_browser[:, 1], worths[calls > 0], rtol=0, atol=1e-3), where

        first = asked.views(np.arange(3))
        leaned = network.judge(first, PERSONALITIES[style]).logits
        chosen = actions[:3] == np.array(result["hard"])[:, None]
        assert np.allclose(leaned[chosen], leaned.max(axis=1), rtol=0, atol=1e-3), where
    return [game for game, _, _ in generated], worst


def test_the_engines_agree_on_a_thousand_matches(tmp_path):
    games, worst = compare(tmp_path, "hard", 1000, stride=7)
    print(f"the network's outputs differ by at most {worst:.1e}")
    assert any(len(game.history) > game.rules.rounds for game in games), "no tie was played off"
    assert any(len(game.winners) > 1 for game in games), "no first place was shared"
    assert any(
        game.rules.big_call_score and 8 <= game.history[0].calls[0] < game.history[0].won[0] for game in games
    ), "no big call was made with a trick to spare"


def test_they_agree_when_the_opener_has_only_spades(tmp_path, files):
    record = played(5, "no_spade_opening", hands=np.arange(52).reshape(4, 13)[::-1])
    games = [from_fields(record).game(moves) for moves in range(6)]
    [result] = in_node(tmp_path, files, [json.dumps(record)])
    assert result["seen"] == hashlib.sha1(b"".join(as_bytes(seen_at(game)) for game in games)).hexdigest()


@pytest.mark.parametrize("architecture", [Architecture(24, 0, 8), Architecture(40, 3, 12)], ids=str)
def test_a_checkpoint_of_any_size_plays_the_same(tmp_path, architecture):
    rng, weights = np.random.default_rng(0), {}
    for name, shape in architecture.layers().items():
        weights[f"{name}.weight"] = rng.normal(0, shape[1] ** -0.5, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])
    Checkpoint(architecture, weights).save(tmp_path / "mine.safetensors")
    assert compare(tmp_path, str(tmp_path / "mine.safetensors"), 8, stride=1)[1] < 1e-3


def test_both_read_a_record_typed_by_hand(tmp_path, files):
    record = played(70, "stars,must_trump,rounds=3,no_spade_opening,redeal=no_spade", hands=HANDS)
    typed = {
        "version": 1,
        "rules": "stars, must-trump, rounds=3, no-spade-opening, redeal=no-spade, big_call_score=0",
        "dealer": 3,
        "deals": [[hand.lower().replace("t", "10").split() for hand in deal] for deal in record["deals"]],
        "actions": [", ".join(map(str, moves)).replace("S", "♠") for moves in record["actions"]],
    }
    first, _ = from_fields(record).deals
    holdings = [
        ["".join(RANKS[card % 13] for card in hand if card // 13 == suit) for suit in (3, 2, 1, 0)]
        for hand in first
    ]
    assert "" in holdings[0], "no void is tried"
    dotted = [[".".join(hand) for hand in holdings]]
    dashed = [[".".join(ranks or "-" for ranks in hand).replace("T", "10").lower() for hand in holdings]]
    by_suit = [["♠{} ♥{} ♦{} ♣{}".format(*hand).replace("♦ ", "").replace("♣ ", "") for hand in holdings]]
    variants = [typed, *(typed | {"deals": deal + typed["deals"][1:]} for deal in (dotted, dashed, by_suit))]
    for result in in_node(tmp_path, files, map(json.dumps, variants)):
        assert result["record"] == record | {"players": result["record"]["players"]}
    assert all(replayed(variant).hands == replayed(record).hands for variant in variants)


def test_nesting_of_any_depth_gets_the_message_of_its_field(tmp_path, files):
    deep, good = "[" * 100_000 + "]" * 100_000, played(0)
    faults = [
        ({"version": "?"}, "it has version a list"),
        ({"rules": {"rounds": "?"}}, "rounds cannot be a list"),
        ({"deals": ["?"]}, "deal 1"),
        ({"actions": ["?"]}, "move 1 of round 1"),
    ]
    lines = [json.dumps(good | change).replace('"?"', deep) for change, _ in faults]
    for (_, words), result in zip(faults, in_node(tmp_path, files, lines), strict=True):
        assert words in result["error"]


def test_both_refuse_a_broken_record(tmp_path, files):
    good = played(60)
    (deal, _), (moves, more) = good["deals"], good["actions"]
    by_suit = [[rank + suit for rank in "23456789TJQKA"] for suit in "CDHS"]
    faults = [
        ({"version": 2}, "version 2"),
        ({"dealer": 4}, "dealer"),
        ({"players": ["a", "b", "c", 4]}, "four players"),
        ({"rules": {"must_wim": True}}, "must_wim"),
        ({"rules": {"rounds": 101}}, "rounds cannot be 101"),
        ({"rules": {"rounds": 1}}, "after the match is over"),
        ({"rules": {"min_call": 9, "max_call": 8}}, "min_call 9 is above max_call 8"),
        ({"rules": {"big_call_score": 12}}, "big_call_score cannot be 12"),
        ({"rules": {"min_call": 13}}, "move 1 of round 1"),
        ({"rules": "redeal=no_spade", "deals": [by_suit], "actions": [[]]}, "redeal=no_spade would throw"),
        ({"deals": [deal]}, "a deal and a list of moves"),
        ({"deals": [deal, [deal[0], *deal[:3]]]}, "deal 2"),
        ({"actions": [moves[:-1], more]}, "round 1 is unfinished"),
        ({"actions": [[*moves, "AS"], more]}, "move 57 of round 1"),
        ({"actions": [moves, [0]]}, "move 1 of round 2"),
        ({"actions": [moves, [14]]}, "move 1 of round 2"),
        ({"actions": [[*moves[:4], moves[5]], []]}, "move 5 of round 1"),
    ]
    results = in_node(tmp_path, files, [json.dumps(good | change) for change, _ in faults])
    for (change, words), result in zip(faults, results, strict=True):
        assert words in result["error"]
        with pytest.raises(ValueError):
            replayed(good | change)
