import csv
import dataclasses
import io
import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

from callbreak_env.arena import compare, evaluate, league
from callbreak_env.records import read_records

SHORT = {"rules": "rounds=1", "matches": 200, "seed": 5}
BOTS = ["easy", "random", "normal"]  # a league changes their order
MEASURES = ["margin", "wins", "call", "made", "tricks", "overtricks", "sunk"]


def read_csv(result):
    return list(csv.DictReader(io.StringIO(result.as_csv(), newline="")))


@pytest.mark.parametrize(
    "play",
    [lambda: evaluate("easy", BOTS, **SHORT), lambda: compare(BOTS, **SHORT), lambda: league(BOTS, **SHORT)],
    ids=["evaluate", "compare", "league"],
)
def test_arrays_and_csv_give_the_reported_means(play):
    result = play()
    rows = read_csv(result)
    assert list(result.per_deal) == MEASURES
    assert list(rows[0]) == ["bot", "standing", "deal", *MEASURES, "round_1"]
    assert result.per_deal["margin"].shape == (50, len(result.standings))
    for n, standing in enumerate(result.standings):
        own = [row for row in rows if int(row["standing"]) == n]
        assert [(row["bot"], int(row["deal"])) for row in own] == [(standing.name, d) for d in range(50)]
        for name, values in result.per_deal.items():
            assert values[:, n].mean() == pytest.approx(getattr(standing, name).mean, abs=1e-11)
            assert [float(row[name]) for row in own] == values[:, n].tolist()


def test_a_row_is_the_mean_of_that_deals_four_recorded_matches(tmp_path):
    result = evaluate("easy", record=tmp_path / "a.jsonl", **SHORT)
    calls = [r.game().history[0].calls[r.players.index("easy")] for r in read_records(tmp_path / "a.jsonl")]
    assert result.per_deal["call"][:, 0].tolist() == np.reshape(calls, (50, 4)).mean(axis=1).tolist()


def test_the_columns_of_a_comparison_are_paired():
    result = compare(["normal", "easy"], **SHORT)
    lead, reported = np.subtract(*result.per_deal["margin"].T), result.differences[0].margin
    assert (lead.mean(), lead.std(ddof=1) / 50**0.5) == pytest.approx((reported.mean, reported.error))


def test_a_result_stays_a_frozen_value():
    seen = []
    result = evaluate("easy", progress=seen.append, **SHORT)
    assert np.array_equal(seen[0].per_deal["margin"], result.per_deal["margin"][:16])
    with pytest.raises(ValueError, match="read-only"):
        result.per_deal["margin"][0] = 0
    for twin in (pickle.loads(pickle.dumps(result)), dataclasses.replace(result)):
        assert twin == result and twin.as_csv() == result.as_csv()
    fields = [
        "complete",
        "rules",
        "seed",
        "deals",
        "matches",
        "standings",
        "players",
        "margin",
        "wins",
        "call",
        "made",
        "by_round",
    ]
    assert list(dataclasses.asdict(result)) == fields
    assert list(json.loads(result.as_json())) == ["version", "kind", *fields]


def test_the_results_so_far_share_their_rows():
    seen = []
    result = evaluate("easy", progress=seen.append, **SHORT)
    assert [len(each.per_deal["margin"]) for each in seen] == [16, 32, 50]
    assert all(each._samples[0] is result._samples[0] for each in seen)


def test_names_stay_text_in_a_spreadsheet():
    marked = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=x", "\r=x", " =x", "＝x", "007", "1e5", "TRUE", "'x"]
    plain = ['a,"b";=c', "two\nlines", "माया", "./runs/a-1"]
    result = compare(dict.fromkeys(marked + plain, "random"), matches=4, rules="rounds=1", seed=0)
    assert [row["bot"] for row in read_csv(result)] == ["'" + name for name in marked] + plain
    rows = list(
        csv.reader(io.StringIO(result.as_csv(), newline="").readlines()[1:], quoting=csv.QUOTE_NONNUMERIC)
    )
    assert [row[3] for row in rows] == result.per_deal["margin"][0].tolist() and rows[0][3] < 0


def test_a_notebook_gets_tables_with_no_style_of_their_own():
    name = "<script>alert(1)</script>&"
    result = compare({name: "easy", "b": "normal"}, **SHORT)
    fragment = ElementTree.fromstring(result._repr_html_())
    tags = {node.tag for node in fragment.iter()}
    assert tags == {"div", "p", "b", "br", "table", "thead", "tr", "th", "td"}
    assert [cell.text for cell in fragment.find("table/tr")][:2] == [
        name,
        f"{result.standings[0].margin:+.3f}",
    ]
