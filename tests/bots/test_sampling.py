"""A network's probabilities, and bots that sample from them."""

import pickle

import gymnasium
import numpy as np
import pytest
from playing import SUITS_DEAL, game_after

from callbreak_env import BatchEnv, Game, as_options, evaluate, make_bot
from callbreak_env.arena.entrants import Entrant
from callbreak_env.game.views import Views


def batch_after(steps):
    env, bot = BatchEnv(64, "tournament"), make_bot("random", seed=0)
    now = env.reset(seed=0)
    for _ in range(steps):
        now = env.step(bot.act(now.obs))
    return now.obs


def copies(game, count):
    return {key: np.tile(row, (count, 1)) for key, row in game.observe(game.turn).items()}


@pytest.mark.parametrize("steps", [0, 3, 4, 30, 55])
def test_touching_cards_share_the_chance_that_advice_gives_to_the_lowest(steps):
    bot, obs = make_bot("hard:kiran"), batch_after(steps)
    chances, whole = bot.probabilities(obs), bot.network.predict(Views.from_observation(obs), 1.0)[0]
    assert (chances.shape, chances.dtype) == ((64, 65), np.float32)
    assert not chances[obs["action_mask"] == 0].any()
    for row, options in enumerate(as_options(obs)[1]):
        legal = np.flatnonzero(obs["action_mask"][row])
        for run in np.split(legal, np.flatnonzero(np.isin(legal, options))[1:]):
            np.testing.assert_allclose(chances[row, run], whole[row, run[0]] / len(run), atol=1e-6)
    lone = bot.probabilities({key: rows[5] for key, rows in obs.items()})
    np.testing.assert_allclose(lone, chances[5], atol=1e-4, strict=True)


def test_a_whole_suit_is_one_move():
    game = Game(seed=0, hands=SUITS_DEAL)
    for _ in range(4):
        game.step(game.legal_actions()[0])
    chances = make_bot("hard").probabilities(game.observe(game.turn))
    np.testing.assert_allclose(chances[list(game.legal_actions())], [1 / 13] * 13, rtol=1e-6)


@pytest.mark.parametrize("steps", [1, 4])
def test_moves_are_drawn_in_proportion_to_the_tempered_chances(steps):
    game, bot = game_after(steps), make_bot("hard:pasang", seed=0, temperature=3)
    obs = game.observe(game.turn)
    wanted = bot.network.predict(game.mover_view(), -1.4)[0][0].astype(float) ** (1 / 3)
    wanted /= wanted.sum()
    drawn = np.bincount(bot.act(copies(game, 5000)), minlength=65) / 5000
    assert wanted.max() < 0.9 and not drawn[wanted == 0].any()
    np.testing.assert_allclose(drawn, wanted, atol=0.02)
    options = np.flatnonzero(wanted)
    np.testing.assert_allclose(np.add.reduceat(bot.probabilities(obs), options), wanted[options], atol=1e-4)


def test_a_seed_repeats_the_draws_and_a_cold_bot_plays_its_likeliest_move():
    obs, hard = batch_after(4), make_bot("hard")
    first, again, other = (make_bot(hard, seed, 1.0) for seed in (0, 0, 1))
    moves = first.act(obs).tolist()
    assert moves == again.act(obs).tolist() != other.act(obs).tolist()
    assert pickle.loads(pickle.dumps(first)).act(obs).tolist() == first.act(obs).tolist() != moves
    assert make_bot("hard", 0, 1e-300).act(obs).tolist() == hard.act(obs).tolist()
    assert hard.temperature is None


@pytest.mark.parametrize("temperature", [0, -1, float("nan"), float("inf"), "1", True, [1]])
def test_a_bad_temperature(temperature):
    with pytest.raises(ValueError, match=r"temperature must be a finite number above 0.*leave it out"):
        make_bot("hard", 0, temperature)


@pytest.mark.parametrize("spec", ["random", "normal:kiran", "search", "expert", lambda obs: 0])
def test_only_a_network_samples(spec):
    with pytest.raises(ValueError, match=r"cannot sample its moves.*give hard"):
        make_bot(spec, 0, 1.0)


def test_it_is_an_envs_opponent():
    def seen(temperature):
        env = gymnasium.make("callbreak_env:CallBreak-v0", opponents=make_bot("hard", 0, temperature))
        obs, _ = env.reset(seed=0)
        for _ in range(13):
            obs = env.step(obs["action_mask"].argmax())[0]
        return obs["observation"].tolist()

    assert seen(2.0) == seen(2.0) != seen(None)


def test_in_the_arena_it_follows_the_arenas_seed():
    bot, obs = make_bot("hard", temperature=5), batch_after(4)
    first, again = (evaluate(bot, "hard", matches=128, rules="rounds=1", seed=0) for _ in range(2))
    assert first.margin == again.margin and first.margin.high < 0
    assert str(first).startswith("hard at temperature 5 against")
    blocks = [Entrant(bot).player(seed, ()).act(obs).tolist() for seed in (1, 1, 2)]
    assert blocks[0] == blocks[1] != blocks[2]
