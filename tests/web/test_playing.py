"""Matches in a real browser."""

import json
import re

import pytest
from browsing import (
    HURRY,
    INSTALLED,
    after_mayas_lead,
    button,
    card,
    click_through,
    downloaded,
    labels,
    next_duty,
    played,
    replayed,
    save_of,
    saved_match,
    tap,
    unfold,
    words,
)
from playing import ALL_VERSION_1_RULES, long_in_spades
from playwright.sync_api import expect

from callbreak_env import Rules, make_bot
from callbreak_env.coach.advice import advice_at
from callbreak_env.records import read_records

NAMES = ("You", "Pasang", "Kiran", "Maya")


def check_the_sheet(page, record):
    """The final sheet says what Python makes of the same match."""
    game = replayed(record)
    assert game.over
    shown = page.locator("#sheet td b").all_inner_texts()
    scores = [points for round_ in game.history for points in round_.points]
    assert [float(text.replace("−", "-")) for text in shown] == [*scores, *game.totals]
    title = page.locator("#sheet-title").inner_text()
    assert [name in title for name in NAMES] == [seat in game.winners for seat in range(4)]
    steps = dict(step.split() for step in page.locator(".podium li").all_inner_texts())
    places = [sum(other > total for other in game.totals) for total in game.totals]
    assert [steps[name] for name in NAMES] == [("1st", "2nd", "3rd", "4th")[place] for place in places]
    assert list(steps.values()) == sorted(steps.values())


@pytest.mark.parametrize(("size", "level", "rounds"), [("phone", "hard", 5), ("sideways", "normal", 2)])
def test_a_whole_match_by_clicking(visit, size, level, rounds):
    page = visit(size, save_of(None, rules={"rounds": rounds}))
    page.get_by_role("radio", name=level).check()
    button(page, "New match").click()
    click_through(page)
    [record] = read_records(downloaded(page, button(page, "Download")).path())
    assert len(record.deals) == rounds and record.players[1] == f"Pasang ({level})"
    check_the_sheet(page, saved_match(page))

    game, bots, unlike = record.game(0), {s: make_bot(f"{level}:{NAMES[s]}") for s in (1, 2, 3)}, 0
    for action in record.moves:
        unlike += game.turn != 0 and bots[game.turn].act(game.observe(game.turn, history=True)) != action
        game.step(action)
    assert unlike <= (level == "hard"), "the opponents are not Python's bots"  # rounding may tip one near-tie

    button(page, "Play again").click()
    assert next_duty(page) == "call" and len(saved_match(page)["deals"]) == 1


def test_a_whole_match_with_the_server_stopped(visit, host):
    page = visit(save=save_of(None, rules="rounds=2"), worker=True)
    page.wait_for_function(INSTALLED)
    host.stop()
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.close()
    page = page.context.new_page()
    page.goto(host.url + "index.html?from=home-screen")
    button(page, "New match").click()
    click_through(page)
    check_the_sheet(page, saved_match(page))
    expect(page.locator("#notices")).to_be_empty()


def test_a_whole_match_by_keyboard(visit):
    page = visit("desktop", save_of(None, rules="rounds=2"))
    for key in ("Tab", "ArrowLeft", "ArrowLeft", "Tab", "Enter"):  # easy, New match
        page.keyboard.press(key)
    while (duty := next_duty(page)) != "done":
        for key in {"call": ["3", "ArrowLeft"], "hand": ["ArrowRight", "ArrowLeft"], "sheet": []}[duty]:
            page.keyboard.press(key)
        page.keyboard.press("Enter")
    record = saved_match(page)
    check_the_sheet(page, record)
    assert record["players"][1] == "Pasang (easy)"
    assert [round_.calls[0] for round_ in replayed(record).history] == [2] * 2


def test_a_reload_resumes_at_the_same_card(visit):
    page = visit(save=save_of(after_mayas_lead("9H")))
    next_duty(page)
    tap(page, card(page, "4 of hearts"))
    while next_duty(page) and not page.locator("#trick .card").count():
        tap(page, page.locator("#hand .playable").first)
    before, table = saved_match(page), page.locator("#game .felt, #hand").all_inner_texts()
    assert len(before["actions"][0]) > 12 and len(before["actions"][0]) % 4
    page.reload()
    assert next_duty(page) == "hand"
    assert saved_match(page) == before and page.locator("#game .felt, #hand").all_inner_texts() == table


