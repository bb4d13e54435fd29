"""The options view, and the critic's state."""

import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from playing import ALL_VERSION_1_RULES, VARIED, game_after, positions, random_actions, same

from callbreak_env import BatchEnv, Game, IllegalActionError, OptionsBot, View, as_options, evaluate
from callbreak_env.envs import spaces
from callbreak_env.game.views import Views
from callbreak_env.observations import OBSERVATION_FIELDS, OPTION_FIELDS, POSITION_FIELDS, STATE_FIELDS
from callbreak_env.observations import option_fields as fields
from callbreak_env.policy.encoders import ENCODERS

FROZEN = Path(__file__).parents[1] / "fixtures" / "options_v0.npz"


def views_over_two_matches():
    games = (game for rules in ("stars,rounds=2", VARIED[2]) for game in positions(Game(rules, seed=5)))
    views = [as_options(game.observe(game.turn or 0))[0] for game in games][::3]
    return {key: np.stack([view[key] for view in views]) for key in views[0]}


def test_the_view_is_frozen():
    stored = np.load(FROZEN)
    for key, rows in views_over_two_matches().items():
        np.testing.assert_allclose(rows, stored[key], atol=1e-6, err_msg=key)


def test_the_fields_keep_their_names_and_places():
    groups = "POSITION_LAYOUT", "SUIT_FIELDS", "HOLDER_FIELDS", "SEAT_FIELDS", "OPTION_LAYOUT"
    layout = [[(field.name, field.size) for field in getattr(fields, group)] for group in groups]
    assert zlib.crc32(repr(layout).encode()) == 1916661329


@pytest.mark.parametrize("rules", VARIED)
def test_nothing_hidden_changes_it_and_it_follows_from_the_observation(rules):
    space = spaces.observation_space("options")
    for step, game in enumerate(positions(Game(rules, seed=1))):
        for seat in {game.turn or 0, step % 4}:
            seen = view, actions = game.observe_options(seat)
            assert view in space
            assert same(seen, as_options(game.observe(seat)))
            assert same(seen, game.redeal(seat, step).observe_options(seat))
            assert view["action_mask"].any() == (seat == game.turn)
            assert same(view["action_mask"], actions >= 0) and same(view["options"].any(axis=1), actions >= 0)


@pytest.mark.parametrize("rules", VARIED)
def test_every_legal_action_is_an_option_or_touches_one(rules):
    for game in positions(Game(rules, seed=2)):
        if game.over:
            break
        view, actions = game.view(game.turn), game.observe_options(game.turn)[1]
        live = sorted(
            {*view.hand, *view.unseen, *(card for seat, card in game.trick if seat == game.trick_winner)}
        )
        below = {high: low for low, high in pairwise(live) if low // 13 == high // 13}
        expected = [action for action in view.legal_actions if below.get(action) not in view.legal_actions]
        assert actions[actions >= 0].tolist() == expected


def test_the_extremes_stay_inside_the_space():
    space, hands = spaces.observation_space("options"), np.arange(52).reshape(4, 13)
    game = Game("rounds=3,big_call_score=26", hands=[hands] * 3, seed=0)
    while not game.over:
        assert all(game.observe_options(seat)[0] in space for seat in range(4))
        game.step(game.legal_actions()[-1])


def test_our_networks_read_its_position_and_its_cards():
    env, rng = BatchEnv(40, "tournament,rounds=2"), np.random.default_rng(0)
    now = env.reset(seed=0)
    for _ in range(112):
        (view, actions), inputs = as_options(now.obs), ENCODERS[1].encode(Views.from_observation(now.obs))
        assert same((view["position"], actions), inputs[:2])
        assert same(view["options"].reshape(40 * 13, -1)[inputs.slots, :48], inputs.moves)
        now = env.step(random_actions(now.obs, rng))


def test_calls_are_options_priced_by_the_tables_scoring():
    game = Game(f"{ALL_VERSION_1_RULES},max_call=9", seed=0)
    view, actions = as_options(game.observe(game.turn))
    assert actions.tolist() == [*range(53, 61), *[-1] * 5]
    assert (8 * view["options"][:8, OPTION_FIELDS["points"]]).ravel().tolist() == [2, 3, 4, 5, 6, 7, 16, 16]
    rules = [
        view["position"][POSITION_FIELDS[name]].tolist() for name in ("switches", "redeal", "big_call_score")
    ]
    assert rules == [[1, 1, 1, 0], [1, 1], [1]]


def test_an_options_bot_is_an_ordinary_bot():
    first, obs = OptionsBot(lambda view: view["action_mask"].argmax(axis=1)), game_after(9).observe
    lowest = evaluate(lambda obs: obs["action_mask"].argmax(), matches=8)
    assert evaluate(first, matches=8).margin == lowest.margin
    turn = game_after(9).turn
    assert type(first.act(obs(turn))) is int
    for choice in (12, 13, -1):
        with pytest.raises(IllegalActionError, match=f"there is no option {choice}: give .* one of 0"):
            OptionsBot(lambda view, choice=choice: [choice]).act(obs(turn))
    with pytest.raises(IllegalActionError, match="it gets a batch, even of one"):
        OptionsBot(lambda view: 0).act(obs(turn))
    with pytest.raises(ValueError, match="this is the options view"):
        first.act(as_options(obs(turn))[0])


@pytest.mark.parametrize("rules", VARIED)
def test_the_state_shows_every_hand_and_call(rules):
    env, game, rng = BatchEnv(1, rules), Game(rules, seed=3), np.random.default_rng(0)
    now = env.reset(seed=3)
    for _ in range(70):
        (state,), step = env.state(), 1 if game.rules.direction == "clockwise" else -1
        seats = [(game.turn + step * place) % 4 for place in range(4)]
        hands = np.concatenate([state[STATE_FIELDS["hand"]], state[STATE_FIELDS["other_hands"]]]).reshape(
            4, 52
        )
        assert state in env.state_space and state[STATE_FIELDS["seat"]].argmax() == game.turn
        assert [tuple(hand.nonzero()[0]) for hand in hands] == [game.hands[seat] for seat in seats]
        assert (4 * state[STATE_FIELDS["calls"]]).tolist() == [game.calls[seat] or 0 for seat in seats]
        assert same(state[STATE_FIELDS["played"]], now.obs["observation"][0, OBSERVATION_FIELDS["played"]])
        now = env.step(actions := random_actions(now.obs, rng))
        game.step(actions[0])


def test_version_1_only_adds_columns():
    old, new = (Game("stars", seed=0, observation_version=version).observe(0) for version in (0, 1))
    assert same(new["observation"], np.pad(old["observation"], (0, 16)))
    assert View.from_observation(new) == View.from_observation(old)
    assert same(View.from_observation(new).observation(), new)
