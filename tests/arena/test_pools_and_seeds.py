"""Pools of opponents, history for the bots that want it, and groups of training seeds."""

import csv
import io
import json
import runpy
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

from callbreak_env import make_bot
from callbreak_env.arena import compare, evaluate, league
from callbreak_env.records import read_records, to_arrays

SHORT = {"rules": "rounds=1", "matches": 200}
POOL = {"normal": 3, "random": 1}


class Follower:
    one_table_at_a_time = True

    def __init__(self):
        self.bot, self.faults = make_bot("easy"), Counter()

    def act(self, obs):
        self.faults["moves"] += 1
        return self.bot.act(obs)


def opponents_in(path, lone):
    """Clockwise from the lone bot, for each of its matches."""
    tables = [record.players for record in read_records(path) if lone in record.players]
    return [tuple(np.roll(players, -players.index(lone))[1:]) for players in tables]


def test_a_pool_is_drawn_by_weight_and_alike_for_every_bot_and_seating(tmp_path):
    compare({"a": "easy", "b": "normal:kiran"}, POOL, rules="rounds=1", matches=800, record=tmp_path / "a")
    evaluate(Follower, POOL, rules="rounds=1", matches=40, record=tmp_path / "b")  # in blocks of one deal
    drawn = opponents_in(tmp_path / "a", "a")
    assert drawn == opponents_in(tmp_path / "a", "b") and drawn[:40] == opponents_in(
        tmp_path / "b", "Follower"
    )
    assert drawn == [table for table in drawn[::4] for _ in range(4)] and len(set(drawn)) > 6
    assert np.mean(np.array(drawn) == "normal") == pytest.approx(0.75, abs=0.05)


def test_a_pool_may_draw_whole_tables(tmp_path):
    evaluate("easy:kiran", "3xnormal,easy+random+easy", record=tmp_path / "a", **SHORT)
    assert set(opponents_in(tmp_path / "a", "easy:kiran")) == {("normal",) * 3, ("easy", "random", "easy")}


