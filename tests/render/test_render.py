from pathlib import Path

import numpy as np
import pytest

import callbreak_env
from callbreak_env import Game
from callbreak_env.records import Record, read_records
from callbreak_env.render import as_image, as_text
from callbreak_env.render.picture import card_sprite
from callbreak_env.render.text import position, transcript

RECORD = next(read_records(Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"))


@pytest.mark.parametrize("moves", [0, 2, 4, 7, 30, 60])
@pytest.mark.parametrize("viewer", range(4))
def test_a_seats_picture_shows_nothing_hidden(moves, viewer):
    game = RECORD.game(moves)
    twin = game.redeal(viewer, seed=1)
    assert np.array_equal(as_image(game, viewer), as_image(twin, viewer))
    assert as_text(game, viewer) == as_text(twin, viewer)
    assert not np.array_equal(as_image(game, None), as_image(twin, None))


@pytest.mark.parametrize("hidden", [True, False])
def test_hidden_calls_stay_hidden(hidden):
    games = [Game({"hidden_calls": hidden}, seed=0, dealer=3) for _ in range(2)]
    games[0].step(53), games[1].step(56)
    one, other = map(Record.from_game, games)
    assert np.array_equal(as_image(games[0], 1), as_image(games[1], 1)) == hidden
    assert (position(one, 1, 1) == position(other, 1, 1)) == hidden
    assert (transcript(one, 1) == transcript(other, 1)) == hidden
    assert not np.array_equal(as_image(games[0], 0), as_image(games[1], 0))


def test_every_card_can_be_told_from_the_strip_that_shows_in_a_hand():
    assert len({card_sprite(card).crop((0, 0, 19, 40)).tobytes() for card in range(52)}) == 52


def test_the_aec_env_draws_a_new_frame_for_every_move():
    env = callbreak_env.env("rounds=1", render_mode="rgb_array")
    env.reset(seed=0)
    frames = [env.render()]
    while not env.game.over:
        env.step(env.game.legal_actions()[0])
        frames.append(env.render())
    assert {(frame.shape, frame.dtype.name, frame.flags.writeable) for frame in frames} == {
        ((576, 896, 3), "uint8", True)
    }
    assert len({hash(frame.tobytes()) for frame in frames}) == 57


def test_gymnasiums_video_wrapper_writes_a_film(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    import gymnasium

    env = gymnasium.make("callbreak_env:CallBreak-v0", rules="rounds=1", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "films"))
    (obs, _), over = env.reset(seed=0), False
    while not over:
        obs, _, over, _, _ = env.step(obs["action_mask"].argmax())
    env.close()
    (film,) = (tmp_path / "films").glob("*.mp4")
    with moviepy.VideoFileClip(str(film)) as clip:
        assert (list(clip.size), clip.n_frames) == ([896, 576], 15)


def test_a_transcript_tells_the_whole_match():
    text = transcript(RECORD, 1)
    assert "Seat 1: ♠T9 ♥953 ♦AK842 ♣AQJ" in text and "Seat 0: " not in text
    assert "Calls: 2 by 0, 2 by 1, 5 by 2, 1 by 3\n  Trick  1: 4C by 0, AC by 1, 2C by 2, 3C by 3" in text
    assert text.count("Trick ") == 26 and text.endswith("total   4.2\n\nWon by seat 2")
