"""The OpenSpiel game plays by our rules and hides what it should, and ISMCTS plays as a bot."""

import math
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from playing import ALL_VERSION_1_RULES, SUITS_DEAL, game_after, long_in_spades

from callbreak_env import BatchEnv, Game, IllegalActionError, Rules, make_bot
from callbreak_env.cards import card_name

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import rl_environment  # noqa: E402
from open_spiel.python.algorithms import generate_playthrough  # noqa: E402
from open_spiel.python.observation import make_observation  # noqa: E402

from callbreak_env.integrations.openspiel import NAME, ISMCTSBot, load_game  # noqa: E402

RULES = ["rounds=2", "stars,rounds=2,must_trump", "tournament,rounds=2,hidden_calls,direction=anticlockwise"]
RULES += [f"{ALL_VERSION_1_RULES},rounds=2,hidden_calls"]


def states(game, seed=0):
    rng, state = random.Random(seed), game.new_initial_state()
    while not state.is_terminal():
        yield state
        state.apply_action(rng.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize(
    "settings",
    [
        "",
        ",reward=margin,hidden_calls=True",
        ",reward=win,tiebreak=extra_round",
        ",min_call=2,trump_to_win=True,no_spade_opening=True,overtricks=nothing,big_call_score=16,redeal=either",
    ],
)
def test_openspiels_own_checks(settings):
    pyspiel.random_sim_test(
        pyspiel.load_game(f"{NAME}(rounds=1{settings})"), 1, serialize=True, verbose=False
    )


@pytest.mark.parametrize(
    ("rules", "reward"), list(zip(RULES, ["score", "margin", "win", "score"], strict=True))
)
def test_it_plays_as_the_reference_does(rules, reward):
    *_, end = states(load_game(rules, reward))
    game, (dealer, *history) = end.get_game(), end.history()
    state, plain, paid = (
        game.new_initial_state().child(dealer),
        reference.Match(game.rules, dealer),
        np.zeros(4),
    )
    for part in np.reshape(history, (2, 108)).tolist():
        for left, card in zip(range(52, 0, -1), part, strict=False):
            chances = [chance for _, chance in state.chance_outcomes()]
            assert chances == [1 / left] * left or game.rules.redeal != "never"
            state.apply_action(card)
        plain.deal(np.reshape(part[:52], (4, 13)).tolist())
        for action in part[52:]:
            assert (state.current_player(), state.legal_actions()) == (plain.turn, plain.legal_actions())
            assert np.array_equal(state.observation_tensor(1), plain.observation(1))
            assert state.information_state_tensor(1) == state.observation_tensor(1)
            paid += plain.step(action)[reward]
            state.apply_action(action)
    assert state.is_terminal()
    assert np.allclose(state.returns(), paid)


@pytest.mark.parametrize("rules", RULES)
def test_resampling_changes_only_what_the_seat_cannot_see(rules):
    rng, changed = random.Random(0), 0
    for step, state in enumerate(states(load_game(rules))):
        seat = step % 4
        twin = state.resample_from_infostate(seat, rng.random)
        assert (len(twin.history()), twin.current_player()) == (step, state.current_player())
        assert twin.information_state_string(seat) == state.information_state_string(seat)
        assert twin.observation_string(seat) == state.observation_string(seat)
        assert twin.observation_tensor(seat) == state.observation_tensor(seat)
        changed += twin.history() != state.history()
    assert changed > 180


def after(game, history):
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


@pytest.mark.parametrize(("redeal", "stated"), [("no_spade", 5.1), ("no_face", 1.5), ("either", 6.5)])
def test_under_redeal_every_deal_that_stands_is_as_likely_as_any_other(redeal, stated):
    game, shares = load_game(f"redeal={redeal}"), []
    for hands in (long_in_spades(0), long_in_spades(1)[::-1], Game(game.rules, seed=0).hands):
        state, chance = after(game, [0]), 1.0
        for card in np.ravel(hands).tolist():
            outcomes = dict(state.chance_outcomes())
            assert sum(outcomes.values()) == pytest.approx(1)
            chance *= outcomes[card]
            state.apply_action(card)
        shares.append(1 - 1 / (chance * math.factorial(52)))
    assert shares == pytest.approx([shares[0]] * 3)
    assert round(100 * shares[0], 1) == stated


def test_a_card_that_would_force_a_redeal_is_never_dealt():
    game = load_game("redeal=either")
    state = after(game, [0, *range(9), 13, 14, 15])
    assert state.chance_outcomes() == [(card, 1 / 4) for card in range(48, 52)]
    with pytest.raises(IllegalActionError, match="after 2S, redeal=either would throw the deal in"):
        state.apply_action(39)
    assert state.move_number() == 13
    assert after(game, [0, *range(39, 49)]).legal_actions() == list(range(39))  # a spade is left for each


def test_resampling_gives_only_deals_that_stand():
    game, rng = load_game("redeal=either"), random.Random(0)
    history = [0, *np.ravel(long_in_spades(0)).tolist()]
    for length in (14, 26, 27, 40, 52, 53):
        twins = [after(game, history[:length]).resample_from_infostate(0, rng.random) for _ in range(10)]
        for twin in twins:
            hands = [twin.history()[first : first + 13] for first in range(1, length - 12, 13)]
            assert hands[0] == history[1:14] and not reference.thrown_in(game.rules, hands)


@pytest.mark.parametrize(("reward", "most"), [("score", 260), ("margin", 390)])
def test_the_best_round_meets_the_bound_on_returns(reward, most):
    game = load_game("rounds=1,big_call_score=26,score_scale=10", reward)
    state = after(game, [0, *SUITS_DEAL.ravel().tolist(), 64, 64, 64, 64])
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[0])
    assert max(state.returns()) == game.max_utility() == most
    assert min(state.returns()) >= game.min_utility()


