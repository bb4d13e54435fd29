"""The packed observation, and both ways to unpack it."""

from pathlib import Path

import numpy as np
import pytest
import torch
from playing import VARIED, game_after, positions, random_actions, random_rules, same

from callbreak_env import BatchEnv, Game, View, as_options, make_bot, unpack
from callbreak_env.networks.packed import unpack as unpack_tensor
from callbreak_env.observations import PACKED_FIELDS, PACKED_SIZE
from callbreak_env.observations.packed import PACKED_LAYOUT

FROZEN = Path(__file__).parents[1] / "fixtures" / "packed_v1.npz"
MANUAL = Path(__file__).parents[2] / "docs" / "speed.md"


def by_tensor(packed):
    return unpack_tensor(torch.tensor(packed)).numpy()


both_ways = pytest.mark.parametrize("expand", [unpack, by_tensor])


def identical(first, second):
    return (first.dtype, first.shape, first.tobytes()) == (second.dtype, second.shape, second.tobytes())


def rows_over_two_matches(**form):
    games = (Game(rules, seed=5, observation_version=1) for rules in ("stars,rounds=2", VARIED[2]))
    seen = (game.observe(step % 4, **form) for each in games for step, game in enumerate(positions(each)))
    return np.stack([obs["observation"] for obs in seen])


def test_the_layout_is_frozen():
    stored = np.load(FROZEN)
    assert identical(rows_over_two_matches(packed=True), stored["packed"])
    assert identical(unpack(stored["packed"]), stored["vectors"])
    assert identical(by_tensor(stored["packed"]), stored["vectors"])


def test_the_manual_lists_every_field_in_its_place():
    rows = [
        f"| `{name}` | {PACKED_FIELDS[name].start} | {size} | {text} |"
        for name, size, text, *_ in PACKED_LAYOUT
    ]
    assert "\n".join(rows) in MANUAL.read_text("utf-8")


@pytest.mark.parametrize("seeds", [range(0, 100, 5), range(100)], ids=["version 0", "version 1"])
def test_nothing_is_lost_under_random_rules(seeds):
    rules, rng, seen = list(map(random_rules, seeds)), np.random.default_rng(0), []
    envs = [BatchEnv(100, rules, observation=form) for form in ("dict", "packed")]
    now = [env.reset(seed=0) for env in envs]
    for _ in range(170):
        seen.append([each.obs["observation"] for each in now])
        assert same(now[0].obs["action_mask"], now[1].obs["action_mask"]) and same(now[0][1:], now[1][1:])
        assert same(*(as_options(each.obs) for each in now))
        actions = random_actions(now[0].obs, rng)
        now = [env.step(actions) for env in envs]
    vectors, packed = map(np.stack, zip(*seen, strict=True))
    assert identical(unpack(packed), vectors) and identical(by_tensor(packed), vectors)


def test_nothing_is_lost_in_100_rounds_of_the_highest_and_the_lowest_scores():
    spades = np.arange(52).reshape(4, 13)  # seat 3 takes every trick, and all call 13
    game, seen = Game("rounds=100,big_call_score=26", hands=[spades] * 100, seed=0), []
    while True:
        seat = len(seen) % 4
        seen.append([game.observe(seat, packed=packed)["observation"] for packed in (False, True)])
        if game.over:
            break
        game.step(game.legal_actions()[-1])
    vectors, packed = map(np.stack, zip(*seen, strict=True))
    assert game.totals == (-1300, -1300, -1300, 2600)
    assert identical(unpack(packed), vectors) and identical(by_tensor(packed), vectors)
    assert same(as_options(packed[::7]), as_options(vectors[::7]))


@pytest.mark.parametrize("rules", VARIED)
def test_it_follows_from_the_vector_so_nothing_hidden_or_earlier_shows(rules):
    for step, game in enumerate(positions(Game(rules, seed=1))):
        seat = step % 4
        packed, view = game.observe(seat, packed=True), game.view(seat)
        assert same(packed, game.redeal(seat, step).observe(seat, packed=True))
        assert same(packed, Game.from_view(view, step).observe(0, packed=True))
        assert View.from_observation(packed) == view


@pytest.mark.parametrize("name", ["easy", "normal", "hard"])
def test_bots_read_it(name):
    bot = make_bot(name)
    for game in map(game_after, (0, 3, 9, 30)):
        assert bot.act(game.observe(game.turn, packed=True)) == bot.act(game.observe(game.turn))


@both_ways
def test_any_changed_bit_is_refused(expand):
    rows = np.load(FROZEN)["packed"][[20, 90]]
    for bit in range(8, 8 * PACKED_SIZE):
        damaged = rows.copy()
        damaged[1, bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match="packed observation 1 is damaged"):
            expand(damaged)


@both_ways
def test_another_version_and_what_is_no_packed_row_are_refused(expand):
    row = game_after(9).observe(0, packed=True)["observation"]
    later = np.uint8([2, *row[1:]])
    for wrong, cause in [
        (later, "layout version 2"),
        (0 * row, "layout version 0"),
        (row / 255, "before any scaling"),
        (row + np.int64(256), "damaged"),
        (np.full(PACKED_SIZE, np.nan), "damaged"),
        (row[:-8], "has 144 bytes"),
        (unpack(row), "observation='packed'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            expand(wrong)
    for reader in (as_options, View.from_observation, make_bot("easy").act):
        with pytest.raises(ValueError, match="layout version 2"):
            reader({"observation": later})


@both_ways
def test_rows_may_be_kept_in_any_layout_or_wider_type(expand):
    packed, vectors = (np.load(FROZEN)[key][:12] for key in ("packed", "vectors"))
    for kept in (packed.astype(np.float32), packed.astype(np.int64), np.asfortranarray(packed)):
        assert identical(expand(kept), vectors)
    assert identical(expand(np.pad(packed, ((0, 0), (3, 2)))[:, 3:-2]), vectors)
    assert identical(expand(packed[5]), vectors[5]) and expand(packed[:0]).shape == (0, 328)
    older = Game(seed=0).observe(0, packed=True)["observation"]
    assert identical(expand(np.stack([older, packed[0]]))[0], np.pad(unpack(older), (0, 16)))
