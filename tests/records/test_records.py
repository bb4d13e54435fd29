import dataclasses
import json
import pickle
import re
import tracemalloc
from itertools import repeat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import callbreak_env
from callbreak_env import BatchEnv, Game, Rules, make_bot
from callbreak_env.cards import parse_card
from callbreak_env.records import Record, read_records, to_arrays, write_records
from callbreak_env.records.arrays import FORMS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
TEXT = FIXTURE.read_text(encoding="utf-8")
FIRST = json.loads(TEXT.splitlines()[0])
RULES = [
    "standard",
    "stars,direction=anticlockwise,score_scale=10,rounds=2",
    "tournament,must_trump,hidden_calls,rounds=2",
    "rounds=1,max_call=1,tiebreak=extra_round",
]


def played(rules, seed, moves=10_000):
    game, bot = Game(rules, seed=seed), make_bot("random", seed)
    while moves and not game.over:
        game.step(bot.act(game.observe(game.turn)))
        moves -= 1
    return game


def read(tmp_path, content):
    path = tmp_path / "typed.jsonl"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(path))


def test_the_fixture_reads_and_survives_a_copy(tmp_path):
    whole, unfinished = records = list(read_records(FIXTURE))
    assert whole.players == ("Maya", "Kiran", "Pasang", "सीता")
    assert whole.moves[:5] == (53, 53, 56, 52, parse_card("4C"))
    assert (whole.game().totals, whole.game().winners) == ((0.1, 5.1, 6.4, 4.2), (2,))
    assert (unfinished.game().totals, unfinished.game().turn) == ((-2.0, 2.1, 5.2, 1.1), 1)
    assert write_records(tmp_path / "new" / "copy.jsonl", records) == 2
    assert list(read_records(tmp_path / "new" / "copy.jsonl")) == records


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("moves", [0, 3, 55, 56, 70, 10_000])
def test_a_game_comes_back_as_it_stood(tmp_path, rules, moves):
    game = played(rules, 1, moves)
    write_records(tmp_path / "a.jsonl", [Record.from_game(game, ["a\n", '"b,]', "c\u2028", "\udc80"])])
    (record,) = read_records(tmp_path / "a.jsonl")
    back = record.game()
    assert record.players == ("a\n", '"b,]', "c\u2028", "\udc80")
    for name in ("rules", "history", "hands", "calls", "trick", "turn", "dealer", "totals"):
        assert getattr(back, name) == getattr(game, name)


@pytest.mark.parametrize("rules", RULES)
def test_the_batch_env_records_the_matches_that_it_pays_for(tmp_path, rules):
    env, bot = BatchEnv(12, rules, threads=2, record=tmp_path / "a.jsonl"), make_bot("random", 0)
    now = env.reset(seed=0)
    for _ in range(30):  # an abandoned match leaves no trace
        now = env.step(bot.act(now.obs))
    env = pickle.loads(pickle.dumps(env))
    now, paid, totals = env.reset(seed=1), np.zeros((12, 4)), []
    for _ in range(56 * 10):
        now = env.step(bot.act(now.obs))
        paid += now.rewards
        totals += paid[now.done].tolist()
        paid[now.done] = 0
    records = list(read_records(tmp_path / "a.jsonl"))
    games = [record.game() for record in records]
    assert len(games) >= 24 and all(game.over for game in games)
    np.testing.assert_allclose([game.totals for game in games], totals, atol=1e-3)
    assert records == [Record.from_game(game) for game in games]
    assert any(len(record.deals) > record.rules.rounds for record in records) == ("extra_round" in rules)


@pytest.mark.parametrize("reward", ["score", "margin", "win"])
@pytest.mark.parametrize("rules", RULES[1:])
def test_arrays_hold_what_the_aec_env_gave_each_seat(tmp_path, rules, reward):
    env, bot = callbreak_env.env(rules, reward, record=tmp_path / "a.jsonl"), make_bot("random", 0)
    expected = []
    for match in range(3):
        env.reset(seed=match)
        rows = {agent: [] for agent in env.agents}
        for agent in env.agent_iter():
            obs, paid, over, _, _ = env.last()
            if rows[agent]:
                rows[agent][-1] += [paid, over, False, int(agent[-1]), match]
            env.step(action := None if over else bot.act(obs))
            if not over:
                rows[agent].append([obs["observation"], obs["action_mask"], action])
        expected += [row for seat in rows.values() for row in seat]
    chunks = list(to_arrays(read_records(tmp_path / "a.jsonl"), reward, matches=2))
    assert [set(chunk.match) for chunk in chunks] == [{0, 1}, {2}]
    for parts, column in zip(zip(*chunks, strict=True), zip(*expected, strict=True), strict=True):
        np.testing.assert_allclose(np.concatenate(parts), np.array(column), atol=1e-5)


