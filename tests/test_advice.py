import itertools
import subprocess
import sys

import numpy as np
import pytest
from playing import ALL_VERSION_1_RULES
from serving import positions

from callbreak_env import IllegalActionError, Rules, make_bot
from callbreak_env.bots.built_in import SearchBot
from callbreak_env.bots.expert import ExpertBot
from callbreak_env.bots.lookup import LEVELS, hard_policy, with_personality
from callbreak_env.cards import CALL_ZERO, CARDS, card_name, parse_card
from callbreak_env.coach.advice import advise
from callbreak_env.game.positions import read_position
from callbreak_env.game.views import Views
from callbreak_env.search.judgement import natural_cards, unseeded_deals

HAND = "KS 7S 3S QH 9H 4H JC 8C AD TD 6D 2D"
POSITION = {"hand": HAND, "seat": 2, "calls": [2, 4, 2, 3], "played": "5C AC 2C 7C TH"}
RULES = [
    "tournament",
    "stars,hidden_calls,direction=anticlockwise,rounds=2",
    "must_trump,score_scale=10,rounds=3,tiebreak=extra_round",
    f"{ALL_VERSION_1_RULES},rounds=2",
]


def described(game):
    hidden = game.rules.hidden_calls and game.calling
    return {
        "hand": [card_name(card) for card in game.hands[game.turn]],
        "seat": game.turn,
        "opener": game.opener,
        "calls": [None] * 4 if hidden else game.calls,
        "played": [card_name(card) for trick in (*game.tricks, game.trick) for _, card in trick],
        "totals": game.totals,
        "round": game.round + 1,
        "rules": game.rules,
    }


def plain(action):
    return card_name(action) if action < CARDS else action - CALL_ZERO


@pytest.mark.parametrize("rules", RULES)
def test_a_described_position_gives_the_seats_own_observation(rules):
    for seed in range(5):
        for game in positions(rules, seed):
            seen = read_position(**described(game)).observe()
            for key, expected in game.observe(game.turn).items():
                assert np.array_equal(seen[key][0], expected)


@pytest.mark.parametrize("spec", ["hard", "hard:kiran", "normal"])
def test_advice_is_the_bots_move_with_sound_numbers(spec):
    bot = make_bot(spec)
    for game in positions(RULES[1], 1):
        advice = advise(**described(game), bot=spec)
        assert advice.action == plain(bot.act(game.observe(game.turn)))
        assert advice.legal == tuple(map(plain, game.legal_actions()))
        assert advice.probabilities[advice.legal.index(advice.action)] == max(advice.probabilities)
        assert sum(advice.probabilities) == pytest.approx(1, abs=1e-4)
        won, left = game.won[game.turn], 13 - sum(game.won)
        assert sum(advice.forecast[won : won + left + 1]) == pytest.approx(1, abs=1e-4)
        assert won <= advice.expected_tricks <= won + left


@pytest.mark.parametrize(
    "spec",
    [*(level for level in LEVELS if level != "expert"), pytest.param("expert", marks=pytest.mark.slow)],
)
def test_one_position_gets_one_answer(spec):
    kept = make_bot(spec, seed=0)
    for game in itertools.islice(positions("rounds=1", 2), 0, 48, 4):
        position = described(game)
        assert len({advise(**position, bot=bot) for bot in (spec, spec, kept, kept)}) == 1


@pytest.mark.parametrize("make", [SearchBot, lambda deals: ExpertBot(hard_policy(), deals=deals)])
def test_searches_that_are_given_no_seed_agree(make):
    for game in itertools.islice(positions("rounds=1", 2), 0, 48, 2):
        assert advise(**described(game), bot=make(deals=2)) == advise(**described(game), bot=make(deals=2))


def test_a_bot_that_samples_advises_its_likeliest_move():
    sampling = make_bot("hard", temperature=100)
    assert all(advise(**POSITION, bot=sampling) == advise(**POSITION) for _ in range(10))


def test_a_hand_alone_is_enough_for_the_first_call():
    assert advise(HAND + " 2C", rules=Rules(max_call=5)).legal == (1, 2, 3, 4, 5)


def test_cards_are_read_as_people_type_them():
    typed = {
        **POSITION,
        "hand": "k♠, 7s,3S  ♥Q 9h 4h jc 8c ad 10d 6d 2d\n",
        "played": ["5c", "ac", "2c", "7c", "10H"],
    }
    assert advise(**typed) == advise(**POSITION)


