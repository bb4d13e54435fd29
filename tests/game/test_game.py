"""`Game`, the checks on deals and seeds that every env shares, and the file helpers."""

import copy
import pickle

import numpy as np
import pytest
from playing import MIXED_DEAL, SUITS_DEAL, game_after, positions, same

from callbreak_env import Game, IllegalActionError
from callbreak_env.cards import card_name, card_names
from callbreak_env.files import read_text, write_atomically


def story(game, seed=0):
    return [(now.hands, now.turn, now.calls, now.totals) for now in positions(game, seed)]


def test_a_game_without_a_seed_takes_fresh_entropy():
    assert Game().hands != Game().hands


@pytest.mark.parametrize("steps", [2, 30, 55, 112])
@pytest.mark.parametrize(
    "twin_of", [Game.clone, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_plays_on_alike_and_apart(twin_of, steps):
    game = game_after(steps, "rounds=2")
    twin, before = twin_of(game), (game.hands, game.history)
    told = story(twin)
    assert (game.hands, game.history) == before
    assert story(game) == told
    assert game.history == twin.history


def test_the_history_is_the_score_sheet():
    game = Game("rounds=3,score_scale=10", seed=1)
    dealt = [(now.opener, now.hands) for step, now in enumerate(positions(game)) if step % 56 == 0][:3]
    assert [(past.opener, past.hands) for past in game.history] == dealt
    assert np.allclose(np.sum([past.points for past in game.history], axis=0), game.totals)
    for past in game.history:
        leaders = [trick[0].seat for trick in past.tricks]
        assert (len(past.tricks), sum(past.won), leaders[0]) == (13, 13, past.opener)
        assert all(0 <= past.won[seat] - leaders[1:].count(seat) <= 1 for seat in range(4))


def test_a_finished_match_takes_no_move():
    game = game_after(56, "rounds=1")
    assert (game.turn, game.legal_actions()) == (None, ())
    for action in range(65):
        with pytest.raises(IllegalActionError, match="match is over"):
            game.step(action)


NAMES = [[card_name(card) for card in hand] for hand in MIXED_DEAL]


@pytest.mark.parametrize(
    "hands",
    [
        MIXED_DEAL.astype(np.uint8),
        MIXED_DEAL.tolist(),
        list(MIXED_DEAL),
        MIXED_DEAL[None],
        NAMES,
        np.array(NAMES),
        [card_names(hand).lower().replace("t", "10") for hand in MIXED_DEAL],
        [[",".join(hand) for hand in NAMES]],
        [[*hand[:12], card_name(hand[12])] for hand in MIXED_DEAL],
    ],
)
def test_the_ways_to_give_a_deal(hands):
    assert Game(hands=hands).hands == tuple(map(tuple, MIXED_DEAL))


def test_later_deals_follow_the_seed_whatever_was_fixed():
    fixed, free = Game(seed=5, hands=[SUITS_DEAL, MIXED_DEAL]), Game(seed=5)
    story(fixed), story(free, seed=1)
    assert same([past.hands for past in fixed.history[:2]], [SUITS_DEAL.tolist(), MIXED_DEAL.tolist()])
    assert [past.hands for past in fixed.history[2:]] == [past.hands for past in free.history[2:]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hands": np.where(SUITS_DEAL == 0, 51, SUITS_DEAL)}, "deal 1 repeats AS and lacks 2C"),
        ({"hands": [SUITS_DEAL, np.where(SUITS_DEAL == 0, 1, SUITS_DEAL)]}, "deal 2 repeats 3C"),
        ({"hands": SUITS_DEAL + 1}, "0 to 51"),
        ({"hands": SUITS_DEAL - 1}, "0 to 51"),
        ({"hands": SUITS_DEAL.astype(float)}, "whole numbers"),
        ({"hands": [[False, True, *range(2, 13)], *SUITS_DEAL[1:].tolist()]}, "False is not a card"),
        ({"hands": SUITS_DEAL.T}, r"\(4, 13\)"),
        ({"hands": [*NAMES[:3], NAMES[3][:12]]}, "differ in length"),
        ({"hands": [*NAMES[:3], [*NAMES[3][:12], "1X"]]}, "'1X' is not a card"),
        ({"hands": []}, "shaped"),
        ({"hands": {0: NAMES[0]}}, "shaped"),
        ({"hands": [SUITS_DEAL] * 6}, "6 deals for a match of at most 5"),
        ({"dealer": 4}, "dealer must be a whole number from 0 to 3"),
        ({"dealer": -1}, "dealer must"),
        ({"dealer": True}, "dealer must"),
        ({"seed": -1}, "seed must"),
        ({"seed": 1.0}, "seed must"),
        ({"seed": "1"}, "seed must"),
    ],
)
def test_bad_deals_dealers_and_seeds(options, message):
    with pytest.raises(ValueError, match=message):
        Game(**options)


@pytest.mark.parametrize("seat", [-1, 4, None, 1.0, True])
def test_a_bad_seat(seat):
    for method in (Game.observe, Game.view, Game.redeal):
        with pytest.raises(ValueError, match="seat must"):
            method(Game(), seat)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_from_any_editor(tmp_path, encoding):
    (tmp_path / "a").write_bytes("café\r\nx\n".encode(encoding))
    assert read_text(tmp_path / "a") == "café\nx\n"


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "kept", b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*kept'"):
        write_atomically(tmp_path / "kept", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("kept", b"old")]