@pytest.mark.parametrize("observation", FORMS)
def test_arrays_with_history_hold_what_a_game_shows(observation):
    record = Record.from_game(played(RULES[2], 0))
    (plain,), (rows,) = (
        to_arrays([record], observation=observation, history=wanted) for wanted in (False, True)
    )
    assert all(map(np.array_equal, plain, rows)) and rows._fields[len(plain) :] == ("moves", "habits")
    game, seen = record.game(0), [[], [], [], []]
    for action in record.moves:
        seen[game.turn].append(game.observe(game.turn, history=True))
        game.step(action)
    for key in ("moves", "habits"):
        assert np.array_equal(
            getattr(pickle.loads(pickle.dumps(rows)), key), [obs[key] for seat in seen for obs in seat]
        )


@pytest.mark.parametrize("rules", [*RULES, "trump_to_win,rounds=2"])
def test_packed_arrays_hold_the_envs_bytes(rules):
    record = Record.from_game(played(rules, 0))
    (rows,), game, seen = to_arrays([record], observation="packed"), record.game(0), [[], [], [], []]
    for action in record.moves:
        seen[game.turn].append(game.observe(game.turn, packed=True)["observation"])
        game.step(action)
    assert rows.observation.dtype == np.uint8 and np.array_equal(rows.observation, np.concatenate(seen))


def test_arrays_for_one_player_and_an_unfinished_match():
    (kiran,) = to_arrays(read_records(FIXTURE), player="Kiran")
    assert (len(kiran.action), set(kiran.seat), kiran.reward.sum()) == (28, {1}, pytest.approx(5.1))
    (cut,) = to_arrays(read_records(FIXTURE), player="a")
    assert not cut.terminated.any() and np.flatnonzero(cut.truncated).tolist() == [len(cut.action) - 1]
    with pytest.raises(ValueError, match="Did you mean 'Kiran'"):
        list(to_arrays(read_records(FIXTURE), player="Kirin"))


def test_a_chunk_of_long_matches_is_no_larger_than_one_of_ordinary_matches():
    record = Record.from_game(played("rounds=100", 0))
    chunks = [(len(chunk.action), set(chunk.match)) for chunk in to_arrays([record] * 13)]
    assert chunks == [(12 * 5600, set(range(12))), (5600, {12})]  # 13 would pass 256 * 280 rows


def test_players_may_be_null_as_pandas_writes_a_missing_value(tmp_path):
    assert read(tmp_path, changed(players=None))[0].players[3] == "player_3"


def respelled(spell):
    def card(found):
        return spell(found[1].replace("T", "10"), found[2])

    return re.sub(r"\b([2-9TJQKA])([CDHS])\b", card, TEXT)


