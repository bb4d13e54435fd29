"""The margin in each round of the match."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from callbreak_env.arena import compare, evaluate, league
from callbreak_env.records import read_records

SHORT = {"rules": "rounds=3", "matches": 40, "seed": 5}
NAME = "<b>_$x$</b>"


@pytest.mark.parametrize(
    "rules",
    [
        "rounds=3,score_scale=10,big_call_score=13",
        "rounds=2,max_call=1,overtricks=nothing,tiebreak=extra_round",
    ],
)
def test_it_is_what_the_records_say(tmp_path, rules):
    result = evaluate("random", "easy", matches=40, rules=rules, record=tmp_path / "a.jsonl")
    rounds, margins, lengths = result.rules.rounds, [], set()
    for record in read_records(tmp_path / "a.jsonl"):
        totals = np.array([record.game(56 * n).totals for n in range(rounds + 1)])
        scores = np.diff(totals, axis=0)
        margins.append((4 * scores[:, record.players.index("random")] - scores.sum(axis=1)) / 3)
        lengths.add(len(record.deals))
    by_deal = np.reshape(margins, (10, 4, rounds)).mean(axis=1)
    assert result.per_round[:, 0] == pytest.approx(by_deal) and (max(lengths) > rounds) == ("extra" in rules)
    assert [margin.mean for margin in result.by_round] == pytest.approx(by_deal.mean(axis=0))
    assert [margin.error for margin in result.by_round] == pytest.approx(
        by_deal.std(axis=0, ddof=1) / 10**0.5
    )


@pytest.mark.parametrize(
    "play",
    [
        lambda: evaluate("easy", "normal,varied:test", **SHORT),
        lambda: compare({NAME: "easy", "seeds": ["normal", "normal:kiran"]}, **SHORT),
        lambda: league({NAME: "easy", "b": "normal"}, **SHORT),
    ],
    ids=["evaluate", "compare", "league"],
)
def test_every_format_has_it(play):
    result = play()
    rows, stored = list(csv.DictReader(io.StringIO(result.as_csv()))), json.loads(result.as_json())
    charts = map(ElementTree.fromstring, re.findall(r"<svg.*?</svg>", result.as_html(), re.DOTALL))
    (chart,) = (texts for svg in charts if "Margin by round" in (texts := list(svg.itertext())))
    for n, standing in enumerate(result.standings):
        means = [margin.mean for margin in standing.by_round]
        assert len(means) == 3 and np.mean(means) == pytest.approx(standing.margin.mean)
        assert [margin["mean"] for margin in stored["standings"][n]["by_round"]] == means
        own = [[float(row[f"round_{r}"]) for r in "123"] for row in rows if row["standing"] == str(n)]
        assert np.mean(own, axis=0) == pytest.approx(means) and standing.name in chart
        for text in (str(result), result.as_html(), result._repr_html_()):
            assert all(f"{margin:+.3f}" in text for margin in standing.by_round)


def test_a_lead_by_round_is_paired_and_covers_the_luck_of_training():
    result = compare(["normal", "easy", ["normal:kiran", "random"]], **SHORT)
    for n, difference in enumerate(result.differences, 1):
        leads = result.per_round[:, 0] - result.per_round[:, n]
        assert [lead.mean for lead in difference.by_round] == pytest.approx(leads.mean(axis=0))
        ratios = [lead.error for lead in difference.by_round] / (leads.std(axis=0, ddof=1) / 10**0.5)
        assert ratios == pytest.approx(1) if n == 1 else ratios.min() > 2
        assert f"{difference.by_round[2]:+.3f}" in str(result)


def test_one_round_needs_no_table_and_one_deal_has_a_plot():
    result = evaluate("easy", rules="rounds=1", matches=8)
    assert result.by_round == (result.margin,) and "by round" not in str(result)
    assert "<title>Margin by round" in evaluate("easy", matches=4).as_html()
