"""The OpenSpiel game plays by our rules and hides what it should, and ISMCTS plays as a bot."""

import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from playing import game_after

from callbreak_env import BatchEnv, IllegalActionError, Rules, make_bot

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import rl_environment  # noqa: E402

from callbreak_env.integrations.openspiel import NAME, ISMCTSBot, load_game  # noqa: E402

RULES = ["rounds=2", "stars,rounds=2,must_trump", "tournament,rounds=2,hidden_calls,direction=anticlockwise"]


def states(game, seed=0):
    rng, state = random.Random(seed), game.new_initial_state()
    while not state.is_terminal():
        yield state
        state.apply_action(rng.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize(
    "settings", ["", ",reward=margin,hidden_calls=True", ",reward=win,tiebreak=extra_round"]
)
def test_openspiels_own_checks(settings):
    pyspiel.random_sim_test(
        pyspiel.load_game(f"{NAME}(rounds=1{settings})"), 1, serialize=True, verbose=False
    )


@pytest.mark.parametrize(("rules", "reward"), list(zip(RULES, ["score", "margin", "win"], strict=True)))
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
            assert [chance for _, chance in state.chance_outcomes()] == [1 / left] * left
            state.apply_action(card)
        plain.deal(np.reshape(part[:52], (4, 13)).tolist())
        for action in part[52:]:
            assert (state.current_player(), state.legal_actions()) == (plain.turn, plain.legal_actions())
            assert np.array_equal(state.observation_tensor(1), plain.observation(1))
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


def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples" / "openspiel_ismcts.py"
    command = [sys.executable, example, "--simulations", "2", "--matches", "4"]
    assert "Margin a round" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
