"""The styles of `varied` by name, its two populations, and their labels."""

import hashlib
from itertools import combinations
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from callbreak_env import BatchEnv, compare, evaluate, make_bot
from callbreak_env.bots.lookup import is_outside, player_for, with_personality
from callbreak_env.bots.pool import Pool
from callbreak_env.game.players import Turn
from callbreak_env.game.views import stream_of
from callbreak_env.heuristics.styles import labels_of, population
from callbreak_env.heuristics.varied import Style, style_of
from callbreak_env.observations import STYLE_FIELDS, STYLE_SIZE
from callbreak_env.observations.style_fields import STYLE_LAYOUT
from callbreak_env.policy.beliefs import STYLES
from callbreak_env.records import read_records, to_arrays
from callbreak_training.opponents import SOFT_SHARES

ID = "callbreak_env:CallBreak-v0"


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def recorded(folder, bot, opponents, **settings):
    (file := folder / "a.jsonl").unlink(missing_ok=True)
    evaluate(bot, opponents, seed=1, record=file, **settings)
    return list(read_records(file))


def assert_the_names_made_the_moves(record):
    bots, game = [None if name == "learner" else make_bot(name) for name in record.players], record.game(0)
    for move in record.moves:
        assert bots[game.turn] is None or bots[game.turn].act(game.observe(game.turn)) == move
        game.step(move)


@pytest.mark.parametrize(
    ("name", "size", "members", "moves"),
    [
        ("train", 814, "b8b28c4fc3c79c52", "a5e7fa86e114a2a0"),
        ("test", 186, "fc049ee4a996a9d0", "001a3515330bd507"),
    ],
)
def test_a_population_is_frozen(name, size, members, moves):
    numbers, bot, env = population(name).numbers.tolist(), player_for(f"varied:{name}"), BatchEnv(size)
    now, made = env.reset(seed=0), []
    for _ in range(280):  # each style plays a whole match
        made.append(bot.decide(bot.views_of(now.obs), Turn(drawn=np.arange(size))).tolist())
        now = env.step(made[-1])
    assert (len(numbers), digest(numbers), digest(made)) == (size, members, moves)


def test_plain_varied_plays_as_it_did_when_released(tmp_path):
    records = recorded(tmp_path, make_bot("varied", 5), "varied:kiran=1,varied=2,easy=1", matches=400)
    moves = "".join(repr(record.actions) for record in records)
    assert hashlib.sha256(moves.encode()).hexdigest()[:16] == "7187dedcd1556f6a"


def test_the_held_out_styles_combine_known_manners_in_new_ways():
    def together(name, count):
        manners = [(s.lead, s.follow, s.discard) for s in map(style_of, population(name).streams)]
        return {some for each in manners for some in combinations(enumerate(each), count)}

    assert not together("train", 3) & together("test", 3) and len(together("test", 3)) == 12
    assert together("train", 2) >= together("test", 2)


def test_our_own_training_meets_only_the_training_styles():
    assert set(STYLES) <= set(population("train").streams)
    assert [name for name in SOFT_SHARES if name.startswith("varied")] == ["varied:train"]