def test_a_house_rule_from_the_settings_is_enforced(visit):
    page = visit()
    button(page, "Settings").click()
    names = page.locator("#house-rules label [name]").evaluate_all("all => all.map((c) => c.name)")
    assert sorted(names) == sorted(vars(Rules()))
    page.get_by_label("Preset").select_option("tournament")
    unfold(page, "Playing")
    page.get_by_label("Must trump").check()
    unfold(page, "The match")
    page.get_by_label("Direction").select_option("anticlockwise")
    button(page, "Start a new match").click()
    assert next_duty(page) == "call"
    expect(page.locator("#calls input")).to_have_count(8)
    assert saved_match(page)["rules"] == played(0, "tournament,must_trump,direction=anticlockwise")["rules"]

    while not page.locator("#prompt", has_text="House rule").count():
        duty = next_duty(page)
        if duty == "call":
            page.keyboard.type("2\n")
        elif duty == "hand":
            game = replayed(before := saved_match(page))
            raised = labels(page.locator("#hand .playable"))
            assert sorted(raised) == sorted(map(words, game.legal_actions()))
            unforced = replayed(before | {"rules": "direction=anticlockwise"}).legal_actions()
            tap(page, card(page, words(min(set(unforced) - set(game.legal_actions()) or unforced))))
        else:
            page.locator("#next").click()
    assert saved_match(page) == before


def test_the_version_1_rules_are_set_saved_and_played(visit):
    page = visit()
    button(page, "Settings").click()
    unfold(page, "Calling")
    page.get_by_label("Lowest call").select_option("2")
    expect(page.get_by_label("Highest call").locator("option:disabled")).to_have_text(["1"])
    unfold(page, "Playing")
    page.get_by_label("Trump to win").check()
    page.get_by_label("No spade opening").check()
    unfold(page, "Scoring")
    page.get_by_label("An extra trick").select_option("nothing")
    page.get_by_label("A call of 8 or more").select_option("16")
    unfold(page, "The match")
    page.get_by_label("Deal again").select_option("either")
    page.get_by_label("Rounds").select_option("1")
    page.reload()
    button(page, "Settings").click()
    expect(page.locator("summary").nth(1)).to_contain_text("Lowest call: 2")
    button(page, "Start a new match").click()
    assert next_duty(page) == "call"
    expect(page.locator("#calls b")).to_have_text([str(call) for call in range(2, 14)])
    expect(page.locator("#prompt")).to_contain_text("A call of 8 or more scores 16 if made.")
    click_through(page)
    assert saved_match(page)["rules"] == played(0, f"{ALL_VERSION_1_RULES},rounds=1")["rules"]
    check_the_sheet(page, saved_match(page))
    expect(page.locator("#sheet .aside")).to_contain_text("An extra trick scores: nothing")


def test_a_deal_that_redeal_throws_in_is_never_shown(visit):
    first_shuffle_by_suit = """document.addEventListener("click", () => {
        const fair = crypto.getRandomValues;
        crypto.getRandomValues = (keys) => ((crypto.getRandomValues = fair), keys.map((_, n) => n));
    }, true)"""
    for redeal, by_suit in (("never", True), ("no_spade", False)):
        save = json.loads(save_of(played(0, f"redeal={redeal}"))) | {"match": None}
        page = visit(save=json.dumps(save), script=first_shuffle_by_suit)
        button(page, "New match").click()
        assert (replayed(saved_match(page)).hands[0] == tuple(range(13))) == by_suit


def test_the_coach_and_the_keys_keep_to_the_tables_calls(visit):
    record = played(0, ALL_VERSION_1_RULES, hands=long_in_spades(1))
    page, advice = visit(save=save_of(record)), advice_at(replayed(record).mover_view(), make_bot("coach"))
    next_duty(page)
    page.keyboard.press("1")
    expect(button(page, "Choose your call")).to_be_disabled()
    page.keyboard.press("4")
    expect(button(page, "Call 4")).to_be_enabled()
    button(page, "Hint").click()
    expect(page.locator("#calls .hinted b")).to_have_text(str(advice.action))
    shown = [int(re.search(r"\d+", text)[0]) for text in page.locator("#calls small").all_inner_texts()]
    assert shown == pytest.approx([100 * sum(advice.forecast[call:]) for call in range(2, 14)], abs=1.01)
    button(page, f"Call {advice.action}").click()

    expect(page.locator("#prompt")).to_have_text("Your turn: lead any card but a spade.")
    tap(page, card(page, words(max(long_in_spades(1)[0]))))
    expect(page.locator("#prompt")).to_have_text("House rule: the first trick may not be led with a spade.")
    assert saved_match(page)["actions"][0][::4] == [advice.action]


