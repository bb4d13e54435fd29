import dataclasses
import json
import os
import subprocess
import sys
import threading
from collections import Counter
from xml.etree import ElementTree

import gymnasium
import numpy as np
import psutil
import pytest

from callbreak_env import BatchEnv, View, make_bot
from callbreak_env.arena import BotError, compare, evaluate, league
from callbreak_env.records import read_records

SHORT = "rounds=1"
NORMAL = make_bot("normal")


def workers_alive():
    return [
        child for child in psutil.Process().children() if "callbreak_env.processes" in str(child.cmdline())
    ]


class Plain:
    """Plays as a built-in bot does, but from observations."""

    def __init__(self, spec):
        self.name, self.act = spec, make_bot(spec).act


def test_figures_match_a_plain_count_over_the_recorded_games(tmp_path):
    names, rules = ["normal", "easy", "random", "normal:kiran"], "rounds=2,max_call=2,tiebreak=extra_round"
    rules += ",direction=anticlockwise,score_scale=10"
    result = evaluate(names[0], names[1:], matches=198, rules=rules, record=tmp_path / "a.jsonl")
    records = list(read_records(tmp_path / "a.jsonl"))
    games = [record.game() for record in records]
    assert (result.matches, result.deals, len(records)) == (200, 50, 200)
    assert any(len(record.deals) > 2 for record in records)
    for deal in range(50):
        four = records[4 * deal : 4 * deal + 4]
        assert len({(record.deals[:2], record.dealer) for record in four}) == 1
        assert [record.players for record in four] == [tuple(np.roll(names, n)) for n in range(4)]
    for name, standing in zip(names, result.standings, strict=True):
        rows, outcomes = [], Counter()
        for record, game in zip(records, games, strict=True):
            seat, rounds = record.players.index(name), []
            for done in game.history:
                call, won, others = done.calls[seat], done.won[seat], np.delete(done.points, seat)
                margin, wins = done.points[seat] - others.mean(), (seat in game.winners) / len(game.winners)
                rounds.append((margin, wins, call, won >= call, won, max(won - call, 0), sum(others < 0)))
                outcomes[call, won] += 1
            rows.append(np.mean(rounds, axis=0))
        by_deal = np.reshape(rows, (50, 4, -1)).mean(axis=1).T
        for key, values in zip(
            ["margin", "wins", "call", "made", "tricks", "overtricks", "sunk"], by_deal, strict=True
        ):
            estimate = getattr(standing, key)
            assert (estimate.mean, estimate.error) == pytest.approx(
                (values.mean(), values.std(ddof=1) / 50**0.5)
            )
        assert {cell: n for cell, n in np.ndenumerate(standing.outcomes) if n} == outcomes
    assert result.margin == result.standings[0].margin
    assert 2.009 < result.margin.half_width / result.margin.error < 2.2


def test_the_deals_are_those_of_a_batch_env_with_the_same_seed(tmp_path):
    evaluate("easy", matches=80, seed=7, rules=SHORT, record=tmp_path / "a.jsonl")
    games = [record.game(0) for record in read_records(tmp_path / "a.jsonl")][::4]
    seen = [game.observe(game.turn)["observation"] for game in games]
    assert np.array_equal(seen, BatchEnv(20, SHORT).reset(seed=7).obs["observation"])


def test_default_deals_are_not_those_of_any_small_seed(tmp_path):
    evaluated = set()
    for contest, bots in [(evaluate, "easy"), (compare, ["easy", "normal"]), (league, ["easy", "normal"])]:
        contest(bots, matches=40, rules=SHORT, record=(path := tmp_path / f"{contest.__name__}.jsonl"))
        evaluated |= {hand for record in read_records(path) for hand in record.deals[0]}
    firsts = [BatchEnv(64, SHORT).reset(seed=seed).obs for seed in range(50)]
    firsts.append(gymnasium.make_vec("CallBreak-v0", 1000, rules=SHORT).reset(seed=0)[0])
    hands = np.concatenate([obs["observation"][:, :52] for obs in firsts])
    trained = {tuple(np.flatnonzero(hand)[::-1].tolist()) for hand in hands}
    assert len(evaluated) == 40 and {len(hand) for hand in trained} == {13} and not evaluated & trained


def test_a_match_that_every_seating_repeats_is_recorded_once(tmp_path):
    evaluate("normal", matches=40, rules=SHORT, record=tmp_path / "a.jsonl")
    evaluate("random", "random", matches=40, rules=SHORT, record=tmp_path / "b.jsonl")
    assert [len(list(read_records(tmp_path / f"{name}.jsonl"))) for name in "ab"] == [10, 40]


def test_a_bot_against_itself_is_exactly_level():
    result = evaluate("normal", "normal", matches=100)
    assert (result.margin.low, result.margin.high, result.wins.mean) == (0, 0, 0.25)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.margin = None