@pytest.mark.parametrize(
    "content",
    [
        respelled(lambda rank, suit: rank + suit.lower()),
        respelled(lambda rank, suit: (suit + rank).lower()),
        respelled(lambda rank, suit: "♣♦♥♠"["CDHS".index(suit)] + rank),
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n \t\r\n"),
        "\n" + TEXT.replace("\n", "\r").rstrip(),
        "".join("\ufeff" + line + "\n" for line in TEXT.splitlines()),
        TEXT.encode("utf-16"),
        "\n".join(json.dumps(json.loads(line), indent=2) for line in TEXT.splitlines()),
        TEXT.replace("[2,2,5,1,", '["2"," 2",5,1,').replace('"dealer"', '"Dealer"'),
        TEXT.replace("[2,2,5,1,", "[2.0,2.0,5.0,1.0,").replace('"rounds":2', '"rounds":2.0'),
        f"```json\n// from Dashain\n{TEXT}# the end\n```",
        "# my matches\n" * 10_000 + TEXT,
        ("\ufeff# my matches\r\n" + TEXT.rstrip()).encode("utf-16-be"),
        "\n".join("{\n" + line[1:] for line in TEXT.splitlines()),
        TEXT.rstrip() + "\x1a",
        TEXT.replace("]]}", '],], "finished": "2025-01-02T03:04:05Z", },'),
        re.sub(r":(\d+)", r':"\1"', TEXT),
    ],
    ids=[
        *("10h", "h10", "symbols", "windows", "cr", "joined", "utf-16", "indented", "quoted", "3.0", "notes"),
        *("heading", "big-endian", "brace at the end", "ctrl-z", "trailing commas", "numbers as text"),
    ],
)
def test_records_read_as_people_type_and_save_them(tmp_path, content):
    clean = list(read_records(FIXTURE))
    assert read(tmp_path, content) == clean
    saved = (path := tmp_path / "typed.jsonl").read_bytes()
    if b"\0" not in saved:  # UTF-16 takes no more
        write_records(path, clean, append=True)
        assert list(read_records(path)) == clean * 2 and path.read_bytes().startswith(saved)


def test_a_typed_record_needs_little(tmp_path):
    hands = [hand.split() for hand in FIRST["deals"][0]]
    typed = {
        "version": 1,
        "dealer": 3,
        "players": ["Zoë", *"bcd"],
        "deals": [hands],
        "actions": ["2 2 5 1 4c"],
    }
    (record,) = read(tmp_path, json.dumps(typed, ensure_ascii=False).encode("cp1252"))
    assert (record.rules, record.players[0], record.game().trick) == (
        Rules(),
        "Zoë",
        ((0, parse_card("4C")),),
    )


