"""The observation: frozen, documented, lossless, inside its space, and blind to hidden cards."""

import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import MIXED_DEAL, RULE_SETS, SUITS_DEAL, game_after, positions, same

from callbreak_env import BatchEnv, Game, View, make_bot
from callbreak_env.cards import action_name, card_names
from callbreak_env.envs.spaces import observation_space
from callbreak_env.observations.vector import AT, LAYOUTS, SIZE, bounds

LAYOUT, (LOW, HIGH) = LAYOUTS[0], bounds(0)
PLAYTHROUGH = Path(__file__).parents[1] / "fixtures" / "playthrough_v0.txt"
MANUAL = Path(__file__).parents[2] / "docs" / "environment.md"


def spelled_out(vector):
    for field, start in zip(LAYOUT, AT, strict=False):
        values = vector[start : start + field.size]
        yield f"    {field.name}:" + "".join(f" {n}={values[n]:.10g}" for n in np.flatnonzero(values))


def playthrough():
    """Every move with a checksum of all four observations, and some observations in full."""
    for rules, seed in [
        ("rounds=2", 0),
        ("stars,rounds=1,must_trump", 1),
        ("tournament,rounds=1,hidden_calls,direction=anticlockwise,tiebreak=extra_round", 2**70),
    ]:
        game, step = Game(rules, seed=seed), 0
        yield f"rules {rules}, seed {seed}, dealer {game.dealer}"
        while not game.over:
            if step % 56 == 0:
                yield from (f"  seat {seat}: {card_names(hand)}" for seat, hand in enumerate(game.hands))
            if step % 56 in (2, 38):
                yield from spelled_out(game.observe(game.turn)["observation"])
            seen = b"".join(array.tobytes() for seat in range(4) for array in game.observe(seat).values())
            legal = game.legal_actions()[: 4 if game.calling else None]
            action, step = legal[7 * step % len(legal)], step + 1
            yield f"  {zlib.crc32(seen):08x} seat {game.turn}: {action_name(action)}"
            game.step(action)
        yield f"  totals {game.totals}"
    env = BatchEnv(3)
    for seed in (0, None):
        now = env.reset(seed=seed)
        for row, vector in enumerate(now.obs["observation"]):
            hand = card_names(np.flatnonzero(vector[:52]))
            yield f"batch, seed {seed}, table {row}: seat {now.seat[row]} holds {hand}"


def test_observations_and_seeded_deals_are_frozen():
    """A change here breaks every trained policy and saved seed: it needs a new env version."""
    assert list(playthrough()) == PLAYTHROUGH.read_text().splitlines()


def manual_rows():
    for field, start in zip(LAYOUTS[1], AT, strict=False):
        yield f"| `{field.name}` | {start} | {field.size} | {field.low} to {field.high} | {field.meaning} |"


def test_the_manual_gives_the_layout():
    text = MANUAL.read_text(encoding="utf-8")
    rows = list(manual_rows())
    for version in (rows[: len(LAYOUT)], rows[len(LAYOUT) :]):
        assert "|\n" + "\n".join(version) + "\n\n" in text
    assert f"float32[{SIZE}]" in text


@pytest.mark.parametrize("rules", RULE_SETS, ids=str)
def test_every_observation_decodes_to_the_game(rules):
    space, way = observation_space(), 1 if rules.direction == "clockwise" else -1
    for step, game in enumerate(positions(Game(rules, seed=3))):
        viewer = step // 3 % 4
        obs, seats = game.observe(viewer), [(viewer + way * places) % 4 for places in range(4)]
        view = View.from_observation(obs)
        assert space.contains(obs)
        assert same(view.observation(), obs)
        assert view.hand == game.hands[viewer]
        assert [[(seats[seat], card) for seat, card in trick] for trick in (*view.tricks, view.trick)] == [
            list(trick) for trick in (*game.tricks, game.trick)
        ]
        secret = rules.hidden_calls and game.calling
        assert view.calls == tuple(None if secret and s != viewer else game.calls[s] for s in seats)
        assert view.won == tuple(game.won[seat] for seat in seats)
        assert view.totals == tuple(game.totals[seat] for seat in seats)
        assert (seats[view.opener], view.calling) == (game.opener, game.calling)
        assert view.turn == (None if game.over else seats.index(game.turn))
        assert view.rounds_left == 1 - game.round
        assert view.legal_actions == (game.legal_actions() if viewer == game.turn else ())
        hands = game.hands
        assert sorted(view.unseen) == sorted(card for seat in seats[1:] for card in hands[seat])
        assert not any(set(view.lacks[place]) & set(hands[seat]) for place, seat in enumerate(seats))
        for name in ("must_beat", "must_win", "must_trump", "hidden_calls", "max_call", "tiebreak"):
            assert getattr(view.rules, name) == getattr(rules, name)


def test_every_feature_is_set_and_cleared():
    seen = [
        game.observe(step % 4)["observation"]
        for seed in range(30)
        for rules in [("tournament,must_trump,hidden_calls,tiebreak=extra_round", "standard")[seed % 2]]
        for step, game in enumerate(positions(Game(rules, seed=seed), seed))
    ]
    assert np.ptp(seen, axis=0).all()


@pytest.mark.parametrize(("deal", "rounds"), [(MIXED_DEAL, 110), (SUITS_DEAL, 100)])
def test_the_longest_matches_stay_inside_the_space(deal, rounds):
    game = Game("rounds=100,tiebreak=extra_round", hands=[deal] * 110, seed=0)
    while True:
        vector = game.observe(3)["observation"]
        assert ((vector >= LOW) & (vector <= HIGH)).all()
        if game.over:
            break
        game.step(game.legal_actions()[-1])
    view = View.from_observation(vector)
    assert (view.rounds_left, view.totals[1]) == (100 - rounds, -13 * rounds)


@pytest.mark.parametrize(
    ("obs", "message"),
    [
        (np.zeros(SIZE), "no position"),
        (np.full(SIZE, np.nan), "no position"),
        (np.ones(SIZE), "no position"),
        (np.zeros(SIZE + 1), "shape"),
        (None, "shape"),
        ("hand", "expected an observation"),
        ({"obs": np.zeros(SIZE)}, "'observation'"),
    ],
)
def test_what_is_no_observation_is_refused(obs, message):
    with pytest.raises(ValueError, match=message):
        View.from_observation(obs)


def test_a_view_is_of_one_observation():
    with pytest.raises(ValueError, match="batch of 2"):
        View.from_observation(BatchEnv(2).reset().obs)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.integers(0, 55), st.dictionaries(st.integers(0, SIZE - 1), st.floats(width=32), max_size=4))
def test_a_damaged_observation_is_refused_or_gives_a_legal_move(steps, damage):
    game = game_after(steps, "tournament")
    vector = game.observe(game.turn)["observation"]
    vector[list(damage)] = list(damage.values())
    try:
        view, action = View.from_observation(vector), make_bot("normal").act(vector)
    except ValueError as error:
        assert "no position" in str(error) or "not in turn" in str(error)
    else:
        assert action in view.legal_actions
        assert view.sample_hands(seed=0).sum() == len(view.hand) + len(view.unseen)
