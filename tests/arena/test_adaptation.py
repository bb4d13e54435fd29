"""The adaptation suite. `test_one_player.py` shows that every kind of bot forgets alike."""

import json
from collections import Counter

import numpy as np
import pytest

from callbreak_env import View, make_bot
from callbreak_env.arena import adaptation, benchmark, evaluate
from callbreak_env.arena.duplicate import Contest
from callbreak_env.arena.entrants import Entrant
from callbreak_env.bots import Memory
from callbreak_env.cards import CALL_ZERO
from callbreak_env.heuristics.styles import population
from callbreak_env.rules import as_rules

RULE_BASED = {name: seats for name, seats in adaptation.TABLES.items() if "hard-v1" not in name}


@pytest.fixture
def short(monkeypatch):
    """Eight deals at the tables with no network."""
    monkeypatch.setattr(adaptation, "DEALS", 8)
    monkeypatch.setattr(adaptation, "TABLES", RULE_BASED)


def figures(result):
    return [cell.margin for cell in result.cells], [cell.margin_forgetting for cell in result.cells]


@pytest.mark.slow
def test_version_1_is_fixed():
    result = benchmark("normal", "adaptation")
    assert (result.suite_version, result.matches, result.complete) == (1, 4000, True)
    # A near tie of hard-v1's may fall the other way on another machine.
    assert result.margin.mean == pytest.approx(0.06216, abs=2e-4)
    margins = [0.3043, 0.3099, 0.133, -0.1924, 0.3099, -0.3266, -0.1029]
    assert [cell.margin.mean for cell in result.cells] == pytest.approx(margins, abs=1e-3)
    assert result.gain.span == (0, 0, 0)


class Ignoring:
    """It is shown the history, and told its seats, and plays as `normal` all the same."""

    history = True

    def act_at(self, obs, seats):
        return make_bot("normal").act(obs)


@pytest.mark.parametrize(
    "bot", [Ignoring, make_bot("random", 1), "varied:train"], ids=["shown", "luck", "style"]
)
def test_a_bot_that_ignores_history_gains_exactly_0(short, bot):
    result = benchmark(bot, "adaptation")
    assert {gain.span for its in (result, *result.cells) for gain in (its.gain, *its.gain_by_round)} == {
        (0, 0, 0)
    }


def test_a_bot_that_samples_has_the_same_luck_when_it_forgets(short):
    result = benchmark(make_bot("hard", temperature=2), "adaptation")
    assert result.gain_by_round[0].span == (0, 0, 0) and result.gain_by_round[1].error > 0


def spoiled(obs, remembers):
    """`normal`, but it calls 13 once it recalls an earlier round."""
    actions = make_bot("normal").act(obs)
    return np.where(remembers & (actions > CALL_ZERO), CALL_ZERO + 13, actions)


class ByHistory:
    history = True

    def act(self, obs):
        return spoiled(obs, (obs["moves"][:, 0, 0, 0] >= 0) | obs["habits"].any(axis=(1, 2)))


class ByMemory:
    def __init__(self):
        self.turns = Memory()

    def act_at(self, obs, seats):
        self.turns.write(seats, turns := self.turns.read(seats) + 1)
        return spoiled(obs, turns > 14)


class ByItself:
    one_table_at_a_time = True

    def __init__(self):
        self.turns, self.faults = 0, Counter()

    def act(self, obs):
        view = View.from_observation(obs)
        self.turns = 1 if view.calling and view.rounds_left == 4 else self.turns + 1
        self.faults["calls"] += view.calling
        return spoiled(obs, self.turns > 14)[()]


@pytest.mark.parametrize(
    "bot", [ByHistory, ByMemory, ByItself, ByItself()], ids=["history", "memory", "class", "object"]
)
def test_each_way_to_remember_is_closed(short, monkeypatch, bot):
    monkeypatch.setattr(adaptation, "DEALS", 1)
    result = benchmark(bot, "adaptation")
    assert figures(result)[1] == figures(benchmark("normal", "adaptation"))[0]
    assert result.gain_by_round[0].mean == 0 and all(gain.mean < -10 for gain in result.gain_by_round[1:])
    assert result.faults == ({"calls": 2 * 3 * 4 * 5} if hasattr(bot, "one_table_at_a_time") else {})


def test_a_cell_is_an_evaluation_and_every_format_has_the_figures(short):
    seen = []
    result = benchmark("hard", "adaptation", progress=seen.append)
    cell = result.cells[1]
    assert cell.margin == evaluate("hard", "varied:test", matches=32, seed=cell.seed).margin and seen == [
        result
    ]
    assert result.gain.mean == pytest.approx(result.margin.mean - result.margin_forgetting.mean)
    assert result.gain.mean == pytest.approx(np.mean([cell.gain.mean for cell in result.cells]))
    assert result.gain.mean == pytest.approx(np.mean([gain.mean for gain in result.gain_by_round]))
    stored = json.loads(result.as_json())
    assert (stored["kind"], stored["gain"]["mean"]) == ("adaptation", result.gain.mean)
    for text in (str(result), result.as_html(), result._repr_html_()):
        shown = result.gain, result.margin, cell.gain, *cell.gain_by_round, *result.by_round
        assert "adaptation suite, version 1" in text and all(f"{each:+.3f}" in text for each in shown)
    assert "<title>Gain by round" in result.as_html() and f"gain {result.gain:+.3f}" in repr(result)


@pytest.mark.slow
def test_workers_change_nothing(short, monkeypatch):
    monkeypatch.setattr(adaptation, "DEALS", 20)
    assert benchmark("hard", "adaptation", workers=2) == benchmark("hard", "adaptation")


def test_the_tables_are_what_they_say():
    def records(opponent, **how):
        lineup = (Entrant("easy"), *[Entrant(opponent)] * 3)
        return Contest([lineup], as_rules("standard"), 0, True, **how).play(range(2))[0].records

    assert all(len(set(record.players)) == 2 for record in records("varied:test", alike=True))
    changing, steady = records(adaptation.Changing("varied:test", "varied:test")), records("varied:test")
    for one, other in zip(changing, steady, strict=True):
        assert one.actions[:2] == other.actions[:2] and one.actions[2] != other.actions[2]
        assert {int(name[7:]) for name in other.players if name != "easy"} <= set(population("test").numbers)


def test_an_unknown_suite_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'adaptation'"):
        benchmark("easy", "adaption")
