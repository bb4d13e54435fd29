"""The coach's screens: hints, the review, and trying a position again."""

import re

import numpy as np
import pytest
from browsing import (
    HISTORY,
    blundered,
    button,
    card,
    click_through,
    labels,
    next_duty,
    played,
    replayed,
    save_of,
    saved_match,
    stored,
    tap,
    words,
)
from playwright.sync_api import expect

from callbreak_env import make_bot
from callbreak_env.cards import CALL_ZERO, CARDS
from callbreak_env.records.record import from_fields

# What the coach's engine says of a record's first round.
MISTAKES = """async (record) => {
    const modules = ["coach", "match", "network", "rollout"].map((name) => import(`./engine/${name}.js`));
    const { Coach, Match, Network, Rollout } = Object.assign({}, ...(await Promise.all(modules)));
    const file = async (name) => (await fetch(`${name}.safetensors`)).arrayBuffer();
    const [network, rollout] = [new Network(await file("weights")), new Rollout(await file("rollout"))];
    return new Coach(network, rollout, record.players).review(Match.fromRecord(record).rounds[0], 0, "hard");
}"""


def figure(text):
    return float(re.search(r"[\d.]+(?= points)", text)[0])


def test_hints_are_the_coachs_moves_against_the_tables_level_with_a_reason(visit):
    coach, record = make_bot("coach").against("easy"), played(0)
    page = visit(save=save_of(record, "easy"))
    next_duty(page)
    button(page, "Hint").click()
    call = coach.act(replayed(record).observe(0)) - CALL_ZERO
    expect(page.locator("#prompt")).to_have_text(re.compile(rf"^Call {call}\. \w.+\.$"))
    chances = [int(re.search(r"\d+", text)[0]) for text in page.locator("#calls small").all_inner_texts()]
    assert len(chances) == 13 and chances == sorted(chances, reverse=True) and chances[0] > chances[-1]
    button(page, f"Call {call}").click()
    next_duty(page)
    page.keyboard.press("h")
    advised = words(coach.act(replayed(saved_match(page)).observe(0)))
    expect(page.locator("#hand .hinted")).to_have_attribute("aria-label", advised)
    expect(page.locator("#prompt")).to_have_text(re.compile(rf"^Play the {advised}\. \w.+\.$"))


def test_the_review_shows_each_mistake_in_its_position(visit):
    record = blundered("rounds=1,score_scale=10", seed=2)
    page = visit(save=save_of(record))
    button(page, "Review").click()
    mistakes, entries = page.evaluate(MISTAKES, record), page.locator("#mistakes li")
    expect(entries).to_have_count(len(mistakes))
    costs = [figure(text) for text in page.locator(".cost").all_inner_texts()]
    assert costs == sorted(costs, reverse=True) and any(one["step"] % 4 for one in mistakes)

    for entry, cost, mistake in zip(entries.all(), costs, mistakes, strict=True):
        step, game = mistake["step"], from_fields(record).game(mistake["step"])
        assert abs(cost - 10 * mistake["cost"]) <= 0.51
        assert entry.locator(".reason").inner_text() == mistake["reason"]
        assert sorted(labels(entry.locator(".held .card"))) == sorted(map(words, game.hands[0]))
        on_the_table = from_fields(record).moves[max(step - step % 4, 4) : step]
        assert labels(entry.locator("figure .card")) == [words(card) for card in on_the_table]
        for kind in ("played", "better"):
            name = words(mistake[kind]) if mistake[kind] < CARDS else str(mistake[kind] - CALL_ZERO)
            assert entry.locator(f".moves .{kind} b").inner_text() == name
            assert labels(entry.locator(f".held .{kind}")) == [name] * (mistake[kind] < CARDS)

        entry.get_by_text("See all hands").click()
        move = "call 5" if step < 4 else f"play the {words(mistake['played'])}"
        expect(page.locator("#replay-caption")).to_contain_text(f"You {move}.")
        page.keyboard.press("Escape")

    page.wait_for_function("key => JSON.parse(localStorage[key]).matches[0].lost", arg=HISTORY)
    [kept] = stored(page, HISTORY)["matches"]
    assert kept["lost"] == round(sum(mistake["cost"] for mistake in mistakes), 2)


def check_the_outcome(page, real):
    """It shows every seat's change, and what became of your lead and your place."""
    shown = [float(text.replace("−", "-")) for text in page.locator("#outcome td b").all_inner_texts()]
    then, now, change = np.reshape(shown, (3, 4))
    assert tuple(then) == real and np.allclose(now - then, change)
    leads = re.findall(r"([+−]?\d+\.\d) \((\d)", page.locator("#outcome-lead").inner_text())
    for (lead, place), scores in zip(leads, (then, now), strict=True):
        assert float(lead.replace("−", "-")) == pytest.approx(scores[0] - max(scores[1:]))
        assert int(place) == 1 + sum(scores > scores[0])
    assert (page.locator("#outcome-title").inner_text() == "The same scores") == (not change.any())


def test_sinking_a_call_in_practice_shows_though_your_score_is_the_same(visit):
    hands = ["QT8.A9762.A62.T7", "KJ9.Q8.94.KQJ965", "752.3.KQT873.842", "A643.KJT54.J5.A3"]
    record = played(56, "rounds=1", hands=hands)  # you trump the 12th trick, and must give Maya the last
    page = visit(save=save_of(record))
    button(page, "Review").click()
    entry = page.locator("#mistakes li", has_text="Trick 12")
    expect(entry).to_contain_text(re.compile(r"makes (his|her) call in 0% of playouts; after .*, in 100%"))
    expect(page.locator("#review-verdict")).to_contain_text("that counts your chance of winning the match")
    better = entry.locator(".moves .better b").inner_text()
    entry.get_by_text("Try again").click()
    next_duty(page)
    tap(page, card(page, better))
    click_through(page)
    check_the_outcome(page, replayed(record).history[0].points)
    expect(page.locator("#outcome tbody tr:last-child td").first).to_have_text("0.0")
    expect(page.locator("#outcome-title")).to_contain_text("You rise from")


def test_practice_leaves_the_match_alone(visit):
    record = blundered("standard", 59)  # you are about to call in the second round
    page = visit(save=save_of(record, "easy"))
    next_duty(page)
    before = stored(page)
    button(page, "Scores").click()
    button(page, "Review").click()
    entry = page.locator("#mistakes li", has_text="Trick").last
    entry.wait_for()
    hand = labels(entry.locator(".held .card"))
    entry.get_by_text("Try again").click()
    for way_on in ("Once more", "Done"):
        assert next_duty(page) == "hand" and labels(page.locator("#hand button")) == hand
        expect(page.locator("#round")).to_have_text("Practice")
        click_through(page)
        check_the_outcome(page, replayed(record).history[0].points)
        button(page, way_on).click()

    button(page, "Try the whole round again").click()
    assert next_duty(page) == "call"
    button(page, "Leave practice").click()
    page.locator("#review").get_by_label("Close").click()
    assert next_duty(page) == "call" and stored(page) == before and stored(page, HISTORY) is None
    expect(page.locator("#round")).to_have_text("Round 2 of 5")