def test_a_game_string_loads_again_and_so_does_one_that_lacks_the_newer_rules():
    released = (
        f"{NAME}(direction=clockwise,hidden_calls=False,max_call=8,must_beat=False,must_trump=False,"
        "must_win=True,opener=after_dealer,reward=score,rounds=5,score_scale=1,tiebreak=shared)"
    )
    assert str(pyspiel.load_game(released)) == str(load_game("tournament"))
    assert pyspiel.load_game(released).observation_tensor_shape() == [328]
    game = pyspiel.load_game(str(load_game(ALL_VERSION_1_RULES)))
    assert (game.rules, game.observation_tensor_shape()) == (Game(ALL_VERSION_1_RULES).rules, [344])


def test_the_information_state_forgets_nothing():
    known = [
        state.information_state_string()
        for seed in range(3)
        for state in states(load_game(RULES[2]), seed)
        if state.is_player_node()
    ]
    assert len(set(known)) == 3 * 112


def test_hidden_calls_stay_out_of_the_information_state():
    state = next(state for state in states(load_game("hidden_calls")) if state.is_player_node())
    caller, low, high = state.current_player(), state.child(52), state.child(60)
    told = [low.information_state_string(seat) != high.information_state_string(seat) for seat in range(4)]
    assert told == [seat == caller for seat in range(4)]


def test_a_playthrough():
    text = generate_playthrough.playthrough(f"{NAME}(rounds=1)", None, seed=0)
    for line in ("InformationStateTensorSize() = 328", "PublicObservationString()", "IsTerminal() = True"):
        assert line in text


@pytest.mark.parametrize("recall", [False, True])
def test_public_and_private_observations_show_no_more_than_they_should(recall):
    game, rng, kinds = load_game(RULES[2]), random.Random(0), pyspiel.PrivateInfoType
    public, own, everything = (
        make_observation(game, pyspiel.IIGObservationType(shared, recall, private))
        for shared, private in ((True, kinds.NONE), (False, kinds.SINGLE_PLAYER), (True, kinds.ALL_PLAYERS))
    )
    for state in states(game):
        if state.move_number() in (0, 20, 55, 70, 130, 163, 180):
            twin = state.resample_from_infostate(0, rng.random)
            shown = [seen.string_from(state, 0) != seen.string_from(twin, 0) for seen in (public, own)]
            assert shown == [False, False] and public.string_from(state, 0) == public.string_from(state, 1)
            if state.match:
                assert everything.string_from(state, 0) != everything.string_from(twin, 0)
                assert card_name(state.match.hands[0][0]) in own.string_from(state, 0)


def test_games_and_states_pickle():
    game = load_game("stars,rounds=1", "margin")
    assert pickle.loads(pickle.dumps(game)).rules == Rules(rounds=1, must_beat=True, opener="before_dealer")
    state = next(state for state in states(game) if state.move_number() == 70)
    twin = pickle.loads(pickle.dumps(state))
    twin.apply_action(twin.legal_actions()[0])
    assert str(twin) == str(state.child(state.legal_actions()[0])) != str(state)


def test_an_illegal_action_changes_nothing():
    state = load_game().new_initial_state()
    for action in (0, *range(52)):
        state.apply_action(action)
        if state.move_number() in (2, 53):
            with pytest.raises(IllegalActionError):
                state.apply_action(0)
    assert state.history() == [0, *range(52)]


def test_rl_environment_runs_it():
    env = rl_environment.Environment(load_game("rounds=1", "margin"))
    now, steps = env.reset(), 0
    while not now.last():
        now = env.step([now.observations["legal_actions"][now.observations["current_player"]][0]])
        steps += 1
    assert (steps, sum(now.rewards)) == (56, pytest.approx(0))


@pytest.mark.parametrize("rules", RULES)
def test_ismcts_plays_legally_and_repeatably(rules):
    env, bot = BatchEnv(2, rules), ISMCTSBot(simulations=3)
    now = env.reset(seed=0)
    for _ in range(60):
        before, actions = now.obs, bot.act(now.obs)
        now = env.step(actions)
    assert bot.act({key: rows[1] for key, rows in before.items()}) == actions[1]


def test_ismcts_calls_high_with_every_spade():
    hands = np.arange(52).reshape(4, 13)[::-1]
    obs = BatchEnv(1).reset(seed=0, options={"hands": [hands], "dealer": 3}).obs
    assert make_bot("callbreak_env.integrations.openspiel:ISMCTSBot").act(obs).tolist() == [64]


def test_ismcts_refuses_a_seat_that_is_not_in_turn():
    game = game_after(9)
    with pytest.raises(ValueError, match="not in turn"):
        ISMCTSBot().act(game.observe((game.turn + 1) % 4))


@pytest.mark.slow
def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples" / "openspiel_ismcts.py"
    command = [sys.executable, example, "--simulations", "2", "--matches", "4"]
    assert "Margin a round" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_ismcts_plays_in_an_extra_round():
    env = BatchEnv(1, "tiebreak=extra_round")
    obs = env.reset(seed=0, options={"position": {"round": 6, "totals": [9, 9, 0, 0]}}).obs
    assert obs["action_mask"][0, ISMCTSBot(2).act(obs)[0]]