def test_a_number_is_the_style_of_that_seed_and_a_seed_picks_from_a_population():
    obs = BatchEnv(300).reset(seed=0).obs
    for one, other in [("varied:40", "varied"), (" Varied:040:Kiran", "varied:kiran")]:
        assert make_bot(one, 7).act(obs).tolist() == make_bot(other, 40).act(obs).tolist()
    picked = [make_bot("varied:test:pasang", seed) for seed in range(10)]
    assert len({bot.name for bot in picked}) > 5
    for bot in picked:
        assert int(bot.name.split(":")[1]) in population("test").numbers
        assert make_bot(bot.name).act(obs).tolist() == bot.act(obs).tolist()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("varied:tset", "Did you mean 'test'"),
        ("varied:kirn", "Did you mean 'kiran'"),
        ("varied:40:kirn", "unknown personality"),
        *(
            (f"varied:{text}", "a whole number from 0")
            for text in ("", "-1", "1.5", 2**65, "9" * 5000, "kiran:4")
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_style_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        make_bot(name)


def test_a_style_goes_wherever_a_level_does():
    text = "varied:40=2,3xvaried:test:kiran=1,varied:train+varied:7+easy=1"
    assert str(Pool(text)) == text and not is_outside("varied:train")
    assert with_personality("varied:40:maya", "kiran") == with_personality("varied:40", "kiran")


def test_the_arenas_records_name_the_styles_and_a_population_finds_its_own(tmp_path):
    records = recorded(
        tmp_path, "varied:test", "varied+varied:train:kiran+varied:40", matches=8, rules="rounds=1"
    )
    for record in records:
        assert_the_names_made_the_moves(record)
    for player, seats in [
        ("varied:test", 1),
        ("varied:40", 1),
        ("varied", 3),
        (["varied:kiran", "varied:40"], 2),
    ]:
        assert len(next(to_arrays(records, player=player)).action) == 8 * 14 * seats
    compare({"mine": "varied", "theirs": "easy"}, matches=4, record=tmp_path / "named.jsonl")
    assert "mine" in next(read_records(tmp_path / "named.jsonl")).players


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_an_env_names_and_labels_the_styles_that_play(tmp_path, mode):
    pool = "varied,varied:test:kiran,varied:40,easy"
    settings = {"opponents": pool, "rules": "rounds=1,direction=anticlockwise"}
    envs = gymnasium.make_vec(ID, 6, autoreset_mode=mode, record=tmp_path / "a.jsonl", **settings)
    sync = gymnasium.make_vec(ID, 6, "sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    (obs, info), _ = envs.reset(seed=0), sync.reset(seed=0)
    for step in range(31):
        assert tuple(info["opponents"]) == envs.call("opponents_at") == sync.call("opponents_at")
        labels = np.array(envs.call("styles_at"))
        assert np.array_equal(labels, sync.call("styles_at"), equal_nan=True)
        if step % 15 == 0:
            for names, own in zip(info["opponents"], labels, strict=True):
                (env := gymnasium.make(ID, opponents=names)).reset()
                assert np.array_equal(env.unwrapped.styles_at(), own, equal_nan=True)
                assert np.isnan(own).any(axis=1).tolist() == [name == "easy" for name in names]
        actions = obs["action_mask"].argmax(axis=1)
        (obs, _, done, _, info), _ = envs.step(actions), sync.step(actions)
        if done.all() and mode is gymnasium.vector.AutoresetMode.DISABLED:
            (obs, info), _ = (each.reset(options={"reset_mask": done}) for each in (envs, sync))
    for record in read_records(tmp_path / "a.jsonl"):
        assert_the_names_made_the_moves(record)


def test_the_manual_lists_the_traits():
    page = (Path(__file__).parents[2] / "docs" / "adaptation.md").read_text("utf-8")
    assert all(f"| `{field.name}` | {field.size} | {field.meaning} |" in page for field in STYLE_LAYOUT)


def test_the_labels_are_the_traits():
    (env := gymnasium.make(ID, opponents=["varied:40", make_bot("varied", 40), "varied:40:kiran"])).reset()
    labels, style = env.unwrapped.styles_at(0), style_of(stream_of(40))
    assert labels.shape == (3, STYLE_SIZE) and tuple(STYLE_FIELDS) == Style._fields
    for name, trait in style._asdict().items():
        (own, seeded, bold) = labels[:, STYLE_FIELDS[name]]
        assert (own.argmax() if own[1:].size else own[0]) == pytest.approx(float(trait))
        assert (own == seeded).all()
        assert bold - own == pytest.approx(0.2 * (name == "lean"))
    every = np.array([labels_of(stream) for stream in population("train").streams])
    for field in STYLE_LAYOUT:
        assert field.low <= every[:, STYLE_FIELDS[field.name]].min() <= field.high
        assert every[:, STYLE_FIELDS[field.name]].max() <= field.high
