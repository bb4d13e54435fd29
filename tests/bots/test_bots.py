"""Bots see only their own seat; bad names and checkpoints are refused with the fix."""

import hashlib
import json

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from playing import RULE_SETS, game_after, positions

from callbreak_env import BatchEnv, Game, make_bot
from callbreak_env.bots.lookup import LEVELS, is_outside
from callbreak_env.game.views import Rows
from callbreak_env.policy.checkpoint import shipped


def whole_tables(games):
    return Rows(np.concatenate([game._tables.state for game in games]))


def thrifty(level):
    bot = make_bot(level, seed=0)
    if hasattr(bot, "deals"):
        bot.deals = 8
    return bot


@pytest.mark.parametrize("rules", RULE_SETS, ids=str)
def test_a_bot_sees_only_its_own_seat(rules):
    """It moves alike from an observation, from the whole table, and with every secret drawn anew."""
    games = [game.clone() for game in positions(Game(rules, seed=2), len(str(rules))) if not game.over]
    for level in LEVELS:
        chosen = [games[n] for n in (2, 56 + 33)] if level in ("coach", "expert") else games
        tables = whole_tables(chosen)
        before, obs = tables.state.tobytes(), tables.observe()
        actions = thrifty(level).act(obs)
        assert obs["action_mask"][np.arange(len(chosen)), actions].all(), level
        assert thrifty(level).decide(tables.views()).tolist() == actions.tolist(), level
        assert tables.state.tobytes() == before, level
        redealt = whole_tables(game.redeal(game.turn, seed=1) for game in chosen)
        assert thrifty(level).decide(redealt.views()).tolist() == actions.tolist(), level


@pytest.mark.parametrize("level", LEVELS)
def test_one_observation_gives_an_int_and_a_batch_an_array(level):
    obs = BatchEnv(3).reset(seed=0).obs
    one, many = thrifty(level).act({key: rows[0] for key, rows in obs.items()}), thrifty(level).act(obs)
    assert type(one) is int
    assert (many.shape, many.dtype.kind, many[0]) == ((3,), "i", one)


@pytest.mark.parametrize("level", LEVELS)
def test_a_seat_that_is_not_in_turn_has_no_move(level):
    playing, over = game_after(9), game_after(56, "rounds=1")
    for obs in (playing.observe((playing.turn + 1) % 4), *map(over.observe, range(4))):
        with pytest.raises(ValueError, match="not in turn"):
            make_bot(level).act(obs)


def test_random_is_uniform_and_follows_its_seed():
    game = game_after(4)
    obs = {key: np.tile(row, (13_000, 1)) for key, row in game.observe(game.turn).items()}
    actions = make_bot("random", seed=np.array(0)).act(obs)
    assert abs(np.bincount(actions)[list(game.legal_actions())] - 1000).max() < 130
    assert np.array_equal(actions, make_bot("random", seed=0).act(obs))
    assert not np.array_equal(actions, make_bot("random", seed=1).act(obs))


def test_names_ignore_case():
    obs = BatchEnv(200).reset(seed=0).obs
    bold, plain = make_bot(" Normal:KIRAN ").act(obs), make_bot("NORMAL").act(obs)
    assert np.array_equal(bold, make_bot("normal:kiran").act(obs))
    assert bold.sum() > plain.sum()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nromal", "unknown bot 'nromal'. Did you mean 'normal'"),
        ("hrad:kiran", "Did you mean 'hard'"),
        ("hard:kirn", "Did you mean 'kiran'"),
        ("", "Choose from: random"),
        ("runs/none", "no checkpoint at"),
        ("no_such_module:bot", "cannot load the bot"),
        ("math:nothing", "cannot load the bot"),
        ("math:pi", "is not a bot"),
        (None, "is not a bot"),
    ],
)
def test_a_bad_name(spec, message):
    with pytest.raises(ValueError, match=message):
        make_bot(spec)


def test_a_spec_that_runs_code_or_reaches_a_server_is_known_without_making_it():
    assert all(map(is_outside, ["pkg:bot", " pkg.mod:bot:Kiran", "HTTP://127.0.0.1:1"]))
    assert not any(map(is_outside, ["hard:kiran", "mine.onnx:pasang", "runs/first"]))


def altered(header=(), weights=()):
    """The shipped checkpoint's bytes, with changes. A weight of None is left out."""
    with safetensors.safe_open(shipped("hard"), "numpy") as file:
        about = {**json.loads(file.metadata()["callbreak"]), **dict(header)}
    arrays = {**safetensors.numpy.load_file(shipped("hard")), **dict(weights)}
    kept = {name: array for name, array in arrays.items() if array is not None}
    return safetensors.numpy.save(kept, {"callbreak": json.dumps(about)})


BAD_CHECKPOINTS = {
    "empty": (lambda: b"", "cut off"),
    "cut off": (lambda: altered()[:-100], "cut off.*copy it again"),
    "a pickle": (lambda: b"\x80\x04K\x01.", "not a safetensors file"),
    "foreign": (lambda: safetensors.numpy.save({"weight": np.zeros(3)}), "not a Call Break checkpoint"),
    "newer": (lambda: altered({"version": 99}), "format version 99.*upgrade"),
    "newer inputs": (lambda: altered({"inputs": 99}), "input version 99.*upgrade"),
    "no sizes": (lambda: altered({"architecture": {}}), "not a Call Break checkpoint"),
    "a lost layer": (lambda: altered(weights={"stem.bias": None}), "damaged: stem.bias"),
    "not finite": (lambda: altered(weights={"logit.bias": np.float16([np.nan])}), "damaged: logit.bias"),
}


@pytest.mark.parametrize("fault", BAD_CHECKPOINTS)
def test_a_bad_checkpoint(tmp_path, fault):
    (contents, message), path = BAD_CHECKPOINTS[fault], tmp_path / "best.safetensors"
    path.write_bytes(contents())
    for spec in (path, str(tmp_path)):
        with pytest.raises(ValueError, match=f"best.safetensors .*{message}"):
            make_bot(spec)


def test_a_copied_checkpoint_plays_as_hard_does(tmp_path):
    (tmp_path / "best.safetensors").write_bytes(altered())
    obs = BatchEnv(50).reset(seed=0).obs
    assert np.array_equal(make_bot(tmp_path).act(obs), make_bot("hard").act(obs))


@pytest.mark.parametrize(
    ("spec", "rules", "digest"),
    [
        ("hard-v1", "standard", "586c94684696a16d"),
        ("HARD-V1", "tournament", "e3c89cd9560e7f4d"),
        ("hard-v1:kiran", "stars", "d920ce04845494bc"),
        ("hard-v2", "standard", "1606008b5f72c797"),
    ],
)
def test_a_checkpoint_with_a_version_never_changes(spec, rules, digest):
    """The digests are of the moves of `hard` at 851a30f and at a4ce288. Never update them."""
    env, bot, moves = BatchEnv(4, rules), make_bot(spec), hashlib.sha256()
    now = env.reset(seed=1)
    for _ in range(280):
        actions = bot.act(now.obs)
        moves.update(actions.astype(np.int8).tobytes())
        now = env.step(actions)
    assert moves.hexdigest()[:16] == digest