def test_the_rules_decide_what_is_legal():
    assert advise(**POSITION).legal == ("4H", "9H", "QH")
    assert advise(**POSITION, rules="tournament").legal == ("QH",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hand": HAND.replace("KS", "7S")}, "7S appears twice"),
        ({"hand": HAND.replace("KS", "AC")}, "AC appears twice"),
        ({"hand": HAND + " AS"}, "has 13 cards, but seat 2 has played 1 and so holds 12"),
        ({"hand": HAND.replace("KS", "1S")}, "'1S' is not a card"),
        ({"hand": None}, "hand must list cards"),
        ({"seat": 3}, "not the turn of seat 3: seat 2 moves next"),
        ({"seat": 4}, "seat must be a whole number from 0 to 3"),
        ({"calls": [2, 4, None, 3]}, "seat 2 has not called"),
        ({"calls": [2, 4, 2]}, "calls must list four values"),
        ({"calls": [2, 4, 14, 3]}, "a call must be a whole number from 1 to 13"),
        ({"calls": [2, None, None, 3], "played": ""}, "seat 3 has called before seat 1"),
        ({"calls": [2, None, None, None], "played": ""}, "not the turn of seat 2: seat 1 moves next"),
        ({"played": "5C AC 2H 7C TH"}, "seat 2 did not follow clubs while holding 8C"),
        ({"played": "5C 2S 2C 7C TC"}, "seat 1 did not follow clubs while holding TC"),
        ({"played": "2H 3C 4C 5C", "opener": 2}, "unseen cards do not fit"),
        ({"played": list(range(52)), "hand": ""}, "the round is over"),
        ({"totals": [0, 0, float("nan"), 0]}, "a total must be a number"),
        ({"totals": [0, 0, "3", 0]}, "a total must be a number"),
        ({"round": 6}, "round must be a whole number from 1 to 5"),
        ({"rules": "turnament"}, "Did you mean 'tournament'"),
    ],
)
def test_an_impossible_position_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        advise(**POSITION | change)


def test_a_users_bot_is_asked_and_checked():
    assert advise(**POSITION, bot=lambda obs: obs["action_mask"].argmax()).probabilities == (1, 0, 0)
    with pytest.raises(IllegalActionError, match="the bot made an illegal move: 2C is not legal"):
        advise(**POSITION, bot=lambda obs: 0)


@pytest.mark.parametrize("scale", [1, 10])
def test_a_low_call_on_all_the_spades_costs_nine_tenths_a_trick(scale):
    spades, rules = range(39, 52), Rules(score_scale=scale)
    advice = advise(spades, rules=rules, bot=lambda obs: CALL_ZERO + 12, costs=True)
    assert advice.action == 12  # costs are against the coach's move, whichever bot advises
    assert advice.costs == pytest.approx([scale * 0.9 * (13 - call) for call in range(1, 14)])
    assert advise(spades, rules=rules).costs is None


def test_a_cost_counts_the_others_points_and_touching_cards_cost_alike():
    """Seat 0 is last to a trick that seat 3 is winning, and only seat 1 can hold the last two spades. So
    the ace of hearts makes one call of 1, and sets another: 2 points, and a third of 2 more."""
    tricks = [f"{rank}S {rank}C {rank}D {rank}H" for rank in "6789TJQ"]
    played = " ".join(["5S 4S 5D 5H", *tricks, "2S 2C 2D KC", "3S 3C 3D KD", "4H 4C KH"])
    position = {"opener": 1, "calls": [1, 10, 1, 1], "played": played}
    advice = advise("2H 3H AH", **position, bot="coach", costs=True)
    assert (advice.action, advice.legal, advice.costs) == ("AH", ("2H", "3H", "AH"), (2.67, 2.67, 0))


ENDING = {
    "hand": "KD AS",
    "seat": 2,
    "opener": 1,
    "calls": [2, 3, 2, 2],
    "played": "4S 2S 9S JS 8C 2C 9C JC 8D 9D JD QD 3C AC 6C KC 4C TC 5S 7S 6D 3S 2D 4D 5C QC 6S TS TD QS 3D "
    "5D 7C 2H 3H 8H 6H QH AH 9H JH 4H KH 5H 7H 8S 7D",
}


def test_the_coach_sinks_a_call_that_hard_lets_be():
    usual, coached = advise(**ENDING, costs=True), advise(**ENDING, bot="coach", costs=True)
    assert (usual.action, coached.action) == ("KD", "AS")
    assert usual.costs == coached.costs and usual.costs[0] > 0 == usual.costs[1]
    assert usual.probabilities == coached.probabilities


def test_only_in_the_last_round_does_a_cost_depend_on_the_match():
    def cost(round, totals):
        return advise(**ENDING, round=round, totals=totals, costs=True).costs[0]

    far_ahead, level = [0, 0, 40, 0], [0, 0, 0, 0]
    assert cost(4, far_ahead) == cost(4, level) == pytest.approx(cost(5, far_ahead) / 0.3, abs=0.03)