def test_a_pools_bots_stand_on_the_deals_that_they_played(tmp_path):
    result = evaluate("easy", POOL | {"hard": 0}, record=tmp_path / "a", **SHORT)
    calls = defaultdict(lambda: defaultdict(list))
    for number, record in enumerate(read_records(tmp_path / "a")):
        for name, call in zip(record.players, record.game().history[0].calls, strict=True):
            calls[name][number // 4].append(call)
    assert [standing.name for standing in result.standings] == ["easy", "normal", "random"]
    assert 10 < len(calls["random"]) < 50
    lines = Counter(row["bot"] for row in csv.DictReader(io.StringIO(result.as_csv())))
    for standing, column in zip(result.standings, result.per_deal["call"].T, strict=True):
        by_deal = {deal: np.mean(made) for deal, made in calls[standing.name].items()}
        assert {deal: call for deal, call in enumerate(column) if not np.isnan(call)} == pytest.approx(
            by_deal
        )
        assert standing.call.mean == pytest.approx(np.nanmean(column)) and lines[standing.name] == len(
            by_deal
        )
        assert np.sum(standing.outcomes) == sum(map(len, calls[standing.name].values()))
    assert "normal=3,random=1" in str(result) and json.loads(result.as_json()) and result.as_html()


def test_a_bot_that_follows_its_match_may_be_in_a_pool():
    follower = evaluate("normal", {Follower: 1, "random": 1}, rules="rounds=1", matches=20).standings[1]
    assert follower.faults == {"moves": 14 * np.sum(follower.outcomes)}


@pytest.mark.slow
def test_workers_change_nothing_for_pools_and_groups():
    bots = {"mine": ["easy", "random"], "theirs": "varied"}
    one, two = (compare(bots, POOL | {"varied": 1}, workers=n, **SHORT) for n in (1, 2))
    assert one == two


def test_varied_draws_a_style_for_each_seat_and_match_unless_it_is_given_one(tmp_path):
    def moves(opponent, name):
        evaluate(opponent, opponent, record=tmp_path / name, seed=1, **SHORT)
        return list(read_records(tmp_path / name))

    drawn, fixed = moves("varied", "a"), make_bot("varied", seed=0)
    evaluate(Follower, "varied", rules="rounds=1", matches=20, record=tmp_path / "b")
    evaluate("easy", "varied", rules="rounds=1", matches=20, record=tmp_path / "c")
    assert [r.actions for r in read_records(tmp_path / "b")] == [
        r.actions for r in read_records(tmp_path / "c")
    ]

    def agreement(records):
        """With one style, for each seat of each match."""
        (rows,) = to_arrays(records)
        same = fixed.act({"observation": rows.observation, "action_mask": rows.action_mask}) == rows.action
        return same.reshape(-1, 14).mean(axis=1)

    assert len(drawn) == 50 and agreement(moves(fixed, "d")).min() == 1 and agreement(drawn).mean() < 0.9


class Rememberer:
    history = True

    def __init__(self):
        self.seen, self.bot = set(), make_bot("easy")

    def act(self, obs):
        self.seen |= {
            moves.tobytes() + habits.tobytes()
            for moves, habits in zip(obs["moves"], obs["habits"], strict=True)
        }
        return self.bot.act(obs)


def test_a_bot_that_wants_history_gets_what_its_records_give(tmp_path):
    bot = Rememberer()
    evaluate(
        "normal", {bot: 1, "random": 1}, matches=12, rules="rounds=3,hidden_calls", record=tmp_path / "a"
    )
    (rows,) = to_arrays(read_records(tmp_path / "a"), player="Rememberer", history=True)
    assert bot.seen == {m.tobytes() + h.tobytes() for m, h in zip(rows.moves, rows.habits, strict=True)}
    assert rows.habits.any() and (rows.moves[:, 0] >= 0).any()


def test_a_group_is_the_mean_of_its_seeds_with_their_spread_in_its_intervals():
    mine, theirs = ["normal", "easy", "random"], ["easy:kiran", "normal:kiran"]
    result = compare({"mine": mine, "theirs": theirs, "plain": "normal"}, "easy", **SHORT)
    apart = compare(mine + theirs, "easy", **SHORT)
    assert result.seeds == (apart.standings[:3], apart.standings[3:], ())
    margins, (lead, _) = apart.per_deal["margin"], result.differences
    np.testing.assert_allclose(result.per_deal["margin"][:, 0], margins[:, :3].mean(axis=1))
    assert lead.margin.mean == pytest.approx(margins[:, :3].mean() - margins[:, 3:].mean())
    by_seed = margins[:, :3].mean(axis=0).std(ddof=1) / 3**0.5
    for estimate in (lead.margin, result.standings[0].margin):
        assert (estimate.error, estimate.half_width) == pytest.approx((by_seed, 4.303 * by_seed), rel=0.05)
    assert lead.margin_on_deals.high < 0 < lead.margin.high and result.standings[0].wins.low == 0
    assert result.standings[2].margin == apart.standings[0].margin
    assert "mine: random" in str(result) and len(json.loads(result.as_json())["seeds"][0]) == 3


def test_precision_is_about_the_deals_as_no_number_of_them_lessens_the_luck_of_training():
    result = compare([["normal", "random"], "easy"], precision=0.5, rules="rounds=1")
    assert result.complete and result.deals == 224 and result.differences[0].margin.half_width > 10


def test_groups_that_cannot_be_compared_are_refused():
    with pytest.raises(ValueError, match="the group 'mine' is empty"):
        compare({"mine": [], "theirs": ["easy"]})
    with pytest.raises(ValueError, match="give groups of training seeds to compare"):
        league({"mine": ["easy", "normal"], "theirs": "easy"})


@pytest.mark.parametrize(
    "groups", [[(3, 0.1), (3, 0.1)], [(10, 0.1), (10, 0.1)], [(3, 0.1), (10, 0.03)], [(3, 0.1), (1, 0)]]
)
def test_the_interval_over_seeds_covers_the_true_lead(groups):
    simulate = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "intervals.py")[
        "over_training_seeds"
    ]
    on_deals, with_seeds = simulate(groups, runs=1000)
    assert on_deals < 0.9 and 0.93 <= with_seeds < 0.998