def named(name):
    return json.dumps({**FIRST, "players": [name, *"bcd"]}, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode_names_are_never_misread(tmp_path, encoding):
    names = ["Zoë", "माया", "ऊषा", "Ã©", "🂡"]
    content = ("\ufeff" * (encoding != "utf-8") + "".join(map(named, names))).encode(encoding)
    assert [record.players[0] for record in read(tmp_path, content)] == names
    assert read(tmp_path, "\ufeff".encode(encoding)) == []


def test_windows_1252_may_come_late_and_have_any_name_appended(tmp_path):
    typed, appended = ["a"] * 1000 + ["café", "“½ €”"], ["Zoë", "माया"]
    first, *_ = read(tmp_path, "".join(map(named, typed)).encode("cp1252"))
    more = [dataclasses.replace(first, players=(name, *"bcd")) for name in appended]
    write_records(path := tmp_path / "typed.jsonl", more, append=True)
    assert [record.players[0] for record in read_records(path)] == typed + appended


def test_a_stored_file_with_utf_8_after_windows_1252_opens():
    records = read_records(FIXTURE.with_name("record-v1-mixed.jsonl"))
    assert [record.players[0] for record in records] == ["café €", "Zoë माया"]


def test_hands_may_be_typed_as_bridge_programs_write_them(tmp_path):
    hands = ["76432.J762.965.4", "T9.953.AK842.AQJ", "AQJ85.AKT.T.T982", "K.Q84.QJ73.K7653"]
    assert read(tmp_path, changed(deals=[hands, FIRST["deals"][1]])) == read(tmp_path, changed())


def test_utf_16_that_is_cut_off_names_its_file(tmp_path):
    with pytest.raises(ValueError, match=r"typed\.jsonl.*save it.* as UTF-8"):
        read(tmp_path, TEXT.encode("utf-16")[:-101])


def changed(**fields):
    return json.dumps({**FIRST, **fields})


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (
            changed().replace('"4C", "AC"', '"4C", "AD"'),
            "round 1, move 6, by seat 1: AD .* must follow clubs",
        ),
        (changed().replace('"4C", "AC"', '"4C", "KC"'), "round 1, move 6, by seat 1: KC .* do not hold it"),
        (changed().replace('"4C", "AC"', '"4C", "1C"'), "round 1, move 6: '1C' is not a card"),
        (changed().replace("[3, 1, 3", "[3, 0, 3"), "round 2, move 2: a call must be .* 1 to 13"),
        (changed().replace("[3, 1, 3", "[3, true, 3"), "round 2, move 2: a call must be"),
        (changed(rules="max_call=4"), "round 1, move 3, by seat 2: call 5 .* highest call is 4"),
        (changed(rules="rounds=1"), "round 2: the match ended with round 1"),
        (changed(rules={"must_wim": True}), "Did you mean 'must_win'"),
        (changed(actions=[[2, 2], []]), "round 1 stops after 2 of its 56 moves"),
        (changed(actions=[[2] * 57, []]), "round 1 has 57 moves"),
        (changed(actions=[[]]), "2 deals and 1 lists of actions"),
        (changed().replace("7S 6S 4S", "7S 7S 4S"), "deal 1 repeats 7S and lacks 6S"),
        (changed().replace("7S 6S 4S", "7S 4S"), "deal 1 gives seat 0 12 cards"),
        (changed().replace("9S AH JH", "9X AH JH"), "deal 2, seat 0: '9X' is not a card"),
        (changed(dealer=4), "dealer must be a whole number from 0 to 3"),
        (changed(players=["a"]), "players must be four names"),
        (changed(version=2, novelty=1), "version 2, and the newest known here is 1"),
        (changed(rule="stars"), "Did you mean 'rules'"),
        (changed()[:300], "cut off or is not JSON"),
        ('{"minutes": 1}', "lacks 'version', 'dealer'"),
        ("[]", "a record is a JSON object, and this is an array"),
        ("[", "this is an array: put each match on a line"),
        ("\x1f\x8b\x08\0", "unpack the file if it is compressed"),
        ("[" * 100_000, "nested too deeply"),
        ("x" * 2_000_000, "1,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_record_gets_its_line_move_and_reason(tmp_path, line, reason):
    with pytest.raises(ValueError, match=f"typed.jsonl, line 4: .*{reason}"):
        read(tmp_path, f"{TEXT}\n{line}\n")
    lazy = read_records(tmp_path / "typed.jsonl")
    assert [next(lazy), next(lazy)] == list(read_records(FIXTURE))


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.just(FIRST["deals"][0]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(key=st.sampled_from(list(FIRST)), value=JSON)
def test_any_field_is_either_sound_or_refused_by_line(tmp_path_factory, key, value):
    try:
        (record,) = read(tmp_path_factory.getbasetemp(), changed(**{key: value}))
    except ValueError as error:
        assert "line 1: " in str(error)
    else:
        assert record.game().round <= 2


def test_a_failed_write_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(TEXT, encoding="utf-8")
    good = next(read_records(path))
    with pytest.raises(ValueError, match="round 1, move 1, by seat 0: 2C is not legal"):
        write_records(path, [good, dataclasses.replace(good, actions=((0,), ()))])
    assert (path.read_text(encoding="utf-8"), list(tmp_path.iterdir())) == (TEXT, [path])
    assert write_records(path, read_records(path, skip=1)) == 1


def test_a_missing_source_is_not_blamed_on_the_file_being_written(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.jsonl"):
        write_records(tmp_path / "a.jsonl", read_records(tmp_path / "missing.jsonl"))


def test_appending_starts_a_new_line_and_spares_other_files(tmp_path):
    path, notes = tmp_path / "a.jsonl", tmp_path / "metrics.jsonl"
    path.write_text(TEXT.rstrip(), encoding="utf-8")
    write_records(path, read_records(FIXTURE), append=True)
    assert list(read_records(path)) == list(read_records(FIXTURE)) * 2
    notes.write_text('# a result\n{"version": 1, "kind": "evaluation", "deals": 500}')
    with pytest.raises(ValueError, match="something other than records"):
        write_records(notes, [], append=True)
    notes.write_text('{"minutes": 1}')
    for make in (lambda: BatchEnv(1, record=notes), lambda: callbreak_env.env(record=notes)):
        with pytest.raises(ValueError, match="something other than records"):
            make()
    assert notes.read_text() == '{"minutes": 1}'
    with pytest.raises(ValueError, match="record must be the path of a file"):
        BatchEnv(1, record=True)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path):
    record = next(read_records(FIXTURE))

    def peak(count):
        tracemalloc.start()
        write_records(tmp_path / "a.jsonl", repeat(record, count))
        assert sum(back == record for back in read_records(tmp_path / "a.jsonl")) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) - peak(1000) < 300_000  # kept, the further records would take 3 MB
