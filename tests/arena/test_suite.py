import json
from collections import Counter

import numpy as np
import pytest

import callbreak_env
from callbreak_env import make_bot
from callbreak_env.arena import benchmark, evaluate, suite
from callbreak_env.records import read_records
from callbreak_env.render.text import hand_text
from callbreak_env.rules import as_rules, changes


def test_version_1_is_fixed():
    assert (suite.SUITE_VERSION, suite.DEALS) == (1, 1000)
    assert suite.CELLS == (
        ("easy", "standard", 731_000_001),
        ("easy", "stars", 731_000_002),
        ("easy", "tournament", 731_000_003),
        ("normal", "standard", 731_000_004),
        ("normal", "stars", 731_000_005),
        ("normal", "tournament", 731_000_006),
        ("hard-v1", "standard", 731_000_007),
        ("hard-v1", "stars", 731_000_008),
        ("hard-v1", "tournament", 731_000_009),
    )
    assert [(as_rules(name).rounds, changes(as_rules(name))) for name in suite.RULES] == [
        (5, {}),
        (5, {"must_beat": True, "opener": "before_dealer"}),
        (5, {"must_win": True, "max_call": 8}),
    ]


@pytest.mark.parametrize(
    ("cell", "dealer", "hand"),
    [(0, 1, "♠764 ♥Q9543 ♦742 ♣K9"), (4, 3, "♠8754 ♥T94 ♦QJ ♣AJT6"), (8, 3, "♠T5 ♥A873 ♦K3 ♣JT852")],
)
def test_the_deals_are_fixed(tmp_path, cell, dealer, hand):
    _, rules, seed = suite.CELLS[cell]
    evaluate("easy", "easy", rules=rules, seed=seed, matches=80, record=tmp_path / "a.jsonl")
    last = list(read_records(tmp_path / "a.jsonl"))[-1]
    assert (last.dealer, hand_text(last.deals[4][0])) == (dealer, hand)


def test_each_cell_is_an_evaluation_and_the_headline_is_their_mean(monkeypatch):
    monkeypatch.setattr(suite, "DEALS", 20)
    seen = []
    result = benchmark("random", progress=seen.append)
    alone = [
        evaluate("random", name, rules=rules, seed=seed, matches=80) for name, rules, seed in suite.CELLS
    ]
    for cell, one in zip(result.cells, alone, strict=True):
        assert (cell.opponent, as_rules(cell.rules), cell.seed) == (one.players[1], one.rules, one.seed)
        assert cell.margin.span + cell.wins.span == pytest.approx(one.margin.span + one.wins.span)
        assert [m.span for m in cell.by_round] == [pytest.approx(m.span) for m in one.by_round]
    by_deal = np.mean([one.per_deal["margin"][:, 0] for one in alone], axis=0)
    assert result.margin.mean == pytest.approx(np.mean([cell.margin.mean for cell in result.cells]))
    assert result.margin.error == pytest.approx(by_deal.std(ddof=1) / 20**0.5)
    assert [(each.deals, each.complete, "unfinished" in str(each)) for each in seen] == [
        (16, False, True),
        (20, True, False),
    ]
    stored = json.loads(result.as_json())
    assert (stored["suite_version"], stored["package_version"]) == (1, callbreak_env.__version__)
    for text in (str(result), result.as_html(), result._repr_html_()):
        assert "version 1" in text and f"callbreak-env {callbreak_env.__version__}" in text
        assert all(f"{each.margin:+.3f}" in text for each in (result, *result.cells))
        assert all(f"{margin:+.3f}" in text for margin in result.by_round)


class Late:
    one_table_at_a_time = True

    def __init__(self):
        self.faults, self.bot = Counter(), make_bot("easy")

    def act(self, obs):
        self.faults["timeouts"] += 1
        return self.bot.act(obs)


def test_faults_are_counted_over_all_cells(monkeypatch):
    monkeypatch.setattr(suite, "DEALS", 1)
    monkeypatch.setattr(suite, "CELLS", suite.CELLS[:2])
    result = benchmark(Late)
    assert result.faults == {"timeouts": 2 * 4 * 5 * 14} and "560" in str(result)