def test_whole_tables_and_observations_give_the_same_result():
    settings = {"matches": 40, "rules": "tournament,hidden_calls,rounds=2"}
    assert evaluate(Plain("normal"), Plain("easy"), **settings) == evaluate("normal", "easy", **settings)


@pytest.mark.slow
def test_two_workers_give_what_one_does(tmp_path):
    bots = {"hard": "hard", "random": "random", "lowest": lambda obs: obs["action_mask"].argmax()}
    one, two = (
        compare(bots, "random", precision=0.4, rules=SHORT, workers=n, record=tmp_path / f"{n}.jsonl")
        for n in (1, 2)
    )
    assert one == two
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()
    assert not workers_alive()


def test_seeds_change_the_deals():
    assert evaluate("easy", matches=40, seed=0).margin != evaluate("easy", matches=40, seed=1).margin


def test_play_stops_once_the_precision_is_reached():
    seen = []
    result = evaluate("easy", precision=0.1, rules=SHORT, progress=seen.append)
    assert result is seen[-1] and result.margin.half_width <= 0.1 < seen[-2].margin.half_width
    assert [each.complete for each in seen] == [False] * (len(seen) - 1) + [True]
    assert result == evaluate("easy", matches=result.matches, rules=SHORT)
    assert evaluate("easy", precision=0.001, matches=400, rules=SHORT).matches == 400
    assert evaluate("normal", precision=10, rules=SHORT).deals == 224


def test_a_paired_comparison_is_sharper_than_two_evaluations():
    result = compare(["normal:kiran", "normal", "normal:kiran"], "easy", matches=800, rules=SHORT)
    bold, plain = (evaluate(bot, "easy", matches=800, rules=SHORT) for bot in ("normal:kiran", "normal"))
    lead, none = result.differences
    assert result.standings[:2] == (bold.standings[0], plain.standings[0])
    assert lead.margin.mean == pytest.approx(bold.margin.mean - plain.margin.mean)
    assert 0 < lead.margin.error < 0.8 * np.hypot(bold.margin.error, plain.margin.error)
    assert (none.other, none.margin.low, none.margin.high) == ("normal:kiran (2)", 0, 0)
    assert "too close to tell" in str(result)


def test_a_league_ranks_bots_by_the_least_squares_fit():
    result = league(["easy", "random", "normal"], matches=400, rules="rounds=2")
    assert [standing.name for standing in result.standings] == ["normal", "easy", "random"]
    assert result.pairings[1][0] == evaluate("easy", "normal", matches=400, rules="rounds=2").margin
    pairs = [(i, j) for i in range(3) for j in range(3) if i != j]
    design = [np.eye(3)[i] - np.eye(3)[j] for i, j in pairs]
    fit = np.linalg.lstsq(design, [result.pairings[i][j].mean for i, j in pairs])[0]
    assert [rating.mean for rating in result.ratings] == pytest.approx(fit)


class Follower:
    """Keeps the turns that it was shown, as an outside bot does."""

    one_table_at_a_time = True
    made = []  # noqa: RUF012

    def __init__(self):
        self.faults, self.steps = Counter(timeouts=5), []

    def act(self, obs):
        view = View.from_observation(obs)
        if not self.steps:
            self.made.append(self)
        self.steps.append((view.rounds_left, view.calling, len(view.hand)))
        self.faults["timeouts"] += view.calling
        return NORMAL.act(obs)


@pytest.mark.parametrize("spec", [Follower, Follower()], ids=["class", "instance"])
def test_a_bot_that_follows_its_match_has_an_instance_a_seat_and_sees_every_turn(spec):
    Follower.made.clear()
    result = evaluate(spec, spec, matches=8, rules="rounds=2", workers=2)
    turns = [(True, 13), *((False, cards) for cards in range(13, 0, -1))]
    match = [(left, *turn) for left in (1, 0) for turn in turns]
    assert [bot.steps for bot in Follower.made] == [match * 8] * 4
    assert [standing.faults for standing in result.standings] == [{"timeouts": 16}, {"timeouts": 48}]
    assert result.margin.mean == 0


def test_faults_are_in_every_report():
    for result in (compare(["easy", "normal"], Follower, matches=4), league(["easy", Follower], matches=4)):
        assert all("timeouts" in text for text in (str(result), result.as_json(), result.as_html()))


def long_spades(obs):
    return obs["observation"][39:52].sum() >= 8


def raiser(obs):
    return 1 // 0 if long_spades(obs) else NORMAL.act(obs)


def cheat(obs):
    return 0 if long_spades(obs) else NORMAL.act(obs)