@pytest.mark.parametrize(
    ("rules", "lead", "tapped", "reason"),
    [
        ("standard", "9H", "2 of spades", "You must follow suit: play hearts."),
        ("must_beat", "9H", "4 of hearts", "House rule: you must beat the 9 of hearts."),
        ("must_win", "9D", "3 of clubs", "House rule: you must beat the 9 of diamonds."),
        ("trump_to_win", "9D", "3 of clubs", "House rule: you must beat the 9 of diamonds."),
        ("must_trump", "9D", "3 of clubs", "House rule: with no diamonds, you must play a spade."),
    ],
)
def test_a_forbidden_card_says_why(visit, rules, lead, tapped, reason):
    record = after_mayas_lead(lead, rules)
    page = visit(save=save_of(record))
    next_duty(page)
    tap(page, card(page, tapped))
    expect(page.locator("#prompt")).to_have_text(reason)
    assert saved_match(page) == record


def test_hidden_calls_stay_hidden_until_all_have_called(visit):
    record = played(59, "hidden_calls")  # you call last in the second round
    page = visit(save=save_of(record))
    next_duty(page)
    expect(page.get_by_role("img", name="call hidden")).to_have_count(3)
    page.keyboard.press("s")
    expect(page.locator("#sheet tbody tr:nth-child(2) td")).to_have_text(["–", "?", "?", "?"])
    page.keyboard.press("Escape")
    page.keyboard.type("2\n")
    next_duty(page)
    expect(page.locator("#seat-2 .tally")).to_have_text(f"0/{record['actions'][1][1]}")


def test_the_last_trick_is_shown_on_demand(visit):
    page = visit(save=save_of(after_mayas_lead("9H")))
    button(page, "Last trick").click()
    cards = labels(page.locator("#last .card"))
    assert cards == ["2 of clubs", "10 of clubs", "jack of clubs", "ace of clubs"]
    expect(page.locator("#last")).to_contain_text("You led. Maya took it.")


def tie(rules):
    """A finished round in which you and Kiran tie for first."""
    for seed in range(500):
        record = played(56, "rounds=1", seed)
        if replayed(record).winners == (0, 2):
            return record | {"rules": rules}
    raise AssertionError("no such deal")


def test_a_tie_is_shared_or_played_off(visit):
    page = visit(save=save_of(tie({"rounds": 1, "score_scale": 10})))
    next_duty(page)
    expect(page.locator("#sheet-title")).to_have_text("You and Kiran share first place")
    check_the_sheet(page, saved_match(page))
    page = visit(save=save_of(tie({"rounds": 1, "tiebreak": "extra_round"})))
    button(page, "Extra round").click()
    expect(page.locator("#round")).to_have_text("Extra round 1")


def test_the_sheet_shows_the_round_so_far(visit):
    record = played(56 + 27, seed=3)
    while replayed(record).turn:
        record = played(sum(map(len, record["actions"])) + 1, seed=3)
    page, view = visit(save=save_of(record)), replayed(record).view(0)
    button(page, "Scores").click()
    cells = page.locator("#sheet tbody tr:nth-child(2) td").all_inner_texts()
    assert [cell.split()[0] for cell in cells] == [
        f"{w}/{c}" for w, c in zip(view.won, view.calls, strict=True)
    ]


COUNT_TONES = """{
    const start = OscillatorNode.prototype.start;
    window.tones = 0;
    OscillatorNode.prototype.start = function (when) { window.tones += 1; start.call(this, when) };
}"""


@pytest.mark.parametrize("chosen", [False, True])
def test_sounds_and_forced_cards_are_a_choice(visit, chosen):
    record = next(r for r in (played(52, "rounds=1", seed) for seed in range(50)) if replayed(r).turn == 0)
    page = visit(save=save_of(record), script=HURRY + COUNT_TONES)
    next_duty(page)
    if chosen:
        button(page, "Menu").click()
        button(page, "Settings").click()
        page.get_by_label("Sounds").check()
        page.get_by_label("Play a forced card").check()
        page.reload()
    else:
        tap(page, page.locator("#hand .playable"))
    assert next_duty(page) == "done"
    assert (page.evaluate("() => tones") > 4) if chosen else not page.evaluate("() => tones")


def test_only_a_forced_card_plays_itself(visit):
    page = visit(save=save_of(after_mayas_lead("9H", "must_beat"), "easy", autoplay=True))
    assert next_duty(page) == "hand" and page.locator("#hand .playable").count() > 1
    assert saved_match(page)["actions"][0][9] == "KH"


def test_a_win_is_celebrated_once(visit):
    seed = next(seed for seed in range(50) if replayed(played(56, "rounds=1", seed)).winners == (0,))
    page = visit(save=save_of(played(55, "rounds=1", seed), autoplay=True))
    expect(page.locator("#sheet-title")).to_have_text("You win!")
    assert page.locator("#confetti i").count()
    page.reload()
    assert next_duty(page) == "done" and not page.locator("#confetti i").count()