def test_the_coachs_move_costs_nothing_in_a_batch_or_alone():
    games = [game.clone() for game in itertools.islice(positions("rounds=2", 3), 0, None, 3)]
    obs = [game.observe(game.turn, history=True) for game in games]
    coach = make_bot("coach").against("normal")
    moves = coach.decide(
        Views.from_observation({key: np.array([each[key] for each in obs]) for key in obs[0]})
    )
    for game, move in zip(games, moves.tolist(), strict=True):
        advice = advise(**described(game), earlier=game.history, bot="coach", opponents="normal", costs=True)
        assert advice.action == plain(move) and advice.costs[advice.legal.index(advice.action)] == 0


def test_an_unknown_level_of_opponents_is_refused():
    with pytest.raises(ValueError, match=r"opponents.*'expert'.*easy, normal"):
        advise(**POSITION, opponents="expert")


@pytest.mark.parametrize(
    ("played", "card", "natural"),
    [
        ("KH", "QH", "4H"),
        ("8H", "QH", "QH"),
        ("8H 2H 3H", "QH", "9H"),
        ("8H 2H 3H", "4H", "4H"),
        ("", "QH", "QH"),
    ],
)
def test_the_natural_card_is_the_lowest_that_does_the_same_to_the_trick(played, card, natural):
    view = read_position(HAND + " 2C", len(played.split()), 0, [3] * 4, played, [0] * 4, 1, None)
    assert natural_cards(view.state, np.array([parse_card(card)])) == parse_card(natural)


def test_the_deals_behind_costs_fit_the_play_and_the_calls():
    def deals(calls):
        view = read_position(HAND, 2, 0, calls, "5C AC 2C 7D TH", [0] * 4, 1, "must_beat")
        return unseeded_deals(view.state, 300)["hand"]

    low, high = deals([2, 2, 2, 2]), deals([2, 2, 2, 6])
    assert (np.bitwise_count(low) == [12, 11, 12, 12]).all()
    assert (np.bitwise_count(np.bitwise_or.reduce(low, axis=1)) == 47).all()
    assert not (low[:, 3] & 0x1FFF).any()  # seat 3 did not follow clubs
    assert np.bitwise_count(high[:, 3] >> 39).mean() > np.bitwise_count(low[:, 3] >> 39).mean() + 1


def test_a_personality_replaces_the_one_in_a_spec():
    specs = ["hard", "expert:Kiran", "runs/first", "http://127.0.0.1:7000"]
    styled = ["hard:maya", "expert:maya", "runs/first:maya", "http://127.0.0.1:7000"]
    assert [with_personality(spec, "maya") for spec in specs] == styled


def test_advice_and_outside_bots_need_no_extra():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['fastapi', 'pydantic', 'httpx', 'torch']));"
        "import callbreak_env.bots.remote.client; from callbreak_env.coach.advice import advise;"
        f"print(advise(**{POSITION}, rules='tournament').action)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "QH\n"


def test_a_hand_that_would_have_been_dealt_again_is_refused():
    hearts = "2H 3H 4H 5H 6H 7H 8H 9H TH JH QH KH AH"
    assert advise(hearts, rules="redeal=no_face").action >= 1
    with pytest.raises(ValueError, match="gives seat 1 no spade, so redeal=no_spade would throw it in"):
        advise(hearts, seat=1, opener=1, rules="redeal=no_spade")


class Watcher:
    history = True

    def act(self, obs):
        self.seen = obs
        return obs["action_mask"].argmax()


@pytest.mark.parametrize("rules", ["rounds=3", RULES[1], RULES[2]])
def test_the_earlier_rounds_reach_a_bot_that_reads_history(rules):
    bot = Watcher()
    for game in itertools.islice(positions(rules, 0), 0, None, 9):
        typed = [
            {
                "calls": each.calls,
                "played": " ".join(card_name(card) for trick in each.tricks for _, card in trick),
            }
            for each in game.history
        ]
        for given in ({"earlier": game.history}, {"earlier": typed, "totals": None, "round": None}):
            advise(**described(game) | given, bot=bot)
            np.testing.assert_equal(bot.seen, game.observe(game.turn, history=True))
    assert bot.seen["habits"].any()


def test_without_earlier_rounds_history_is_as_in_a_first_round():
    advise(**POSITION, totals=[3, 2.1, -4, 3], round=2, bot=(bot := Watcher()))
    assert not bot.seen["habits"].any() and (bot.seen["moves"][0] == -1).all()
    assert bot.seen["moves"][1, :9, 1].tolist() == [
        53,
        55,
        53,
        54,
        *map(parse_card, POSITION["played"].split()),
    ]


def test_earlier_rounds_that_do_not_fit_the_totals_are_refused():
    game = next(game for game in positions("standard", 0) if game.round)
    with pytest.raises(ValueError, match=r"earlier.*totals|totals.*earlier"):
        advise(**described(game) | {"totals": [0, 0, 0, 0], "earlier": game.history})