@pytest.mark.parametrize(
    ("bot", "deed"),
    [(raiser, r"raised ZeroDivisionError at .*test_arena.py, line \d+"), (cheat, "made an illegal move: 2C")],
)
def test_a_failing_bot_is_named_with_its_position_and_results_are_kept(tmp_path, bot, deed):
    with pytest.raises(BotError, match=f"the bot '{bot.__name__}' {deed}") as caught:
        evaluate("easy", ["normal", bot, "easy"], rules="rounds=2", seed=3, record=tmp_path / "a.jsonl")
    error, game = caught.value, caught.value.record.game()
    assert error.record.players[game.turn] == error.bot == bot.__name__
    assert long_spades(game.observe(game.turn))
    assert "seed 3" in str(error) and f"seat {game.turn}, round {game.round + 1}, move" in str(error)
    kept = error.partial
    whole = evaluate("easy", ["normal", bot, "easy"], rules="rounds=2", seed=3, matches=kept.matches)
    assert kept == dataclasses.replace(whole, complete=False)
    assert len(list(read_records(tmp_path / "a.jsonl"))) == kept.matches


@pytest.mark.slow
def test_a_failure_in_a_worker_reads_the_same():
    errors = []
    for workers in (1, 2):
        with pytest.raises(BotError) as caught:
            evaluate(raiser, rules="rounds=2", seed=3, workers=workers)
        errors.append((str(caught.value), caught.value.record, caught.value.partial))
    assert errors[0] == errors[1] and not workers_alive()


@pytest.mark.slow
def test_a_worker_that_dies_is_reported():
    with pytest.raises(ChildProcessError, match="a worker died"):
        evaluate(lambda obs: os._exit(1), workers=2)


@pytest.mark.parametrize("answer", [None, -1, 65, 10**30, 53.0, True, "AS", [53, 53]])
def test_an_answer_that_is_no_action_is_refused(answer):
    with pytest.raises(BotError, match=r"the bot '<lambda>' .*(is not an action|an action for each)"):
        evaluate(lambda obs: answer, matches=4)


def test_one_wrong_answer_in_a_batch_is_traced_to_its_table():
    with pytest.raises(BotError, match="None is not an action") as caught:
        evaluate(lambda obs: None if long_spades(obs) else NORMAL.act(obs), rules="rounds=2", seed=3)
    game = caught.value.record.game()
    assert long_spades(game.observe(game.turn))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponents": "nromal"}, "Did you mean 'normal'"),
        ({"opponents": []}, "pool of opponents is empty"),
        ({"opponents": {}}, "pool of opponents is empty"),
        ({"opponents": {"easy": 0}}, "not all 0"),
        ({"matches": 0}, "matches must be a whole number"),
        ({"precision": float("nan")}, "precision must be a margin above 0"),
        ({"precision": "tight"}, "precision must be a margin above 0"),
        ({"workers": 0}, "workers must be"),
        ({"seed": -1}, "seed must be"),
        ({"rules": "tournement"}, "Did you mean 'tournament'"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        evaluate("easy", record=tmp_path / "a.jsonl", **settings)
    assert not list(tmp_path.iterdir())


def test_bots_that_cannot_form_a_contest_are_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to other processes"):
        evaluate(lambda obs: lock, workers=2)
    with pytest.raises(ValueError, match="from 2 to 32 bots, not 1"):
        league(["easy"])
    with pytest.raises(ValueError, match="must be a list"):
        compare("easy", "normal")


def test_one_deal_gives_no_interval():
    result = evaluate("easy", matches=1)
    assert json.loads(result.as_json())["margin"] == {
        "mean": result.margin.mean,
        **dict.fromkeys(["error", "low", "high"]),
    }
    assert "± ?" in str(result) and "inf" not in result.as_html()


def test_names_stay_text():
    names = ['<script>alert(1)</script>"&', "[bold]x[/red] :smile:", "</title></svg>\x1b[2J"]
    shown = [name.replace("\x1b", "\\x1b") for name in names]
    for contest in (compare, league):
        result = contest(dict.fromkeys(names, "easy"), matches=8, rules=SHORT)
        html = result.as_html()
        page = ElementTree.fromstring(html[html.index("<body>") : html.index("</html>")])
        assert set(shown) <= {cell.text for cell in page.iter("th")}
        assert len(page.findall("{*}svg")) == 5
        assert "<script" not in html and "src=" not in html and "href=" not in html
        assert all(name in str(result) for name in shown)


def test_tables_keep_their_width_in_a_narrow_terminal(monkeypatch):
    result = league({"long " * 60 + "name": "easy", "short": "normal"}, matches=8, rules=SHORT)
    wide = str(result)
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert str(result) == wide and "long " * 60 in wide and wide.replace("±", "").isascii()


def test_the_libraries_for_reports_are_imported_on_demand():
    check = "import sys, callbreak_env; print({'jinja2', 'matplotlib', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
